//! Minimally Complex Models. A component crosses over as its variables, patterns and counts.

use bitlore::mcm::{self, Component, Data, Method, Options, Variables};
use numpy::prelude::*;
use numpy::{PyArray1, PyReadonlyArray1, PyReadonlyArray2};
use pyo3::prelude::*;

use crate::basis::Basis;
use crate::bits::Bits;
use crate::error::OrRaise;
use crate::operators::{Columns, to_columns};
use crate::run::Runner;

type ComponentParts<'py> = (Columns, Bound<'py, PyArray1<u8>>, Bound<'py, PyArray1<u64>>);

/// Bits with a basis, or else with whether one may be chosen; or cells with their number of states.
#[derive(FromPyObject)]
pub enum Source<'py> {
    InBasis(Bound<'py, Bits>, Bound<'py, Basis>),
    Binary(Bound<'py, Bits>, bool),
    Categorical(PyReadonlyArray2<'py, u8>, usize),
}

/// The name of a method, or the components themselves.
#[derive(FromPyObject)]
pub enum Choice {
    Method(String),
    Components(Vec<Columns>),
}

#[derive(IntoPyObject)]
pub struct Model<'py> {
    operators: Option<Vec<Columns>>,
    tables: Vec<ComponentParts<'py>>,
    is_optimal: bool,
}

#[pyfunction]
pub fn fit_mcm<'py>(
    py: Python<'py>,
    source: Source,
    choice: Choice,
    runner: &Runner,
) -> PyResult<Model<'py>> {
    let data = match &source {
        Source::InBasis(bits, basis) => {
            Data::Binary(&bits.get().0, Variables::Given(&basis.get().0))
        }
        Source::Binary(bits, true) => Data::Binary(&bits.get().0, Variables::Auto),
        Source::Binary(bits, false) => Data::Binary(&bits.get().0, Variables::Original),
        Source::Categorical(cells, n_states) => Data::Categorical {
            cells: cells.as_slice()?,
            n_columns: cells.shape()[1],
            n_states: *n_states,
        },
    };
    let found = runner.call(py, |run| match choice {
        Choice::Components(components) => mcm::fit_mcm(data, components, run),
        Choice::Method(name) => {
            let method = match &*name {
                "exact" => Method::Exact,
                "greedy" => Method::Greedy,
                _ => Method::Auto,
            };
            mcm::best_mcm(data, Options::default().method(method), run)
        }
    })?;
    let table = |each: Component| {
        let patterns = each.patterns().collect::<Vec<_>>().concat();
        (each.variables, patterns.into_pyarray(py), each.counts.into_pyarray(py))
    };
    Ok(Model {
        operators: found.basis.map(|basis| to_columns(basis.operators().iter().copied())),
        tables: found.components.into_iter().map(table).collect(),
        is_optimal: found.is_optimal,
    })
}

/// Log evidence, log-likelihood, geometric complexity and parametric complexity.
#[pyfunction]
pub fn score_component(
    counts: PyReadonlyArray1<u64>,
    n_variables: usize,
    n_states: usize,
) -> PyResult<[f64; 4]> {
    let scores = mcm::Scores::new(counts.as_slice()?, n_variables, n_states);
    Ok([
        scores.log_evidence,
        scores.log_likelihood,
        scores.geometric_complexity,
        scores.parametric_complexity,
    ])
}

#[pyfunction]
pub fn mcm_log_probs<'py>(
    py: Python<'py>,
    tables: Vec<ComponentParts>,
    n_states: usize,
    cells: PyReadonlyArray2<u8>,
    runner: &Runner,
) -> PyResult<Bound<'py, PyArray1<f64>>> {
    let component = |(variables, patterns, counts): ComponentParts| {
        Component::new(variables, patterns.to_vec()?, counts.to_vec()?).or_raise()
    };
    let components = tables.into_iter().map(component).collect::<PyResult<Vec<_>>>()?;
    let cells = cells.as_slice()?;
    let job = |run: &_| mcm::log_probs(&components, n_states, cells, run);
    Ok(runner.call_sized(py, cells.len(), job)?.into_pyarray(py))
}
