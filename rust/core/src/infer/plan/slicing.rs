//! Choosing variables to condition on, so that each slice needs less memory.

use crate::graph::Problem;
use crate::infer::cost;
use crate::infer::tree::Tree;

/// Up to this many stored entries, slicing saves nothing: they stay in cache.
const CACHED_ENTRIES: f64 = 5e5;

/// A tree's figures with some variables sliced.
pub struct Slicing<'a> {
    problem: &'a Problem,
    tree: &'a Tree,
    pub variables: Vec<usize>,
    n_slices: f64,
    /// Each node's work and size within one slice.
    nodes: Vec<(f64, f64)>,
}

impl<'a> Slicing<'a> {
    pub fn none(problem: &'a Problem, tree: &'a Tree) -> Self {
        let nodes = tree.nodes.iter().map(|node| (node.work, node.size)).collect();
        Self { problem, tree, variables: Vec::new(), n_slices: 1.0, nodes }
    }

    pub fn cost(&self) -> f64 {
        self.estimate(self.n_slices, self.arithmetic(), self.stored())
    }

    pub fn work(&self) -> f64 {
        self.n_slices * self.nodes.iter().map(|node| node.0).sum::<f64>()
    }

    pub fn largest_table(&self) -> f64 {
        self.nodes.iter().map(|node| node.1).fold(0.0, f64::max)
    }

    pub fn n_slices(&self) -> f64 {
        self.n_slices
    }

    /// Slices for as long as the memory saved is worth more than the work repeated.
    pub fn slice_while_faster(&mut self, may_slice: impl Fn(usize) -> bool) {
        while self.stored() > CACHED_ENTRIES {
            let cheapest = self.options(&may_slice).min_by(|a, b| a.1.total_cmp(&b.1));
            match cheapest {
                Some((variable, cost, _)) if cost < 0.98 * self.cost() => self.slice(variable),
                _ => break,
            }
        }
    }

    /// Slices the variable that saves the most memory for its cost. Returns whether there was one.
    pub fn slice_for_memory(&mut self, may_slice: impl Fn(usize) -> bool) -> bool {
        let (cost, stored) = (self.cost(), self.stored());
        let merit = |option: &(usize, f64, f64)| {
            (stored / option.2).ln() / ((option.1 / cost).ln().max(0.0) + 0.05)
        };
        let best = self.options(&may_slice).max_by(|a, b| merit(a).total_cmp(&merit(b)));
        best.map(|(variable, ..)| self.slice(variable)).is_some()
    }

    fn arithmetic(&self) -> f64 {
        self.nodes.iter().map(|&(work, size)| cost::contraction(work, size)).sum()
    }

    fn stored(&self) -> f64 {
        self.nodes.iter().map(|node| node.1).sum()
    }

    fn estimate(&self, n_slices: f64, arithmetic: f64, stored: f64) -> f64 {
        let n_nodes = self.nodes.len() as f64;
        let once = cost::PER_NODE * n_nodes + cost::PER_STORED_ENTRY * stored;
        once + n_slices * (arithmetic + cost::PER_NODE_AND_SLICE * n_nodes)
    }

    /// Each variable that could be sliced next, with the cost and the stored entries after that.
    fn options(
        &self,
        may_slice: &impl Fn(usize) -> bool,
    ) -> impl Iterator<Item = (usize, f64, f64)> {
        let n = self.problem.variables.len();
        let (mut arithmetic_with, mut stored_with) = (vec![0.0; n], vec![0.0; n]);
        for (index, &(work, size)) in self.nodes.iter().enumerate() {
            for variable in self.tree.inputs(index, self.problem) {
                arithmetic_with[variable] += cost::contraction(work, 0.0);
            }
            for &variable in &self.tree.nodes[index].scope {
                arithmetic_with[variable] += cost::contraction(0.0, size);
                stored_with[variable] += size;
            }
        }
        let (arithmetic, stored) = (self.arithmetic(), self.stored());
        (0..n)
            .filter(move |&variable| may_slice(variable) && !self.variables.contains(&variable))
            .map(move |variable| {
                let size = self.problem.size(variable) as f64;
                let saved = 1.0 - 1.0 / size;
                let stored = stored - saved * stored_with[variable];
                let cost = self.estimate(
                    self.n_slices * size,
                    arithmetic - saved * arithmetic_with[variable],
                    stored,
                );
                (variable, cost, stored)
            })
    }

    fn slice(&mut self, variable: usize) {
        let size = self.problem.size(variable) as f64;
        for (index, node) in self.nodes.iter_mut().enumerate() {
            if self.tree.inputs(index, self.problem).any(|input| input == variable) {
                node.0 /= size;
            }
            if self.tree.nodes[index].scope.contains(&variable) {
                node.1 /= size;
            }
        }
        self.variables.push(variable);
        self.n_slices *= size;
    }
}
