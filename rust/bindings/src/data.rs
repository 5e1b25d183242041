//! Reading tables from text, and renumbering their cells.

use bitlore::data::{self, Cells, Earlier, Options};
use numpy::prelude::*;
use numpy::{Element, PyArray2, PyReadonlyArray1, PyReadonlyArray2};
use pyo3::prelude::*;

use crate::run::Runner;

/// What the user has settled about a file's layout.
#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub struct Layout {
    header: Option<bool>,
    separator: Option<u8>,
    skip_rows: Option<Vec<(usize, usize)>>,
    earlier: Option<(Vec<String>, Vec<String>)>,
}

#[derive(IntoPyObject)]
pub struct Table<'py> {
    cells: Bound<'py, PyAny>,
    texts: Vec<String>,
    names: Option<Vec<String>>,
    line_runs: Vec<(usize, usize)>,
    notes: Vec<String>,
    declared: Option<Vec<Option<Vec<String>>>>,
    encoding: Option<&'static str>,
}

/// `choose` gets the names, the width and the columns of labels, and returns the columns to read.
#[pyfunction]
pub fn read_table<'py>(
    content: &[u8],
    layout: Layout,
    choose: &Bound<'py, PyAny>,
    runner: &Runner,
) -> PyResult<Table<'py>> {
    let py = choose.py();
    let skipped: Option<Vec<_>> =
        layout.skip_rows.map(|ranges| ranges.into_iter().map(|(start, end)| start..end).collect());
    let options = Options::default()
        .header(layout.header)
        .separator(layout.separator)
        .skip_rows(skipped.as_deref())
        .earlier(layout.earlier.as_ref().map(|(names, values)| Earlier { names, values }));
    let (text, encoding) = runner.call_sized(py, 0, |_| data::decode(content))?;
    let found = runner.call_sized(py, 0, |_| data::Layout::find(&text, options))?;
    let columns: Vec<usize> =
        choose.call1((&found.names, found.width, &found.labels))?.extract()?;
    let data::Table { cells, texts, names, line_runs, notes, .. } =
        runner.call_sized(py, content.len(), |run| found.read(&columns, run))?;
    let declared = found.declared().map(|all| columns.iter().map(|&at| all[at].clone()).collect());
    let cells = to_array(py, cells, columns.len())?;
    Ok(Table { cells, texts, names, line_runs, notes, declared, encoding })
}

fn to_array(py: Python<'_>, cells: Cells, width: usize) -> PyResult<Bound<'_, PyAny>> {
    match cells {
        Cells::Narrow(codes) => codes.into_pyarray(py).into_any(),
        Cells::Wide(codes) => codes.into_pyarray(py).into_any(),
    }
    .call_method1("reshape", (-1, width))
}

#[pyfunction]
pub fn canonical_values(values: Vec<String>) -> Vec<String> {
    values.iter().map(|value| data::canonical(value.trim_ascii()).into()).collect()
}

/// Codes, row after row.
#[derive(FromPyObject)]
pub enum Codes<'py> {
    Narrow(PyReadonlyArray2<'py, u8>),
    Wide(PyReadonlyArray2<'py, u32>),
}

/// Each column's replacements, one list after the other.
#[derive(FromPyObject)]
pub enum Lists<'py> {
    Narrow(PyReadonlyArray1<'py, u8>),
    Wide(PyReadonlyArray1<'py, u32>),
}

trait Code: Element + Copy + Into<u32> {}
impl<T: Element + Copy + Into<u32>> Code for T {}

type Factors<'py> = (Bound<'py, PyAny>, Vec<Vec<u32>>);

#[pyfunction]
pub fn factorize<'py>(cells: Codes<'py>, runner: &Runner) -> PyResult<Factors<'py>> {
    fn typed<'py>(
        array: PyReadonlyArray2<'py, impl Code>,
        runner: &Runner,
    ) -> PyResult<Factors<'py>> {
        let (py, cells, width) = (array.py(), array.as_slice()?, array.shape()[1]);
        let (codes, distinct) =
            runner.call_sized(py, cells.len(), |run| data::factorize(cells, width, run))?;
        Ok((to_array(py, codes, width)?, distinct))
    }
    match cells {
        Codes::Narrow(cells) => typed(cells, runner),
        Codes::Wide(cells) => typed(cells, runner),
    }
}

#[pyfunction]
pub fn recode<'py>(
    codes: Codes<'py>,
    lists: Lists<'py>,
    lengths: Vec<usize>,
    runner: &Runner,
) -> PyResult<Bound<'py, PyAny>> {
    fn typed<'py, New: Code>(
        array: PyReadonlyArray2<'py, impl Code>,
        lists: PyReadonlyArray1<New>,
        lengths: &[usize],
        runner: &Runner,
    ) -> PyResult<Bound<'py, PyAny>> {
        let (py, codes, mut rest) = (array.py(), array.as_slice()?, lists.as_slice()?);
        let lists: Vec<_> =
            lengths.iter().map(|&n| rest.split_off(..n).unwrap_or_default()).collect();
        let replaced = PyArray2::<New>::zeros(py, array.dims(), false);
        let mut writer = replaced.try_readwrite()?;
        let cells = writer.as_slice_mut()?;
        runner.call_sized(py, codes.len(), |run| data::recode(codes, &lists, cells, run))?;
        Ok(replaced.into_any())
    }
    match (codes, lists) {
        (Codes::Narrow(codes), Lists::Narrow(lists)) => typed(codes, lists, &lengths, runner),
        (Codes::Narrow(codes), Lists::Wide(lists)) => typed(codes, lists, &lengths, runner),
        (Codes::Wide(codes), Lists::Narrow(lists)) => typed(codes, lists, &lengths, runner),
        (Codes::Wide(codes), Lists::Wide(lists)) => typed(codes, lists, &lengths, runner),
    }
}
