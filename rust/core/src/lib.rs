//! Learning from discrete data and reasoning about discrete models.
//!
//! Data is read by [`data`] and packed by [`bits`]. Every long call takes a [`Run`], which carries
//! its threads, progress and cancellation.
//!
//! ```
//! use bitlore::basis::{Options, best_basis};
//! use bitlore::data::{self, read_table};
//! use bitlore::Run;
//!
//! let run = Run::new()?;
//! let text = b"a,b,c\n0,0,1\n1,1,1\n1,1,0\n0,0,0\n";
//! let table = read_table(text, data::Options::default(), &run)?;
//! let found = best_basis(&table.to_bits(&run)?, None, Options::default(), &run)?;
//!
//! // The first two columns always agree, so their parity is the most biased operator.
//! let strongest = found.elements[0];
//! assert_eq!(strongest.operator.columns().collect::<Vec<_>>(), [0, 1]);
//! assert_eq!(strongest.count, 0);
//! # Ok::<(), bitlore::Error>(())
//! ```

pub mod art1;
pub mod basis;
pub mod bits;
pub mod btn;
mod csp;
pub mod data;
mod error;
pub mod graph;
pub mod infer;
mod math;
pub mod mcm;
mod options;
mod run;
pub mod sample;
#[cfg(test)]
mod testing;
mod text;

pub use error::{Choice, Error, Limit, Remedy, Resource, Result};
pub use run::{Progress, Run};
