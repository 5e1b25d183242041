//! 512 counters side by side. Plane p holds bit p of each, so a few logical operations add a whole
//! block of bits to them.
//!
//! `black_box` keeps the compiler from vectorising a loop across planes, with gathers and scatters.

use bytemuck::must_cast;

use super::transpose::transpose_halves;
use super::{Block, Simd};

/// [`Tally::count`] takes blocks in groups of this many.
pub const GROUP: usize = 16;
/// Products that differ by this many steps of an `f32` may be equal but for rounding.
const ROUNDING_STEPS: i32 = 8;

/// A number for each counter: that of counter c is in row c % 32, lane c / 32.
pub type PerCounter<T> = [[T; 16]; 32];

#[derive(Default)]
pub struct Tally {
    /// Those past `n_planes` are zero.
    planes: [Block; 32],
    n_planes: usize,
}

impl Tally {
    /// The planes that counts up to `largest` need.
    pub fn planes_for(largest: u32) -> usize {
        (largest.max(GROUP as u32).ilog2() + 1) as usize
    }

    /// Writes one counter's value into planes.
    #[inline(always)]
    pub fn store(planes: &mut [Block], counter: usize, value: u32) {
        let (mut rest, bit) = (u64::from(value), counter % 64);
        for plane in planes {
            std::hint::black_box(());
            let word = &mut plane.0[counter / 64 % 8];
            *word = *word & !(1 << bit) | (rest & 1) << bit;
            rest >>= 1;
        }
    }

    /// Sets the counters to `start` plus some of the blocks, minus others. The result must fit the
    /// planes of `start`.
    #[inline(always)]
    pub fn count(
        &mut self,
        start: &[Block],
        blocks: &[Block],
        plus: &[[u32; GROUP]],
        minus: &[[u32; GROUP]],
        simd: Simd,
    ) {
        if self.n_planes > start.len() {
            self.planes[start.len()..self.n_planes].fill(Block::default());
        }
        self.n_planes = start.len();
        let planes = &mut self.planes[..start.len()];
        // Adding to the complement subtracts.
        let inversion = Block([if minus.is_empty() { 0 } else { u64::MAX }; 8]);
        for (plane, start) in planes.iter_mut().zip(start) {
            *plane = start.one_of(inversion, simd);
        }
        let (low, high) = planes.split_first_chunk_mut().expect("there are at least five planes");
        let mut sums = *low;
        if !minus.is_empty() {
            add_groups(simd, &mut sums, high, blocks, minus);
            let [ones, twos, fours, eights] = sums;
            sums = [
                ones.one_of(inversion, simd),
                twos.one_of(inversion, simd),
                fours.one_of(inversion, simd),
                eights.one_of(inversion, simd),
            ];
            for plane in high.iter_mut() {
                *plane = plane.one_of(inversion, simd);
            }
        }
        add_groups(simd, &mut sums, high, blocks, plus);
        *low = sums;
    }

    #[inline(always)]
    pub fn get(&self, counter: usize) -> u32 {
        let bit = |plane: &Block| (plane.0[counter / 64 % 8] >> (counter % 64)) as u32 & 1;
        self.planes[..self.n_planes].iter().rev().fold(0, |count, plane| count << 1 | bit(plane))
    }

    /// The counters that reach `least`, which the planes must be able to hold.
    #[inline(always)]
    pub fn at_least(&self, least: u32, simd: Simd) -> Block {
        let mut reaches = Block([u64::MAX; 8]);
        for (position, plane) in self.planes[..self.n_planes].iter().enumerate() {
            let is_clear = Block([u64::from(least >> position & 1).wrapping_sub(1); 8]);
            reaches = reaches
                .both(*plane, simd)
                .either(reaches.either(*plane, simd).both(is_clear, simd), simd);
        }
        reaches
    }

    /// Among the counters that reach `least`, those whose count times weight may be the
    /// largest, and that product. A negative weight leaves its counter out.
    #[inline(always)]
    pub fn leaders(&self, least: u32, weights: &PerCounter<f32>) -> (Block, f32) {
        let mut products: PerCounter<i32> = [[0; 16]; 32];
        for (half, planes) in self.planes.as_chunks().0.iter().enumerate() {
            if 16 * half < self.n_planes {
                let pairs: [[u32; 16]; 16] =
                    must_cast(transpose_halves(*planes).map(|block| block.0));
                let (low, high) = products.split_at_mut(16);
                for ((pairs, low), high) in pairs.iter().zip(low).zip(high) {
                    std::hint::black_box(());
                    for lane in 0..16 {
                        low[lane] |= ((pairs[lane] & 0xffff) << (16 * half)) as i32;
                        high[lane] |= ((pairs[lane] >> 16) << (16 * half)) as i32;
                    }
                }
            }
        }
        // Floats from 0 up have the order of their bits, and the maximum of integers vectorises.
        let mut largest = -1;
        for (count, weight) in products.as_flattened_mut().iter_mut().zip(weights.as_flattened()) {
            let product = (*count as f32 * weight).to_bits() as i32;
            *count = if *count >= least as i32 { product } else { -1 };
            largest = largest.max(*count);
        }
        let below_leaders = (largest - ROUNDING_STEPS).max(0) - 1;
        let mut leaders = [0u32; 16];
        for products in products.iter().rev() {
            std::hint::black_box(());
            for (leaders, &product) in leaders.iter_mut().zip(products) {
                *leaders = *leaders << 1 | u32::from(product > below_leaders);
            }
        }
        (Block(must_cast(leaders)), f32::from_bits(largest.max(0) as u32))
    }
}

#[inline(always)]
fn add_groups(
    simd: Simd,
    low: &mut [Block; 4],
    high: &mut [Block],
    blocks: &[Block],
    chosen: &[[u32; GROUP]],
) {
    let [mut ones, mut twos, mut fours, mut eights] = *low;
    let (sixteens, high) = high.split_first_mut().expect("there are at least five planes");
    // Clamping is quicker than a bounds check, whose branches keep all 16 indices in registers.
    let last = blocks.len().checked_sub(1).expect("there is a block");
    let block = |at: u32| blocks[last.min(at as usize)];
    let mut waiting = Block::default();
    for (n_left, group) in (0..chosen.len()).rev().zip(chosen) {
        // Carry-save adders (Harley-Seal) leave one block of weight 16 for each group.
        macro_rules! carry {
            (2, $at:expr) => {
                add(simd, &mut ones, block(group[$at]), block(group[$at + 1]))
            };
            (4, $at:expr) => {
                add(simd, &mut twos, carry!(2, $at), carry!(2, $at + 2))
            };
            (8, $at:expr) => {
                add(simd, &mut fours, carry!(4, $at), carry!(4, $at + 4))
            };
        }
        let carry = add(simd, &mut eights, carry!(8, 0), carry!(8, 8));
        // Two of those go through the high planes together.
        if n_left % 2 == 1 {
            waiting = carry;
            continue;
        }
        let mut carry = add(simd, sixteens, waiting, carry);
        for plane in high.iter_mut() {
            (*plane, carry) = (plane.one_of(carry, simd), plane.both(carry, simd));
        }
    }
    *low = [ones, twos, fours, eights];
}

/// Adds two blocks of bits into `sum`, and returns the carries.
#[inline(always)]
fn add(simd: Simd, sum: &mut Block, first: Block, second: Block) -> Block {
    let carries;
    (*sum, carries) = sum.add_three(first, second, simd);
    carries
}
