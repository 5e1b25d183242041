//! Sampling from a graph, or from a function that Python evaluates.

use std::sync::{Arc, Mutex, PoisonError};

use bitlore::Run;
use bitlore::sample::{self, BridgeStep, BridgingChain, Calls, LogProb, Options, Samples, Target};
use numpy::prelude::*;
use numpy::{PyArray1, PyReadonlyArray1, PyReadonlyArray3};
use pyo3::exceptions::PyBaseException;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyFloat};

use crate::error::{InputError, OrRaise};
use crate::failure::Failure;
use crate::graph::{Floats, Graph, flat, to_evidence};
use crate::run::{Runner, Watch};

#[derive(FromPyObject)]
pub enum Source<'py> {
    Graph(PyRef<'py, Graph>, Bound<'py, PyDict>),
    /// The cardinalities, the function, and whether it takes many rows at once.
    Function(Vec<usize>, Py<PyAny>, bool),
}

struct Callback {
    function: Py<PyAny>,
    is_vectorized: bool,
    watch: Arc<Watch>,
    failure: Failure,
}

impl LogProb for Callback {
    fn evaluate(&self, states: &[u32], log_probs: &mut [f64]) -> bitlore::Result<()> {
        let width = states.len() / log_probs.len();
        self.failure.catch(|py| {
            let function = self.function.bind(py);
            let array =
                |cells: &[u32]| PyArray1::from_iter(py, cells.iter().copied().map(i64::from));
            if self.is_vectorized {
                let values = function.call1((array(states).reshape([log_probs.len(), width])?,))?;
                log_probs.copy_from_slice(values.extract::<PyReadonlyArray1<f64>>()?.as_slice()?);
                return self.watch.poll(py);
            }
            for (log_prob, state) in log_probs.iter_mut().zip(states.chunks(width)) {
                *log_prob = to_log_prob(&function.call1((array(state),))?)?;
                self.watch.poll(py)?;
            }
            Ok(())
        })
    }

    fn calls(&self) -> Calls {
        if self.is_vectorized { Calls::Batched } else { Calls::Serial }
    }

    fn poll(&self) -> bitlore::Result<()> {
        self.failure.catch(|py| self.watch.poll(py))
    }
}

/// A truth value is refused: taken for 0 or 1, it would allow every state.
fn to_log_prob(value: &Bound<PyAny>) -> PyResult<f64> {
    let is_truth = || !value.is_instance_of::<PyFloat>() && value.extract::<bool>().is_ok();
    match value.extract() {
        Ok(log_prob) if !is_truth() => Ok(log_prob),
        _ => Err(InputError::new_err(format!(
            "the function must return a log-probability, with -inf for a forbidden state, not {:.60}",
            value.repr()?.to_str()?
        ))),
    }
}

/// A graph's job runs without the GIL. A function's stays on this thread, with its thread-local
/// settings, and keeps the GIL that each call needs.
fn with_target<T: Send>(
    source: Source,
    runner: &Bound<Runner>,
    failure: &Failure,
    job: impl FnOnce(&Target, &Run) -> bitlore::Result<T> + Send,
) -> PyResult<T> {
    match source {
        Source::Graph(shared, evidence) => {
            let (graph, evidence) = (shared.0.clone(), to_evidence(&shared.0, &evidence)?);
            drop(shared);
            runner.get().call(runner.py(), |run| job(&Target::graph(&graph, &evidence)?, run))
        }
        Source::Function(cardinalities, function, is_vectorized) => {
            let watch = Arc::new(Watch::new(runner)?);
            let callback = Callback {
                function,
                is_vectorized,
                watch: watch.clone(),
                failure: failure.clone(),
            };
            failure
                .or(job(&Target::function(cardinalities, callback).or_raise()?, &watch.run)
                    .or_raise())
        }
    }
}

