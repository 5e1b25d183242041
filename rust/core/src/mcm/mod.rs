//! Minimally Complex Models: the variables are split into independent components, each with a full
//! table, and the split with the largest evidence is best. See de Mulatier, Mazza and Marsili,
//! arXiv:2008.00520.
//!
//! ```
//! use bitlore::mcm::{Data, Method, Options, Variables, best_mcm};
//! use bitlore::{Run, bits::BitMatrix};
//!
//! let run = Run::new()?;
//! // The last column copies the first.
//! let rows = BitMatrix::pack(&[0u8, 0, 0, 0, 1, 0, 1, 0, 1, 1, 1, 1].repeat(25), 3, &run)?;
//! let options = Options::default().method(Method::Exact);
//! let found = best_mcm(Data::Binary(&rows, Variables::Original), options, &run)?;
//! assert_eq!(found.components[0].variables, [0, 2]);
//! assert!(found.components[0].patterns().eq([[0, 0], [1, 1]]));
//! assert_eq!(found.components[0].counts, [50, 50]);
//! # Ok::<(), bitlore::Error>(())
//! ```

mod evidence;
mod exact;
mod greedy;
mod grouping;
mod local;
mod model;
mod sample;
mod search;
mod subsets;
#[cfg(test)]
mod tests;

pub use evidence::Scores;
pub use model::{Component, Mcm, log_probs};
pub use search::{Data, Method, Options, Variables, best_mcm, fit_mcm};

/// The variables of each component.
type Partition = Vec<Vec<usize>>;
