//! Listing every valid state of a graph, where random probes say that the search is short.

use std::sync::Arc;

use rand::SeedableRng;

use super::board::Board;
use super::frontier::{Ending, Frontier, Visitor};
use super::model::Model;
use crate::Run;
use crate::error::Result;
use crate::math::random::{Rng, below};
use crate::sample::archive::Listing;

/// Listing ends at so many states or cells.
const MAX_LISTED: (usize, usize) = (1 << 16, 1 << 22);
/// The work that listing may always take, and the most.
const WORK: (f64, f64) = (1e7, 1e9);
const PROBES: usize = 32;
/// Probes tend to miss the large subtrees, by up to about this factor.
const MARGIN: f64 = 5.0;

/// Every valid state of the graph, or `None` if that is too much work.
pub fn list_solutions(model: &Arc<Model>, run: &Run) -> Result<Option<Listing>> {
    let (board, n) = (&mut Board::new(model), model.sizes.len());
    let mut frontier = Frontier::new(n);
    (0..n).for_each(|variable| frontier.add(variable));
    let mut probe = Probe { rng: Rng::seed_from_u64(0), paths: 0.0, last_work: 0, estimate: 0.0 };
    for _ in 0..PROBES {
        frontier.open(board);
        (probe.paths, probe.last_work) = (1.0 / PROBES as f64, board.work());
        frontier.search(board, &mut probe);
        run.check()?;
        if probe.estimate > WORK.1 {
            return Ok(None);
        }
    }
    frontier.open(board);
    let end = board.work() + (MARGIN * probe.estimate).clamp(WORK.0, WORK.1) as u64;
    let mut all = Collector { states: Vec::new(), log_probs: Vec::new(), end, run };
    if frontier.search(board, &mut all) != Ending::Exhausted {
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
    fn branch(&mut self, board: &Board, _: usize, options: &mut [(u32, f64)]) -> bool {
        self.estimate += self.paths * (board.work() - self.last_work) as f64;
        (self.paths, self.last_work) = (self.paths * options.len() as f64, board.work());
        let Some(last) = options.len().checked_sub(1) else { return false };
        options.swap(below(&mut self.rng, last + 1), last);
        self.estimate <= WORK.1
    }

    fn complete(&mut self, _: &Board, _: f64) -> bool {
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
    fn branch(&mut self, board: &Board, _: usize, _: &mut [(u32, f64)]) -> bool {
        board.work() < self.end && self.run.check().is_ok()
    }

    fn complete(&mut self, board: &Board, log_weight: f64) -> bool {
        let start = self.states.len();
        self.states.resize(start + board.model.graph.cardinalities().len(), 0);
        board.model.write(&board.values, &mut self.states[start..]);
        self.log_probs.push(board.model.log_constant + log_weight);
        self.log_probs.len() <= MAX_LISTED.0 && start <= MAX_LISTED.1
    }
}