#[derive(IntoPyObject)]
pub struct Drawn<'py> {
    states: Bound<'py, PyArray1<u32>>,
    log_probs: Floats<'py>,
    moves: Vec<(String, u64, u64)>,
    log_partitions: Vec<f64>,
    /// What stopped the run early.
    error: Option<Py<PyBaseException>>,
}

/// `chains` are the index of the first and their number.
#[pyfunction]
pub fn draw<'py>(
    source: Source<'py>,
    draws: usize,
    chains: (usize, usize),
    seed: u64,
    initial: Vec<Vec<u32>>,
    moves: Option<Vec<String>>,
    runner: &Bound<'py, Runner>,
) -> PyResult<Drawn<'py>> {
    let (first_chain, chains) = chains;
    let mut options = Options::default()
        .draws(draws)
        .chains(chains)
        .first_chain(first_chain)
        .seed(seed)
        .initial(initial);
    if let Some(names) = moves {
        options.moves =
            names.iter().map(|name| name.parse().or_raise()).collect::<PyResult<_>>()?;
    }
    let (py, mut samples) = (runner.py(), Samples::default());
    let outcome = with_target(source, runner, &Failure::default(), |target, run| {
        sample::sample_into(target, &options, &mut samples, run)
    });
    Ok(Drawn {
        states: flat(py, samples.states),
        log_probs: flat(py, samples.log_probs),
        moves: samples.moves.iter().map(|(kind, at)| (kind.name(), at.tried, at.changed)).collect(),
        log_partitions: samples.log_partitions,
        error: outcome.err().map(|error| error.into_value(py)),
    })
}

/// The effective sample sizes, the R-hats, and the one or two variables that each is about.
type Diagnoses<'py> = (Floats<'py>, Floats<'py>, Vec<(usize, Option<usize>)>);

#[pyfunction]
pub fn diagnose<'py>(
    draws: PyReadonlyArray3<'py, u32>,
    with_agreements: bool,
    runner: &Runner,
) -> PyResult<Diagnoses<'py>> {
    let (py, states) = (draws.py(), draws.as_array());
    let found = runner
        .call_sized(py, states.len(), |run| sample::diagnose(states, with_agreements, run))?;
    Ok((
        PyArray1::from_iter(py, found.iter().map(|each| each.ess)),
        PyArray1::from_iter(py, found.iter().map(|each| each.r_hat)),
        found.iter().map(|each| (each.variable, each.compared_with)).collect(),
    ))
}

#[pyclass(module = "bitlore._core")]
pub struct Walk {
    /// Only to be `Sync`: every use has `&mut self`.
    chain: Mutex<BridgingChain>,
    failure: Failure,
}

impl Walk {
    fn chain(&mut self) -> &mut BridgingChain {
        self.chain.get_mut().unwrap_or_else(PoisonError::into_inner)
    }
}

#[pymethods]
impl Walk {
    #[new]
    fn new(
        source: Source,
        initial: Option<Vec<u32>>,
        seed: u64,
        runner: &Bound<Runner>,
    ) -> PyResult<Self> {
        let failure = Failure::default();
        let chain = with_target(source, runner, &failure, |target, run| {
            BridgingChain::new(target, initial.as_deref(), seed, run)
        })?;
        Ok(Self { chain: Mutex::new(chain), failure })
    }

    fn step(&mut self) -> PyResult<(&'static str, Option<usize>, Option<u32>)> {
        let step = self.chain().step();
        Ok(match self.failure.or(step.or_raise())? {
            BridgeStep::Backward { variable, state } => ("backward", Some(variable), Some(state)),
            BridgeStep::Forward { variable, state } => ("forward", Some(variable), Some(state)),
            _ => ("turn", None, None),
        })
    }

    fn level(&mut self) -> usize {
        self.chain().level()
    }

    /// An unset variable wraps to -1.
    fn state(&mut self) -> Vec<i32> {
        self.chain().state().iter().map(|&value| value as i32).collect()
    }
}
