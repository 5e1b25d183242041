//! Packed bits, and the vector kernels that work on them.

mod lanes;
mod matrix;
mod pack;
mod popcount;
mod simd;
mod sparse;
mod tally;
mod tiles;
mod transpose;

pub(crate) use lanes::{I32Lanes, I64Lanes, LANES, Lanes};
pub use matrix::BitMatrix;
pub use pack::Cell;
pub(crate) use pack::spread;
pub use popcount::Block;
pub use simd::Simd;
pub(crate) use simd::VectorJob;
pub use sparse::SparseBits;
pub(crate) use tally::{GROUP, PerCounter, Tally};
pub(crate) use tiles::{Tile, Tiles};

/// The positions of a word's set bits, lowest first.
#[inline(always)]
pub(crate) fn ones(mut word: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let position = (word != 0).then(|| word.trailing_zeros() as usize);
        word &= word.wrapping_sub(1);
        position
    })
}

/// The positions of the set bits in a row of words, lowest first.
#[inline(always)]
pub(crate) fn ones_of(words: &[u64]) -> impl Iterator<Item = usize> {
    words.iter().enumerate().flat_map(|(at, &word)| ones(word).map(move |bit| 64 * at + bit))
}

/// The number of bits that two rows of words share.
#[inline(always)]
pub(crate) fn count_shared(left: &[u64], right: &[u64]) -> u32 {
    left.iter().zip(right).map(|(left, right)| (left & right).count_ones()).sum()
}
