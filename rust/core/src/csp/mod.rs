//! A constraint solver on factor graphs: partial assignments, backtracking and local repair.
//!
//! A [`CompiledModel`] is a graph under its evidence. A [`PartialAssignment`] of it knows which
//! states each unset variable may take, and a [`Backtracker`] goes through its completions, showing
//! them to a `Visitor`. All of them count their work, so that no limit depends on a clock.

mod backtrack;
mod links;
mod listing;
mod model;
mod parity;
mod partial;
mod repair;
mod start;

pub use backtrack::Backtracker;
pub use links::{GlobalConstraint, TableFactor};
pub use listing::{Listing, list_solutions};
pub use model::{CompiledModel, UNSET};
pub use parity::ParitySpace;
pub use partial::PartialAssignment;
pub use start::{find_start, search_within};
