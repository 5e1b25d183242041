//! 512 counters side by side. Plane p holds bit p of each, so a few logical operations add a whole
//! block of bits to them.

use bytemuck::must_cast;

use super::Block;
use super::transpose::transpose_halves;

/// [`Tally::add`] takes blocks in groups of this many.
pub const GROUP: usize = 16;
/// Products that differ by this many steps of an `f32` may be equal but for rounding.
const ROUNDING_STEPS: i32 = 8;

/// A number for each counter: that of counter c is in row c % 32, lane c / 32.
pub type PerCounter<T> = [[T; 16]; 32];

pub struct Tally {
    /// Those past `n_planes` stay zero.
    planes: [Block; 32],
    n_planes: usize,
}

impl Tally {
    pub fn new() -> Self {
        Self { planes: [Block::default(); 32], n_planes: 0 }
    }

    /// The planes that counts up to `largest` need.
    pub fn planes_for(largest: u32) -> usize {
        (largest.max(GROUP as u32 - 1).ilog2() + 1) as usize
    }

    /// Sets the counters to `start` plus the chosen blocks. `start` is as long at every call.
    #[inline(always)]
    pub fn add(&mut self, start: &[Block], blocks: &[Block], chosen: &[[u32; GROUP]]) {
        let (&[mut ones, mut twos, mut fours, mut eights], high_start) =
            start.split_first_chunk().expect("there are at least four planes");
        self.n_planes = start.len();
        let high = &mut self.planes[4..start.len()];
        high.copy_from_slice(high_start);
        for group in chosen {
            // Carry-save adders (Harley-Seal) leave one block of weight 16 for each group.
            macro_rules! carry {
                (2, $at:expr) => {
                    add(&mut ones, blocks[group[$at] as usize], blocks[group[$at + 1] as usize])
                };
                (4, $at:expr) => {
                    add(&mut twos, carry!(2, $at), carry!(2, $at + 2))
                };
                (8, $at:expr) => {
                    add(&mut fours, carry!(4, $at), carry!(4, $at + 4))
                };
            }
            let (first, second) = (carry!(8, 0), carry!(8, 8));
            let mut carry = add(&mut eights, first, second);
            for plane in high.iter_mut() {
                // Keeps the compiler from vectorising across planes.
                std::hint::black_box(());
                (*plane, carry) = (plane.xor(&carry), plane.and(&carry));
            }
        }
        self.planes[..4].copy_from_slice(&[ones, twos, fours, eights]);
    }

    #[inline(always)]
    pub fn get(&self, counter: usize) -> u32 {
        let bit = |plane: &Block| (plane.0[counter / 64 % 8] >> (counter % 64)) as u32 & 1;
        self.planes[..self.n_planes].iter().rev().fold(0, |count, plane| count << 1 | bit(plane))
    }

    /// The counters that reach `least`, which the planes must be able to hold.
    #[inline(always)]
    pub fn at_least(&self, least: u32) -> Block {
        let mut reaches = Block([u64::MAX; 8]);
        for (position, plane) in self.planes[..self.n_planes].iter().enumerate() {
            std::hint::black_box(());
            let is_clear = Block([u64::from(least >> position & 1).wrapping_sub(1); 8]);
            reaches = reaches.and(plane).or(&reaches.or(plane).and(&is_clear));
        }
        reaches
    }

    /// Among the counters that reach `least`, those whose (count - `zero`) * weight may be the
    /// largest, and that product. A negative weight leaves its counter out.
    #[inline(always)]
    pub fn leaders(&self, zero: u32, least: u32, weights: &PerCounter<f32>) -> (Block, f32) {
        let mut products: PerCounter<i32> = [[0; 16]; 32];
        for (half, planes) in self.planes.as_chunks().0.iter().enumerate() {
            if 16 * half < self.n_planes {
                let pairs: [[u32; 16]; 16] =
                    must_cast(transpose_halves(*planes).map(|block| block.0));
                let (low, high) = products.split_at_mut(16);
                for ((pairs, low), high) in pairs.iter().zip(low).zip(high) {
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
            let product = ((*count - zero as i32) as f32 * weight).to_bits() as i32;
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

/// Adds two blocks of bits into `sum`, and returns the carries.
#[inline(always)]
fn add(sum: &mut Block, first: Block, second: Block) -> Block {
    let one_of_them = first.xor(&second);
    let carries = first.and(&second).or(&sum.and(&one_of_them));
    *sum = sum.xor(&one_of_them);
    carries
}
