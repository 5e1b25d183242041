//! Proposals of whole states, which suit any target: from the *hub*, a list of the best states that
//! warm-up met, or from a *mixture* fitted to the modes that it found.

mod archive;
mod mixture;
mod region;

pub use self::archive::{Archive, Hub};
pub use self::mixture::{Mixture, RESTARTS, RestartCounts};
use self::region::Region;
use super::kinds::{Arm, Move};
use super::proposal::Proposal;
use crate::math::random::Rng;

/// Importance sampling is hopeless on more variables than this.
const MAX_MEASURED_WIDTH: usize = 1024;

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

    pub fn global_move(&self) -> Option<Arm> {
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
