//! XOR and count, with each vector level's own way to count bits.
#![allow(unsafe_code)]

/// 512 bits on one cache line: the unit in which kernels read a bit vector.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[repr(C, align(64))]
pub struct Block(pub [u64; 8]);

impl Block {
    /// The bits in a block.
    pub const BITS: usize = 512;

    #[inline(always)]
    pub(crate) fn xor(&self, other: &Self) -> Self {
        let mut words = self.0;
        for (word, other) in words.iter_mut().zip(&other.0) {
            *word ^= other;
        }
        Self(words)
    }

    #[inline(always)]
    pub(crate) fn flip(&mut self, bit: usize) {
        self.0[bit / 64] ^= 1 << (bit % 64);
    }
}

#[inline(always)]
pub fn portable(left: &[Block], right: &[Block]) -> u64 {
    let mut sums = [0; 8];
    for (left, right) in left.iter().zip(right) {
        for (sum, word) in sums.iter_mut().zip(left.xor(right).0) {
            *sum += u64::from(word.count_ones());
        }
    }
    sums.iter().sum()
}

#[cfg(target_arch = "x86_64")]
pub mod avx512 {
    use std::arch::x86_64::*;

    use super::Block;

    #[inline]
    #[target_feature(enable = "avx512f,avx512vpopcntdq")]
    pub fn xor_popcount(left: &[Block], right: &[Block]) -> u64 {
        // SAFETY: both types are 64 bytes, and every bit pattern is valid in each.
        let load = |block: &Block| unsafe { std::mem::transmute::<Block, __m512i>(*block) };
        let mut sums = _mm512_setzero_si512();
        for (left, right) in left.iter().zip(right) {
            let differing = _mm512_xor_si512(load(left), load(right));
            sums = _mm512_add_epi64(sums, _mm512_popcnt_epi64(differing));
        }
        _mm512_reduce_add_epi64(sums) as u64
    }
}

/// AVX2 has no popcount. Carry-save adders (Harley-Seal) turn eight vectors into one of weight
/// eight, and only that one goes through the nibble look-up.
///
/// These functions need AVX2. They are `unsafe` in place of saying so with `target_feature`, which
/// would rule out `inline(always)`: a call costs as much as counting a few blocks.
#[cfg(target_arch = "x86_64")]
#[allow(unsafe_op_in_unsafe_fn)]
pub mod avx2 {
    use std::arch::x86_64::*;
    use std::mem::transmute;

    use super::Block;

    #[inline(always)]
    pub unsafe fn xor_popcount(left: &[Block], right: &[Block]) -> u64 {
        let zero = _mm256_setzero_si256();
        let (left_groups, left_rest) = left.as_chunks::<4>();
        let (right_groups, right_rest) = right.as_chunks::<4>();
        let (mut sums, mut bytes) = (zero, zero);
        if !left_groups.is_empty() {
            let [mut ones, mut twos, mut fours] = [zero; 3];
            for (left, right) in left_groups.iter().zip(right_groups) {
                let first = add(&mut ones, differing(&left[0], &right[0]));
                let second = add(&mut ones, differing(&left[1], &right[1]));
                let low = add(&mut twos, [first, second]);
                let third = add(&mut ones, differing(&left[2], &right[2]));
                let fourth = add(&mut ones, differing(&left[3], &right[3]));
                let high = add(&mut twos, [third, fourth]);
                let eights = add(&mut fours, [low, high]);
                sums = _mm256_add_epi64(sums, _mm256_sad_epu8(count_bytes::<3>(eights), zero));
            }
            bytes = _mm256_add_epi8(count_bytes::<0>(ones), count_bytes::<1>(twos));
            bytes = _mm256_add_epi8(bytes, count_bytes::<2>(fours));
        }
        // A byte holds at most 56 by now, and gains at most 48 here.
        for (left, right) in left_rest.iter().zip(right_rest) {
            for half in differing(left, right) {
                bytes = _mm256_add_epi8(bytes, count_bytes::<0>(half));
            }
        }
        sums = _mm256_add_epi64(sums, _mm256_sad_epu8(bytes, zero));
        let pair = _mm_add_epi64(_mm256_castsi256_si128(sums), _mm256_extracti128_si256::<1>(sums));
        _mm_cvtsi128_si64(_mm_add_epi64(pair, _mm_unpackhi_epi64(pair, pair))) as u64
    }

