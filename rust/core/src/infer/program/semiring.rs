//! The arithmetic that contractions run in, and how tables of weights stay within a float's range.
//!
//! A table of weights carries a log scale, and no entry that is not zero falls below [`FLOOR`]. So
//! no product underflows, zeros stay exact, and a computed mass is never below the true one.

use crate::math::logs::log_add_exp;

/// 2^-420, about 4e-127. Its square is still a normal float when divided by that of 1e25, the
/// largest entry that any table has.
pub const FLOOR: f64 = f64::from_bits((1023 - 420) << 52);

pub trait Semiring {
    const IS_LOG: bool;
    const ZERO: f64 = if Self::IS_LOG { f64::NEG_INFINITY } else { 0.0 };

    fn plus(a: f64, b: f64) -> f64;

    #[inline(always)]
    fn times(a: f64, b: f64) -> f64 {
        if Self::IS_LOG { a + b } else { a * b }
    }
}

pub struct Sum;
pub struct LogSum;
pub struct Max<const IS_LOG: bool>;

impl Semiring for Sum {
    const IS_LOG: bool = false;

    #[inline(always)]
    fn plus(a: f64, b: f64) -> f64 {
        a + b
    }
}

impl Semiring for LogSum {
    const IS_LOG: bool = true;

    #[inline(always)]
    fn plus(a: f64, b: f64) -> f64 {
        log_add_exp(a, b)
    }
}

impl<const IS_LOG: bool> Semiring for Max<IS_LOG> {
    const IS_LOG: bool = IS_LOG;

    #[inline(always)]
    fn plus(a: f64, b: f64) -> f64 {
        if a > b { a } else { b }
    }
}

/// What scaling has seen of a table's entries.
#[derive(Clone, Copy, Default)]
pub struct Extent {
    /// The top half of the largest entry's bits, which vectorises where the float does not.
    top: u32,
    pub was_raised: bool,
}

impl Extent {
    pub fn is_zero(self) -> bool {
        self.top == 0
    }

    /// The largest entry is from 2^exponent to twice that.
    pub fn exponent(self) -> i32 {
        (self.top >> 20) as i32 - 1023
    }

    pub fn join(self, other: Self) -> Self {
        Self { top: self.top.max(other.top), was_raised: self.was_raised | other.was_raised }
    }

    /// For values that need no raising.
    pub fn of(values: &[f64]) -> Self {
        Self {
            top: values.iter().fold(0, |top, &value| top.max(top_half(value))),
            was_raised: false,
        }
    }

    /// Multiplies the values by `factor`, and raises any that are then too small.
    #[inline(always)]
    pub fn scale(values: &mut [f64], factor: f64) -> Self {
        let (mut top, mut below_least) = (0, u32::MAX);
        for value in values.iter_mut() {
            *value *= factor;
            top = top.max(top_half(*value));
            // Zero wraps round to the largest number.
            below_least = below_least.min(top_half(*value).wrapping_sub(1));
        }
        let was_raised = below_least < top_half(FLOOR) - 1;
        if was_raised {
            values
                .iter_mut()
                .for_each(|value| *value = if *value > 0.0 { value.max(FLOOR) } else { 0.0 });
            top = top.max(top_half(FLOOR));
        }
        Self { top, was_raised }
    }
}

#[inline(always)]
fn top_half(value: f64) -> u32 {
    (value.to_bits() >> 32) as u32
}

/// 2^exponent, for an exponent in a float's normal range.
pub fn power_of_two(exponent: i32) -> f64 {
    f64::from_bits(((exponent + 1023) as u64) << 52)
}
