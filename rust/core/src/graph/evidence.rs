//! What is known about some variables.

use super::model::{FactorGraph, is_weight, weight_rule};
use crate::error::{Error, Result, reject};

/// Hard and virtual evidence.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Evidence {
    /// Observed variables and their states.
    pub states: Vec<(usize, usize)>,
    /// Variables, each with a likelihood for each of its states.
    pub likelihoods: Vec<(usize, Vec<f64>)>,
}

impl Evidence {
    /// Hard evidence alone.
    pub fn observing(states: impl IntoIterator<Item = (usize, usize)>) -> Self {
        Self { states: states.into_iter().collect(), likelihoods: Vec::new() }
    }

    /// The error for a graph that has no mass under this evidence.
    pub(crate) fn impossible(&self) -> Error {
        Error::Impossible(match *self == Self::default() {
            true => "the model gives every assignment the weight 0".into(),
            false => "the evidence is impossible: the model gives it the probability 0".into(),
        })
    }

    /// Checks that the graph has these variables and states.
    pub fn check(&self, graph: &FactorGraph) -> Result<()> {
        for &(variable, state) in &self.states {
            let count = graph.cardinality(variable)?;
            if state >= count {
                reject!(
                    "{} has no state {state}: it has {count}, counted from 0",
                    graph.describe(variable)
                );
            }
        }
        for (variable, values) in &self.likelihoods {
            let count = graph.cardinality(*variable)?;
            if values.len() != count {
                reject!(
                    "{} has {count} states, but {} likelihoods",
                    graph.describe(*variable),
                    values.len()
                );
            }
            if let Some(value) = values.iter().find(|&&value| !is_weight(value, false)) {
                reject!(
                    "{} has the likelihood {value}; {}",
                    graph.describe(*variable),
                    weight_rule(false)
                );
            }
        }
        Ok(())
    }
}
