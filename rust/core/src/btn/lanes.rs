//! Samples side by side in vector lanes.

use bytemuck::{cast_slice, cast_slice_mut};
use pulp::Simd;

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
