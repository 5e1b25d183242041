//! Sixteen signed integers in vector registers. Left to itself, the compiler makes scalar code of
//! butterflies on arrays, which is several times slower.
#![allow(unsafe_code)]

#[cfg(target_arch = "aarch64")]
use std::arch::aarch64::*;
#[cfg(target_arch = "x86_64")]
use std::arch::x86_64::*;
use std::mem::transmute;

use super::Block;
use super::simd::{Simd, SimdLevel};

pub const LANES: usize = 16;

/// Arithmetic lane by lane. Callers keep every result in range.
pub trait Lanes: Copy + Default + Send + Sync {
    fn from_fn(value: impl Fn(usize) -> i64) -> Self;
    fn lane(&self, lane: usize) -> i64;
    fn add(self, other: Self, simd: Simd) -> Self;
    fn subtract(self, other: Self, simd: Simd) -> Self;
    fn add_magnitude(self, other: Self, simd: Simd) -> Self;
    fn any_negative(self, simd: Simd) -> bool;
}

#[derive(Clone, Copy, Default)]
#[repr(C, align(64))]
pub struct I32Lanes([i32; LANES]);

/// For totals that outgrow 32 bits, which are too rare to earn vector code of their own.
#[derive(Clone, Copy, Default)]
#[repr(C, align(64))]
pub struct I64Lanes([i64; LANES]);

/// Defines a method of a 64-byte type by what each level does to a pair of its registers.
macro_rules! by_register {
    ($visibility:vis $name:ident, |$a:ident, $b:ident| $avx512:expr, $avx2:expr, $neon:expr, $portable:expr) => {
        #[inline(always)]
        $visibility fn $name(self, other: Self, simd: Simd) -> Self {
            match simd.level() {
                #[cfg(target_arch = "x86_64")]
                SimdLevel::Avx512 => by_register!([__m512i; 1], $a = self, $b = other, $avx512),
                #[cfg(target_arch = "x86_64")]
                SimdLevel::Avx2 => by_register!([__m256i; 2], $a = self, $b = other, $avx2),
                #[cfg(target_arch = "aarch64")]
                SimdLevel::Neon => by_register!([int32x4_t; 4], $a = self, $b = other, $neon),
                SimdLevel::Portable => by_register!([i32; LANES], $a = self, $b = other, $portable),
            }
        }
    };
    ($registers:ty, $a:ident = $left:expr, $b:ident = $right:expr, $result:expr) => {
        // SAFETY: the processor has this level, since a `Simd` names it. The types are all 64 bytes,
        // and every bit pattern is valid in each.
        unsafe {
            let mut registers = transmute::<Self, $registers>($left);
            let others = transmute::<Self, $registers>($right);
            for (register, &$b) in registers.iter_mut().zip(&others) {
                let $a = *register;
                *register = $result;
            }
            transmute::<$registers, Self>(registers)
        }
    };
}

impl Block {
    by_register!(pub(super) either, |a, b| _mm512_or_si512(a, b), _mm256_or_si256(a, b), vorrq_s32(a, b), a | b);
    by_register!(pub(super) both, |a, b| _mm512_and_si512(a, b), _mm256_and_si256(a, b), vandq_s32(a, b), a & b);
    by_register!(pub(super) one_of, |a, b| _mm512_xor_si512(a, b), _mm256_xor_si256(a, b), veorq_s32(a, b), a ^ b);

    /// For each bit, whether an odd number of the three blocks have it, and whether most do.
    #[inline(always)]
    pub(super) fn add_three(self, second: Self, third: Self, simd: Simd) -> (Self, Self) {
        #[cfg(target_arch = "x86_64")]
        if simd.level() == SimdLevel::Avx512 {
            // SAFETY: as in `by_register`.
            return unsafe {
                let [a, b, c] = transmute::<[Self; 3], [__m512i; 3]>([self, second, third]);
                let (odd, most) = (
                    _mm512_ternarylogic_epi32::<0x96>(a, b, c),
                    _mm512_ternarylogic_epi32::<0xe8>(a, b, c),
                );
                transmute::<[__m512i; 2], [Self; 2]>([odd, most]).into()
            };
        }
        let one_of_them = second.one_of(third, simd);
        let most = second.both(third, simd).either(self.both(one_of_them, simd), simd);
        (self.one_of(one_of_them, simd), most)
    }
}

