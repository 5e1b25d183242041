//! Weights for a function's partial assignments, from the states that warm-up found.
//!
//! A partial assignment weighs the archive's share of mass among its completions, plus what the
//! mixture gives them, which stands for the states not seen. A full one has the function's weight.

use std::sync::Arc;

use super::explore::explore;
use crate::Run;
use crate::csp::{Listing, UNSET};
use crate::error::Result;
use crate::math::logs::log_sum_exp;
use crate::math::random::{Categorical, Rng};
use crate::sample::moves::bridge::Bridges;
use crate::sample::moves::jumps::{Archive, Jumps, Mixture, RestartCounts};
use crate::sample::oracle::{Function, Oracle};

/// The log of the mixture's mass against that of an archive that holds all that counts.
const LOG_PRIOR_IF_COMPLETE: f64 = -20.0;

pub struct ArchiveBridges {
    pub oracle: Oracle,
    archive: Listing,
    mixture: Mixture,
    log_mass: f64,
    log_prior: f64,
    /// For each archived state, its share of the mass, and the set variables that it disagrees with.
    shares: Vec<f64>,
    mismatches: Vec<u32>,
    state: Vec<u32>,
    options: Categorical,
}

impl ArchiveBridges {
    pub fn new(
        function: &Arc<Function>,
        initial: Option<&[u32]>,
        rng: &mut Rng,
        run: &Run,
    ) -> Result<Self> {
        let (mut oracle, n) = (Oracle::new(function), function.sizes.len());
        let (Jumps { hub, mixture, .. }, is_complete) = match function.list(run)? {
            None => (explore(&mut oracle, initial, rng, run)?, false),
            Some(all) => {
                let mut best = Archive::new(n);
                (all.log_probs.iter().enumerate())
                    .for_each(|(at, &log)| best.offer(all.state(at), log));
                let hub = best.into_hub().expect("a listing has a state");
                let is_complete = hub.listing.log_mass() > all.log_mass() - 1e-6;
                (
                    Jumps::new(
                        hub,
                        RestartCounts::new(&function.sizes).into_mixture(),
                        is_complete,
                    ),
                    is_complete,
                )
            }
        };
        let (archive, log_prior) =
            (hub.listing, if is_complete { LOG_PRIOR_IF_COMPLETE } else { 0.0 });
        let (start, log_mass) =
            (initial.unwrap_or(archive.draw(rng).0).to_vec(), archive.log_mass());
        let mut bridges = Self {
            shares: archive.log_probs.iter().map(|log| (log - log_mass).exp()).collect(),
            mismatches: vec![0; archive.log_probs.len()],
            state: vec![UNSET; n],
            options: Categorical::default(),
            oracle,
            archive,
            mixture,
            log_mass,
            log_prior,
        };
        (0..n).for_each(|variable| bridges.set(variable, start[variable]));
        Ok(bridges)
    }

    /// Adds `change`, which wraps, to the count of each archived state that lacks this variable's value.
    fn count(&mut self, variable: usize, change: u32) {
        for (index, count) in self.mismatches.iter_mut().enumerate() {
            if self.archive.state(index)[variable] != self.state[variable] {
                *count = count.wrapping_add(change);
            }
        }
    }

    fn log_weight(&self, state: &[u32], share: f64) -> f64 {
        log_sum_exp([share.ln(), self.log_prior + self.mixture.log_density(state)])
    }
}

impl Bridges for ArchiveBridges {
    fn state(&self) -> &[u32] {
        &self.state
    }

    fn set(&mut self, variable: usize, value: u32) {
        self.state[variable] = value;
        self.count(variable, 1);
    }

    fn unset(&mut self, variable: usize) {
        self.count(variable, u32::MAX);
        self.state[variable] = UNSET;
    }

    fn weigh(&mut self, variable: usize) -> f64 {
        let (n, size) = (self.state.len(), self.oracle.function.sizes[variable]);
        let mut shares = vec![0.0; size];
        for index in (0..self.shares.len()).filter(|&index| self.mismatches[index] == 0) {
            shares[self.archive.state(index)[variable] as usize] += self.shares[index];
        }
        let (mut children, mut logs) = (self.state.repeat(size), vec![0.0; size]);
        children.chunks_mut(n).zip(0..).for_each(|(child, value)| child[variable] = value);
        if children[..n].contains(&UNSET) {
            for ((log, child), &share) in logs.iter_mut().zip(children.chunks(n)).zip(&shares) {
                *log = self.log_weight(child, share);
            }
        } else {
            self.oracle.evaluate(&children, &mut logs);
            logs.iter_mut().for_each(|log| *log -= self.log_mass);
        }
        self.options.entries.clear();
        self.options.entries.extend((0..).zip(logs).filter(|option| option.1.is_finite()));
        self.options.total() - self.log_weight(&self.state, shares.iter().sum())
    }

    fn draw(&mut self, _variable: usize, rng: &mut Rng) -> u32 {
        self.options.draw(rng)
    }

    fn step_cost(&self) -> u64 {
        let mean_size = self.oracle.function.sizes.iter().sum::<usize>() / self.state.len();
        3 * self.shares.len() as u64 + self.mixture.cost() * mean_size as u64
    }

    fn has_failed(&self) -> bool {
        self.oracle.has_failed()
    }
}
