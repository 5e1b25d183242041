//! The gradient for a node's table: `Σ left[i] right[j] d_output[o]` over a tile's samples.
//!
//! With samples in the lanes, each entry ends in a sum across lanes, which costs as much as its
//! products. So a large table puts its entries in the lanes, at the price of turning the tile.

// As in the kernel, plain loops are sure to be inlined.
#![allow(clippy::needless_range_loop)]

use bytemuck::{cast_slice, cast_slice_mut};
use pulp::Simd;

use super::kernel::{SampleTile, in_blocks, outer_product, rows, weighted_sums};
use super::lanes::{Aligned, Pack, Packs};

/// Turning the tile pays once this many rows of `left` use it.
const ROWS_TO_TURN: usize = 16;
/// The most entries of a turned row that are written at once.
const LONGEST_RUN: usize = 8;

impl<S: Simd> SampleTile<'_, S> {
    #[inline(always)]
    pub fn add_table_gradient(
        self,
        d_output: &[Pack<S>],
        scratch: &mut Aligned<Pack<S>>,
        d_table: &mut [f32],
    ) {
        let n_left = self.left.len() / self.width;
        if n_left >= ROWS_TO_TURN {
            let (turned, stride) = self.turn(d_output, scratch);
            for pack in 0..self.slab_len().div_ceil(S::SAMPLES) {
                in_blocks!(n_left, self.add_turned_block(turned, pack, stride, d_table));
            }
            return;
        }
        let scaled = scratch.sized(d_output.len());
        for i in 0..n_left {
            let [left] = rows(self.left, i, self.width);
            outer_product(self.simd, left, d_output, self.width, scaled);
            let slab = &mut d_table[i * self.slab_len()..];
            in_blocks!(self.n_out, self.add_columns(scaled, slab));
        }
    }

    /// For each sample, a row of `right[j] d_output[o]` in the table's order; and the rows' stride.
    #[inline(always)]
    fn turn<'a>(
        self,
        d_output: &[Pack<S>],
        scratch: &'a mut Aligned<Pack<S>>,
    ) -> (&'a [Pack<S>], usize) {
        // A row has room for a run past its end, and an odd stride spreads it over the cache.
        let stride = (self.slab_len() + LONGEST_RUN).div_ceil(S::SAMPLES) | 1;
        let turned = scratch.sized(self.width * S::SAMPLES * stride);
        // A run that is no longer than a fibre needs is never written across two cache lines.
        match self.n_out {
            ..=4 => self.turn_in_runs::<4>(d_output, turned, stride),
            _ => self.turn_in_runs::<LONGEST_RUN>(d_output, turned, stride),
        }
        (turned, stride)
    }

    #[inline(always)]
    fn turn_in_runs<const RUN: usize>(
        self,
        d_output: &[Pack<S>],
        turned: &mut [Pack<S>],
        stride: usize,
    ) {
        let (n_out, n_samples) = (self.n_out, self.width * S::SAMPLES);
        let (right, d_output): (&[f32], &[f32]) = (cast_slice(self.right), cast_slice(d_output));
        for sample in 0..n_samples {
            let row: &mut [f32] = cast_slice_mut(&mut turned[sample * stride..][..stride]);
            // A fibre's last run spills into the next fibre, which is written after it.
            for run in (0..n_out.div_ceil(RUN)).rev() {
                let (first, mut fibre) = (run * RUN, [0.0; RUN]);
                for o in 0..RUN {
                    fibre[o] = d_output[(first + o).min(n_out - 1) * n_samples + sample];
                }
                let (mut entry, mut at) = (first, sample);
                while at < right.len() {
                    let (entries, factor) = (&mut row[entry..entry + RUN], right[at]);
                    for o in 0..RUN {
                        entries[o] = factor * fibre[o];
                    }
                    (entry, at) = (entry + n_out, at + n_samples);
                }
            }
        }
    }

    #[inline(always)]
    fn add_turned_block<const B: usize>(
        self,
        first: usize,
        turned: &[Pack<S>],
        pack: usize,
        stride: usize,
        d_table: &mut [f32],
    ) {
        let left = rows::<B, f32>(cast_slice(self.left), first, self.width * S::SAMPLES);
        let sums = weighted_sums(self.simd, left, turned, pack, stride);
        let (start, slab_len) = (pack * S::SAMPLES, self.slab_len());
        for b in 0..B {
            let (sums, entries) = ([sums[b]], &mut d_table[(first + b) * slab_len + start..]);
            if start + S::SAMPLES <= slab_len {
                add_to(&mut entries[..S::SAMPLES], cast_slice(&sums));
            } else {
                add_to(&mut entries[..slab_len - start], cast_slice(&sums));
            }
        }
    }

    #[inline(always)]
    fn add_columns<const B: usize>(self, first: usize, scaled: &[Pack<S>], slab: &mut [f32]) {
        let scaled = rows::<B, _>(scaled.as_flattened(), first, 2 * self.width);
        let n_right = self.right.len() / self.width;
        for pair in 0..n_right / 2 {
            self.add_dot_products::<2, B>(2 * pair, first, scaled, slab);
        }
        if n_right % 2 == 1 {
            self.add_dot_products::<1, B>(n_right - 1, first, scaled, slab);
        }
    }

    #[inline(always)]
    fn add_dot_products<const J: usize, const B: usize>(
        self,
        first_j: usize,
        first: usize,
        scaled: [&[S::f32s]; B],
        slab: &mut [f32],
    ) {
        let (simd, n_vectors) = (self.simd, 2 * self.width);
        let right = rows::<J, _>(self.right.as_flattened(), first_j, n_vectors);
        let mut sums = [[simd.splat_f32s(0.0); B]; J];
        for s in 0..n_vectors {
            for j in 0..J {
                for b in 0..B {
                    sums[j][b] = simd.mul_add_e_f32s(right[j][s], scaled[b][s], sums[j][b]);
                }
            }
        }
        for j in 0..J {
            let entries = &mut slab[(first_j + j) * self.n_out + first..][..B];
            for b in 0..B {
                entries[b] += simd.reduce_sum_f32s(sums[j][b]);
            }
        }
    }
}

#[inline(always)]
fn add_to(sums: &mut [f32], terms: &[f32]) {
    for k in 0..sums.len() {
        sums[k] += terms[k];
    }
}
