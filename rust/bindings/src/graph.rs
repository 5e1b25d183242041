//! Factor graphs, their files, and evidence given by index or by name.

use bitlore::graph::formats::{bif, uai};
use bitlore::graph::{Constraint, Evidence, FactorGraph};
use numpy::ndarray::{Array, Dimension};
use numpy::{Element, PyArray1, PyReadonlyArray1};
use pyo3::exceptions::PyNotImplementedError;
use pyo3::prelude::*;
use pyo3::types::{PyBool, PyDict, PyString};

use crate::error::{InputError, OrRaise};
use crate::run::Runner;

pub type Floats<'py> = Bound<'py, PyArray1<f64>>;

/// A new array's cells, without a copy.
pub fn flat<T: Element, D: Dimension>(py: Python, array: Array<T, D>) -> Bound<PyArray1<T>> {
    PyArray1::from_vec(py, array.into_raw_vec_and_offset().0)
}

/// A constraint as a dict: its kind, and the arguments of the method that adds it.
#[derive(IntoPyObject)]
enum Record<'a> {
    AllDifferent { kind: &'a str, scope: &'a [usize], offsets: &'a [i32] },
    Parity { kind: &'a str, scope: &'a [usize], odd: bool },
}

#[pyclass(module = "bitlore._core")]
pub struct Graph(pub FactorGraph);

#[pymethods]
impl Graph {
    #[new]
    fn new(
        cardinalities: Vec<usize>,
        names: Option<Vec<String>>,
        states: Option<Vec<Vec<String>>>,
    ) -> PyResult<Self> {
        let mut graph = FactorGraph::new(cardinalities).or_raise()?;
        names.map(|names| graph.set_names(names)).transpose().or_raise()?;
        states.map(|states| graph.set_states(states)).transpose().or_raise()?;
        Ok(Self(graph))
    }

    #[getter]
    fn cardinalities(&self) -> &[usize] {
        self.0.cardinalities()
    }

    #[getter]
    fn names(&self) -> Option<&[String]> {
        self.0.names()
    }

    #[getter]
    fn states(&self) -> Option<&[Vec<String>]> {
        self.0.states()
    }

    #[getter]
    fn is_bayesian(&self) -> bool {
        self.0.is_bayesian()
    }

    #[setter]
    fn set_is_bayesian(&mut self, is_bayesian: bool) {
        self.0.set_bayesian(is_bayesian);
    }

    #[getter]
    fn n_factors(&self) -> usize {
        self.0.factors().len()
    }

    fn factors<'py>(&self, py: Python<'py>) -> Vec<(&[usize], Floats<'py>, bool)> {
        let factors = self.0.factors().iter();
        factors
            .map(|factor| {
                (&factor.scope[..], PyArray1::from_slice(py, &factor.values), factor.is_log)
            })
            .collect()
    }

    fn add_factor(
        &mut self,
        scope: Vec<usize>,
        values: PyReadonlyArray1<f64>,
        is_log: bool,
    ) -> PyResult<()> {
        self.0.add_factor(&scope, values.as_slice()?, is_log).or_raise()
    }

    fn constraints(&self) -> PyResult<Vec<Record<'_>>> {
        let constraints = self.0.constraints().iter();
        constraints
            .map(|constraint| match constraint {
                Constraint::AllDifferent { scope, offsets } => {
                    Ok(Record::AllDifferent { kind: "all_different", scope, offsets })
                }
                Constraint::Parity { scope, is_odd } => {
                    Ok(Record::Parity { kind: "parity", scope, odd: *is_odd })
                }
                other => Err(PyNotImplementedError::new_err(format!("{other:?}"))),
            })
            .collect()
    }

    fn add_all_different(&mut self, scope: Vec<usize>, offsets: Option<Vec<i32>>) -> PyResult<()> {
        self.0.add_all_different(&scope, offsets.as_deref()).or_raise()
    }

    fn add_parity(&mut self, scope: Vec<usize>, is_odd: bool) -> PyResult<()> {
        self.0.add_parity(&scope, is_odd).or_raise()
    }

    fn variable(&self, key: &Bound<PyAny>) -> PyResult<usize> {
        to_variable(&self.0, key)
    }

    fn state(&self, variable: usize, name: &str) -> PyResult<usize> {
        self.0.state(variable, name).or_raise()
    }

    fn check_evidence(&self, evidence: &Bound<PyDict>) -> PyResult<()> {
        to_evidence(&self.0, evidence)?.check(&self.0).or_raise()
    }

    fn copy(&self) -> Self {
        Self(self.0.clone())
    }

    fn equals(&self, other: &Self) -> bool {
        self.0 == other.0
    }

    fn to_uai(&self, py: Python, as_log: bool) -> PyResult<String> {
        py.detach(|| uai::write_model(&self.0, as_log)).or_raise()
    }
}

fn to_variable(graph: &FactorGraph, key: &Bound<PyAny>) -> PyResult<usize> {
    if let Ok(name) = key.cast::<PyString>() {
        return graph.variable(name.to_str()?).or_raise();
    }
    let Ok(variable) = key.extract() else {
        return Err(InputError::new_err(format!(
            "a variable is a name or an index from 0, not {}",
            key.repr()?
        )));
    };
    graph.cardinality(variable).or_raise().map(|_| variable)
}

/// Each value is a state's index or name, or a likelihood for each state.
pub fn to_evidence(graph: &FactorGraph, given: &Bound<PyDict>) -> PyResult<Evidence> {
    let mut evidence =
        Evidence { states: Vec::with_capacity(given.len()), likelihoods: Vec::new() };
    for (key, value) in given {
        let variable = to_variable(graph, &key)?;
        if let Ok(name) = value.cast::<PyString>() {
            evidence.states.push((variable, graph.state(variable, name.to_str()?).or_raise()?));
        // Many networks list the state named "True" first, so True must not pass for index 1 there.
        } else if let Ok(state) = value.extract()
            && !(value.is_instance_of::<PyBool>() && graph.states().is_some())
        {
            evidence.states.push((variable, state));
        } else if let Ok(likelihoods) = value.extract()
            && !value.hasattr("keys")?
        {
            // A pandas Series is refused, since its labels need not be in the states' order.
            evidence.likelihoods.push((variable, likelihoods));
        } else {
            return Err(InputError::new_err(format!(
                "the evidence on {} must be a state's name, its index from 0, or a likelihood for each state, not {:.60}",
                key.repr()?,
                value.repr()?.to_str()?
            )));
        }
    }
    Ok(evidence)
}

#[pyfunction]
pub fn read_uai(py: Python, text: &[u8], is_log: bool, runner: &Runner) -> PyResult<Graph> {
    runner.call_sized(py, text.len(), |run| uai::read_model(text, is_log, run)).map(Graph)
}

#[pyfunction]
pub fn read_bif(py: Python, text: &[u8], runner: &Runner) -> PyResult<Graph> {
    runner.call_sized(py, text.len(), |run| bif::read_model(text, run)).map(Graph)
}

#[pyfunction]
pub fn read_evidence(text: &[u8]) -> PyResult<Vec<Vec<(usize, usize)>>> {
    Ok(uai::read_evidence(text).or_raise()?.into_iter().map(|evidence| evidence.states).collect())
}

#[pyfunction]
pub fn read_virtual_evidence(text: &[u8]) -> PyResult<Vec<(usize, Vec<f64>)>> {
    Ok(uai::read_virtual_evidence(text).or_raise()?.likelihoods)
}

#[pyfunction]
pub fn read_query(text: &[u8]) -> PyResult<Vec<usize>> {
    uai::read_query(text).or_raise()
}
