//! A set of columns, and the one place that knows how wide it is.

use std::cmp::Ordering;
use std::ops::{BitAnd, BitXor, BitXorAssign};

use crate::error::{Error, Result, reject};

/// A set of columns, whose value on a row is their XOR.
///
/// Operators sort by fewer columns, then by smaller mask, with column 0 as the top bit.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Operator(u128);

impl Operator {
    /// The most columns that data may have.
    pub const MAX_COLUMNS: usize = 128;
    pub(crate) const EMPTY: Self = Self(0);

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
            return Err(Error::Limit(format!(
                "{n_columns} variables are more than the {} that a basis can have; \
                 select fewer columns",
                Self::MAX_COLUMNS
            )));
        }
        Ok(())
    }

    /// The columns, in rising order.
    #[inline(always)]
    pub fn columns(self) -> impl Iterator<Item = usize> {
        let mut rest = self.0;
        std::iter::from_fn(move || {
            let column = (rest != 0).then(|| rest.trailing_zeros() as usize);
            rest &= rest.wrapping_sub(1);
            column
        })
    }

    /// The number of columns.
    #[inline(always)]
    pub fn order(self) -> usize {
        self.0.count_ones() as usize
    }

    /// Whether the column is one of the operator's.
    #[inline(always)]
    pub fn contains(self, column: usize) -> bool {
        column < Self::MAX_COLUMNS && self.0 >> column & 1 == 1
    }

    #[inline(always)]
    pub(crate) fn single(column: usize) -> Self {
        Self(1 << column)
    }

    #[inline(always)]
    pub(crate) fn with(self, column: usize) -> Self {
        Self(self.0 | 1 << column)
    }

    #[inline(always)]
    pub(crate) fn union(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }

    #[inline(always)]
    pub(crate) fn without(self, other: Self) -> Self {
        Self(self.0 & !other.0)
    }

    #[inline(always)]
    pub(crate) fn is_empty(self) -> bool {
        self.0 == 0
    }

    /// One past the last column, or 0 if there is none.
    #[inline(always)]
    pub(crate) fn end(self) -> usize {
        Self::MAX_COLUMNS - self.0.leading_zeros() as usize
    }

    /// The XOR of `images[j]` over the operator's columns j.
    #[inline(always)]
    pub(crate) fn substitute(self, images: &[Self]) -> Self {
        self.columns().fold(Self::EMPTY, |sum, column| sum ^ images[column])
    }

    /// Renumbers column `from` as `to`, which is no later, and moves those between up by one.
    pub(crate) fn move_column_down(self, from: usize, to: usize) -> Self {
        let between = (1 << from) - (1 << to);
        let others = self.0 & !(between | 1 << from);
        Self(others | (self.0 & between) << 1 | (self.0 >> from & 1) << to)
    }

    /// The ones in a row of a [`BitMatrix`](crate::bits::BitMatrix).
    #[inline(always)]
    pub(crate) fn from_words(words: &[u64]) -> Self {
        Self(u128::from(words[0]) | u128::from(words.get(1).copied().unwrap_or(0)) << 64)
    }

    /// The opposite of [`Self::from_words`].
    #[inline(always)]
    pub(crate) fn write_words(self, words: &mut [u64]) {
        words[0] = self.0 as u64;
        if let Some(high) = words.get_mut(1) {
            *high = (self.0 >> 64) as u64;
        }
    }
}

impl Ord for Operator {
    #[inline(always)]
    fn cmp(&self, other: &Self) -> Ordering {
        let differing = self.0 ^ other.0;
        let first_differing = differing & differing.wrapping_neg();
        let key = |operator: &Self| (operator.order(), operator.0 & first_differing);
        key(self).cmp(&key(other))
    }
}

impl PartialOrd for Operator {
    #[inline(always)]
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl BitAnd for Operator {
    type Output = Self;

    #[inline(always)]
    fn bitand(self, other: Self) -> Self {
        Self(self.0 & other.0)
    }
}

impl BitXor for Operator {
    type Output = Self;

    #[inline(always)]
    fn bitxor(self, other: Self) -> Self {
        Self(self.0 ^ other.0)
    }
}

impl BitXorAssign for Operator {
    #[inline(always)]
    fn bitxor_assign(&mut self, other: Self) {
        self.0 ^= other.0;
    }
}

/// The operator on the columns that are marked `true`.
impl FromIterator<bool> for Operator {
    fn from_iter<I: IntoIterator<Item = bool>>(marks: I) -> Self {
        let bits =
            (0..Self::MAX_COLUMNS).zip(marks).map(|(column, mark)| u128::from(mark) << column);
        Self(bits.sum())
    }
}
