//! What is left of a graph once some states are ruled out.

use std::borrow::Cow;
use std::sync::Arc;

use super::evidence::Evidence;
use super::model::FactorGraph;
use crate::math::strides::{Lists, axis, gather, starts, strides};

/// A variable of the graph with the states that it may still take, in rising order.
#[derive(Clone)]
pub struct Variable {
    pub id: usize,
    pub states: Arc<[usize]>,
}

/// A factor over different variables of a problem.
#[derive(Clone)]
pub struct ReducedFactor {
    /// Stays the same as the problem shrinks, so that plans can be reused.
    pub id: usize,
    pub scope: Vec<usize>,
    pub values: Arc<[f64]>,
    pub is_log: bool,
    pub has_zeros: bool,
}

/// A product of tables. Variables and states are numbered afresh, in the graph's order.
#[derive(Clone, Default)]
pub struct Problem {
    pub variables: Vec<Variable>,
    /// Sorted by id.
    pub tables: Vec<ReducedFactor>,
    pub log_constant: f64,
    /// The variables that the last restriction left with one state, as the graph numbers them.
    pub fixed: Vec<(usize, usize)>,
    /// Whether no table alone rules out a state.
    pub is_consistent: bool,
}

impl ReducedFactor {
    pub fn new(id: usize, scope: Vec<usize>, values: Arc<[f64]>, is_log: bool) -> Self {
        let mut table = Self { id, scope, values, is_log, has_zeros: false };
        table.has_zeros = table.values.contains(&table.zero());
        table
    }

    pub fn zero(&self) -> f64 {
        if self.is_log { f64::NEG_INFINITY } else { 0.0 }
    }

    pub fn log(&self, value: f64) -> f64 {
        if self.is_log { value } else { value.ln() }
    }
}

impl Problem {
    pub fn new(graph: &FactorGraph) -> Self {
        let sizes = graph.cardinalities();
        let variables = sizes
            .iter()
            .enumerate()
            .map(|(id, &size)| Variable { id, states: (0..size).collect() });
        let tables = graph.factors().iter().enumerate().map(|(id, factor)| {
            let written = &factor.scope;
            let is_first = |at: &usize| !written[..*at].contains(&written[*at]);
            // One-state variables change no offset, and a scope may hold any number of them.
            let places = (0..written.len()).filter(|&at| sizes[written[at]] > 1);
            let scope: Vec<_> = places.filter(is_first).map(|at| written[at]).collect();
            if scope.len() == written.len() {
                return ReducedFactor::new(id, scope, factor.values.clone(), factor.is_log);
            }
            // A variable that stands twice takes the table's diagonal.
            let strides = strides(written.iter().map(|&variable| sizes[variable]));
            let stride = |variable| {
                written
                    .iter()
                    .zip(&strides)
                    .filter(|pair| *pair.0 == variable)
                    .map(|pair| pair.1)
                    .sum()
            };
            let axes: Vec<_> =
                scope.iter().map(|&variable| axis(sizes[variable], stride(variable))).collect();
            ReducedFactor::new(id, scope, gather(&factor.values, 0, &axes).into(), factor.is_log)
        });
        Self { variables: variables.collect(), tables: tables.collect(), ..Self::default() }
    }

    /// A whole graph's problem, with a table for each piece of virtual evidence.
    pub fn with_likelihoods(&self, evidence: &Evidence) -> Cow<'_, Self> {
        let mut problem = Cow::Borrowed(self);
        for (variable, values) in &evidence.likelihoods {
            let table =
                ReducedFactor::new(problem.tables.len(), vec![*variable], values[..].into(), false);
            problem.to_mut().tables.push(table);
        }
        problem
    }

    /// A variable's number of states.
    #[inline]
    pub fn size(&self, variable: usize) -> usize {
        self.variables[variable].states.len()
    }

    pub fn sizes(&self) -> Vec<usize> {
        self.variables.iter().map(|variable| variable.states.len()).collect()
    }

    pub fn state_starts(&self) -> Vec<usize> {
        starts(self.variables.iter().map(|variable| variable.states.len()))
    }

    pub fn strides(&self, scope: &[usize]) -> Vec<usize> {
        strides(scope.iter().map(|&variable| self.size(variable)))
    }

    /// This problem's number for a variable of the graph, if it is still here.
    pub fn find(&self, id: usize) -> Option<usize> {
        self.variables.binary_search_by_key(&id, |variable| variable.id).ok()
    }

    /// The tables of each variable.
    pub fn incidence(&self) -> Lists {
        let tables = self.tables.iter().enumerate();
        let pairs = tables
            .flat_map(|(index, table)| table.scope.iter().map(move |&variable| (variable, index)));
        Lists::new(self.variables.len(), pairs)
    }

    /// The parts that share no table. They leave out `log_constant` and `fixed`.
    pub fn into_parts(self) -> Vec<Self> {
        const UNSEEN: usize = usize::MAX;
        let (incidence, mut part_of) = (self.incidence(), vec![UNSEEN; self.variables.len()]);
        let (mut parts, mut stack) = (Vec::new(), Vec::new());
        for first in 0..self.variables.len() {
            if part_of[first] != UNSEEN {
                continue;
            }
            stack.push(first);
            while let Some(variable) = stack.pop() {
                if std::mem::replace(&mut part_of[variable], parts.len()) == UNSEEN {
                    let scopes =
                        incidence.get(variable).iter().flat_map(|&table| &self.tables[table].scope);
                    stack.extend(scopes.filter(|&&other| part_of[other] == UNSEEN));
                }
            }
            parts.push(Self { is_consistent: self.is_consistent, ..Self::default() });
        }
        let mut renumbered = Vec::with_capacity(part_of.len());
        for (variable, &part) in self.variables.into_iter().zip(&part_of) {
            renumbered.push(parts[part].variables.len());
            parts[part].variables.push(variable);
        }
        for mut table in self.tables {
            let part = part_of[table.scope[0]];
            table.scope.iter_mut().for_each(|variable| *variable = renumbered[*variable]);
            parts[part].tables.push(table);
        }
        parts
    }
}
