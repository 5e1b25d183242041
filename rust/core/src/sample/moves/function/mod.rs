//! The moves on a target that is only a function of whole states.

mod bridges;
mod explore;

use std::sync::Arc;

use rand::RngExt;

pub use self::bridges::ArchiveBridges;
use self::explore::explore;
use super::jumps::Jumps;
use super::kernel::{Kernel, Schedule, WorkLimits};
use super::kinds::{Arm, Move, sizes_up_to};
use super::proposal::Proposal;
use crate::Run;
use crate::error::Result;
use crate::math::random::{Rng, below, passes};
use crate::sample::oracle::{Calls, Function, Oracle};
use crate::sample::source::DrawBuffer;

/// The fewest and the most moves that a batch looks ahead.
const MIN_LOOKAHEAD: f64 = 4.0;
const MAX_LOOKAHEAD: f64 = 128.0;

pub struct FunctionKernel {
    oracle: Oracle,
    jumps: Jumps,
    state: Vec<u32>,
    log_prob: f64,
    proposal: Proposal,
    proposed: Vec<u32>,
    /// Marks the variables of a block while it is drawn.
    is_chosen: Vec<bool>,
    work: u64,
    /// The moves since the last batch, and a running mean of that number.
    served: f64,
    mean_served: f64,
}

impl FunctionKernel {
    pub fn new(
        function: &Arc<Function>,
        initial: Option<&[u32]>,
        rng: &mut Rng,
        run: &Run,
    ) -> Result<Self> {
        let mut oracle = Oracle::new(function);
        let mut jumps = explore(&mut oracle, initial, rng, run)?;
        jumps.measure(rng, |states, logs| oracle.evaluate(states, logs));
        let state = initial.unwrap_or(jumps.hub.listing.draw(rng).0).to_vec();
        let log_prob = oracle.log_prob(&state);
        oracle.check()?;
        Ok(Self {
            oracle,
            jumps,
            log_prob,
            proposal: Proposal::default(),
            proposed: state.clone(),
            is_chosen: vec![false; state.len()],
            state,
            work: 0,
            served: 0.0,
            mean_served: 0.0,
        })
    }

    /// Fills in `proposal` and `proposed`. Returns the work, and the uniform number for the
    /// acceptance test. How many random numbers this takes does not depend on the state, so
    /// `prepare` can foresee later moves from a copy of the stream.
    #[inline]
    fn propose(&mut self, arm: Arm, rng: &mut Rng) -> (u64, f64) {
        let (state, proposal, n) = (&self.state, &mut self.proposal, self.state.len());
        let work = match arm.kind {
            Move::Hub => self.jumps.through_hub(state, proposal, rng),
            Move::Mixture => self.jumps.through_mixture(state, proposal, rng),
            Move::Swap => {
                proposal.swap(state, &self.oracle.function.sizes, below(rng, n), below(rng, n));
                20
            }
            _ => self.refill(arm.size, rng),
        };
        self.proposed.copy_from_slice(&self.state);
        for &(variable, value) in &self.proposal.changes {
            self.proposed[variable as usize] = value;
        }
        (work, rng.random())
    }

    fn refill(&mut self, size: usize, rng: &mut Rng) -> u64 {
        let (mixture, proposal, n) = (&self.jumps.mixture, &mut self.proposal, self.state.len());
        proposal.clear();
        // Floyd's way to a uniform subset.
        for end in n - size..n {
            let drawn = below(rng, end + 1);
            let variable = if self.is_chosen[drawn] { end } else { drawn };
            self.is_chosen[variable] = true;
            let (old, new) = (self.state[variable], mixture.draw_broad(variable, rng));
            proposal.log_correction +=
                mixture.log_broad(variable, old) - mixture.log_broad(variable, new);
            proposal.changes.push((variable as u32, new));
        }
        proposal.changes.retain(|&(variable, new)| {
            self.is_chosen[variable as usize] = false;
            new != self.state[variable as usize]
        });
        10 + 15 * size as u64
    }

    #[cfg(test)]
    pub fn place(&mut self, state: &[u32]) {
        self.state = state.to_vec();
        self.log_prob = self.oracle.log_prob(state);
    }
}

impl Kernel for FunctionKernel {
    fn arms(&self) -> Vec<Arm> {
        let refills = sizes_up_to(self.state.len(), &[1, 2, 3, 4, 8, 16, 32], 64);
        [Arm::at_sizes(Move::Refill, refills), Arm::at_sizes(Move::Swap, [2]), self.jumps.arms()]
            .concat()
    }

    fn global_moves(&self) -> Vec<Arm> {
        self.jumps.global_move().into_iter().collect()
    }

    #[inline]
    fn apply(&mut self, arm: Arm, rng: &mut Rng) -> usize {
        let (work, uniform) = self.propose(arm, rng);
        self.work += work;
        if self.proposal.changes.is_empty() {
            return 0;
        }
        self.work += self.oracle.function.call_cost();
        let log_prob = self.oracle.log_prob(&self.proposed);
        if !passes(uniform, log_prob - self.log_prob + self.proposal.log_correction) {
            return 0;
        }
        std::mem::swap(&mut self.state, &mut self.proposed);
        self.log_prob = log_prob;
        self.proposal.changes.len()
    }

    /// Fills the cache of a batched function. If the next move needs a call, that call also
    /// evaluates what the following moves would propose if all before them were refused.
    #[inline]
    fn prepare(&mut self, schedule: &Schedule, rng: &Rng) {
        if self.oracle.function.calls != Calls::Batched {
            return;
        }
        self.served += 1.0;
        let (mut rng, mut batch) = (rng.clone(), Vec::new());
        for _ in 0..(2.0 * self.mean_served).clamp(MIN_LOOKAHEAD, MAX_LOOKAHEAD) as usize {
            self.propose(schedule.arms[schedule.choice.draw(&mut rng)], &mut rng);
            let is_needed = !self.proposal.changes.is_empty();
            if batch.is_empty() && (!is_needed || self.oracle.function.remembers(&self.proposed)) {
                return;
            }
            if is_needed {
                batch.extend(&self.proposed);
            }
        }
        self.oracle.evaluate(&batch, &mut vec![0.0; batch.len() / self.state.len()]);
        self.mean_served += 0.1 * (std::mem::take(&mut self.served) - self.mean_served);
    }

    #[inline]
    fn check(&mut self) -> Result<()> {
        self.oracle.check()
    }

    fn work(&self) -> u64 {
        self.work
    }

    fn work_limits(&self) -> WorkLimits {
        let (call, n) = (self.oracle.function.call_cost(), self.state.len() as u64);
        WorkLimits { trial: call * (200 + 5 * n), draw: call * (200 + 20 * n) }
    }

    fn state(&self) -> &[u32] {
        &self.state
    }

    fn record(&mut self, drawn: &mut DrawBuffer) {
        drawn.push(self.log_prob).copy_from_slice(&self.state);
        self.jumps.observe(&self.state, self.log_prob);
    }

    fn log_partition(&self) -> Option<f64> {
        self.jumps.log_partition()
    }
}
