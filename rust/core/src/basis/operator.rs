//! A set of columns, and the one place that knows how wide it is.

use std::cmp::Ordering;
use std::ops::{BitAnd, BitXor, BitXorAssign};

use crate::error::{Limit, Remedy, Resource, Result, reject};

/// The limbs of an operator that fits any data.
pub const WIDE: usize = 8;
const LIMB_BITS: usize = u128::BITS as usize;

/// Calls a function with the operators that suit a number of columns: one `u128`, if that is enough.
macro_rules! by_width {
    ($n_columns:expr, $($function:ident)::+ ($($argument:expr),* $(,)?)) => {
        match $n_columns <= 128 {
            true => $($function)::+::<1>($($argument),*),
            false => $($function)::+::<{ $crate::basis::operator::WIDE }>($($argument),*),
        }
    };
}
pub(crate) use by_width;

/// A set of columns, whose value on a row is their XOR. It has `L` limbs of 128 bits; searches use
/// one where they can, and give their results at full width.
///
/// Operators sort by fewer columns, then by smaller mask, with column 0 as the top bit.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Operator<const L: usize = WIDE>([u128; L]);

impl Operator {
    /// The most columns that data may have.
    pub const MAX_COLUMNS: usize = WIDE * LIMB_BITS;

    /// The operator on these columns, which must all differ.
    pub fn from_columns(columns: impl IntoIterator<Item = usize>) -> Result<Self> {
        let mut operator = Self::EMPTY;
        for column in columns {
            Self::check_width(column.saturating_add(1))?;
            if operator.contains(column) {
                reject!("an operator names column {column} twice");
            }
            operator = operator.with(column);
        }
        Ok(operator)
    }

    /// Refuses more than [`Self::MAX_COLUMNS`] columns.
    pub fn check_width(n_columns: usize) -> Result<()> {
        if n_columns > Self::MAX_COLUMNS {
            let reason = format!(
                "{n_columns} variables are more than the {} that a basis can have",
                Self::MAX_COLUMNS
            );
            return Err(Limit::new(Resource::Size, reason)
                .needed(n_columns as f64)
                .allowed(Self::MAX_COLUMNS as f64)
                .advise(&[Remedy::Other("select fewer columns")]));
        }
        Ok(())
    }
}

impl<const L: usize> Operator<L> {
    pub(crate) const EMPTY: Self = Self([0; L]);

    /// The columns, in rising order.
    #[inline(always)]
    pub fn columns(self) -> impl Iterator<Item = usize> {
        let (mut limb, mut rest) = (0, self.0[0]);
        std::iter::from_fn(move || {
            while rest == 0 {
                limb += 1;
                rest = *self.0[1..].get(limb - 1)?;
            }
            let bit = rest.trailing_zeros() as usize;
            rest &= rest - 1;
            Some(if L == 1 { bit } else { limb * LIMB_BITS + bit })
        })
    }

    /// The number of columns.
    #[inline(always)]
    pub fn order(self) -> usize {
        self.0.iter().map(|limb| limb.count_ones() as usize).sum()
    }

    /// Whether the column is one of the operator's.
    #[inline(always)]
    pub fn contains(self, column: usize) -> bool {
        self.0.get(column / LIMB_BITS).is_some_and(|limb| limb >> (column % LIMB_BITS) & 1 == 1)
    }

    /// The same columns in another number of limbs, which must hold them.
    #[inline(always)]
    pub(crate) fn resize<const M: usize>(self) -> Operator<M> {
        Operator(std::array::from_fn(|limb| self.0.get(limb).copied().unwrap_or(0)))
    }

    #[inline(always)]
    pub(crate) fn single(column: usize) -> Self {
        Self::EMPTY.with(column)
    }

    #[inline(always)]
    pub(crate) fn with(mut self, column: usize) -> Self {
        self.0[column / LIMB_BITS % L] |= 1 << (column % LIMB_BITS);
        self
    }

    #[inline(always)]
    fn combine(mut self, other: Self, operation: impl Fn(u128, u128) -> u128) -> Self {
        let mut limb = 0;
        while limb < L {
            self.0[limb] = operation(self.0[limb], other.0[limb]);
            limb += 1;
        }
        self
    }

