//! Samples side by side in vector lanes.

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
