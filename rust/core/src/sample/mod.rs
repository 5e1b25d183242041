//! Sampling under hard constraints, by bridging (Lin and Fisher, 2012) and other exact moves.
//!
//! Every move takes a valid state to a valid state, and is reversible for the target. Warm-up learns
//! which moves pay (`tuning`) and is then frozen, so poor tuning costs only speed. A factor graph has
//! the moves in `factored`, and a function those in `function`. A target that is cheap to list or to
//! eliminate whole gets independent draws instead (`exact`).
//!
//! ```
//! use bitlore::sample::{Settings, Target, sample};
//!
//! let must_differ = |x: &[u32]| if x[0] == x[1] { f64::NEG_INFINITY } else { 0.0 };
//! let target = Target::function(vec![2, 2], must_differ)?;
//! let samples = sample(&target, &Settings::default(), &bitlore::Run::new()?)?;
//! assert_eq!(samples.states.len(), 4 * 1000 * 2);
//! assert!(samples.states.chunks(2).all(|x| x[0] != x[1]));
//! # Ok::<(), bitlore::Error>(())
//! ```

mod archive;
mod bridge;
mod diagnostics;
mod driver;
mod exact;
mod factored;
mod function;
mod jumps;
mod kernel;
mod mixture;
mod moves;
mod pilot;
mod region;
mod stepping;
mod target;
#[cfg(test)]
mod tests;
mod tuning;

pub use bridge::Step;
pub use diagnostics::{Diagnosis, diagnose};
pub use driver::{Samples, Settings, sample, sample_into};
pub use function::{Calls, LogProb};
pub use moves::{Move, Usage};
pub use stepping::BridgingChain;
pub use target::Target;

/// The state of a variable that a bridge leaves open.
pub const UNSET: u32 = u32::MAX;
