//! Samples side by side in vector lanes, and the choice of the vector type.

use pulp::Simd;

use crate::bits;
use crate::error::Result;

/// Work that is compiled once for each vector type.
pub trait Job {
    fn run<S: Simd>(self, simd: S) -> Result<()>;
}

/// Runs a job with the vector type of a level. These types, unlike the level's own compiled
/// loops, fuse multiplications with additions.
pub fn dispatch(level: bits::Simd, job: impl Job) -> Result<()> {
    match level.name() {
        #[cfg(target_arch = "x86_64")]
        "avx512" => run_or_portable(pulp::x86::V4::try_new(), job),
        #[cfg(target_arch = "x86_64")]
        "avx2" => run_or_portable(pulp::x86::V3::try_new(), job),
        #[cfg(target_arch = "aarch64")]
        "neon" => run_or_portable(pulp::aarch64::Neon::try_new(), job),
        _ => run_or_portable(None::<pulp::Scalar128b>, job),
    }
}

fn run_or_portable(simd: Option<impl Simd>, job: impl Job) -> Result<()> {
    match simd {
        Some(simd) => job.run(simd),
        None => job.run(pulp::Scalar128b),
    }
}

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
