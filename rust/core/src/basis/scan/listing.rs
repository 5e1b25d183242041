//! Choosing the sets that go into a batch, before any row is read.

use super::batch::{PendingSet, SetBatch};
use super::context::Scan;
use crate::basis::Operator;
use crate::basis::pruning::PruningBounds;
use crate::basis::scored::minority;
use crate::bits::ones;

/// The sets made of a pivot, the variables in `outer`, and a pair of variables from `first` on.
pub struct Pairs<'a, const L: usize> {
    pub scan: &'a Scan<'a, L>,
    pub bounds: &'a PruningBounds<'a, L>,
    pub pivot: usize,
    pub outer: Operator<L>,
    pub first: usize,
    /// The count of each set's parent. It may end early, though only where a row ends.
    pub parents: &'a [u64],
}

impl<const L: usize> Pairs<'_, L> {
    /// Lists every set for a place in `counts`, from `slot` on, but for those whose count is known.
    #[inline(always)]
    pub fn list_all(&self, batch: &mut SetBatch<L>, counts: &mut [u64], mut slot: usize) {
        let (bounds, pivot_count) = (self.bounds, self.pivot_count());
        let common = self.common_coordinates();
        for (earlier, parents) in self.rows() {
            // The limits may be loose, since no set is dropped here, and each is checked when offered.
            let others_limit = bounds.limit(common ^ bounds.coordinates()[earlier]);
            let sets = parents.iter().zip(&bounds.variable_limits()[earlier + 1..]).enumerate();
            let entries = sets.map(|(index, (parent, &limit))| PendingSet {
                last: (earlier + 1 + index) as u32,
                slot: (slot + index) as u32,
                count: parent + pivot_count,
                limit: limit.max(others_limit),
            });
            match self.scan.previous.counts_after(self.outer.with(self.pivot).with(earlier)) {
                None => batch.extend(entries),
                Some(known) => {
                    for entry in entries {
                        match known(entry.last as usize) {
                            Some(count) => counts[entry.slot as usize] = count,
                            None => batch.push(entry),
                        }
                    }
                }
            }
            batch.close_group(self.outer.with(earlier));
            slot += parents.len();
        }
    }

    /// Lists the sets that are fresh, and that the pivot's rows could bring within their limit.
    #[inline(always)]
    pub fn list_promising(&self, batch: &mut SetBatch<L>) {
        let (fresh, width) = (self.scan.previous.fresh, self.scan.width);
        let (common, coordinates) = (self.common_coordinates(), self.bounds.coordinates());
        let are_all_fresh = !(self.outer.with(self.pivot) & fresh).is_empty();
        for (earlier, parents) in self.rows() {
            if are_all_fresh || fresh.contains(earlier) {
                self.list_row(common ^ coordinates[earlier], earlier + 1, parents, batch);
                batch.close_group(self.outer.with(earlier));
            }
        }
        if are_all_fresh {
            return;
        }
        // Where only the later of the pair is fresh, that one joins the prefix: it makes longer groups.
        for later in fresh.columns().filter(|later| (self.first + 1..width).contains(later)) {
            let others = common ^ coordinates[later];
            let end = others.end();
            for (earlier, parents) in self.rows().take(later - self.first) {
                if !fresh.contains(earlier) {
                    let limit = self.bounds.limit_with(&others, end, earlier);
                    self.list_set(limit, earlier, parents[later - earlier - 1], batch);
                }
            }
            batch.close_group(self.outer.with(later));
        }
    }

    /// `others` are the coordinates of all but the last variable, which runs from `first` on.
    #[inline(always)]
    fn list_row(
        &self,
        others: Operator<L>,
        first: usize,
        parents: &[u64],
        batch: &mut SetBatch<L>,
    ) {
        let (total, others_limit) =
            (self.scan.rebased.rows.total, self.bounds.limit(others) as i64);
        let (pivot_count, end) = (self.pivot_count() as i64, others.end());
        for (chunk, parents) in parents.chunks(64).enumerate() {
            let first = first + 64 * chunk;
            // A looser test that vectorises goes first.
            let sets = parents.iter().zip(&self.bounds.variable_limits()[first..]);
            let mut within_reach = 0;
            for (bit, (&parent, &limit)) in sets.enumerate() {
                let minority = (parent as i64).min((total - parent) as i64);
                let reach = others_limit.max(limit as i64) + pivot_count;
                within_reach |= u64::from(minority < reach) << bit;
            }
            for bit in ones(within_reach) {
                let limit = self.bounds.limit_with(&others, end, first + bit);
                self.list_set(limit, first + bit, parents[bit], batch);
            }
        }
    }

    #[inline(always)]
    fn list_set(&self, limit: u64, last: usize, parent: u64, batch: &mut SetBatch<L>) {
        if minority(parent, self.scan.rebased.rows.total) < limit + self.pivot_count() && limit > 0
        {
            batch.push(PendingSet {
                last: last as u32,
                slot: 0,
                count: parent + self.pivot_count(),
                limit,
            });
        }
    }

    /// Each earlier variable of a pair, and the parents' counts for the variables after it.
    #[inline(always)]
    fn rows(&self) -> impl Iterator<Item = (usize, &[u64])> {
        let (width, mut parents) = (self.scan.width, self.parents);
        (self.first..width - 1)
            .map_while(move |earlier| Some((earlier, parents.split_off(..width - 1 - earlier)?)))
    }

    #[inline(always)]
    fn common_coordinates(&self) -> Operator<L> {
        self.outer.with(self.pivot).substitute(self.bounds.coordinates())
    }

    #[inline(always)]
    fn pivot_count(&self) -> u64 {
        self.scan.rebased.variables[self.pivot].minority
    }
}
