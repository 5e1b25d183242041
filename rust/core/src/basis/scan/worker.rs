//! One thread's part of a scan: list a task's sets, count those that may matter, offer the best.

use super::batch::{Batch, Entry};
use super::{Scan, Task};
use crate::basis::gate::Gate;
use crate::basis::rows::TILE_ROWS;
use crate::basis::scored::minority;
use crate::basis::{Operator, cost};
use crate::bits::{Block, Simd, Tiles, ones};
use crate::error::Result;

/// Enough entries to repay loading a tile, and few enough to stay in cache beside it.
const BATCH_SIZE: usize = if cfg!(test) { 20 } else { 4096 };
/// On fewer rows, the fixed cost of a count outweighs the chance to stop early.
const MIN_TILE_ROWS: usize = if cfg!(test) { 16 } else { 4096 };

pub struct Worker<'a> {
    scan: &'a Scan<'a>,
    gate: Gate<'a>,
    batch: Batch,
    /// The rows on which the task's pivot is 1. Empty until a set needs them.
    pivot_rows: Tiles,
}

impl<'a> Worker<'a> {
    pub fn new(scan: &'a Scan<'a>) -> Self {
        let gate = Gate::new(scan.findings, scan.frame);
        Self { scan, gate, batch: Batch::default(), pivot_rows: Tiles::default() }
    }

    pub fn run(&mut self, mut task: Task) -> Result<()> {
        self.pivot_rows.clear();
        self.scan.run.simd().vectorize(
            #[inline(always)]
            |simd| self.score(&mut task, simd),
        )
    }

    #[inline(always)]
    fn score(&mut self, task: &mut Task, simd: Simd) -> Result<()> {
        let Scan { frame, base, width, run, fresh, .. } = *self.scan;
        let cost_per_set = cost::operator(&frame.rows, frame.variables[task.pivot]);
        let fresh_variables: Vec<_> =
            fresh.columns().filter(|&variable| variable < width).collect();
        // The variables between the pivot and the last.
        let mut middle: Vec<_> = (task.seconds.start..).take(task.order - 2).collect();
        let mut listed = 0;
        while !task.parents.is_empty() {
            let prefix = middle.iter().fold(base, |set, &variable| set.with(variable));
            let lasts = middle[middle.len() - 1] + 1..width;
            let parents;
            (parents, task.parents) = task.parents.split_at(lasts.len());
            if task.counts.is_some() || !(prefix.with(task.pivot) & fresh).is_empty() {
                self.list(task, prefix, lasts.zip(parents.iter().copied()));
            } else {
                let skipped = fresh_variables.partition_point(|&variable| variable < lasts.start);
                let fresh_lasts = fresh_variables[skipped..].iter();
                self.list(
                    task,
                    prefix,
                    fresh_lasts.map(|&last| (last, parents[last - lasts.start])),
                );
            }
            listed += parents.len();
            if self.batch.len() >= BATCH_SIZE || task.parents.is_empty() {
                self.count_batch(task, simd)?;
                run.advance(cost_per_set * std::mem::take(&mut listed) as f64);
            }
            next_combination(&mut middle, width - 1);
        }
        Ok(())
    }

    /// Adds sets to the batch, each given by its last variable and its parent's count.
    #[inline(always)]
    fn list(
        &mut self,
        task: &Task,
        prefix: Operator,
        sets: impl ExactSizeIterator<Item = (usize, u64)>,
    ) {
        let (frame, gate) = (self.scan.frame, &self.gate);
        let (total, pivot_count) = (frame.rows.total, frame.variables[task.pivot].minority);
        let coordinates = gate.coordinates();
        let others = prefix.substitute(coordinates) ^ coordinates[task.pivot];
        let keep_all = task.counts.is_some();
        self.batch.push_group(
            prefix,
            sets.len(),
            #[inline(always)]
            |entries| {
                let mut kept = 0;
                for (last, parent) in sets {
                    let limit = gate.limit(others ^ coordinates[last]);
                    entries[kept] = Entry { last, count: parent + pivot_count, limit };
                    kept +=
                        usize::from(keep_all | (minority(parent, total) <= limit + pivot_count));
                }
                kept
            },
        );
    }

    #[inline(always)]
    fn count_batch(&mut self, task: &mut Task, simd: Simd) -> Result<()> {
        let Scan { frame, run, .. } = *self.scan;
        let (total, mut unread) = (frame.rows.total, frame.variables[task.pivot].minority);
        let keep_all = task.counts.is_some();
        if self.batch.len() > 0 && unread > 0 && self.pivot_rows.is_empty() {
            self.gather(task.pivot, keep_all)?;
        }
        for tile in self.pivot_rows.iter() {
            run.check()?;
            unread -= tile.weight * tile.n_rows as u64;
            // The unread rows can lower a count by twice their weight, and cannot raise it.
            self.batch.count(tile, simd, |entry| {
                keep_all
                    | (entry.count <= entry.limit + 2 * unread)
                    | (entry.count + entry.limit >= total)
            });
        }
        for (prefix, entries) in self.batch.groups() {
            if let Some(counts) =
                task.counts.as_mut().and_then(|rest| rest.split_off_mut(..entries.len()))
            {
                counts.iter_mut().zip(entries).for_each(|(count, entry)| *count = entry.count);
            }
            for entry in entries.iter().filter(|entry| minority(entry.count, total) <= entry.limit)
            {
                self.gate.offer(prefix.with(task.pivot).with(entry.last), entry.count);
            }
        }
        self.batch.clear();
        self.gate.synchronise();
        run.check()
    }

    /// Fills `pivot_rows`, with the variables after the pivot.
    #[inline(always)]
    fn gather(&mut self, pivot: usize, reads_all: bool) -> Result<()> {
        let Scan { frame, tiles, run, .. } = *self.scan;
        let expected =
            frame.variables[pivot].minority.min(frame.rows.matrix.n_rows() as u64) as usize;
        // Small tiles give more chances to stop early.
        let tile_rows = match reads_all {
            true => TILE_ROWS,
            false => (expected / 8).next_power_of_two().clamp(MIN_TILE_ROWS, TILE_ROWS),
        };
        let mut store = |rows: &[usize], weight| {
            for rows in rows.chunks(tile_rows) {
                self.pivot_rows.push(&frame.rows.matrix, rows, pivot + 1, weight, run.simd());
            }
        };
        let (mut rows, mut weight, mut first_row) = (Vec::new(), 0, 0);
        for tile in tiles.iter() {
            run.check()?;
            if tile.weight != weight {
                // A few heavy rows cost less repeated in the next plane than in a tile of their own.
                let copies = weight / tile.weight;
                if copies.saturating_mul(rows.len() as u64) <= 2 * Block::BITS as u64 {
                    rows = rows.repeat(copies.min(2 * Block::BITS as u64) as usize);
                } else {
                    store(&rows, weight);
                    rows.clear();
                }
                weight = tile.weight;
            }
            for (index, &word) in tile.column(pivot).iter().flat_map(|block| &block.0).enumerate() {
                let mut bits = ones(word);
                rows.extend(
                    (0..word.count_ones())
                        .map(|_| first_row + 64 * index + bits.next().unwrap_or(0)),
                );
            }
            first_row += tile.n_rows;
            let whole_tiles = rows.len() / tile_rows * tile_rows;
            store(&rows[..whole_tiles], weight);
            rows.drain(..whole_tiles);
        }
        store(&rows, weight);
        Ok(())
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