    #[inline(always)]
    unsafe fn differing(left: &Block, right: &Block) -> [__m256i; 2] {
        // Both types are 64 bytes, and every bit pattern is valid in each.
        let left = transmute::<Block, [__m256i; 2]>(*left);
        let right = transmute::<Block, [__m256i; 2]>(*right);
        [_mm256_xor_si256(left[0], right[0]), _mm256_xor_si256(left[1], right[1])]
    }

    /// Adds two vectors of bits into `sum`, and returns the carries.
    #[inline(always)]
    unsafe fn add(sum: &mut __m256i, [first, second]: [__m256i; 2]) -> __m256i {
        let one_of_them = _mm256_xor_si256(first, second);
        let both = _mm256_and_si256(first, second);
        let carries = _mm256_or_si256(both, _mm256_and_si256(one_of_them, *sum));
        *sum = _mm256_xor_si256(*sum, one_of_them);
        carries
    }

    /// Each byte's number of ones, times 2^SHIFT.
    #[inline(always)]
    unsafe fn count_bytes<const SHIFT: i32>(bits: __m256i) -> __m256i {
        let counts = _mm_setr_epi8(0, 1, 1, 2, 1, 2, 2, 3, 1, 2, 2, 3, 2, 3, 3, 4);
        let table = _mm256_slli_epi16::<SHIFT>(_mm256_broadcastsi128_si256(counts));
        let nibble = _mm256_set1_epi8(0x0f);
        let low = _mm256_and_si256(bits, nibble);
        let high = _mm256_and_si256(_mm256_srli_epi16::<4>(bits), nibble);
        _mm256_add_epi8(_mm256_shuffle_epi8(table, low), _mm256_shuffle_epi8(table, high))
    }
}

#[cfg(target_arch = "aarch64")]
pub mod neon {
    use std::arch::aarch64::*;

    use super::Block;

    #[inline]
    #[target_feature(enable = "neon")]
    pub fn xor_popcount(left: &[Block], right: &[Block]) -> u64 {
        let mut total = 0;
        // A 16-bit lane gains at most 64 from a block.
        for (left, right) in left.chunks(1023).zip(right.chunks(1023)) {
            let mut sums = vdupq_n_u16(0);
            for (left, right) in left.iter().zip(right) {
                // SAFETY: both types are 64 bytes, and every bit pattern is valid in each.
                let [a, b, c, d] =
                    unsafe { std::mem::transmute::<Block, [uint8x16_t; 4]>(left.xor(right)) };
                let low = vaddq_u8(vcntq_u8(a), vcntq_u8(b));
                let high = vaddq_u8(vcntq_u8(c), vcntq_u8(d));
                sums = vpadalq_u8(sums, vaddq_u8(low, high));
            }
            total += u64::from(vaddlvq_u16(sums));
        }
        total
    }
}

#[cfg(test)]
mod tests {
    use rand::prelude::*;

    use super::*;
    use crate::bits::Simd;

    #[test]
    fn every_level_counts_like_a_loop_over_words() {
        let mut rng = StdRng::seed_from_u64(1);
        for length in 0..70 {
            let mut vector = || (0..length).map(|_| Block(rng.random())).collect::<Vec<_>>();
            let (left, right) = (vector(), vector());
            let words = left.iter().zip(&right).flat_map(|(a, b)| a.0.into_iter().zip(b.0));
            let expected: u32 = words.map(|(a, b)| (a ^ b).count_ones()).sum();
            for simd in Simd::available() {
                assert_eq!(simd.xor_popcount(&left, &right), expected.into(), "{simd:?}");
            }
        }
    }

    #[test]
    fn no_level_overflows_when_every_bit_differs() {
        for length in [3, 7, 1023, 1024, 4099] {
            let (zeros, ones) = (vec![Block([0; 8]); length], vec![Block([!0; 8]); length]);
            for simd in Simd::available() {
                assert_eq!(simd.xor_popcount(&zeros, &ones), 512 * length as u64, "{simd:?}");
            }
        }
    }
}
