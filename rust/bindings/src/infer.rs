//! The queries of exact inference.

use bitlore::Run;
use bitlore::graph::Evidence;
use bitlore::infer::{Assignment, Inference, Options};
use numpy::prelude::*;
use numpy::{PyArray1, PyReadonlyArray2};
use pyo3::prelude::*;
use pyo3::types::PyDict;

use crate::error::{InputError, OrRaise};
use crate::graph::{Floats, Graph, flat, to_evidence};
use crate::run::Runner;

/// No query on a graph with fewer joint states than this runs long enough to be interrupted.
const QUICK_JOINT_STATES: usize = 1 << 12;

type Steps = Vec<(usize, usize, f64)>;

#[pyclass(frozen, module = "bitlore._core")]
pub struct Engine(Inference);

#[derive(FromPyObject)]
pub enum EvidenceSets<'py> {
    /// A row for each set, with -1 where a variable is not observed.
    Table(PyReadonlyArray2<'py, i64>),
    Dicts(Vec<Bound<'py, PyDict>>),
}

impl Engine {
    fn ask<T: Send>(
        &self,
        evidence: &Bound<PyDict>,
        runner: &Runner,
        query: impl FnOnce(&Evidence, &Run) -> bitlore::Result<T> + Send,
    ) -> PyResult<T> {
        let (py, evidence) = (evidence.py(), to_evidence(self.0.graph(), evidence)?);
        let mut sizes = self.0.graph().cardinalities().iter();
        let is_quick = sizes
            .try_fold(1, |states, size| {
                Some(states * size).filter(|&states| states < QUICK_JOINT_STATES)
            })
            .is_some();
        runner.call_sized(py, if is_quick { 0 } else { usize::MAX }, |run| query(&evidence, run))
    }

    fn to_sets(&self, py: Python, sets: EvidenceSets) -> PyResult<Vec<Evidence>> {
        let in_set = |index: usize, error: PyErr| {
            InputError::new_err(format!("evidence set {index}: {}", error.value(py)))
        };
        match sets {
            EvidenceSets::Dicts(dicts) => {
                let convert = |(index, given)| {
                    to_evidence(self.0.graph(), given).map_err(|error| in_set(index, error))
                };
                dicts.iter().enumerate().map(convert).collect()
            }
            EvidenceSets::Table(table) => {
                let observe = |(variable, &state): (usize, &i64)| {
                    Some((variable, usize::try_from(state).ok()?))
                };
                let table = table.as_array();
                Ok(table
                    .rows()
                    .into_iter()
                    .map(|row| Evidence::observing(row.iter().enumerate().filter_map(observe)))
                    .collect())
            }
        }
    }
}

#[pymethods]
impl Engine {
    #[new]
    fn new(graph: &Graph, memory_limit: Option<usize>, max_hours: f64) -> PyResult<Self> {
        let options = Options::default().memory_limit(memory_limit).max_hours(max_hours);
        Inference::new(graph.0.clone(), options).map(Self).or_raise()
    }

    fn cost(
        &self,
        evidence: &Bound<PyDict>,
        runner: &Runner,
    ) -> PyResult<(usize, f64, usize, usize, f64)> {
        let cost = self.ask(evidence, runner, |evidence, run| self.0.cost(evidence, run))?;
        Ok((cost.width, cost.work, cost.peak_memory, cost.slices, cost.seconds))
    }

    fn log_partition(&self, evidence: &Bound<PyDict>, runner: &Runner) -> PyResult<f64> {
        self.ask(evidence, runner, |evidence, run| self.0.log_partition(evidence, run))
    }

    fn marginals<'py>(
        &self,
        evidence: &Bound<'py, PyDict>,
        runner: &Runner,
    ) -> PyResult<(f64, Floats<'py>)> {
        let found = self.ask(evidence, runner, |evidence, run| self.0.marginals(evidence, run))?;
        Ok((found.log_partition, found.probabilities.into_pyarray(evidence.py())))
    }

    fn batch<'py>(
        &self,
        py: Python<'py>,
        sets: EvidenceSets,
        with_marginals: bool,
        runner: &Runner,
    ) -> PyResult<(Floats<'py>, Floats<'py>)> {
        let sets = self.to_sets(py, sets)?;
        let batch = runner.call(py, |run| self.0.batch(&sets, with_marginals, run))?;
        Ok((batch.log_partitions.into_pyarray(py), flat(py, batch.probabilities)))
    }

    fn joint<'py>(
        &self,
        variables: Vec<usize>,
        evidence: &Bound<'py, PyDict>,
        runner: &Runner,
    ) -> PyResult<Floats<'py>> {
        let joint =
            self.ask(evidence, runner, |evidence, run| self.0.joint(&variables, evidence, run))?;
        Ok(flat(evidence.py(), joint))
    }

    /// MAP, or with a query, marginal MAP.
    fn best(
        &self,
        query: Option<Vec<usize>>,
        evidence: &Bound<PyDict>,
        runner: &Runner,
    ) -> PyResult<(Vec<(usize, usize)>, f64)> {
        let Assignment { states, log_value, .. } =
            self.ask(evidence, runner, |evidence, run| match query {
                Some(query) => self.0.mmap(&query, evidence, run),
                None => self.0.map(evidence, run),
            })?;
        Ok((states, log_value))
    }

    fn explain(
        &self,
        evidence: &Bound<PyDict>,
        query: Option<Vec<usize>>,
        threshold: Option<f64>,
        runner: &Runner,
    ) -> PyResult<(Steps, f64, f64, bool)> {
        let found = self.ask(evidence, runner, |evidence, run| {
            self.0.explain(evidence, query.as_deref(), threshold, run)
        })?;
        let steps =
            found.steps.iter().map(|step| (step.variable, step.state, step.entropy)).collect();
        Ok((steps, found.log_value, found.confidence, found.is_optimal))
    }

    fn sample<'py>(
        &self,
        n: usize,
        evidence: &Bound<'py, PyDict>,
        seed: u64,
        runner: &Runner,
    ) -> PyResult<Bound<'py, PyArray1<u32>>> {
        let (py, evidence) = (evidence.py(), to_evidence(self.0.graph(), evidence)?);
        Ok(flat(py, runner.call(py, |run| self.0.sample(n, &evidence, seed, run))?))
    }
}
