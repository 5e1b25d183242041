//! The public queries.

mod batch;
mod engine;

pub use batch::Batch;
pub use engine::{Inference, Marginals, Options};
