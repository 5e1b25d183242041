//! The moves from one valid state to the next, on a graph (`factored`) or on a function.

mod bridge;
mod factored;
mod function;
mod jumps;
mod kernel;
mod kinds;
mod proposal;

pub use bridge::{BridgeStep, Bridges, Walker};
pub use factored::{FactoredKernel, MovePlans};
pub use function::{ArchiveBridges, FunctionKernel};
pub use kernel::{Kernel, Schedule};
pub use kinds::{Move, Usage};
#[cfg(test)]
pub use {kinds::Arm, proposal::Proposal};
