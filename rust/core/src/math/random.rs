//! Random streams, and choices by weights that are given as logarithms.

use rand::{RngExt, SeedableRng};
use rand_distr::Distribution;
use rand_distr::weighted::WeightedAliasIndex;

pub type Rng = rand::rngs::Xoshiro256PlusPlus;

/// One of the independent streams of a seed.
pub fn stream(seed: u64, index: usize) -> Rng {
    Rng::seed_from_u64(Rng::seed_from_u64(seed).random::<u64>() ^ index as u64)
}

/// A uniform number from 0 up to but not including `end`.
#[inline]
pub fn below(rng: &mut Rng, end: usize) -> usize {
    rng.random_range(0..end as u32) as usize
}

/// The Metropolis test: true with the probability min(1, exp(`log_ratio`)). `uniform` is in [0, 1).
#[inline]
pub fn passes(uniform: f64, log_ratio: f64) -> bool {
    log_ratio >= 0.0 || (log_ratio > f64::NEG_INFINITY && uniform < log_ratio.exp())
}

/// A fixed distribution over indices, drawn from in constant time.
pub struct AliasTable(WeightedAliasIndex<f64>);

impl AliasTable {
    /// At least one log weight must be finite.
    pub fn new(logs: &[f64]) -> Self {
        let top = logs.iter().copied().fold(f64::NEG_INFINITY, f64::max);
        let weights = logs.iter().map(|log| (log - top).exp()).collect();
        Self(WeightedAliasIndex::new(weights).expect("the largest weight is 1"))
    }

    #[inline]
    pub fn draw(&self, rng: &mut Rng) -> usize {
        self.0.sample(rng)
    }
}

/// A distribution over the states of one variable that is built for a single draw.
#[derive(Default)]
pub struct Categorical {
    /// Each with its finite log weight, which [`Self::total`] turns into a running sum.
    pub entries: Vec<(u32, f64)>,
}

impl Categorical {
    /// The log of the sum of the weights.
    #[inline]
    pub fn total(&mut self) -> f64 {
        match &mut self.entries[..] {
            [] => f64::NEG_INFINITY,
            [only] => std::mem::replace(&mut only.1, 1.0),
            entries => {
                let top = entries.iter().fold(f64::NEG_INFINITY, |top, entry| top.max(entry.1));
                let mut sum = 0.0;
                for entry in entries {
                    sum += if entry.1 == top { 1.0 } else { (entry.1 - top).exp() };
                    entry.1 = sum;
                }
                top + sum.ln()
            }
        }
    }

    /// Follows a finite [`Self::total`].
    #[inline]
    pub fn draw(&self, rng: &mut Rng) -> u32 {
        let point = (1.0 - rng.random::<f64>()) * self.entries[self.entries.len() - 1].1;
        self.entries[self.entries.partition_point(|entry| entry.1 < point)].0
    }
}
