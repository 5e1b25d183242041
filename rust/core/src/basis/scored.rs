//! An operator with its count, and the order in which searches prefer them.

use super::Operator;
use super::operator::WIDE;

/// An operator and how it splits the rows.
///
/// Sorting puts the most biased first, and breaks ties as [`Operator`] sorts. Since that order is
/// total, every set of candidates has exactly one best basis.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub struct Scored<const L: usize = WIDE> {
    /// Inside a search under the sparse prior, the bits of its loss, which sort as the loss does.
    pub(super) loss: u64,
    /// The rows on which the operator has its rarer value.
    pub minority: u64,
    /// The columns that it joins.
    pub operator: Operator<L>,
    /// The rows on which it is 1.
    pub count: u64,
}

impl<const L: usize> Scored<L> {
    /// Scores an operator that is 1 on `count` of `total` rows.
    #[inline(always)]
    pub fn new(operator: Operator<L>, count: u64, total: u64) -> Self {
        Self { loss: 0, minority: minority(count, total), operator, count }
    }

    pub(crate) fn is_constant_column(self) -> bool {
        self.minority == 0 && self.operator.order() == 1
    }

    /// p ln p + (1 - p) ln(1 - p), where p is the operator's share of ones among `total` rows.
    pub fn log_likelihood_per_row(self, total: u64) -> f64 {
        if self.minority == 0 {
            return 0.0;
        }
        let p = self.minority as f64 / total as f64;
        p * p.ln() + (1.0 - p) * (-p).ln_1p()
    }
}

#[inline(always)]
pub fn minority(count: u64, total: u64) -> u64 {
    count.min(total.saturating_sub(count))
}

pub fn operators_of<const L: usize>(elements: &[Scored<L>]) -> Vec<Operator<L>> {
    elements.iter().map(|element| element.operator).collect()
}

/// Elements as callers get them: at full width, and most biased first under any prior.
pub fn widen<const L: usize>(elements: &[Scored<L>]) -> Vec<Scored> {
    let wide = |&Scored { minority, operator, count, .. }: &Scored<L>| Scored {
        loss: 0,
        minority,
        operator: operator.resize(),
        count,
    };
    let mut elements: Vec<_> = elements.iter().map(wide).collect();
    elements.sort_unstable();
    elements
}
