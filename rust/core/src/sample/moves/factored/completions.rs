//! Drawing from all completions of a small block, with its candidates as the bits of one word.
//!
//! A candidate is a state that a variable may take given those outside the block. The search keeps
//! all-differents and forbidden pairs, and an acceptance step weighs whatever else joins the block.
//! Whether the search gives up depends on the outside alone, so keeping the old state is exact.

use rand::RngExt;

use crate::bits::ones;
use crate::csp::{Backtracker, CompiledModel, PartialAssignment};
use crate::math::random::Rng;
use crate::sample::moves::proposal::Proposal;

const MAX_CANDIDATES: usize = 64;
const NODES_PER_VARIABLE: usize = 100;
/// Below this total, underflow could have distorted the weights.
const SMALLEST_TOTAL: f64 = 1e-200;

pub struct Completions {
    /// Each candidate's state and log weight, which is at most 0 for each variable.
    candidates: Vec<(u32, f64)>,
    /// The candidates of each variable of the block.
    domains: Vec<u64>,
    weights: [f64; MAX_CANDIDATES],
    /// For each candidate, those that cannot stand with it.
    rivals: [u64; MAX_CANDIDATES],
    /// For each bit of the all-differents, the candidates that would take it. All zero between moves.
    takers: Vec<u64>,
    nodes_left: usize,
    total: f64,
    winner: u64,
}

impl Completions {
    pub fn new(model: &CompiledModel) -> Self {
        Self {
            candidates: Vec::new(),
            domains: Vec::new(),
            weights: [0.0; MAX_CANDIDATES],
            rivals: [0; MAX_CANDIDATES],
            takers: vec![0; model.links.n_bits],
            nodes_left: 0,
            total: 0.0,
            winner: 0,
        }
    }

    /// For a block that is unset, and had the `old` states. Proposes nothing if the candidates
    /// or the completions are too many.
    pub fn propose(
        &mut self,
        partial: &PartialAssignment,
        backtracker: &Backtracker,
        old: &[u32],
        proposal: &mut Proposal,
        rng: &mut Rng,
    ) {
        proposal.clear();
        let block = backtracker.block();
        if !self.list(partial, block) {
            return;
        }
        self.find_rivals(partial, backtracker);
        let most_nodes = NODES_PER_VARIABLE * block.len();
        (self.nodes_left, self.total) = (most_nodes, 0.0);
        self.descend(!0, (1 << block.len()) - 1, 0, 1.0, rng);
        partial.spend(
            ((most_nodes - self.nodes_left) * (12 + block.len()) + 8 * self.candidates.len())
                as u64,
        );
        if self.nodes_left == 0 || self.total < SMALLEST_TOTAL {
            return;
        }
        for (((&variable, &domain), &old), new) in
            block.iter().zip(&self.domains).zip(old).zip(ones(self.winner))
        {
            let (value, log_weight) = self.candidates[new];
            if value != old {
                let before =
                    ones(domain).map(|at| self.candidates[at]).find(|option| option.0 == old);
                proposal.log_correction +=
                    before.map_or(f64::NEG_INFINITY, |option| option.1) - log_weight;
                proposal.changes.push((variable, value));
            }
        }
    }

    fn list(&mut self, partial: &PartialAssignment, block: &[u32]) -> bool {
        self.candidates.clear();
        self.domains.clear();
        for &variable in block {
            let start = self.candidates.len();
            partial.list(variable as usize, &mut self.candidates);
            if self.candidates.len() > MAX_CANDIDATES {
                return false;
            }
            let own = &mut self.candidates[start..];
            self.domains.push(u64::MAX >> (64 - own.len()) << start);
            let top = own.iter().fold(f64::NEG_INFINITY, |top, option| top.max(option.1));
            for (option, weight) in own.iter_mut().zip(&mut self.weights[start..]) {
                option.1 -= top;
                *weight = if option.1 == 0.0 { 1.0 } else { option.1.exp() };
            }
        }
        true
    }

    fn find_rivals(&mut self, partial: &PartialAssignment, backtracker: &Backtracker) {
        let (model, candidates) = (&*partial.model, &self.candidates);
        let members =
            || backtracker.block().iter().map(|&at| &model.nodes[at as usize]).zip(&self.domains);
        let each_bit = |visit: &mut dyn FnMut(usize, usize)| {
            for (node, &domain) in members() {
                for at in ones(domain) {
                    node.windows
                        .iter()
                        .for_each(|window| visit(at, window + candidates[at].0 as usize));
                }
            }
        };
        self.rivals[..candidates.len()].fill(0);
        each_bit(&mut |at, bit| self.takers[bit] |= 1 << at);
        each_bit(&mut |at, bit| self.rivals[at] |= self.takers[bit]);
        each_bit(&mut |_, bit| self.takers[bit] = 0);

        for (place, (node, &domain)) in members().enumerate() {
            for pair in &node.hard_pairs {
                let Some(&others) = self.domains[..place].get(backtracker.place(pair.other)) else {
                    continue;
                };
                for other in ones(others) {
                    let row = &model.links.masks[pair.row(candidates[other].0, node.words)..];
                    for at in ones(domain) {
                        let value = candidates[at].0 as usize;
                        let clash = !row[value / 64] >> (value % 64) & 1;
                        self.rivals[at] |= clash << other;
                        self.rivals[other] |= clash << at;
                    }
                }
                partial.spend(u64::from(5 + 2 * others.count_ones() * domain.count_ones()));
            }
            partial.spend(node.hard_pairs.len() as u64);
        }
    }

    /// Goes on with a variable that has one candidate left, or else two, or else with any.
    fn descend(&mut self, alive: u64, open: u64, chosen: u64, weight: f64, rng: &mut Rng) {
        if open == 0 {
            self.total += weight;
            if rng.random::<f64>() * self.total <= weight {
                self.winner = chosen;
            }
            return;
        }
        let (mut single, mut double, mut is_dead) = (0, 0, false);
        for place in ones(open) {
            let left = alive & self.domains[place];
            let but_one = left & left.wrapping_sub(1);
            is_dead |= left == 0;
            single |= u64::from(but_one == 0) << place;
            double |= u64::from(but_one & but_one.wrapping_sub(1) == 0) << place;
        }
        if is_dead {
            return;
        }
        let place = (if single != 0 {
            single
        } else if double != 0 {
            double
        } else {
            open
        })
        .trailing_zeros();
        for at in ones(alive & self.domains[place as usize]) {
            let Some(nodes_left) = self.nodes_left.checked_sub(1) else { return };
            self.nodes_left = nodes_left;
            self.descend(
                alive & !self.rivals[at],
                open ^ 1 << place,
                chosen | 1 << at,
                weight * self.weights[at],
                rng,
            );
        }
    }
}
