//! A mixture of product laws: one for each mode that warm-up found, and a broad one.

use rand::RngExt;

use crate::csp::UNSET;
use crate::math::logs::log_sum_exp;
use crate::math::random::{Rng, below};
use crate::math::strides::starts;

/// The restarts of a chain's warm-up.
pub const RESTARTS: usize = 16;
/// The most probabilities that the restarts together may record.
const MAX_ENTRIES: usize = 1 << 21;

/// How often each variable had each state in each half of each restart.
pub struct RestartCounts {
    starts: Vec<usize>,
    counts: Vec<[Vec<f32>; 2]>,
}

/// The mean marginals of the restarts that ended in one mode.
struct Mode {
    sums: Vec<f32>,
    restarts: f32,
    /// The squared distance between the halves of its first restart.
    noise: f32,
}

impl RestartCounts {
    pub fn new(sizes: &[usize]) -> Self {
        let starts = starts(sizes.iter().copied());
        let n_slots = starts[sizes.len()];
        let halves = |_| [vec![0.0; n_slots], vec![0.0; n_slots]];
        Self { counts: (0..RESTARTS.min(MAX_ENTRIES / n_slots)).map(halves).collect(), starts }
    }

    pub fn record(&mut self, restart: usize, is_late: bool, state: &[u32]) {
        if let Some(halves) = self.counts.get_mut(restart) {
            for (start, &value) in self.starts.iter().zip(state) {
                halves[usize::from(is_late)][start + value as usize] += 1.0;
            }
        }
    }

    /// Pools the restarts that differ by no more than their own halves do.
    fn modes(&self) -> Vec<Mode> {
        let mut modes: Vec<Mode> = Vec::new();
        for halves in &self.counts {
            let [early, late] =
                halves.each_ref().map(|half| half[..self.starts[1]].iter().sum::<f32>());
            if early == 0.0 || late == 0.0 {
                continue;
            }
            let shares = || halves[0].iter().zip(&halves[1]).map(|(a, b)| (a / early, b / late));
            let noise: f32 = shares().map(|(a, b)| (a - b).powi(2)).sum();
            let mean: Vec<_> = shares().map(|(a, b)| (a + b) / 2.0).collect();
            let is_near = |mode: &&mut Mode| {
                let gaps = mode.sums.iter().zip(&mean).map(|(sum, p)| sum / mode.restarts - p);
                gaps.map(|gap| gap * gap).sum::<f32>() <= noise.min(mode.noise)
            };
            match modes.iter_mut().find(is_near) {
                Some(mode) => {
                    mode.sums.iter_mut().zip(&mean).for_each(|(sum, p)| *sum += p);
                    mode.restarts += 1.0;
                }
                None => modes.push(Mode { sums: mean, restarts: 1.0, noise }),
            }
        }
        modes
    }

    pub fn into_mixture(self) -> Mixture {
        let (modes, n) = (self.modes(), self.starts.len() - 1);
        let (n_laws, n_slots) = (modes.len() + 1, self.starts[n]);
        let mut logs = vec![0.0; n_slots * n_laws];
        let mut cumulative = Vec::with_capacity(logs.len());
        for law in 0..n_laws {
            let (pooled, smoothing) = match modes.get(law) {
                Some(mode) => (std::slice::from_ref(mode), 1.0 / (n + 1) as f64),
                None => (&modes[..], 0.5),
            };
            for slots in self.starts.windows(2).map(|ends| ends[0]..ends[1]) {
                let weight = |slot: usize| {
                    let seen: f32 = pooled.iter().map(|mode| mode.sums[slot] / mode.restarts).sum();
                    (1.0 - smoothing) * f64::from(seen) / pooled.len().max(1) as f64
                        + smoothing / slots.len() as f64
                };
                let (total, mut sum) = (slots.clone().map(weight).sum::<f64>(), 0.0);
                for slot in slots.clone() {
                    let p = weight(slot) / total;
                    sum += p;
                    logs[slot * n_laws + law] = p.ln();
                    cumulative.push(sum);
                }
            }
        }
        let met_again = modes.iter().map(|mode| mode.restarts).filter(|&restarts| restarts > 1.0);
        let is_representative =
            2.0 * met_again.sum::<f32>() >= modes.iter().map(|mode| mode.restarts).sum();
        Mixture { is_representative, starts: self.starts, n_laws, logs, cumulative }
    }
}

/// Equal shares of some product laws, each with full support. The broad one is last.
pub struct Mixture {
    /// Whether most restarts ended in a mode that another found too, so that few modes are unknown.
    pub is_representative: bool,
    starts: Vec<usize>,
    n_laws: usize,
    /// By variable, state and law.
    logs: Vec<f64>,
    /// By law, variable and state.
    cumulative: Vec<f64>,
}

impl Mixture {
    pub fn n_modes(&self) -> usize {
        self.n_laws - 1
    }

    pub fn draw(&self, state: &mut [u32], rng: &mut Rng) {
        let law = below(rng, self.n_laws);
        for (variable, value) in state.iter_mut().enumerate() {
            *value = self.draw_from(law, variable, rng);
        }
    }

    /// The log-probability of the variables that are set.
    pub fn log_density(&self, state: &[u32]) -> f64 {
        let sums = &mut [0.0; RESTARTS + 1][..self.n_laws];
        for (start, &value) in self.starts.iter().zip(state).filter(|pair| *pair.1 != UNSET) {
            let logs = &self.logs[(start + value as usize) * self.n_laws..];
            sums.iter_mut().zip(logs).for_each(|(sum, log)| *sum += log);
        }
        log_sum_exp(sums.iter().copied()) - (self.n_laws as f64).ln()
    }

    pub fn draw_broad(&self, variable: usize, rng: &mut Rng) -> u32 {
        self.draw_from(self.n_laws - 1, variable, rng)
    }

    pub fn log_broad(&self, variable: usize, value: u32) -> f64 {
        self.logs[(self.starts[variable] + value as usize + 1) * self.n_laws - 1]
    }

    /// About the nanoseconds of a draw and two densities.
    pub fn cost(&self) -> u64 {
        (30 + 12 * self.n_laws + self.starts.len() * (12 + self.n_laws)) as u64
    }

    #[inline]
    fn draw_from(&self, law: usize, variable: usize, rng: &mut Rng) -> u32 {
        let sums = &self.cumulative[law * self.starts[self.starts.len() - 1]..];
        let point = rng.random::<f64>();
        let all_but_last = &sums[self.starts[variable]..self.starts[variable + 1] - 1];
        all_but_last.partition_point(|&sum| sum <= point) as u32
    }
}
