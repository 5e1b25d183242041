//! One thread's part of a scan: list a task's sets, count those that may matter, offer the best.

use super::batch::SetBatch;
use super::context::Scan;
use super::listing::Pairs;
use crate::basis::cost;
use crate::basis::pruning::PruningBounds;
use crate::basis::scored::minority;
use crate::bits::{Simd, Tiles};
use crate::error::Result;

/// Enough entries to repay loading a tile, and few enough to stay in cache beside it.
const BATCH_SIZE: usize = if cfg!(test) { 20 } else { 4096 };

/// The sets of one order that have this pivot, in lexicographic order from the first whose
/// second variable is `first_second`.
pub struct ScanTask<'a> {
    pub order: usize,
    pub pivot: usize,
    pub first_second: usize,
    /// The count of each set's parent.
    pub parents: &'a [u64],
    /// Where their own counts go. The last order keeps none.
    pub counts: Option<&'a mut [u64]>,
}

pub struct Worker<'a, const L: usize> {
    scan: &'a Scan<'a, L>,
    bounds: PruningBounds<'a, L>,
    batch: SetBatch<L>,
    /// The rows on which the task's pivot is 1. Empty until a set needs them and none are kept.
    pivot_rows: Tiles,
}

impl<'a, const L: usize> Worker<'a, L> {
    pub fn new(scan: &'a Scan<'a, L>, order: usize) -> Self {
        let bounds = PruningBounds::new(scan.findings, scan.rebased, scan.base.order() + order);
        Self { scan, bounds, batch: SetBatch::new(), pivot_rows: Tiles::default() }
    }

    pub fn run(&mut self, mut task: ScanTask) -> Result<()> {
        if task.counts.is_none() && self.bounds.are_closed() {
            return Ok(());
        }
        self.pivot_rows.clear();
        self.scan.run.simd().vectorize(
            #[inline(always)]
            |simd| self.score(&mut task, simd),
        )
    }

    #[inline(always)]
    fn score(&mut self, task: &mut ScanTask, simd: Simd) -> Result<()> {
        let Scan { rebased, base, width, run, .. } = *self.scan;
        let cost_per_set = cost::operator(&rebased.rows, rebased.variables[task.pivot]);
        // The variables between the pivot and the last two, then the first that may follow them.
        let mut leading: Vec<_> = (task.first_second..).take(task.order - 2).collect();
        let n_outer = leading.len() - 1;
        let (mut listed, mut reported) = (0, 0);
        while !task.parents.is_empty() {
            let outer = leading[..n_outer].iter().fold(base, |set, &variable| set.with(variable));
            let first = leading[n_outer];
            let n_pairs = ((width - first) * (width - first - 1) / 2).min(task.parents.len());
            let parents = task.parents.split_off(..n_pairs).unwrap_or_default();
            let pairs = Pairs {
                scan: self.scan,
                bounds: &self.bounds,
                pivot: task.pivot,
                outer,
                first,
                parents,
            };
            match &mut task.counts {
                Some(counts) => pairs.list_all(&mut self.batch, counts, listed),
                None => pairs.list_promising(&mut self.batch),
            }
            listed += n_pairs;
            if self.batch.len() >= BATCH_SIZE || task.parents.is_empty() {
                self.count_batch(task, simd)?;
                run.advance(cost_per_set * (listed - reported) as f64);
                reported = listed;
            }
            leading[n_outer] = width - 2;
            next_combination(&mut leading, width - 1);
        }
        Ok(())
    }

    #[inline(always)]
    fn count_batch(&mut self, task: &mut ScanTask, simd: Simd) -> Result<()> {
        let Scan { rebased, run, .. } = *self.scan;
        let (total, mut unread) = (rebased.rows.total, rebased.variables[task.pivot].minority);
        if self.batch.len() == 0 {
            return run.check();
        }
        for tile in self.scan.pivot_rows.get(task.pivot, &mut self.pivot_rows)?.iter() {
            run.check()?;
            match task.counts {
                Some(_) => self.batch.count(tile, simd),
                None => self.batch.count_or_drop(tile, unread, total, simd),
            }
            unread -= tile.weight * tile.n_rows as u64;
        }
        if let Some(counts) = &mut task.counts {
            self.batch.entries().iter().for_each(|entry| counts[entry.slot as usize] = entry.count);
        }
        for (prefix, entries) in self.batch.groups() {
            for entry in entries {
                if minority(entry.count, total) < entry.limit {
                    self.bounds
                        .offer(prefix.with(task.pivot).with(entry.last as usize), entry.count);
                }
            }
        }
        self.batch.clear();
        self.bounds.synchronise();
        run.check()
    }
}

/// Steps a rising list of numbers below `end` to the next in lexicographic order, if there is one.
#[inline(always)]
fn next_combination(items: &mut [usize], end: usize) {
    let length = items.len();
    if let Some(position) = (0..length).rfind(|&at| items[at] + length - at < end) {
        let first = items[position] + 1;
        items[position..].iter_mut().zip(first..).for_each(|(item, value)| *item = value);
    }
}
