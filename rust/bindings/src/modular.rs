//! Bases of linear forms modulo a prime, and their search.

use bitlore::basis::modular;
use numpy::{PyArray1, PyArray2, PyArrayMethods, PyReadonlyArray2, PyUntypedArrayMethods};
use pyo3::prelude::*;

use crate::basis::{Search, name_and_order, options};
use crate::error::OrRaise;
use crate::operators::{Weights, as_slice};
use crate::run::Runner;

type Cells<'py> = PyReadonlyArray2<'py, u8>;
/// For each variable, the rows that have each of its values.
type Counts = Vec<Vec<u64>>;

/// Independent linear forms and their inverse.
#[pyclass(frozen, module = "bitlore._core")]
pub struct ModularBasis {
    basis: modular::Basis,
    n_states: usize,
}

#[pymethods]
impl ModularBasis {
    #[new]
    fn new(py: Python, forms: Vec<Vec<u8>>, n_states: usize) -> PyResult<Self> {
        Ok(Self { basis: py.detach(|| modular::Basis::new(forms, n_states)).or_raise()?, n_states })
    }

    #[getter]
    fn forms<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyArray2<u8>>> {
        Ok(PyArray2::from_vec2(py, self.basis.forms())?)
    }

    #[getter]
    fn inverse_forms<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyArray2<u8>>> {
        Ok(PyArray2::from_vec2(py, self.basis.inverse().forms())?)
    }

    fn are_significant(&self, counts: Counts, column_counts: Counts) -> PyResult<Vec<bool>> {
        modular::are_significant(&self.basis, &counts, &column_counts).or_raise()
    }

    fn transform<'py>(
        &self,
        py: Python<'py>,
        cells: Cells,
        runner: &Runner,
    ) -> PyResult<Bound<'py, PyArray2<u8>>> {
        let (shape, cells) = (cells.dims(), cells.as_slice()?);
        let values = runner.call_sized(py, cells.len(), |run| self.basis.transform(cells, run))?;
        PyArray1::from_vec(py, values).reshape(shape)
    }

    /// The counts of the forms, and those of the data's columns.
    fn count(
        &self,
        py: Python,
        cells: Cells,
        weights: Weights,
        runner: &Runner,
    ) -> PyResult<(Counts, Counts)> {
        let (n, cells, weights) = (cells.shape()[1], cells.as_slice()?, as_slice(&weights)?);
        let count = |cells: &[u8]| modular::count(cells, n, self.n_states, weights);
        runner.call_sized(py, cells.len(), |run| {
            Ok((count(&self.basis.transform(cells, run)?)?, count(cells)?))
        })
    }
}

#[pyfunction]
pub fn check_basis_states(n_states: usize) -> PyResult<()> {
    modular::check_states(n_states).or_raise()
}

/// The state of a basis, as far as a search knows it.
#[derive(IntoPyObject)]
pub struct Found<'py> {
    coefficients: Bound<'py, PyArray2<u8>>,
    counts: Counts,
    column_counts: Counts,
    method: &'static str,
    max_order: Option<usize>,
    is_optimal: bool,
}

#[pyfunction]
pub fn best_modular_basis<'py>(
    py: Python<'py>,
    cells: Cells,
    n_states: usize,
    weights: Weights,
    search: Search,
    max_hours: f64,
    runner: &Runner,
) -> PyResult<Found<'py>> {
    let (n, cells, weights) = (cells.shape()[1], cells.as_slice()?, as_slice(&weights)?);
    let options = options(search, max_hours)?;
    let found =
        runner.call(py, |run| modular::best_basis(cells, n, n_states, weights, options, run))?;
    let (method, max_order) = name_and_order(found.method);
    Ok(Found {
        coefficients: PyArray2::from_vec2(py, found.basis.forms())?,
        counts: found.counts,
        column_counts: found.column_counts,
        method,
        max_order,
        is_optimal: found.is_optimal,
    })
}
