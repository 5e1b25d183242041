//! Exact inference in a [`FactorGraph`](crate::graph::FactorGraph), and marginal search on top of it.
//!
//! A query simplifies the graph under its evidence, plans a tree of pairwise contractions (`plan`),
//! compiles and runs that (`program`), and reads the answer.
//!
//! ```
//! use bitlore::graph::{Evidence, FactorGraph};
//! use bitlore::infer::{Inference, Options};
//!
//! let mut graph = FactorGraph::new(vec![2, 2])?;
//! graph.add_factor(&[0, 1], &[0.0, 3.0, 2.0, 2.0], false)?;
//! let (engine, run) = (Inference::new(graph, Options::default())?, bitlore::Run::new()?);
//! let nothing = Evidence::default();
//!
//! // The best pair has variable 0 in state 0, but state 1 has more mass in all.
//! assert_eq!(engine.map(&nothing, &run)?.states, [(0, 0), (1, 1)]);
//! assert_eq!(engine.mmap(&[0], &nothing, &run)?.states, [(0, 1)]);
//! let marginals = engine.marginals(&Evidence::observing([(1, 1)]), &run)?;
//! assert_eq!(marginals[0], [0.6, 0.4]);
//! assert_eq!(marginals[1], [0.0, 1.0]);
//! # Ok::<(), bitlore::Error>(())
//! ```

mod cost;
mod plan;
mod program;
mod queries;
mod search;
#[cfg(test)]
mod tests;
mod tree;

pub use plan::{Assignment, Cost};
pub use queries::{Batch, Inference, Marginals, Options};
pub use search::{Explanation, ExplanationStep};
