//! Sets that share a pivot, counted together one tile of its rows at a time.

use crate::basis::Operator;
use crate::basis::scored::minority;
use crate::bits::{Block, Simd, Tile};

/// The popcount kernels are fastest on multiples of this.
const BLOCKS_PER_STEP: usize = if cfg!(test) { 1 } else { 4 };

/// A set, whose parent is its group's prefix and one last variable.
#[derive(Clone, Copy)]
pub struct PendingSet {
    pub last: u32,
    /// Where the count goes in its task's part of the table, if there is one.
    pub slot: u32,
    /// The set's count if the parent is 0 on all of the pivot's rows that are still unread.
    pub count: u64,
    /// The set is of interest only if its minority is below this.
    pub limit: u64,
}

/// Entries in groups with a common prefix.
pub struct SetBatch<const L: usize> {
    entries: Vec<PendingSet>,
    /// Each group's prefix and the end of its entries.
    groups: Vec<(Operator<L>, usize)>,
    scratch: Vec<Block>,
}

impl<const L: usize> SetBatch<L> {
    pub fn new() -> Self {
        Self { entries: Vec::new(), groups: Vec::new(), scratch: Vec::new() }
    }

    #[inline(always)]
    pub fn len(&self) -> usize {
        self.entries.len()
    }

    pub fn clear(&mut self) {
        self.entries.clear();
        self.groups.clear();
    }

    #[inline(always)]
    pub fn push(&mut self, entry: PendingSet) {
        self.entries.push(entry);
    }

    #[inline(always)]
    pub fn extend(&mut self, entries: impl Iterator<Item = PendingSet>) {
        self.entries.extend(entries);
    }

    /// Makes a group of the entries pushed since the last one.
    #[inline(always)]
    pub fn close_group(&mut self, prefix: Operator<L>) {
        if self.entries.len() > self.groups.last().map_or(0, |&(_, end)| end) {
            self.groups.push((prefix, self.entries.len()));
        }
    }

    /// Takes one tile of the pivot's rows into account.
    #[inline(always)]
    pub fn count(&mut self, tile: &Tile, simd: Simd) {
        let mut start = 0;
        for &(prefix, end) in &self.groups {
            let prefix = tile.xor_of(prefix.columns(), &mut self.scratch);
            for entry in &mut self.entries[start..end] {
                entry.count -=
                    2 * tile.weight * simd.xor_popcount(prefix, tile.column(entry.last as usize));
            }
            start = end;
        }
    }

    /// Like [`Self::count`], but drops an entry as soon as the rows that are `unread`, this tile's
    /// among them, can no longer bring it within its limit.
    #[inline(always)]
    pub fn count_or_drop(&mut self, tile: &Tile, unread: u64, total: u64, simd: Simd) {
        // Unread rows can lower a count by twice their weight, and cannot raise it.
        let is_hopeless = |entry: &PendingSet, unread: u64| {
            (entry.count >= entry.limit + 2 * unread) & (entry.count + entry.limit <= total)
        };
        let block_shift = tile.weight.ilog2() + Block::BITS.ilog2();
        let unread_after = unread - tile.weight * tile.n_rows as u64;
        let (mut start, mut kept) = (0, 0);
        for (prefix, end) in &mut self.groups {
            let prefix = tile.xor_of(prefix.columns(), &mut self.scratch);
            for index in start..*end {
                let mut entry = self.entries[index];
                let last = tile.column(entry.last as usize);
                // First read just enough to drop the entry if its parent is 1 on half of the rows.
                let excess =
                    minority(entry.count.saturating_sub(unread), total).saturating_sub(entry.limit);
                let enough = (unread.saturating_sub(excess) >> block_shift) as usize + 1;
                let head = enough.next_multiple_of(BLOCKS_PER_STEP).min(last.len());
                entry.count -= 2 * tile.weight * simd.xor_popcount(&prefix[..head], &last[..head]);
                if head < last.len() {
                    if is_hopeless(&entry, unread - ((head as u64) << block_shift)) {
                        continue;
                    }
                    entry.count -=
                        2 * tile.weight * simd.xor_popcount(&prefix[head..], &last[head..]);
                }
                if !is_hopeless(&entry, unread_after) {
                    self.entries[kept] = entry;
                    kept += 1;
                }
            }
            start = std::mem::replace(end, kept);
        }
        self.entries.truncate(kept);
        let mut start = 0;
        self.groups.retain(|&(_, end)| std::mem::replace(&mut start, end) < end);
    }

    pub fn entries(&self) -> &[PendingSet] {
        &self.entries
    }

    /// Each group's prefix and entries.
    #[inline(always)]
    pub fn groups(&self) -> impl Iterator<Item = (Operator<L>, &[PendingSet])> {
        let mut start = 0;
        self.groups.iter().map(move |&(prefix, end)| {
            (prefix, &self.entries[std::mem::replace(&mut start, end)..end])
        })
    }
}
