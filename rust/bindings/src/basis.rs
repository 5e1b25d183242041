//! Bases and their search.

use bitlore::basis::{self, Method, Operator, Options, Scored};
use pyo3::exceptions::PyBaseException;
use pyo3::prelude::*;

use crate::bits::Bits;
use crate::error::{InputError, OrRaise};
use crate::failure::Failure;
pub use crate::operators::prior;
use crate::operators::{Columns, Weights, as_slice, from_columns, to_columns};
use crate::run::Runner;
use crate::shards::Shards;

/// Operators with their scores.
#[derive(IntoPyObject)]
pub struct Scores {
    operators: Vec<Columns>,
    counts: Vec<u64>,
    n_rows: u64,
}

impl Scores {
    fn new(elements: &[Scored], n_rows: u64) -> Self {
        let operators = to_columns(elements.iter().map(|element| element.operator));
        Self { operators, counts: elements.iter().map(|element| element.count).collect(), n_rows }
    }
}

#[derive(IntoPyObject)]
pub struct Found {
    scores: Scores,
    column_counts: Vec<u64>,
    method: &'static str,
    max_order: Option<usize>,
    is_optimal: bool,
    /// Each pass's variables, order and result.
    passes: Vec<(Vec<Columns>, usize, Scores)>,
    /// What cut the search short.
    error: Option<Py<PyBaseException>>,
}

/// Independent operators and their inverse.
#[pyclass(frozen, module = "bitlore._core")]
pub struct Basis(pub basis::Basis);

#[pymethods]
impl Basis {
    #[new]
    fn new(operators: Vec<Columns>) -> PyResult<Self> {
        basis::Basis::new(from_columns(operators)?).map(Self).or_raise()
    }

    #[getter]
    fn operators(&self) -> Vec<Columns> {
        to_columns(self.0.operators().iter().copied())
    }

    fn inverse(&self) -> Self {
        Self(self.0.inverse())
    }

    fn coordinates(&self, operators: Vec<Columns>) -> PyResult<Vec<Columns>> {
        let coordinates =
            from_columns(operators)?.into_iter().map(|operator| self.0.coordinates(operator));
        coordinates.collect::<Result<Vec<_>, _>>().map(to_columns).or_raise()
    }

    fn are_significant(
        &self,
        counts: Vec<u64>,
        column_counts: Vec<u64>,
        n_rows: u64,
    ) -> PyResult<Vec<bool>> {
        basis::are_significant(&self.0, &counts, &column_counts, n_rows).or_raise()
    }

    fn transform(&self, py: Python, bits: &Bits, runner: &Runner) -> PyResult<Bits> {
        runner.call_sized(py, bits.n_cells(), |run| self.0.transform(&bits.0, run)).map(Bits)
    }
}

#[pyfunction]
pub fn check_basis_width(n_columns: usize) -> PyResult<()> {
    Operator::check_width(n_columns).or_raise()
}

/// A method's name and order, for a thorough search the effort and the seed, and whether the prior
/// is sparse.
pub type Search = (String, Option<usize>, Option<(f64, u64)>, bool);

pub fn options(search: Search, max_hours: f64) -> PyResult<Options> {
    let method = match (&*search.0, search.1, search.2) {
        ("auto", order, _) => Method::Auto(order),
        ("exhaustive", None, _) => Method::Exhaustive,
        ("fixed", Some(order), _) => Method::Fixed(order),
        ("varying", Some(order), _) => Method::Varying(order),
        ("thorough", None, Some((effort, seed))) => Method::Thorough { effort, seed },
        _ => return Err(InputError::new_err(format!("no method is {search:?}"))),
    };
    Ok(Options::default().method(method).prior(prior(search.3)).max_hours(max_hours))
}

pub fn name_and_order(method: Method) -> (&'static str, Option<usize>) {
    match method {
        Method::Exhaustive => ("exhaustive", None),
        Method::Fixed(order) => ("fixed", Some(order)),
        Method::Varying(order) => ("varying", Some(order)),
        Method::Thorough { .. } => ("thorough", None),
        _ => ("auto", None),
    }
}

#[pyfunction]
pub fn best_basis(
    py: Python,
    bits: &Bits,
    weights: Weights,
    search: Search,
    max_hours: f64,
    shards: Option<(Py<PyAny>, usize)>,
    runner: &Runner,
) -> PyResult<Found> {
    let (weights, options) = (as_slice(&weights)?, options(search, max_hours)?);
    // No search scores more than every operator on every word of rows.
    let operators = 1usize.checked_shl(bits.0.n_columns() as u32).unwrap_or(usize::MAX);
    let size = operators.saturating_mul(bits.0.n_rows().div_ceil(64)).max(bits.n_cells());
    // A thorough search has a result even if it is interrupted.
    let mut found = None;
    let failure = Failure::default();
    let shards = shards.map(|(object, count)| Shards { object, count, failure: failure.clone() });
    let job = |run: &_| {
        let shards = shards.as_ref().map(|shards| shards as _);
        basis::best_basis_in_shards(&bits.0, weights, options, shards, run)
            .map(|best| found = Some(best))
    };
    let size = if shards.is_some() { usize::MAX } else { size };
    let error = failure.or(runner.call_sized(py, size, job)).err();
    let (found, error) = match (found, error) {
        (Some(found), None) => (found, None),
        (Some(found), Some(error)) if matches!(options.method, Method::Thorough { .. }) => {
            (found, Some(error.into_value(py)))
        }
        (_, error) => return Err(error.expect("a search without a result has failed")),
    };

    let (method, max_order) = name_and_order(found.method);
    let scores = |elements: &[Scored]| Scores::new(elements, found.total);
    let passes = found.passes.into_iter();
    let passes = passes
        .map(|pass| (to_columns(pass.variables), pass.max_order, scores(&pass.elements)))
        .collect();
    Ok(Found {
        scores: scores(&found.elements),
        column_counts: found.column_counts,
        method,
        max_order,
        is_optimal: found.is_optimal,
        passes,
        error,
    })
}

/// The operators' scores, and the counts of the data's columns.
#[pyfunction]
pub fn score(
    py: Python,
    bits: &Bits,
    weights: Weights,
    basis: &Basis,
    runner: &Runner,
) -> PyResult<(Scores, Vec<u64>)> {
    let weights = as_slice(&weights)?;
    let job = |run: &_| basis::score(basis.0.operators(), &bits.0, weights, run);
    let counts = runner.call_sized(py, bits.n_cells(), job)?;
    Ok((Scores::new(&counts.elements, counts.total), counts.column_counts))
}

/// The basis and the candidates after each order of a pass, which is given as its variables, its
/// order and whether its prior is sparse.
#[pyfunction]
pub fn trace(
    py: Python,
    bits: &Bits,
    weights: Weights,
    step: (PyRef<Basis>, usize, bool),
    max_candidates: usize,
    runner: &Runner,
) -> PyResult<Vec<(Scores, Scores)>> {
    let (variables, max_order, prior) = (step.0.0.operators(), step.1, prior(step.2));
    let weights = as_slice(&weights)?;
    let stages = runner.call(py, |run| {
        basis::trace(&bits.0, weights, variables, max_order, max_candidates, prior, run)
    })?;
    let scores = |stage: &basis::Stage| {
        (Scores::new(&stage.elements, stage.total), Scores::new(&stage.candidates, stage.total))
    };
    Ok(stages.iter().map(scores).collect())
}
