//! Proposals that need only the probability of whole states, and so suit any target.

use super::archive::Hub;
use super::mixture::Mixture;
use super::moves::{Arm, Move};
use super::region::Region;
use crate::math::random::Rng;

/// Importance sampling is hopeless on more variables than this.
const MAX_MEASURED_WIDTH: usize = 1024;

/// New states for some variables, each different from the present one.
#[derive(Default)]
pub struct Proposal {
    pub changes: Vec<(u32, u32)>,
    /// The log of the chance of proposing the way back, over that of proposing this.
    pub log_correction: f64,
}

impl Proposal {
    #[inline]
    pub fn clear(&mut self) {
        self.changes.clear();
        self.log_correction = 0.0;
    }

    /// Proposes nothing if either variable lacks the other's state.
    #[inline]
    pub fn swap(&mut self, state: &[u32], sizes: &[usize], first: usize, second: usize) {
        self.clear();
        let (a, b) = (state[first], state[second]);
        if a != b && (a as usize) < sizes[second] && (b as usize) < sizes[first] {
            self.changes.extend([(first as u32, b), (second as u32, a)]);
        }
    }

    fn replace(&mut self, old: &[u32], new: &[u32]) {
        self.clear();
        let changed = (0..).zip(new.iter().copied()).zip(old).filter(|((_, new), old)| new != *old);
        self.changes.extend(changed.map(|pair| pair.0));
    }
}

/// What warm-up has learned about where the mass lies.
pub struct Jumps {
    pub hub: Hub,
    pub mixture: Mixture,
    is_hub_complete: bool,
    drawn: Vec<u32>,
    hub_region: Region,
    mixture_region: Option<(Region, f64)>,
}

impl Jumps {
    pub fn new(hub: Hub, mixture: Mixture, is_hub_complete: bool) -> Self {
        let (drawn, hub_region) =
            (hub.listing.state(0).to_vec(), Region::new(hub.listing.log_mass()));
        Self { hub, mixture, is_hub_complete, drawn, hub_region, mixture_region: None }
    }

    /// Prepares the mixture for estimating log Z. `evaluate` gives the log-probabilities of states.
    pub fn measure(&mut self, rng: &mut Rng, evaluate: impl FnMut(&[u32], &mut [f64])) {
        if self.mixture.is_representative && self.drawn.len() <= MAX_MEASURED_WIDTH {
            self.mixture_region =
                Region::of_mixture(&self.mixture, self.drawn.len(), rng, evaluate);
        }
    }

    pub fn observe(&mut self, draw: &[u32], log_prob: f64) {
        self.hub_region.observe(|| self.hub.log_prob(draw).is_some());
        if let Some((region, log_largest_weight)) = &mut self.mixture_region {
            region.observe(|| log_prob - self.mixture.log_density(draw) <= *log_largest_weight);
        }
    }

    pub fn log_partition(&self) -> Option<f64> {
        self.hub_region.log_partition().or_else(|| self.mixture_region.as_ref()?.0.log_partition())
    }

    /// Jumps among a few of many modes would look like mixing, to warm-up and to the diagnostics.
    /// So they are only offered where warm-up has seen most of what there is.
    pub fn arms(&self) -> Vec<Arm> {
        let offers =
            [(Move::Mixture, self.mixture.is_representative), (Move::Hub, self.is_hub_complete)];
        offers.into_iter().filter(|offer| offer.1).map(|(kind, _)| Arm { kind, size: 0 }).collect()
    }

    pub fn anchor(&self) -> Option<Arm> {
        (self.mixture.n_modes() > 1).then_some(Arm { kind: Move::Mixture, size: 0 })
    }

    /// Returns about the nanoseconds that it took. A state outside the hub must stay.
    pub fn through_hub(&self, state: &[u32], proposal: &mut Proposal, rng: &mut Rng) -> u64 {
        let (new, log_new) = self.hub.listing.draw(rng);
        proposal.clear();
        if let Some(log_old) = self.hub.log_prob(state) {
            proposal.replace(state, new);
            proposal.log_correction = log_old - log_new;
        }
        30 + state.len() as u64
    }

    /// Returns about the nanoseconds that it took.
    pub fn through_mixture(
        &mut self,
        state: &[u32],
        proposal: &mut Proposal,
        rng: &mut Rng,
    ) -> u64 {
        self.mixture.draw(&mut self.drawn, rng);
        proposal.replace(state, &self.drawn);
        proposal.log_correction =
            self.mixture.log_density(state) - self.mixture.log_density(&self.drawn);
        self.mixture.cost()
    }
}
