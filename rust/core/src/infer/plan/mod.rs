//! Choosing how a problem is contracted, and running that plan to read sums or states from it.

mod anneal;
mod choices;
mod limits;
mod order;
mod planner;
mod search;
mod slicing;
mod sums;

pub use choices::Assignment;
pub use limits::Limits;
pub use order::Elimination;
pub use planner::{Cost, Hint, Plan};
pub use sums::{Posterior, read_posterior};
