//! A factor graph under its evidence, laid out so that one variable's options are quick to find.

use std::sync::Arc;

use foldhash::HashMap;

use super::links::{GlobalConstraint, Links, LogTable, TableFactor, VariableLinks};
use crate::error::Result;
use crate::graph::{Constraint, Evidence, FactorGraph, Problem, ReducedFactor};
use crate::math::logs::log_sum_exp;
use crate::math::random::{Rng, below};
use crate::math::strides::{axis, gather, starts, strides};

/// The state of a variable that a partial assignment leaves open.
pub const UNSET: u32 = u32::MAX;

/// Variables are the graph's free ones, numbered afresh. States keep their numbers.
#[derive(Default)]
pub struct CompiledModel {
    pub graph: FactorGraph,
    pub evidence: Evidence,
    /// The graph's number for each variable.
    pub ids: Vec<usize>,
    /// For each of the graph's variables, its only possible state, or `UNSET`.
    fixed: Vec<u32>,
    pub sizes: Vec<usize>,
    /// Where each variable's states start in `fields`.
    pub starts: Vec<usize>,
    /// A variable's field is the log of the product of its unary factors, scaled to add up to 1.
    pub fields: Vec<f64>,
    pub weights: Vec<LogTable>,
    pub tables: Vec<TableFactor>,
    pub constraints: Vec<GlobalConstraint>,
    /// What all the scaling has taken out.
    pub log_constant: f64,
    pub nodes: Vec<VariableLinks>,
    pub links: Links,
    /// About the nanoseconds to weigh every variable once.
    pub sweep_cost: u64,
}

impl CompiledModel {
    pub fn new(graph: &FactorGraph, evidence: &Evidence) -> Result<Self> {
        evidence.check(graph)?;
        // As tables, the smallest constraints can be eliminated.
        let (small, large): (Vec<_>, Vec<_>) = graph.constraints().iter().partition(|c| match c {
            Constraint::Parity { scope, .. } => scope.len() <= 3,
            Constraint::AllDifferent { scope, .. } => {
                scope.len() == 2 && graph.table_size(scope).is_ok_and(|size| size <= 256)
            }
        });
        let whole = Problem::new(&graph.tabulated_with(small, f64::INFINITY)?);
        let model = Self { graph: graph.clone(), evidence: evidence.clone(), ..Self::default() };
        model
            .compile(&whole.with_likelihoods(evidence), &large)
            .ok_or_else(|| evidence.impossible())
    }

    /// `None` if there is plainly no valid state.
    fn compile(mut self, whole: &Problem, constraints: &[&Constraint]) -> Option<Self> {
        let narrowed = whole.restrict(&self.evidence.states)?;
        self.fixed = vec![UNSET; whole.variables.len()];
        narrowed.fixed.iter().for_each(|&(id, state)| self.fixed[id] = state as u32);
        self.ids = narrowed.variables.iter().map(|variable| variable.id).collect();
        self.sizes = self.ids.iter().map(|&id| whole.size(id)).collect();
        self.starts = starts(self.sizes.iter().copied());
        self.fields = vec![f64::NEG_INFINITY; self.starts[self.ids.len()]];
        for (variable, start) in narrowed.variables.iter().zip(&self.starts) {
            variable.states.iter().for_each(|state| self.fields[start + state] = 0.0);
        }
        drop(narrowed);
        self.add_tables(whole);
        constraints.iter().try_for_each(|constraint| self.add_constraint(constraint))?;
        for ends in self.starts.windows(2) {
            let field = &mut self.fields[ends[0]..ends[1]];
            let log_total =
                Some(log_sum_exp(field.iter().copied())).filter(|log| log.is_finite())?;
            field.iter_mut().for_each(|log| *log -= log_total);
            self.log_constant += log_total;
        }
        let fields: Vec<_> = (0..self.ids.len()).map(|variable| self.field(variable)).collect();
        (self.nodes, self.links) =
            Links::new(&fields, &self.tables, &self.weights, &self.constraints);
        self.sweep_cost = self.nodes.iter().map(VariableLinks::weigh_cost).sum();
        Some(self)
    }

    fn add_tables(&mut self, whole: &Problem) {
        let sliced: Vec<_> = whole.tables.iter().map(|table| self.slice(table, whole)).collect();
        let mut known = HashMap::default();
        for (table, (scope, values)) in whole.tables.iter().zip(&sliced) {
            let logs = || values.iter().map(|&value| table.log(value));
            match scope[..] {
                [] => self.log_constant += table.log(values[0]),
                [only] => {
                    let field = &mut self.fields[self.starts[only]..];
                    field.iter_mut().zip(logs()).for_each(|(sum, log)| *sum += log);
                }
                _ => {
                    let bits: &[u64] = bytemuck::cast_slice(values);
                    let (weights, top) = *known.entry((bits, table.is_log)).or_insert_with(|| {
                        let top = logs().fold(f64::NEG_INFINITY, f64::max);
                        let logs: Box<[_]> = logs().map(|log| log - top).collect();
                        let is_hard = logs.contains(&f64::NEG_INFINITY);
                        let is_soft = logs.iter().any(|&log| log < 0.0 && log.is_finite());
                        self.weights.push(LogTable { logs, is_hard, is_soft });
                        (self.weights.len() - 1, top)
                    });
                    self.log_constant += top;
                    if !(self.weights[weights].is_hard || self.weights[weights].is_soft) {
                        continue;
                    }
                    let strides = strides(scope.iter().map(|&variable| self.sizes[variable]));
                    let scope = scope.iter().copied().zip(strides).collect();
                    self.tables.push(TableFactor { scope, weights });
                }
            }
        }
    }

