//! The moves from one valid state to the next, on a graph (`factored`) or on a function.

mod bridge;
mod factored;
mod function;
mod jumps;
mod kernel;
mod kinds;
mod proposal;

pub use bridge::BridgeStep;
pub use bridge::{Bridges, Walker};
pub use factored::{FactoredKernel, MovePlans};
pub use function::{ArchiveBridges, FunctionKernel};
pub use kernel::{Kernel, Schedule};
pub use kinds::Arm;
pub use kinds::{Move, Usage};
pub use proposal::Proposal;
