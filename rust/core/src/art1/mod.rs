//! ART1 (Carpenter and Grossberg, 1987): online clusters of binary rows, each with a prototype that
//! is the AND of its members.
//!
//! ```
//! use bitlore::art1::{Settings, fit};
//! use bitlore::{Run, bits::BitMatrix};
//!
//! let run = Run::new()?;
//! let rows = BitMatrix::pack(&[1u8, 1, 0, 0, 1, 1, 1, 0, 0, 0, 0, 1], 4, &run)?;
//! let found = fit((&rows).into(), None, Settings::default(), &run)?;
//! assert_eq!(found.labels, [0, 0, 1]);
//! assert_eq!(found.network.prototypes.row(0), [0b0011]);
//! # Ok::<(), bitlore::Error>(())
//! ```

mod index;
mod learner;
mod members;
mod passes;
mod predict;
mod query;
mod rows;
mod rule;
#[cfg(test)]
mod tests;
mod typical;

pub use passes::{Fit, Pass, fit, fit_each, partial_fit};
pub use predict::predict;
pub use rows::Rows;

use crate::bits::BitMatrix;
use crate::error::{Result, reject};

/// The label of a row that is in no cluster.
pub const NO_CLUSTER: i32 = -1;

/// How rows choose clusters, and when the passes end.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Settings {
    /// The share of a row's ones that a prototype must have, from 0 to 1.
    pub vigilance: f64,
    /// A cluster scores its overlap with the row over `beta` plus its prototype's ones.
    pub beta: f64,
    /// At least 1.
    pub max_passes: usize,
    /// The passes end once no more than this share of the rows moves.
    pub min_fluctuation: f64,
    /// Cluster each row followed by its complement.
    pub complement: bool,
    /// A cluster must score at least as much as a prototype of all ones.
    pub uncommitted_test: bool,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            vigilance: 0.5,
            beta: 1.0,
            max_passes: 100,
            min_fluctuation: 0.05,
            complement: false,
            uncommitted_test: true,
        }
    }
}

impl Settings {
    /// Refuses values out of range.
    pub fn check(&self) -> Result<()> {
        for (name, share) in
            [("vigilance", self.vigilance), ("min_fluctuation", self.min_fluctuation)]
        {
            if !(0.0..=1.0).contains(&share) {
                reject!("{name} must be a number from 0 to 1, not {share}");
            }
        }
        if !(self.beta > 0.0 && self.beta.is_finite()) {
            reject!("beta must be a finite number above 0, not {}", self.beta);
        }
        if self.max_passes == 0 {
            reject!("max_passes must be at least 1");
        }
        Ok(())
    }
}

/// What has been learned.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Network {
    /// A row for each cluster, twice as wide as the data under complement coding.
    pub prototypes: BitMatrix,
    /// Each cluster's class under match tracking, and otherwise nothing.
    pub classes: Vec<u32>,
}
