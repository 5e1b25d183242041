//! The distribution to sample from.

use std::sync::Arc;

use super::oracle::{Calls, Function, LogProb, Oracle, abridged};
use crate::csp::{CompiledModel, PartialAssignment};
use crate::error::{Result, reject};
use crate::graph::{Evidence, FactorGraph};

/// An unnormalised distribution, made ready for sampling.
pub struct Target {
    pub(super) kind: TargetKind,
}

pub(super) enum TargetKind {
    Factored(Arc<CompiledModel>),
    Function(Arc<Function>),
}

impl Target {
    /// A graph as it is now, given the evidence.
    pub fn graph(graph: &FactorGraph, evidence: &Evidence) -> Result<Self> {
        check_variables(graph)?;
        Ok(Self { kind: TargetKind::Factored(Arc::new(CompiledModel::new(graph, evidence)?)) })
    }

    /// A function of a state for each variable. It gives -inf where the state is forbidden.
    pub fn function(cardinalities: Vec<usize>, log_prob: impl LogProb + 'static) -> Result<Self> {
        check_variables(&FactorGraph::new(cardinalities.clone())?)?;
        Ok(Self { kind: TargetKind::Function(Arc::new(Function::new(cardinalities, log_prob))) })
    }

    /// Each variable's number of states.
    pub fn cardinalities(&self) -> &[usize] {
        match &self.kind {
            TargetKind::Factored(model) => model.graph.cardinalities(),
            TargetKind::Function(function) => &function.sizes,
        }
    }

    pub(super) fn most_threads(&self) -> usize {
        match &self.kind {
            TargetKind::Function(function) if function.calls != Calls::Parallel => 1,
            _ => usize::MAX,
        }
    }

    pub(super) fn poll(&self) -> Result<()> {
        match &self.kind {
            TargetKind::Factored(_) => Ok(()),
            TargetKind::Function(function) => function.log_prob.poll(),
        }
    }

    pub(super) fn check_initial(&self, state: &[u32]) -> Result<()> {
        let sizes = self.cardinalities();
        if state.len() != sizes.len() {
            reject!("an initial state needs {} values, not {}", sizes.len(), state.len());
        }
        if let Some(at) = (0..sizes.len()).find(|&at| state[at] as usize >= sizes[at]) {
            let (value, size) = (state[at], sizes[at]);
            reject!("initial: variable {at} has no state {value}: it has {size}, counted from 0");
        }
        let is_valid = match &self.kind {
            TargetKind::Factored(model) => {
                model.free_part(state).is_some_and(|free| PartialAssignment::new(model).load(&free))
            }
            TargetKind::Function(function) => {
                let mut oracle = Oracle::new(function);
                let log_prob = oracle.log_prob(state);
                oracle.check()?;
                log_prob > f64::NEG_INFINITY
            }
        };
        if !is_valid {
            reject!("the initial state {} has the probability 0", abridged(state));
        }
        Ok(())
    }
}

fn check_variables(graph: &FactorGraph) -> Result<()> {
    graph.ensure_room()?;
    if graph.cardinalities().is_empty() {
        reject!("there are no variables to sample");
    }
    Ok(())
}
