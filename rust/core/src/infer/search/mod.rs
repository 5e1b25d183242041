//! The two searches for marginal MAP, which observe one variable after another.

mod beliefs;
mod branch;
mod explain;
mod subproblem;

#[cfg(test)]
pub use branch::branch_and_bound;
pub use branch::marginal_map;
pub use explain::{Explanation, ExplanationStep, MarginalSearch};
