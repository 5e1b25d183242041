//! Random streams, and choices by weights that are given as logarithms.

use rand::{RngExt, SeedableRng};
use rand_distr::Distribution;
use rand_distr::weighted::WeightedAliasIndex;

pub type Rng = rand::rngs::Xoshiro256PlusPlus;

/// The stream of one chain, which nothing else about the run changes.
pub fn stream(seed: u64, chain: usize) -> Rng {
    Rng::seed_from_u64(Rng::seed_from_u64(seed).random::<u64>() ^ chain as u64)
}

#[inline]
pub fn below(rng: &mut Rng, end: usize) -> usize {
    rng.random_range(0..end as u32) as usize
}

/// True with the probability min(1, exp(`log_ratio`)), for `luck` uniform in [0, 1).
#[inline]
pub fn passes(luck: f64, log_ratio: f64) -> bool {
    log_ratio >= 0.0 || (log_ratio > f64::NEG_INFINITY && luck < log_ratio.exp())
}

pub fn log_sum(logs: impl IntoIterator<Item = f64, IntoIter: Clone>) -> f64 {
    let logs = logs.into_iter();
    match logs.clone().fold(f64::NEG_INFINITY, f64::max) {
        f64::NEG_INFINITY => f64::NEG_INFINITY,
        top => top + logs.map(|log| (log - top).exp()).sum::<f64>().ln(),
    }
}

/// A fixed distribution over indices, drawn from in constant time.
pub struct Choice(WeightedAliasIndex<f64>);

impl Choice {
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

/// The states that one variable may take, for a single draw.
#[derive(Default)]
pub struct Options {
    /// Each with its finite log weight, which [`Self::total`] turns into a running sum.
    pub entries: Vec<(u32, f64)>,
}

impl Options {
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
