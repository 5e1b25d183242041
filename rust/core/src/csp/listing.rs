//! Listing every valid state of a graph, where random probes say that the search is short.

use std::sync::Arc;

use rand::SeedableRng;

use super::backtrack::{Backtracker, Ending, Visitor};
use super::model::CompiledModel;
use super::partial::PartialAssignment;
use crate::Run;
use crate::error::Result;
use crate::math::logs::log_sum_exp;
use crate::math::random::{AliasTable, Rng, below};

/// Listing ends at so many states or cells.
const MAX_STATES: usize = 1 << 16;
const MAX_CELLS: usize = 1 << 22;
/// The work that listing may always take, and the most.
const MIN_WORK: f64 = 1e7;
const MAX_WORK: f64 = 1e9;
const PROBES: usize = 32;
/// Probes tend to miss the large subtrees, by up to about this factor.
const MARGIN: f64 = 5.0;

/// Valid states, to be drawn by their probability.
pub struct Listing {
    states: Vec<u32>,
    width: usize,
    pub log_probs: Vec<f64>,
    choice: AliasTable,
}

impl Listing {
    /// `None` if there is no state.
    pub fn new(states: Vec<u32>, log_probs: Vec<f64>) -> Option<Self> {
        let width = states.len().checked_div(log_probs.len())?;
        Some(Self { states, width, choice: AliasTable::new(&log_probs), log_probs })
    }

    #[inline]
    pub fn state(&self, index: usize) -> &[u32] {
        &self.states[index * self.width..][..self.width]
    }

    #[inline]
    pub fn draw(&self, rng: &mut Rng) -> (&[u32], f64) {
        let index = self.choice.draw(rng);
        (self.state(index), self.log_probs[index])
    }

    pub fn log_mass(&self) -> f64 {
        log_sum_exp(self.log_probs.iter().copied())
    }
}

/// Every valid state of the graph, or `None` if that is too much work.
pub fn list_solutions(model: &Arc<CompiledModel>, run: &Run) -> Result<Option<Listing>> {
    let (partial, n) = (&mut PartialAssignment::new(model), model.sizes.len());
    let mut backtracker = Backtracker::new(n);
    (0..n).for_each(|variable| backtracker.add(variable));
    let mut probe = Probe { rng: Rng::seed_from_u64(0), paths: 0.0, last_work: 0, estimate: 0.0 };
    for _ in 0..PROBES {
        backtracker.open(partial);
        (probe.paths, probe.last_work) = (1.0 / PROBES as f64, partial.work());
        backtracker.search(partial, &mut probe);
        run.check()?;
        if probe.estimate > MAX_WORK {
            return Ok(None);
        }
    }
    backtracker.open(partial);
    let end = partial.work() + (MARGIN * probe.estimate).clamp(MIN_WORK, MAX_WORK) as u64;
    let mut all = Collector { states: Vec::new(), log_probs: Vec::new(), end, run };
    if backtracker.search(partial, &mut all) != Ending::Exhausted {
        return run.check().map(|()| None);
    }
    Listing::new(all.states, all.log_probs).map(Some).ok_or_else(|| model.evidence.impossible())
}

/// Knuth's estimate of a search's work, from random paths.
struct Probe {
    rng: Rng,
    /// The paths that this one stands for.
    paths: f64,
    last_work: u64,
    estimate: f64,
}

impl Visitor for Probe {
    fn branch(
        &mut self,
        partial: &PartialAssignment,
        _: usize,
        options: &mut [(u32, f64)],
    ) -> bool {
        self.estimate += self.paths * (partial.work() - self.last_work) as f64;
        (self.paths, self.last_work) = (self.paths * options.len() as f64, partial.work());
        let Some(last) = options.len().checked_sub(1) else { return false };
        options.swap(below(&mut self.rng, last + 1), last);
        self.estimate <= MAX_WORK
    }

    fn complete(&mut self, _: &PartialAssignment, _: f64) -> bool {
        false
    }
}

struct Collector<'a> {
    states: Vec<u32>,
    log_probs: Vec<f64>,
    end: u64,
    run: &'a Run,
}

impl Visitor for Collector<'_> {
    fn branch(&mut self, partial: &PartialAssignment, _: usize, _: &mut [(u32, f64)]) -> bool {
        partial.work() < self.end && self.run.check().is_ok()
    }

    fn complete(&mut self, partial: &PartialAssignment, log_weight: f64) -> bool {
        let start = self.states.len();
        self.states.resize(start + partial.model.graph.cardinalities().len(), 0);
        partial.model.write(&partial.values, &mut self.states[start..]);
        self.log_probs.push(partial.model.log_constant + log_weight);
        self.log_probs.len() <= MAX_STATES && start <= MAX_CELLS
    }
}
