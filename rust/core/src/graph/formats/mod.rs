//! The files that models, evidence and queries come in.

pub mod bif;
#[cfg(test)]
mod tests;
mod tokens;
pub mod uai;
