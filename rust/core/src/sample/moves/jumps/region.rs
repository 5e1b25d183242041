//! Log Z from a region whose mass is known, and the share of a chain's draws that fall in it.
//!
//! One such region is the hub. Another is the states whose importance weight under the mixture is at
//! most the largest that some proposals met: those proposals measure its mass.

use super::mixture::Mixture;
use crate::math::logs::log_sum_exp;
use crate::math::random::Rng;

const PROPOSALS: usize = 2000;
const BATCH: usize = 200;
/// The least share of the proposals that must be effective, and of the draws that a region must hold.
const MIN_EFFECTIVE_SHARE: f64 = 0.05;
const MIN_COVERAGE: f64 = 0.5;
/// The fewest draws that give an estimate, and the most that are looked at.
const MIN_DRAWS: u32 = 30;
const MAX_DRAWS: u32 = 2000;

pub struct Region {
    log_mass: f64,
    seen: u32,
    inside: u32,
}

impl Region {
    pub fn new(log_mass: f64) -> Self {
        Self { log_mass, seen: 0, inside: 0 }
    }

    /// The mixture's region and its largest log weight, unless a few weights dominate. `evaluate`
    /// gives the log-probability of each of some states.
    pub fn of_mixture(
        mixture: &Mixture,
        width: usize,
        rng: &mut Rng,
        mut evaluate: impl FnMut(&[u32], &mut [f64]),
    ) -> Option<(Self, f64)> {
        let (mut states, mut logs) = (vec![0; BATCH * width], Vec::new());
        while logs.len() < PROPOSALS {
            states.chunks_mut(width).for_each(|state| mixture.draw(state, rng));
            let mut log_probs = [0.0; BATCH];
            evaluate(&states, &mut log_probs);
            let pairs = log_probs.iter().zip(states.chunks(width));
            logs.extend(pairs.map(|(log_prob, state)| log_prob - mixture.log_density(state)));
            let log_effective = 2.0 * log_sum_exp(logs.iter().copied())
                - log_sum_exp(logs.iter().map(|log| 2.0 * log));
            (log_effective >= (MIN_EFFECTIVE_SHARE * logs.len() as f64).ln()).then_some(())?;
        }
        let region = Self::new(log_sum_exp(logs.iter().copied()) - (PROPOSALS as f64).ln());
        Some((region, logs.into_iter().fold(f64::NEG_INFINITY, f64::max)))
    }

    pub fn observe(&mut self, is_inside: impl FnOnce() -> bool) {
        if self.seen < MAX_DRAWS {
            self.seen += 1;
            self.inside += u32::from(is_inside());
        }
    }

    pub fn log_partition(&self) -> Option<f64> {
        let coverage = f64::from(self.inside) / f64::from(self.seen);
        (self.seen >= MIN_DRAWS && coverage >= MIN_COVERAGE).then(|| self.log_mass - coverage.ln())
    }
}
