//! Arithmetic that several methods share.

pub mod logs;
pub mod random;
pub mod strides;
