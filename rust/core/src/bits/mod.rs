//! Packed bits, and the vector kernels that work on them.

mod lanes;
mod matrix;
mod pack;
mod popcount;
mod simd;
mod tiles;
mod transpose;

pub(crate) use lanes::{I32Lanes, I64Lanes, LANES, Lanes};
pub use matrix::BitMatrix;
pub use pack::Cell;
pub use popcount::Block;
pub use simd::Simd;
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
