//! The basis of parity operators whose independent model fits binary data best.
//!
//! An [`Operator`] is a set of columns, and its value on a row is their XOR. Independent sets of
//! operators form a matroid, so taking candidates greedily from the most biased is exact. The
//! searches differ only in their candidates. A [`Prior`] may charge each operator for its length,
//! which changes only the order in which they are taken.
//!
//! See de Mulatier, Mazza and Marsili, arXiv:2008.00520.
//!
//! ```
//! use bitlore::basis::{Method, Options, best_basis};
//! use bitlore::{Run, bits::BitMatrix};
//!
//! let run = Run::new()?;
//! // The third column is the XOR of the other two.
//! let data = BitMatrix::pack(&[0u8, 0, 0, 0, 1, 1, 1, 0, 1, 1, 1, 0], 3, &run)?;
//! let options = Options::default().method(Method::Varying(3));
//! let found = best_basis(&data, None, options, &run)?;
//! assert_eq!(found.elements[0].operator.order(), 3);
//! assert!((found.log_likelihood_per_row() + 4f64.ln()).abs() < 1e-12);
//!
//! let basis = found.basis()?;
//! let rewritten = basis.transform(&data, &run)?;
//! assert_eq!(basis.inverse().transform(&rewritten, &run)?, data);
//! # Ok::<(), bitlore::Error>(())
//! ```

mod cost;
mod job;
mod linear;
pub mod modular;
mod operator;
mod pass;
mod prior;
mod pruning;
mod rebased;
mod reduction;
mod rows;
mod scan;
mod scored;
mod search;
mod searcher;
mod selection;
mod shard;
mod significance;
#[cfg(test)]
mod tests;
mod thorough;
mod trace;
mod walsh;

pub use job::{Job, Shards, score_shard};
pub use linear::Basis;
pub use operator::Operator;
pub use prior::{Prior, choice_cost};
pub use rows::{Counts, score};
pub use scored::Scored;
pub use search::{BestBasis, Method, Options, best_basis, best_basis_in_shards};
pub use searcher::Pass;
pub use shard::Shard;
pub use significance::are_significant;
pub use trace::{Stage, trace};
