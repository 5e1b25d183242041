//! Moves that unset a small block of neighbours and set it again.

use rand::RngExt;

use super::completions::Completions;
use crate::csp::{Backtracker, CompiledModel, PartialAssignment};
use crate::math::random::{Rng, below, passes};
use crate::sample::moves::proposal::Proposal;

pub struct BlockMoves {
    backtracker: Backtracker,
    completions: Completions,
    old: Vec<u32>,
    new: Vec<u32>,
}

impl BlockMoves {
    pub fn new(model: &CompiledModel) -> Self {
        Self {
            backtracker: Backtracker::new(model.sizes.len()),
            completions: Completions::new(model),
            old: Vec::new(),
            new: Vec::new(),
        }
    }

    /// Grows a block of at most this size without looking at the state.
    fn choose(&mut self, partial: &PartialAssignment, size: usize, rng: &mut Rng) {
        let n = partial.values.len();
        if size == n {
            self.backtracker.choose_all(rng);
        } else {
            self.backtracker.clear();
            self.backtracker.add(below(rng, n));
            for _ in 0..4 * size {
                let block = self.backtracker.block();
                if block.len() == size {
                    break;
                }
                let member = block[below(rng, block.len())] as usize;
                self.backtracker.add(partial.model.neighbour(member, rng));
                partial.spend(12);
            }
        }
        read(partial, self.backtracker.block(), &mut self.old);
    }

    fn close(&mut self, partial: &mut PartialAssignment, is_accepted: bool) -> usize {
        self.backtracker.fill(partial, if is_accepted { &self.new } else { &self.old });
        if is_accepted { self.old.iter().zip(&self.new).filter(|(a, b)| a != b).count() } else { 0 }
    }

    /// Configurational-bias Monte Carlo: draws each variable by its weights so far, and accepts by
    /// the product of their totals, against that of the old values under the same ordering rule.
    pub fn regrow(&mut self, partial: &mut PartialAssignment, size: usize, rng: &mut Rng) -> usize {
        self.choose(partial, size, rng);
        self.backtracker.open(partial);
        let mut log_ratio = 0.0;
        while let Some((variable, _)) = self.backtracker.next() {
            log_ratio += partial.weigh(variable);
            if log_ratio == f64::NEG_INFINITY {
                return self.close(partial, false);
            }
            let value = partial.draw(variable, rng);
            self.backtracker.assign(partial, variable, value);
        }
        read(partial, self.backtracker.block(), &mut self.new);
        if self.new == self.old {
            return 0;
        }
        self.backtracker.open(partial);
        while let Some((variable, place)) = self.backtracker.next() {
            log_ratio -= partial.weigh(variable);
            self.backtracker.assign(partial, variable, self.old[place]);
        }
        self.close(partial, passes(rng.random(), log_ratio))
    }

    /// Proposes one of all completions, and leaves the assignment as it was.
    pub fn enumerate(
        &mut self,
        partial: &mut PartialAssignment,
        size: usize,
        proposal: &mut Proposal,
        rng: &mut Rng,
    ) {
        self.choose(partial, size, rng);
        self.backtracker.empty(partial);
        self.completions.propose(partial, &self.backtracker, &self.old, proposal, rng);
        self.backtracker.fill(partial, &self.old);
    }
}

fn read(partial: &PartialAssignment, block: &[u32], values: &mut Vec<u32>) {
    values.clear();
    values.extend(block.iter().map(|&variable| partial.values[variable as usize]));
}
