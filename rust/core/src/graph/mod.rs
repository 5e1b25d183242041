//! Factor graphs over discrete variables, evidence about them, and their files.
//!
//! ```
//! use bitlore::graph::{FactorGraph, formats::uai};
//!
//! let mut graph = FactorGraph::new(vec![2, 3])?;
//! graph.add_factor(&[0, 1], &[1.0, 2.0, 0.0, 4.0, 5.0, 6.0], false)?;
//! let text = uai::write_model(&graph, false)?;
//! assert_eq!(uai::read_model(text.as_bytes(), false, &bitlore::Run::new()?)?, graph);
//! # Ok::<(), bitlore::Error>(())
//! ```

mod evidence;
pub mod formats;
mod model;
mod problem;
mod simplify;
mod tabulate;

pub use evidence::Evidence;
pub use model::{Constraint, Factor, FactorGraph, MAX_STATES};
pub(crate) use problem::{Problem, ReducedFactor};
