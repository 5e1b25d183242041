//! Choosing a vector level at run time, and compiling code for each.
#![allow(unsafe_code)]

use super::popcount::{self, Block};
use crate::error::{Result, reject};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SimdLevel {
    #[cfg(target_arch = "x86_64")]
    Avx512,
    #[cfg(target_arch = "x86_64")]
    Avx2,
    #[cfg(target_arch = "aarch64")]
    Neon,
    Portable,
}

/// A vector level. A value exists only for a level that this processor has.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Simd(SimdLevel);

/// Work for [`Simd::dispatch`], which is compiled once for each vector type.
pub trait VectorJob {
    fn run<S: pulp::Simd>(self, simd: S) -> Result<()>;
}

impl Simd {
    /// The levels that this processor has, fastest first. The last is always "portable".
    pub fn available() -> Vec<Self> {
        let mut levels = Vec::new();
        #[cfg(target_arch = "x86_64")]
        {
            macro_rules! has {
                ($($feature:tt),*) => { $(is_x86_feature_detected!($feature))&&* };
            }
            if has!("avx2", "bmi1", "bmi2", "lzcnt", "popcnt") {
                if has!("avx512f", "avx512bw", "avx512dq", "avx512vl", "avx512vpopcntdq") {
                    levels.push(Self(SimdLevel::Avx512));
                }
                levels.push(Self(SimdLevel::Avx2));
            }
        }
        #[cfg(target_arch = "aarch64")]
        if std::arch::is_aarch64_feature_detected!("neon") {
            levels.push(Self(SimdLevel::Neon));
        }
        levels.push(Self(SimdLevel::Portable));
        levels
    }

    /// The level that the variable `BITLORE_SIMD` names, or else the fastest.
    pub fn from_environment() -> Result<Self> {
        let levels = Self::available();
        let Some(wanted) = std::env::var_os("BITLORE_SIMD").filter(|name| !name.is_empty()) else {
            return Ok(levels[0]);
        };
        match levels.iter().find(|level| wanted.eq_ignore_ascii_case(level.name())) {
            Some(&level) => Ok(level),
            None => {
                let names: Vec<_> = levels.iter().map(|level| level.name()).collect();
                reject!("BITLORE_SIMD is {wanted:?}, but this processor has: {}", names.join(", "))
            }
        }
    }

    /// "avx512", "avx2", "neon" or "portable".
    pub fn name(self) -> &'static str {
        match self.0 {
            #[cfg(target_arch = "x86_64")]
            SimdLevel::Avx512 => "avx512",
            #[cfg(target_arch = "x86_64")]
            SimdLevel::Avx2 => "avx2",
            #[cfg(target_arch = "aarch64")]
            SimdLevel::Neon => "neon",
            SimdLevel::Portable => "portable",
        }
    }

    #[inline(always)]
    pub(super) fn level(self) -> SimdLevel {
        self.0
    }

    /// Runs `work` compiled for this level. That reaches only inlined code, so mark the closure and
    /// the hot functions below it `#[inline(always)]`. The closure's argument is this level as a
    /// constant, which resolves [`Self::xor_popcount`] at compile time.
    #[inline(always)]
    pub fn vectorize<T>(self, work: impl FnOnce(Self) -> T) -> T {
        match self.0 {
            // SAFETY: `available` made this value after it detected the features.
            #[cfg(target_arch = "x86_64")]
            SimdLevel::Avx512 => unsafe { with_avx512(work) },
            // SAFETY: as above.
            #[cfg(target_arch = "x86_64")]
            SimdLevel::Avx2 => unsafe { with_avx2(work) },
            #[cfg(target_arch = "aarch64")]
            SimdLevel::Neon => work(Self(SimdLevel::Neon)),
            SimdLevel::Portable => work(Self(SimdLevel::Portable)),
        }
    }

    /// Runs a job with this level's vector type from `pulp`. Unlike the loops that
    /// [`Self::vectorize`] compiles, those types fuse multiplications with additions.
    pub(crate) fn dispatch(self, job: impl VectorJob) -> Result<()> {
        fn run(simd: Option<impl pulp::Simd>, job: impl VectorJob) -> Result<()> {
            match simd {
                Some(simd) => job.run(simd),
                None => job.run(pulp::Scalar128b),
            }
        }
        match self.0 {
            #[cfg(target_arch = "x86_64")]
            SimdLevel::Avx512 => run(pulp::x86::V4::try_new(), job),
            #[cfg(target_arch = "x86_64")]
            SimdLevel::Avx2 => run(pulp::x86::V3::try_new(), job),
            #[cfg(target_arch = "aarch64")]
            SimdLevel::Neon => run(pulp::aarch64::Neon::try_new(), job),
            SimdLevel::Portable => job.run(pulp::Scalar128b),
        }
    }

    /// The number of bits in which two equally long vectors differ. It is fast only inside
    /// [`Self::vectorize`].
    ///
    /// ```
    /// use bitlore::bits::{Block, Simd};
    ///
    /// let (left, right) = ([Block([0b0111; 8])], [Block([0b1110; 8])]);
    /// assert_eq!(Simd::available()[0].xor_popcount(&left, &right), 16);
    /// ```
    #[inline(always)]
    pub fn xor_popcount(self, left: &[Block], right: &[Block]) -> u64 {
        assert_eq!(left.len(), right.len());
        match self.0 {
            // SAFETY: `available` made this value after it detected the features.
            #[cfg(target_arch = "x86_64")]
            SimdLevel::Avx512 => unsafe { popcount::avx512::xor_popcount(left, right) },
            // SAFETY: as above.
            #[cfg(target_arch = "x86_64")]
            SimdLevel::Avx2 => unsafe { popcount::avx2::xor_popcount(left, right) },
            // SAFETY: as above.
            #[cfg(target_arch = "aarch64")]
            SimdLevel::Neon => unsafe { popcount::neon::xor_popcount(left, right) },
            SimdLevel::Portable => popcount::portable(left, right),
        }
    }
}

#[cfg(target_arch = "x86_64")]
#[target_feature(enable = "avx2,bmi1,bmi2,lzcnt,popcnt")]
#[target_feature(enable = "avx512f,avx512bw,avx512dq,avx512vl,avx512vpopcntdq")]
fn with_avx512<T>(work: impl FnOnce(Simd) -> T) -> T {
    work(Simd(SimdLevel::Avx512))
}

#[cfg(target_arch = "x86_64")]
#[target_feature(enable = "avx2,bmi1,bmi2,lzcnt,popcnt")]
fn with_avx2<T>(work: impl FnOnce(Simd) -> T) -> T {
    work(Simd(SimdLevel::Avx2))
}
