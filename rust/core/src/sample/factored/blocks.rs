//! Moves that unset a small block of neighbours and set it again.

use rand::RngExt;

use super::board::Board;
use super::completions::Completions;
use super::frontier::Frontier;
use super::model::Model;
use crate::math::random::{Rng, below, passes};
use crate::sample::bridge::Bridges;
use crate::sample::jumps::Proposal;

pub struct Blocks {
    frontier: Frontier,
    completions: Completions,
    old: Vec<u32>,
    new: Vec<u32>,
}

impl Blocks {
    pub fn new(model: &Model) -> Self {
        Self {
            frontier: Frontier::new(model.sizes.len()),
            completions: Completions::new(model),
            old: Vec::new(),
            new: Vec::new(),
        }
    }

    /// Grows a block of at most this size without looking at the state.
    fn choose(&mut self, board: &Board, size: usize, rng: &mut Rng) {
        let n = board.values.len();
        if size == n {
            self.frontier.choose_all(rng);
        } else {
            self.frontier.clear();
            self.frontier.add(below(rng, n));
            for _ in 0..4 * size {
                let block = self.frontier.block();
                if block.len() == size {
                    break;
                }
                let member = block[below(rng, block.len())] as usize;
                self.frontier.add(board.model.neighbour(member, rng));
                board.spend(12);
            }
        }
        read(board, self.frontier.block(), &mut self.old);
    }

    fn close(&mut self, board: &mut Board, is_accepted: bool) -> usize {
        self.frontier.fill(board, if is_accepted { &self.new } else { &self.old });
        if is_accepted { self.old.iter().zip(&self.new).filter(|(a, b)| a != b).count() } else { 0 }
    }

    /// Configurational-bias Monte Carlo: draws each variable by its weights so far, and accepts by
    /// the product of their totals, against that of the old values under the same ordering rule.
    pub fn regrow(&mut self, board: &mut Board, size: usize, rng: &mut Rng) -> usize {
        self.choose(board, size, rng);
        self.frontier.open(board);
        let mut log_ratio = 0.0;
        while let Some((variable, _)) = self.frontier.next() {
            log_ratio += board.weigh(variable);
            if log_ratio == f64::NEG_INFINITY {
                return self.close(board, false);
            }
            let value = board.draw(variable, rng);
            self.frontier.assign(board, variable, value);
        }
        read(board, self.frontier.block(), &mut self.new);
        if self.new == self.old {
            return 0;
        }
        self.frontier.open(board);
        while let Some((variable, place)) = self.frontier.next() {
            log_ratio -= board.weigh(variable);
            self.frontier.assign(board, variable, self.old[place]);
        }
        self.close(board, passes(rng.random(), log_ratio))
    }

    /// Proposes one of all completions, and leaves the board as it was.
    pub fn enumerate(
        &mut self,
        board: &mut Board,
        size: usize,
        proposal: &mut Proposal,
        rng: &mut Rng,
    ) {
        self.choose(board, size, rng);
        self.frontier.empty(board);
        self.completions.propose(board, &self.frontier, &self.old, proposal, rng);
        self.frontier.fill(board, &self.old);
    }
}

fn read(board: &Board, block: &[u32], values: &mut Vec<u32>) {
    values.clear();
    values.extend(block.iter().map(|&variable| board.values[variable as usize]));
}