    /// A table's free variables, and its values with the others at their states.
    fn slice(&self, table: &ReducedFactor, whole: &Problem) -> (Vec<usize>, Arc<[f64]>) {
        let scope: Vec<_> = table.scope.iter().filter_map(|&id| self.find(id)).collect();
        if scope.len() == table.scope.len() {
            return (scope, table.values.clone());
        }
        let (mut first, mut axes) = (0, Vec::new());
        for (&id, stride) in table.scope.iter().zip(whole.strides(&table.scope)) {
            match self.fixed[id] {
                UNSET => axes.push(axis(whole.size(id), stride)),
                state => first += state as usize * stride,
            }
        }
        (scope, gather(&table.values, first, &axes).into())
    }

    fn add_constraint(&mut self, constraint: &Constraint) -> Option<()> {
        match constraint {
            Constraint::Parity { scope, is_odd } => {
                let ones = scope.iter().filter(|&&id| self.fixed[id] == 1).count();
                let is_odd = is_odd ^ (ones % 2 == 1);
                let free: Vec<_> = scope.iter().filter_map(|&id| self.find(id)).collect();
                match free[..] {
                    [] => return (!is_odd).then_some(()),
                    [only] => {
                        self.fields[self.starts[only] + usize::from(!is_odd)] = f64::NEG_INFINITY
                    }
                    _ => self.constraints.push(GlobalConstraint::Parity(free, is_odd)),
                }
                Some(())
            }
            Constraint::AllDifferent { scope, offsets } => {
                // For each sum that can occur, whether a fixed variable has it.
                let (mut is_taken, mut free) = (HashMap::default(), Vec::new());
                for (&id, offset) in scope.iter().zip(offsets.iter().copied().map(i64::from)) {
                    match self.find(id) {
                        Some(variable) => free.push((variable, offset)),
                        None => drop(is_taken.insert(offset + i64::from(self.fixed[id]), true)),
                    }
                }
                (is_taken.len() + free.len() == scope.len()).then_some(())?;
                for &(variable, offset) in &free {
                    let field = &mut self.fields[self.starts[variable]..self.starts[variable + 1]];
                    for (log, sum) in field.iter_mut().zip(offset..).filter(|at| at.0.is_finite()) {
                        if *is_taken.entry(sum).or_insert(false) {
                            *log = f64::NEG_INFINITY;
                        }
                    }
                }
                self.constraints
                    .extend((free.len() > 1).then_some(GlobalConstraint::AllDifferent(free)));
                (is_taken.len() >= scope.len()).then_some(())
            }
        }
    }

    fn find(&self, id: usize) -> Option<usize> {
        self.ids.binary_search(&id).ok()
    }

    pub fn field(&self, variable: usize) -> &[f64] {
        &self.fields[self.starts[variable]..self.starts[variable + 1]]
    }

    /// A variable that shares a scope with this one, or else this one. This never depends on states.
    #[inline]
    pub fn neighbour(&self, variable: usize, rng: &mut Rng) -> usize {
        let scopes = &self.nodes[variable].scopes;
        if scopes.is_empty() {
            return variable;
        }
        self.links.other_in(scopes[below(rng, scopes.len())], variable, rng)
    }

    /// The graph's log weight of a state that keeps the constraints, given each variable's value.
    pub fn log_prob(&self, value: impl Fn(usize) -> u32) -> f64 {
        let value = |variable| value(variable) as usize;
        let fields = (0..self.ids.len()).map(|at| self.fields[self.starts[at] + value(at)]);
        let tables = self.links.soft_tables.iter().map(|&table| {
            let TableFactor { scope, weights } = &self.tables[table];
            let entry: usize = scope.iter().map(|&(at, stride)| value(at) * stride).sum();
            self.weights[*weights].logs[entry]
        });
        self.log_constant + fields.chain(tables).sum::<f64>()
    }

    /// Writes a state of the free variables as one of the graph.
    pub fn write(&self, state: &[u32], row: &mut [u32]) {
        row.copy_from_slice(&self.fixed);
        self.ids.iter().zip(state).for_each(|(&id, &value)| row[id] = value);
    }

    /// The reverse of [`Self::write`], unless the row contradicts what is fixed.
    pub fn free_part(&self, row: &[u32]) -> Option<Vec<u32>> {
        let agrees =
            self.fixed.iter().zip(row).all(|(&fixed, &value)| [UNSET, value].contains(&fixed));
        agrees.then(|| self.ids.iter().map(|&id| row[id]).collect())
    }
}