/// The lowest bit of each byte.
#[inline(always)]
pub(super) fn low_bits(bytes: &[u8; 64], simd: Simd) -> u64 {
    match simd.level() {
        // SAFETY: as in `by_register`. Every processor with AVX-512 has AVX2.
        #[cfg(target_arch = "x86_64")]
        SimdLevel::Avx512 | SimdLevel::Avx2 => unsafe {
            let [low, high] = transmute::<[u8; 64], [__m256i; 2]>(*bytes);
            let low = _mm256_movemask_epi8(_mm256_slli_epi16::<7>(low)) as u32;
            let high = _mm256_movemask_epi8(_mm256_slli_epi16::<7>(high)) as u32;
            u64::from(high) << 32 | u64::from(low)
        },
        _ => bytes.as_chunks().0.iter().rev().fold(0, |word, &eight| {
            // The product collects the low bit of each byte in its top byte.
            let ones = u64::from_le_bytes(eight) & 0x0101_0101_0101_0101;
            word << 8 | ones.wrapping_mul(0x0102_0408_1020_4080) >> 56
        }),
    }
}

impl Lanes for I32Lanes {
    #[inline(always)]
    fn from_fn(value: impl Fn(usize) -> i64) -> Self {
        Self(std::array::from_fn(|lane| value(lane) as i32))
    }

    #[inline(always)]
    fn lane(&self, lane: usize) -> i64 {
        self.0[lane].into()
    }

    by_register!(
        add,
        |a, b| _mm512_add_epi32(a, b),
        _mm256_add_epi32(a, b),
        vaddq_s32(a, b),
        a + b
    );
    by_register!(
        subtract,
        |a, b| _mm512_sub_epi32(a, b),
        _mm256_sub_epi32(a, b),
        vsubq_s32(a, b),
        a - b
    );
    by_register!(
        add_magnitude,
        |a, b| _mm512_add_epi32(a, _mm512_abs_epi32(b)),
        _mm256_add_epi32(a, _mm256_abs_epi32(b)),
        vaddq_s32(a, vabsq_s32(b)),
        a + b.abs()
    );

    #[inline(always)]
    fn any_negative(self, simd: Simd) -> bool {
        match simd.level() {
            // SAFETY: as in `by_register`. Every processor with AVX-512 has AVX2.
            #[cfg(target_arch = "x86_64")]
            SimdLevel::Avx512 | SimdLevel::Avx2 => unsafe {
                let [low, high] = transmute::<Self, [__m256i; 2]>(self);
                _mm256_movemask_ps(_mm256_castsi256_ps(_mm256_or_si256(low, high))) != 0
            },
            // SAFETY: as in `by_register`.
            #[cfg(target_arch = "aarch64")]
            SimdLevel::Neon => unsafe {
                let [a, b, c, d] = transmute::<Self, [int32x4_t; 4]>(self);
                vminvq_s32(vorrq_s32(vorrq_s32(a, b), vorrq_s32(c, d))) < 0
            },
            SimdLevel::Portable => self.0.iter().fold(0, |signs, lane| signs | lane) < 0,
        }
    }
}

impl Lanes for I64Lanes {
    #[inline(always)]
    fn from_fn(value: impl Fn(usize) -> i64) -> Self {
        let mut lanes = [0; LANES];
        for (index, lane) in lanes.iter_mut().enumerate() {
            *lane = value(index);
        }
        Self(lanes)
    }

    #[inline(always)]
    fn lane(&self, lane: usize) -> i64 {
        self.0[lane]
    }

    #[inline(always)]
    fn add(self, other: Self, _: Simd) -> Self {
        Self::from_fn(|lane| self.0[lane] + other.0[lane])
    }

    #[inline(always)]
    fn subtract(self, other: Self, _: Simd) -> Self {
        Self::from_fn(|lane| self.0[lane] - other.0[lane])
    }

    #[inline(always)]
    fn add_magnitude(self, other: Self, _: Simd) -> Self {
        Self::from_fn(|lane| self.0[lane] + other.0[lane].abs())
    }

    #[inline(always)]
    fn any_negative(self, _: Simd) -> bool {
        self.0.iter().fold(0, |signs, lane| signs | lane) < 0
    }
}
