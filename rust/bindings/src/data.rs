//! Reading tables from text.

use bitlore::data::{self, CategoryOptions, Codes, Earlier, ReadOptions};
use numpy::PyArray2;
use numpy::prelude::*;
use pyo3::prelude::*;

use crate::run::Runner;

#[derive(IntoPyObject)]
pub struct Table<'py> {
    values: Bound<'py, PyArray2<u8>>,
    names: Option<Vec<String>>,
    has_row_labels: bool,
    line_runs: Vec<(usize, usize)>,
}

#[pyfunction]
pub fn read_text<'py>(
    py: Python<'py>,
    text: &[u8],
    header: Option<bool>,
    n_columns: Option<usize>,
    runner: &Runner,
) -> PyResult<Table<'py>> {
    let options = ReadOptions { header, n_columns };
    let data::Table { values, n_columns, names, has_row_labels, line_runs } =
        runner.call_sized(py, text.len(), |run| data::read_text(text, options, run))?;
    let shape = [values.len() / n_columns, n_columns];
    Ok(Table { values: values.into_pyarray(py).reshape(shape)?, names, has_row_labels, line_runs })
}

#[derive(IntoPyObject)]
pub struct Categories<'py> {
    codes: Bound<'py, PyAny>,
    values: Vec<Vec<String>>,
    names: Option<Vec<String>>,
    has_row_labels: bool,
    line_runs: Vec<(usize, usize)>,
}

#[pyfunction]
pub fn read_categories<'py>(
    py: Python<'py>,
    text: &[u8],
    header: Option<bool>,
    earlier: Option<(Vec<String>, Vec<String>)>,
    runner: &Runner,
) -> PyResult<Categories<'py>> {
    let earlier = earlier.as_ref().map(|(names, values)| Earlier { names, values });
    let options = CategoryOptions { header, earlier };
    let data::Categories { codes, values, names, has_row_labels, line_runs } =
        runner.call_sized(py, text.len(), |run| data::read_categories(text, options, run))?;
    let codes = match codes {
        Codes::Narrow(codes) => codes.into_pyarray(py).into_any(),
        Codes::Wide(codes) => codes.into_pyarray(py).into_any(),
    };
    Ok(Categories { codes, values, names, has_row_labels, line_runs })
}

#[pyfunction]
pub fn canonical_values(values: Vec<String>) -> Vec<String> {
    values.iter().map(|value| data::canonical(value.trim_ascii()).into()).collect()
}
