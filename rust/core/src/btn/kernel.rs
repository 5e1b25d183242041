//! A node's output, and the gradient for its parents, on one tile of samples.
//!
//! The parents form two sides, whose outer products are `left[i]` and `right[j]`, and the table is
//! read as `T[i, j, o]`. The product of both sides is never stored. Each operand is rows of
//! `width` packs, and each innermost loop keeps a block of sums in registers.

// Iterator adapters are not always inlined into code for a vector level, at five times the cost.
#![allow(clippy::needless_range_loop)]

use pulp::Simd;

use super::lanes::{Pack, Packs};

/// Calls `$method::<B>(first, ..)` on blocks that cover `0..$len`, each of at most four, or of eight
/// where the vector type `S` has the registers for that.
macro_rules! in_blocks {
    ($len:expr, $this:ident.$method:ident ($($argument:expr),*)) => {{
        let (len, mut first) = ($len, 0);
        while first < len {
            // A block of one or two alone would wait on its own sums, so 5 and 6 are halved.
            let size = match len - first {
                8 | 11.. if S::REGISTER_COUNT >= 32 => 8,
                5 | 6 => 3,
                left => left.min(4),
            };
            match size {
                8 => $this.$method::<8>(first, $($argument),*),
                4 => $this.$method::<4>(first, $($argument),*),
                3 => $this.$method::<3>(first, $($argument),*),
                2 => $this.$method::<2>(first, $($argument),*),
                _ => $this.$method::<1>(first, $($argument),*),
            }
            first += size;
        }
    }};
}
pub(super) use in_blocks;

#[derive(Clone, Copy)]
pub struct SampleTile<'a, S: Simd> {
    pub simd: S,
    pub width: usize,
    pub n_out: usize,
    pub left: &'a [Pack<S>],
    pub right: &'a [Pack<S>],
}

impl<S: Simd> SampleTile<'_, S> {
    /// `output[o] += Σ T[i, j, o] left[i] right[j]`
    #[inline(always)]
    pub fn add_output(self, table: &[f32], output: &mut [Pack<S>]) {
        let slabs = table.chunks_exact(self.slab_len());
        for (slab, left) in slabs.zip(self.left.chunks_exact(self.width)) {
            in_blocks!(self.n_out, self.add_output_block(slab, left, output));
        }
    }

    #[inline(always)]
    fn add_output_block<const B: usize>(
        self,
        first: usize,
        slab: &[f32],
        left: &[Pack<S>],
        output: &mut [Pack<S>],
    ) {
        let Self { simd, width, n_out, right, .. } = self;
        let output = rows_mut::<B, _>(output, first, width);
        for (pack, &left) in left[..width].iter().enumerate() {
            let mut sums = [simd.splat(0.0); B];
            let (mut entry, mut row) = (first, pack);
            while row < right.len() {
                let entries = &slab[entry..entry + B];
                for b in 0..B {
                    simd.add_product(&mut sums[b], simd.splat(entries[b]), right[row]);
                }
                (entry, row) = (entry + n_out, row + width);
            }
            for b in 0..B {
                simd.add_product(&mut output[b][pack], sums[b], left);
            }
        }
    }

    /// With `w[i, j] = Σ T[i, j, o] d_output[o]`, adds `Σ w right` to `d_left` and `Σ w left` to
    /// `d_right`.
    #[inline(always)]
    pub fn add_side_gradients(
        self,
        table: &[f32],
        d_output: &[Pack<S>],
        d_left: &mut [Pack<S>],
        d_right: &mut [Pack<S>],
    ) {
        // The sums over the outputs are short, so their usual lengths are unrolled.
        match self.n_out {
            4 => Self { n_out: 4, ..self }.add_side_slabs(table, d_output, d_left, d_right),
            8 => Self { n_out: 8, ..self }.add_side_slabs(table, d_output, d_left, d_right),
            _ => self.add_side_slabs(table, d_output, d_left, d_right),
        }
    }

    #[inline(always)]
    fn add_side_slabs(
        self,
        table: &[f32],
        d_output: &[Pack<S>],
        d_left: &mut [Pack<S>],
        d_right: &mut [Pack<S>],
    ) {
        let n_right = self.right.len() / self.width;
        let lefts = self.left.chunks_exact(self.width).zip(d_left.chunks_exact_mut(self.width));
        for (slab, (left, d_left)) in table.chunks_exact(self.slab_len()).zip(lefts) {
            in_blocks!(n_right, self.add_side_block(slab, d_output, left, d_left, d_right));
        }
    }

    #[inline(always)]
    fn add_side_block<const B: usize>(
        self,
        first: usize,
        slab: &[f32],
        d_output: &[Pack<S>],
        left: &[Pack<S>],
        d_left: &mut [Pack<S>],
        d_right: &mut [Pack<S>],
    ) {
        let Self { simd, width, n_out, .. } = self;
        let fibres = rows::<B, _>(slab, first, n_out);
        let right = rows::<B, _>(self.right, first, width);
        let d_right = rows_mut::<B, _>(d_right, first, width);
        let (left, d_left) = (&left[..width], &mut d_left[..width]);
        for pack in 0..width {
            let sums = weighted_sums(simd, fibres, d_output, pack, width);
            let (left, mut total) = (left[pack], d_left[pack]);
            for b in 0..B {
                simd.add_product(&mut total, sums[b], right[b][pack]);
                simd.add_product(&mut d_right[b][pack], sums[b], left);
            }
            d_left[pack] = total;
        }
    }

    #[inline(always)]
    pub fn slab_len(self) -> usize {
        self.right.len() / self.width * self.n_out
    }
}

/// For each row of weights, `Σ weights[k] packs[first + k * stride]`.
#[inline(always)]
pub fn weighted_sums<const B: usize, S: Simd>(
    simd: S,
    weights: [&[f32]; B],
    packs: &[Pack<S>],
    first: usize,
    stride: usize,
) -> [Pack<S>; B] {
    let mut sums = [simd.splat(0.0); B];
    for k in 0..weights[0].len() {
        let pack = packs[first + k * stride];
        for b in 0..B {
            simd.add_product(&mut sums[b], simd.splat(weights[b][k]), pack);
        }
    }
    sums
}

/// `product[i, j] = a[i] b[j]`
#[inline(always)]
pub fn outer_product<S: Simd>(
    simd: S,
    mut a: &[Pack<S>],
    b: &[Pack<S>],
    width: usize,
    mut product: &mut [Pack<S>],
) {
    while let Some(a) = a.split_off(..width) {
        let mut b = b;
        while let Some(b) = b.split_off(..width) {
            let row = product.split_off_mut(..width).expect("there is a row for each pair");
            for pack in 0..width {
                row[pack] = simd.times(a[pack], b[pack]);
            }
        }
    }
}

// Rows cut to one known length need no bounds checks in the loops over them.
#[inline(always)]
pub fn rows<const B: usize, T>(values: &[T], first: usize, len: usize) -> [&[T]; B] {
    let mut rows = [&values[..0]; B];
    for b in 0..B {
        rows[b] = &values[(first + b) * len..][..len];
    }
    rows
}

#[inline(always)]
fn rows_mut<const B: usize, T>(values: &mut [T], first: usize, len: usize) -> [&mut [T]; B] {
    let mut rest = &mut values[first * len..];
    let mut rows: [&mut [T]; B] = std::array::from_fn(|_| Default::default());
    for row in &mut rows {
        (*row, rest) = rest.split_at_mut(len);
    }
    rows
}
