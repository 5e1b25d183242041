//! Minimally Complex Models. A component crosses over as its variables, patterns, counts and
//! whether it is modelled.

use bitlore::mcm::{self, Cells, Component, Data, Distribution, Method, Options, Variables};
use numpy::prelude::*;
use numpy::{PyArray1, PyReadonlyArray1, PyReadonlyArray2};
use pyo3::prelude::*;

use crate::basis::{Basis, prior};
use crate::bits::{Bits, Sparse};
use crate::error::OrRaise;
use crate::operators::{Columns, to_columns};
use crate::run::Runner;

type Array<'py, T> = Bound<'py, PyArray1<T>>;
type ComponentParts<'py> = (Columns, Array<'py, u8>, Array<'py, f64>, bool);

#[derive(FromPyObject)]
pub enum Rows<'py> {
    Bits(Bound<'py, Bits>),
    States(PyReadonlyArray2<'py, u8>),
    Sparse(Sparse<'py>),
}

impl Rows<'_> {
    fn cells(&self) -> PyResult<Cells<'_>> {
        Ok(match self {
            Self::Bits(bits) => Cells::Bits(&bits.get().0),
            Self::States(states) => Cells::States(states.as_slice()?),
            Self::Sparse(ones) => Cells::Sparse(ones.view()?),
        })
    }
}

/// The rows, each column's number of states, and the weights.
#[derive(FromPyObject)]
pub struct Table<'py>(Rows<'py>, Vec<usize>, Option<PyReadonlyArray1<'py, f64>>);

/// The name of a method, the effort, and whether the basis may change.
type Search = (String, f64, bool);

#[derive(IntoPyObject)]
pub struct Model<'py> {
    operators: Option<Vec<Columns>>,
    tables: Vec<ComponentParts<'py>>,
    scores: Vec<[f64; 4]>,
    column_evidences: Vec<f64>,
    is_optimal: bool,
}

/// Fits these components, or with a search starts from them.
#[pyfunction]
pub fn fit_mcm<'py>(
    py: Python<'py>,
    table: Table,
    basis: Option<&Basis>,
    components: Option<Vec<Columns>>,
    search: Option<Search>,
    is_sparse: bool,
    runner: &Runner,
) -> PyResult<Model<'py>> {
    let weights = table.2.as_ref().map(|weights| weights.as_slice()).transpose()?;
    let data = Data { cells: table.0.cells()?, cardinalities: &table.1, weights };
    let (basis, prior) = (basis.map(|basis| &basis.0), prior(is_sparse));
    let found = runner.call(py, |run| {
        let Some((method, effort, may_change)) = search else {
            return mcm::fit_mcm(data, basis, components.unwrap_or_default(), prior, run);
        };
        let method = match &*method {
            "exact" => Method::Exact,
            "greedy" => Method::Greedy,
            _ => Method::Auto,
        };
        let variables = match may_change {
            true => basis.map_or(Variables::Auto, Variables::StartingFrom),
            false => basis.map_or(Variables::Original, Variables::Given),
        };
        let options = Options::default().variables(variables).method(method).prior(prior);
        mcm::best_mcm(data, options.effort(effort).initial(components.as_deref()), run)
    })?;
    let table = |each: Component| {
        let patterns = each.patterns().collect::<Vec<_>>().concat().into_pyarray(py);
        (each.variables, patterns, each.counts.into_pyarray(py), each.is_modelled)
    };
    Ok(Model {
        operators: found.basis.map(|basis| to_columns(basis.operators().iter().copied())),
        tables: found.components.into_iter().map(table).collect(),
        scores: found.scores.into_iter().map(as_array).collect(),
        column_evidences: found.column_evidences,
        is_optimal: found.is_optimal,
    })
}

fn as_array(scores: mcm::Scores) -> [f64; 4] {
    [
        scores.log_evidence,
        scores.log_likelihood,
        scores.geometric_complexity,
        scores.parametric_complexity,
    ]
}

/// Log evidence, log-likelihood, geometric complexity and parametric complexity.
#[pyfunction]
pub fn score_component(counts: Vec<f64>, cardinalities: Vec<usize>) -> [f64; 4] {
    as_array(mcm::Scores::new(&counts, &cardinalities))
}

/// What the sparse prior charges for joining each of these numbers of columns.
#[pyfunction]
pub fn choice_costs(n_columns: usize, sizes: Vec<usize>) -> Vec<f64> {
    sizes.into_iter().map(|size| bitlore::basis::choice_cost(n_columns, size)).collect()
}

#[pyfunction]
pub fn mcm_groups(columns_read: Vec<Columns>) -> Vec<Columns> {
    mcm::groups(&columns_read)
}

/// The components, the basis, and each column's number of states.
#[derive(FromPyObject)]
pub struct Fitted<'py>(Vec<ComponentParts<'py>>, Option<Bound<'py, Basis>>, Vec<usize>);

impl Fitted<'_> {
    fn ask<T: Send>(
        self,
        py: Python,
        rows: Rows,
        runner: &Runner,
        question: impl FnOnce(&Distribution, Cells, &bitlore::Run) -> bitlore::Result<T> + Send,
    ) -> PyResult<T> {
        let component = |(variables, patterns, counts, is_modelled): ComponentParts| {
            let mut own =
                Component::new(variables, patterns.to_vec()?, counts.to_vec()?).or_raise()?;
            own.is_modelled = is_modelled;
            Ok(own)
        };
        let components = self.0.into_iter().map(component).collect::<PyResult<Vec<_>>>()?;
        let (basis, cells) = (self.1.as_ref().map(|basis| &basis.get().0), rows.cells()?);
        let cardinalities = &self.2;
        // Only complete rows are sure to be quick.
        let size = if let Rows::Bits(bits) = &rows { bits.get().n_cells() } else { usize::MAX };
        runner.call_sized(py, size, |run| {
            question(&Distribution::new(basis, &components, cardinalities)?, cells, run)
        })
    }
}

#[pyfunction]
pub fn mcm_log_probs<'py>(
    py: Python<'py>,
    model: Fitted,
    rows: Rows,
    runner: &Runner,
) -> PyResult<Array<'py, f64>> {
    let found = model.ask(py, rows, runner, |model, cells, run| model.log_probs(cells, run))?;
    Ok(found.into_pyarray(py))
}

#[pyfunction]
pub fn mcm_impute<'py>(
    py: Python<'py>,
    model: Fitted,
    rows: Rows,
    runner: &Runner,
) -> PyResult<Array<'py, u8>> {
    let found = model.ask(py, rows, runner, |model, cells, run| model.impute(cells, run))?;
    Ok(found.into_pyarray(py))
}
