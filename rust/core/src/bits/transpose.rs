//! Turning words of rows into blocks of columns.

use super::Block;

/// Takes one word from each of up to 512 rows. Block j of the result holds bit j of every word, in
/// order, and then zeros.
#[inline(always)]
pub fn transpose_words(words: impl Iterator<Item = u64>, blocks: &mut [Block; 64]) {
    *blocks = [Block::default(); 64];
    for (row, word) in words.enumerate() {
        blocks[row % 64].0[row / 64 % 8] = word;
    }
    // Each lane now holds a 64 by 64 square. Swap its off-diagonal quarters, then theirs, and so on.
    swap_quarters::<32>(blocks, 0x0000_0000_ffff_ffff);
    swap_quarters::<16>(blocks, 0x0000_ffff_0000_ffff);
    swap_small_quarters(blocks);
}

/// Transposes each square that 16 bits of the 16 blocks form.
#[inline(always)]
pub fn transpose_halves(mut blocks: [Block; 16]) -> [Block; 16] {
    swap_small_quarters(&mut blocks);
    blocks
}

#[inline(always)]
fn swap_small_quarters(blocks: &mut [Block]) {
    swap_quarters::<8>(blocks, 0x00ff_00ff_00ff_00ff);
    swap_quarters::<4>(blocks, 0x0f0f_0f0f_0f0f_0f0f);
    swap_quarters::<2>(blocks, 0x3333_3333_3333_3333);
    swap_quarters::<1>(blocks, 0x5555_5555_5555_5555);
}

#[inline(always)]
fn swap_quarters<const SIZE: usize>(blocks: &mut [Block], low_bits: u64) {
    for square in blocks.chunks_exact_mut(2 * SIZE) {
        let (upper, lower) = square.split_at_mut(SIZE);
        for (upper, lower) in upper.iter_mut().zip(lower) {
            // Keeps the compiler from vectorising across blocks, with gathers and scatters.
            std::hint::black_box(());
            for (upper, lower) in upper.0.iter_mut().zip(&mut lower.0) {
                let differing = ((*upper >> SIZE) ^ *lower) & low_bits;
                *upper ^= differing << SIZE;
                *lower ^= differing;
            }
        }
    }
}
