//! Scoring every set of up to k variables, one order after another.
//!
//! Call a set's most biased variable its *pivot*, and the other variables its *parent*. The set
//! differs from its parent only on the rows where the pivot is 1, so
//!
//! ```text
//! count(set) = count(parent) + count(pivot) - 2 count(parent on the pivot's rows)
//! ```
//!
//! With a table of the parents' counts, only the pivot's rows are read: never more than half, and on
//! real data a small share. The same formula bounds the count, so in the last order most sets are
//! dropped before any row is read, or after some of them.
//!
//! Tables are in lexicographic order. The parents of one pivot's sets are then the tail of the
//! previous table, in the same order as those sets.

mod batch;
mod context;
mod gather;
mod listing;
mod low_orders;
mod previous;
mod worker;

use std::sync::Mutex;

use self::context::Scan;
use self::gather::PivotRows;
use self::previous::PreviousCounts;
pub use self::previous::PreviousPass;
use self::worker::{ScanTask, Worker};
use super::cost::{self, binomial};
use super::pruning::Findings;
use super::rebased::RebasedData;
use super::{Operator, Shard};
use crate::Run;
use crate::error::Result;

/// The most counts in a table: 32 MB. The tests must outgrow it on small inputs.
const MAX_TABLE: f64 = if cfg!(test) { 100.0 } else { (1 << 22) as f64 };

/// Offers `findings` every set of up to `max_order` variables that `previous` has not weighed.
/// Returns the table of counts that the next pass can reuse.
pub fn scan<const L: usize>(
    rebased: &RebasedData<L>,
    max_order: usize,
    shard: Shard,
    previous: &PreviousPass<L>,
    findings: &Mutex<Findings<L>>,
    run: &Run,
) -> Result<Vec<u64>> {
    let tiles = &rebased.rows.tiles(run)?;
    let width = rebased.variables.len();
    let pivot_rows = &PivotRows::new(&rebased.rows, tiles, max_order, run);
    let previous = &PreviousCounts::new(previous, &rebased.variables, max_order);
    Scan {
        rebased,
        tiles,
        pivot_rows,
        previous,
        findings,
        run,
        base: Operator::EMPTY,
        width,
        shard,
    }
    .up_to(max_order)
}

impl<const L: usize> Scan<'_, L> {
    /// Returns the table one order below the last, unless the scan had to be split.
    fn up_to(&self, max_order: usize) -> Result<Vec<u64>> {
        let max_order = max_order.min(self.width);
        if (3..max_order).any(|order| binomial(self.width, order) > MAX_TABLE) {
            // Split by the last variable. The pairs come first, to make the limits tight.
            self.up_to(2)?;
            for last in (0..self.width).filter(|last| self.shard.takes(self.width - 1 - last)) {
                Self { base: self.base.with(last), width: last, shard: Shard::WHOLE, ..*self }
                    .up_to(max_order - 1)?;
            }
            return Ok(Vec::new());
        }
        let mut table = self.score_low_orders(max_order)?;
        for order in 3..max_order {
            let mut counts = vec![0; binomial(self.width, order) as usize];
            self.score_order(order, &table, Some(&mut counts))?;
            table = counts;
        }
        if max_order >= 3 {
            self.score_order(max_order, &table, None)?;
        }
        Ok(table)
    }

    fn score_order(
        &self,
        order: usize,
        parents: &[u64],
        mut counts: Option<&mut [u64]>,
    ) -> Result<()> {
        let (rows, variables) = (&self.rebased.rows, &self.rebased.variables);
        let shard = if counts.is_some() { Shard::WHOLE } else { self.shard };
        let pivots = (0..=self.width - order).filter(|&pivot| shard.takes(pivot));
        let sets_after = |variable: usize, size| binomial(self.width - 1 - variable, size);
        let pivot_cost =
            |pivot| sets_after(pivot, order - 1) * cost::operator(rows, variables[pivot]);
        let total: f64 = pivots.clone().map(pivot_cost).sum();
        let mut tasks = Vec::new();
        for pivot in pivots {
            // Each task may gather the pivot's rows anew, so split only where that hardly matters.
            let fair_share = total / (16 * self.run.threads()) as f64;
            let task_cost = fair_share.max(100.0 * cost::gather(rows, variables[pivot]));
            let task_size = task_cost / cost::operator(rows, variables[pivot]);
            let mut parents = &parents[parents.len() - sets_after(pivot, order - 1) as usize..];
            let (mut start, mut size) = (pivot + 1, 0);
            for second in pivot + 1..=self.width + 1 - order {
                size += sets_after(second, order - 2) as usize;
                if size == parents.len() || size as f64 >= task_size {
                    let counts = counts.as_mut().and_then(|rest| rest.split_off_mut(..size));
                    tasks.push(ScanTask {
                        order,
                        pivot,
                        first_second: start,
                        parents: &parents[..size],
                        counts,
                    });
                    (start, size, parents) = (second + 1, 0, &parents[size..]);
                }
            }
        }
        self.run.for_each_with(
            tasks.into_iter(),
            total,
            || Worker::new(self, order),
            Worker::run,
        )?;
        Ok(())
    }
}
