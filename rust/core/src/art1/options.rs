//! The options of learning.

use crate::error::{Result, reject};
use crate::options::options;

options! {
    /// How rows choose clusters, and when the passes end.
    #[derive(Clone, Copy, Debug, PartialEq)]
    pub struct Options {
        /// The share of a row's ones that a prototype must have, from 0 to 1. Default: 0.5.
        pub vigilance: f64 = 0.5,
        /// A cluster scores its overlap with the row over `beta` plus its prototype's ones. Default: 1.
        pub beta: f64 = 1.0,
        /// At least 1. Default: 100.
        pub max_passes: usize = 100,
        /// The passes end once no more than this share of the rows moves. Default: 0.05.
        pub min_fluctuation: f64 = 0.05,
        /// Cluster each row followed by its complement. Default: no.
        pub complement: bool = false,
        /// A cluster must score at least as much as a prototype of all ones. Default: yes.
        pub uncommitted_test: bool = true,
    }
}

impl Options {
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
