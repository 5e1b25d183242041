//! Reading tables from text.

use bitlore::data::{self, ReadOptions};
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
