//! ART1 (Carpenter and Grossberg, 1987): online clusters of binary rows, each with a prototype that
//! is the AND of its members.
//!
//! ```
//! use bitlore::art1::{Options, fit};
//! use bitlore::{Run, bits::BitMatrix};
//!
//! let run = Run::new()?;
//! let rows = BitMatrix::pack(&[1u8, 1, 0, 0, 1, 1, 1, 0, 0, 0, 0, 1], 4, &run)?;
//! let found = fit((&rows).into(), None, Options::default(), &run)?;
//! assert_eq!(found.labels, [0, 0, 1]);
//! assert_eq!(found.network.prototypes.row(0), [0b0011]);
//! # Ok::<(), bitlore::Error>(())
//! ```

mod index;
mod learner;
mod members;
mod network;
mod options;
mod passes;
mod predict;
mod query;
mod rows;
mod rule;
#[cfg(test)]
mod tests;
mod typical;

pub use network::{NO_CLUSTER, Network};
pub use options::Options;
pub use passes::{Fit, Pass, fit, fit_each, partial_fit};
pub use predict::predict;
pub use rows::Rows;
