//! Bayesian tensor networks on the CPU: the feature map, and a layer's outputs and derivatives.
//!
//! A node passes on `y[o] = Σ T[i1, .., ik, o] h1[i1] .. hk[ik]`. Activations are laid out as
//! (position, state, sample), and the nodes' tables follow each other in one array. A node is one
//! task, so no result depends on the thread count.

mod features;
mod gradient;
mod kernel;
mod lanes;
mod layer;
mod node;
mod passes;
mod squares;
#[cfg(test)]
mod tests;

pub use self::features::encode;
pub use self::layer::{Layer, Node};
