//! Minimally Complex Models: the variables are split into independent components, each with a full
//! table. The best split has the largest evidence, less what a [`Prior`](crate::basis::Prior)
//! charges for its structure. See de Mulatier, Mazza and Marsili, arXiv:2008.00520.
//!
//! ```
//! use bitlore::Run;
//! use bitlore::mcm::{Cells, Data, Options, best_mcm};
//!
//! // The last column has three states, and follows the first.
//! let cells = [0, 0, 0, 0, 1, 0, 1, 0, 2, 1, 1, 2].repeat(25);
//! let data = Data { cells: Cells::States(&cells), cardinalities: &[2, 2, 3], weights: None };
//! let found = best_mcm(data, Options::default(), &Run::new()?)?;
//! assert_eq!(found.components[0].variables, [0, 2]);
//! assert!(found.components[0].patterns().eq([[0, 0], [1, 2]]));
//! assert_eq!(found.components[0].counts, [50.0, 50.0]);
//! # Ok::<(), bitlore::Error>(())
//! ```

mod blocks;
mod candidate;
mod columns;
mod component;
mod data;
mod elimination;
mod evidence;
mod exact;
mod filling;
mod fit;
mod greedy;
mod grouping;
mod local;
mod model;
mod observed;
mod pairs;
mod partition;
mod query;
mod sample;
mod score;
mod search;
mod subsets;
#[cfg(test)]
mod tests;

pub use candidate::Method;
pub use component::Component;
pub use data::{Cells, Data, GAP, MOST_STATES};
pub use evidence::Scores;
pub use model::{Mcm, fit_mcm};
pub use partition::groups;
pub use query::Distribution;
pub use search::{Options, Variables, best_mcm};
