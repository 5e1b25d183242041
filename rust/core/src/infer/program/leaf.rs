//! A problem's table, laid out for a program.

use std::sync::{Arc, OnceLock};

use super::semiring::{Extent, FLOOR};

pub struct Leaf {
    pub slot: usize,
    /// With the sliced variables slowest, so that each slice is contiguous.
    pub values: Arc<[f64]>,
    pub is_log: bool,
    /// Places in `Program::sliced`, with their strides.
    pub sliced: Vec<(usize, usize)>,
    /// The variables whose evidence is entered here, with their strides and sizes.
    pub hosted: Vec<(usize, usize, usize)>,
    pub weights: OnceLock<ScaledWeights>,
}

/// The values as weights that a contraction can take.
pub struct ScaledWeights {
    pub values: Arc<[f64]>,
    pub log_scale: f64,
    pub extent: Extent,
}

impl Leaf {
    #[inline]
    pub fn weights(&self) -> &ScaledWeights {
        self.weights.get_or_init(|| {
            let is_tame = |&value: &f64| (value.to_bits() == 0) | ((1e-100..1e25).contains(&value));
            if !self.is_log && self.values.iter().fold(true, |all, value| all & is_tame(value)) {
                return ScaledWeights {
                    values: self.values.clone(),
                    log_scale: 0.0,
                    extent: Extent::of(&self.values),
                };
            }
            let logs =
                self.values.iter().map(|&value| if self.is_log { value } else { value.ln() });
            let log_scale = logs.clone().fold(f64::MIN, f64::max);
            // Half the floor keeps a weight from becoming zero, and is then raised.
            let weight = |log: f64| {
                if log.is_finite() { (log - log_scale).exp().max(FLOOR / 2.0) } else { 0.0 }
            };
            let mut values: Vec<_> = logs.map(weight).collect();
            let extent = Extent::scale(&mut values, 1.0);
            ScaledWeights { values: values.into(), log_scale, extent }
        })
    }
}
