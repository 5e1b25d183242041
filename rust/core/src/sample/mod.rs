//! Sampling under hard constraints, by bridging (Lin and Fisher, 2012) and other exact moves.
//!
//! Every move takes a valid state to a valid state, and is reversible for the target. Warm-up learns
//! which moves pay and is then frozen, so poor tuning costs only speed. A target that is cheap to
//! list or to eliminate whole gets independent draws instead.
//!
//! ```
//! use bitlore::sample::{Options, Target, sample};
//!
//! let must_differ = |x: &[u32]| if x[0] == x[1] { f64::NEG_INFINITY } else { 0.0 };
//! let target = Target::function(vec![2, 2], must_differ)?;
//! let samples = sample(&target, &Options::default(), &bitlore::Run::new()?)?;
//! assert_eq!(samples.states.dim(), (4, 1000, 2));
//! assert!(samples.states.rows().into_iter().all(|x| x[0] != x[1]));
//! # Ok::<(), bitlore::Error>(())
//! ```

mod diagnostics;
mod driver;
mod exact;
mod moves;
mod oracle;
mod source;
mod stepping;
mod target;
#[cfg(test)]
mod tests;
mod warm_up;

pub use diagnostics::{Diagnosis, diagnose};
pub use driver::{Options, Samples, sample, sample_into};
pub use moves::{BridgeStep, Move, Usage};
pub use oracle::{Calls, LogProb};
pub use stepping::BridgingChain;
pub use target::Target;

pub use crate::csp::UNSET;