    #[inline(always)]
    pub(crate) fn union(self, other: Self) -> Self {
        self.combine(other, |a, b| a | b)
    }

    #[inline(always)]
    pub(crate) fn without(self, other: Self) -> Self {
        self.combine(other, |a, b| a & !b)
    }

    #[inline(always)]
    pub(crate) fn is_empty(self) -> bool {
        self.0.iter().fold(0, |any, limb| any | limb) == 0
    }

    /// One past the last column, or 0 if there is none.
    #[inline(always)]
    pub(crate) fn end(self) -> usize {
        let limb = (1..L).rfind(|&limb| self.0[limb] != 0).unwrap_or(0);
        (limb + 1) * LIMB_BITS - self.0[limb].leading_zeros() as usize
    }

    /// The XOR of `images[j]` over the operator's columns j.
    #[inline(always)]
    pub(crate) fn substitute(self, images: &[Self]) -> Self {
        self.columns().fold(Self::EMPTY, |sum, column| sum ^ images[column])
    }

    /// Renumbers column `from` as `to`, which is no later, and moves those between up by one.
    #[inline(always)]
    pub(crate) fn move_column_down(mut self, from: usize, to: usize) -> Self {
        let mut carry = u128::from(self.contains(from)) << (to % LIMB_BITS);
        for limb in to / LIMB_BITS % L..=from / LIMB_BITS % L {
            let first = to.saturating_sub(limb * LIMB_BITS);
            let last = (from - limb * LIMB_BITS).min(LIMB_BITS - 1);
            let (old, inside) =
                (self.0[limb], u128::MAX << first & u128::MAX >> (LIMB_BITS - 1 - last));
            self.0[limb] = old & !inside | (old & inside) << 1 & inside | carry;
            carry = old >> (LIMB_BITS - 1);
        }
        self
    }

    /// The ones in a row of a [`BitMatrix`](crate::bits::BitMatrix).
    #[inline(always)]
    pub(crate) fn from_words(words: &[u64]) -> Self {
        let word = |at: usize| u128::from(words.get(at).copied().unwrap_or(0));
        Self(std::array::from_fn(|limb| word(2 * limb) | word(2 * limb + 1) << 64))
    }

    /// The opposite of [`Self::from_words`].
    #[inline(always)]
    pub(crate) fn write_words(self, words: &mut [u64]) {
        for at in 0..2 * L {
            if let Some(word) = words.get_mut(at) {
                *word = (self.0[at / 2] >> (64 * (at % 2))) as u64;
            }
        }
    }
}

pub fn resize_all<const L: usize, const M: usize>(operators: &[Operator<L>]) -> Vec<Operator<M>> {
    operators.iter().map(|operator| operator.resize()).collect()
}

impl<const L: usize> Ord for Operator<L> {
    #[inline(always)]
    fn cmp(&self, other: &Self) -> Ordering {
        let limb = (0..L - 1).find(|&limb| self.0[limb] != other.0[limb]).unwrap_or(L - 1);
        let differing = self.0[limb] ^ other.0[limb];
        let first_differing = differing & differing.wrapping_neg();
        let key = |operator: &Self| (operator.order(), operator.0[limb] & first_differing);
        key(self).cmp(&key(other))
    }
}

impl<const L: usize> PartialOrd for Operator<L> {
    #[inline(always)]
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl<const L: usize> BitAnd for Operator<L> {
    type Output = Self;

    #[inline(always)]
    fn bitand(self, other: Self) -> Self {
        self.combine(other, |a, b| a & b)
    }
}

impl<const L: usize> BitXor for Operator<L> {
    type Output = Self;

    #[inline(always)]
    fn bitxor(self, other: Self) -> Self {
        self.combine(other, |a, b| a ^ b)
    }
}

impl<const L: usize> BitXorAssign for Operator<L> {
    #[inline(always)]
    fn bitxor_assign(&mut self, other: Self) {
        *self = *self ^ other;
    }
}

/// The operator on the columns that are marked `true`.
impl<const L: usize> FromIterator<bool> for Operator<L> {
    fn from_iter<I: IntoIterator<Item = bool>>(marks: I) -> Self {
        let marked = (0..L * LIMB_BITS).zip(marks).filter(|&(_, mark)| mark);
        marked.fold(Self::EMPTY, |operator, (column, _)| operator.with(column))
    }
}
