//! Sets that share a pivot, counted together one tile of its rows at a time.

use crate::basis::Operator;
use crate::bits::{Block, Simd, Tile};

/// A set, whose parent is its group's prefix and one last variable.
#[derive(Clone, Copy, Default)]
pub struct Entry {
    pub last: usize,
    /// The set's count if the parent is 0 on all of the pivot's rows that are still unread.
    pub count: u64,
    /// The largest minority at which the set is of interest.
    pub limit: u64,
}

/// Entries in groups with a common prefix.
#[derive(Default)]
pub struct Batch {
    entries: Vec<Entry>,
    /// Each group's prefix and the end of its entries.
    groups: Vec<(Operator, usize)>,
    scratch: Vec<Block>,
}

impl Batch {
    #[inline(always)]
    pub fn len(&self) -> usize {
        self.groups.last().map_or(0, |&(_, end)| end)
    }

    pub fn clear(&mut self) {
        self.groups.clear();
    }

    /// Adds a group. `write` gets room for `most` entries and returns how many it wrote.
    #[inline(always)]
    pub fn push_group(
        &mut self,
        prefix: Operator,
        most: usize,
        write: impl FnOnce(&mut [Entry]) -> usize,
    ) {
        let start = self.len();
        if self.entries.len() < start + most {
            self.entries.resize(start + most, Entry::default());
        }
        let written = write(&mut self.entries[start..start + most]);
        if written > 0 {
            self.groups.push((prefix, start + written));
        }
    }

    /// Takes one tile into account, and drops the entries for which `keep` is then false.
    #[inline(always)]
    pub fn count(&mut self, tile: Tile, simd: Simd, keep: impl Fn(&Entry) -> bool) {
        let (mut start, mut kept, mut groups_kept) = (0, 0, 0);
        for group in 0..self.groups.len() {
            let (prefix, end) = self.groups[group];
            let prefix_bits = tile.xor_of(prefix.columns(), &mut self.scratch);
            let kept_before = kept;
            for index in start..end {
                let mut entry = self.entries[index];
                entry.count -=
                    2 * tile.weight * simd.xor_popcount(prefix_bits, tile.column(entry.last));
                self.entries[kept] = entry;
                kept += usize::from(keep(&entry));
            }
            self.groups[groups_kept] = (prefix, kept);
            groups_kept += usize::from(kept > kept_before);
            start = end;
        }
        self.groups.truncate(groups_kept);
    }

    /// Each group's prefix and entries.
    #[inline(always)]
    pub fn groups(&self) -> impl Iterator<Item = (Operator, &[Entry])> {
        let mut start = 0;
        self.groups.iter().map(move |&(prefix, end)| {
            (prefix, &self.entries[std::mem::replace(&mut start, end)..end])
        })
    }
}
