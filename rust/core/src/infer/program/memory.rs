//! One stretch of memory for all tables of a program, and who gets which part of it.

use std::ops::Range;

use memmap2::MmapMut;

use crate::error::{Remedy, Result};
use crate::run::refused;

/// Smaller tables are not worth the book-keeping of reuse.
const MIN_REUSED: usize = 64;
const HUGE_PAGE: usize = 1 << 21;

/// Places tables, counted in entries.
#[derive(Default)]
pub struct Allocator {
    pub end: usize,
    /// Sorted, and never touching.
    free: Vec<Range<usize>>,
}

impl Allocator {
    pub fn take(&mut self, length: usize) -> Range<usize> {
        if length >= MIN_REUSED {
            let fitting = self.free.iter().enumerate().filter(|(_, range)| range.len() >= length);
            if let Some((index, _)) = fitting.min_by_key(|(_, range)| range.len()) {
                let start = self.free[index].start;
                self.free[index].start += length;
                if self.free[index].is_empty() {
                    self.free.remove(index);
                }
                return start..start + length;
            }
            if let Some(last) = self.free.pop_if(|last| last.end == self.end) {
                self.end = last.start;
            }
        }
        self.end += length;
        self.end - length..self.end
    }

    pub fn release(&mut self, mut range: Range<usize>) {
        if range.len() < MIN_REUSED {
            return;
        }
        let mut index = self.free.partition_point(|free| free.start < range.start);
        if self.free.get(index).is_some_and(|next| next.start == range.end) {
            range.end = self.free.remove(index).end;
        }
        if index > 0 && self.free[index - 1].end == range.start {
            index -= 1;
            range.start = self.free.remove(index).start;
        }
        self.free.insert(index, range);
    }
}

pub enum Memory {
    Small(Vec<f64>),
    /// Mapped directly, to ask for huge pages: small ones take longer to touch than to compute.
    Large(MmapMut, usize),
}

impl Memory {
    pub fn new(entries: usize) -> Result<Self> {
        let bytes = entries * size_of::<f64>();
        if bytes < HUGE_PAGE / 2 {
            return Ok(Self::Small(vec![0.0; entries]));
        }
        let map = MmapMut::map_anon(bytes.next_multiple_of(HUGE_PAGE) + HUGE_PAGE)
            .map_err(|_| refused(bytes as f64, Remedy::LessMemory))?;
        // This is only advice, which a system may decline.
        #[cfg(target_os = "linux")]
        let _ = map.advise(memmap2::Advice::HugePage);
        let first_page = map.as_ptr().addr().wrapping_neg() % HUGE_PAGE;
        Ok(Self::Large(map, first_page))
    }

    pub fn entries(&self) -> &[f64] {
        match self {
            Self::Small(entries) => entries,
            Self::Large(map, start) => bytemuck::cast_slice(&map[*start..]),
        }
    }

    pub fn entries_mut(&mut self) -> &mut [f64] {
        match self {
            Self::Small(entries) => entries,
            Self::Large(map, start) => bytemuck::cast_slice_mut(&mut map[*start..]),
        }
    }
}
