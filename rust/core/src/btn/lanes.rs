//! Samples side by side in vector lanes.

use std::marker::PhantomData;
use std::ops::{Deref, Range};

use bytemuck::{Pod, cast_slice, cast_slice_mut, fill_zeroes};
use pulp::Simd;

const FLOATS_PER_LINE: usize = 16;

/// Runs inlined `work` with the instructions of this vector type enabled.
#[inline(always)]
pub fn vectorized<T>(simd: impl Simd, work: impl FnOnce() -> T) -> T {
    simd.vectorize(work)
}

/// Two vectors of samples, so that each table entry that is loaded serves two products.
pub type Pack<S> = [<S as Simd>::f32s; 2];

/// Arithmetic on packs.
pub trait Packs: Simd {
    const SAMPLES: usize = 2 * Self::F32_LANES;

    #[inline(always)]
    fn splat(self, value: f32) -> Pack<Self> {
        [self.splat_f32s(value); 2]
    }

    /// The first values as a pack, wherever they lie in memory.
    #[inline(always)]
    fn read(self, values: &[f32]) -> Pack<Self> {
        let mut pack = self.splat(0.0);
        cast_slice_mut(&mut pack).copy_from_slice(&values[..Self::SAMPLES]);
        pack
    }

    #[inline(always)]
    fn write(self, pack: Pack<Self>, values: &mut [f32]) {
        values[..Self::SAMPLES].copy_from_slice(cast_slice(&pack));
    }

    /// Each run of `RUN` lanes changes places with its neighbour. This compiles to shuffles.
    #[inline(always)]
    fn exchange<const RUN: usize>(self, pack: Pack<Self>) -> Pack<Self> {
        let mut exchanged = pack;
        let (from, to): (&[f32], &mut [f32]) = (cast_slice(&pack), cast_slice_mut(&mut exchanged));
        for lane in 0..Self::SAMPLES {
            to[lane] = from[lane ^ RUN];
        }
        exchanged
    }

    #[inline(always)]
    fn plus(self, a: Pack<Self>, b: Pack<Self>) -> Pack<Self> {
        [self.add_f32s(a[0], b[0]), self.add_f32s(a[1], b[1])]
    }

    #[inline(always)]
    fn times(self, a: Pack<Self>, b: Pack<Self>) -> Pack<Self> {
        [self.mul_f32s(a[0], b[0]), self.mul_f32s(a[1], b[1])]
    }

    #[inline(always)]
    fn add_product(self, sum: &mut Pack<Self>, a: Pack<Self>, b: Pack<Self>) {
        *sum = [self.mul_add_e_f32s(a[0], b[0], sum[0]), self.mul_add_e_f32s(a[1], b[1], sum[1])];
    }
}

impl<S: Simd> Packs for S {}

/// Scratch space that starts on a cache line. `pulp` aligns its vectors only as single floats, so in
/// a plain `Vec` most of them would lie across two lines.
pub struct Aligned<T> {
    floats: Vec<f32>,
    used: Range<usize>,
    item: PhantomData<T>,
}

impl<T> Default for Aligned<T> {
    fn default() -> Self {
        Self { floats: Vec::new(), used: 0..0, item: PhantomData }
    }
}

impl<T: Pod> Aligned<T> {
    /// Makes it this long, with whatever values it held.
    #[inline(always)]
    pub fn sized(&mut self, len: usize) -> &mut [T] {
        let n_floats = len * size_of::<T>() / size_of::<f32>();
        self.floats.resize(self.floats.len().max(n_floats + FLOATS_PER_LINE), 0.0);
        let start =
            (self.floats.as_ptr().addr() / size_of::<f32>()).wrapping_neg() % FLOATS_PER_LINE;
        self.used = start..start + n_floats;
        cast_slice_mut(&mut self.floats[self.used.clone()])
    }

    #[inline(always)]
    pub fn zeros(&mut self, len: usize) -> &mut [T] {
        let items = self.sized(len);
        fill_zeroes(items);
        items
    }
}

impl<T: Pod> Deref for Aligned<T> {
    type Target = [T];

    #[inline(always)]
    fn deref(&self) -> &[T] {
        cast_slice(&self.floats[self.used.clone()])
    }
}
