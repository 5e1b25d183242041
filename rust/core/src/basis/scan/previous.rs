//! What a pass can take over from the one before it.

use crate::basis::cost::binomial;
use crate::basis::{Operator, Scored};

/// What a pass leaves for the next one of the same order.
#[derive(Default)]
pub struct PreviousPass<const L: usize> {
    /// Best first. Every set of them has been weighed, and cannot enter the basis again.
    pub variables: Vec<Scored<L>>,
    /// The counts of their sets one order below the last, or nothing.
    pub table: Vec<u64>,
}

/// The counts of a [`PreviousPass`], looked up by the variables of this pass.
pub struct PreviousCounts<'a, const L: usize> {
    previous: &'a PreviousPass<L>,
    table_order: usize,
    /// The variables that are new. A set is *fresh* if it has one of them.
    pub fresh: Operator<L>,
    /// Where each of the others stood. Both lists are sorted, so these rise.
    positions: Vec<usize>,
}

impl<'a, const L: usize> PreviousCounts<'a, L> {
    pub fn new(previous: &'a PreviousPass<L>, variables: &[Scored<L>], max_order: usize) -> Self {
        let found = variables.iter().map(|variable| previous.variables.binary_search(variable));
        Self {
            previous,
            table_order: max_order - 1,
            fresh: found.clone().map(|position| position.is_err()).collect(),
            positions: found.map(Result::unwrap_or_default).collect(),
        }
    }

    /// If the counts of `start` with one later variable are known, a look-up by that variable. It
    /// has no answer for a fresh one.
    #[inline(always)]
    pub fn counts_after(&self, start: Operator<L>) -> Option<impl Fn(usize) -> Option<u64>> {
        let PreviousPass { variables, table } = self.previous;
        if table.is_empty()
            || start.order() + 1 != self.table_order
            || !(start & self.fresh).is_empty()
        {
            return None;
        }
        // Count back from the end of the table, past the sets that come after all of these.
        let sizes = (2..=self.table_order).rev();
        let after = |(variable, size): (usize, usize)| {
            binomial(variables.len() - 1 - self.positions[variable], size)
        };
        let end = table.len() - start.columns().zip(sizes).map(after).sum::<f64>() as usize;
        Some(move |last| {
            (!self.fresh.contains(last))
                .then(|| table[end + self.positions[last] - variables.len()])
        })
    }
}
