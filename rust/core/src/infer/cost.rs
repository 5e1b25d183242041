//! Estimates for all marginals, in nanoseconds on one AVX2 core.

/// Compiling and running one node, however small.
pub const PER_NODE: f64 = 1500.0;
/// Running it once more, for another slice.
pub const PER_NODE_AND_SLICE: f64 = 150.0;
/// Touching an entry's memory for the first time, and fetching it from beyond the cache later.
pub const PER_STORED_ENTRY: f64 = 2.5;

/// Contracting to `size` entries by `work` products, and back.
#[inline]
pub fn contraction(work: f64, size: f64) -> f64 {
    work + 3.0 * size
}
