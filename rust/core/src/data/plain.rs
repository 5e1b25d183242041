//! The decoder for rows that need no splitting: those of single digits or letters, or of -1 and +1.

use super::dictionary::{Dictionary, UNKNOWN};
use super::records::{BLOCK, Records, bits_where, block_at};
use super::table::Cells;

#[derive(Clone, Copy)]
pub struct PlainRows {
    n_labels: usize,
    n_cells: usize,
    n_kept: usize,
}

impl PlainRows {
    /// The columns to read must be adjacent, with only labels to their left.
    pub fn new(width: usize, labels: &[usize], columns: &[usize]) -> Option<Self> {
        let (n_labels, n_kept) = (columns[0], columns.len());
        let are_adjacent = columns.iter().copied().eq(n_labels..n_labels + n_kept);
        (are_adjacent && (0..n_labels).all(|column| labels.contains(&column))).then_some(Self {
            n_labels,
            n_cells: width - n_labels,
            n_kept,
        })
    }

    /// Adds the next line if it is certainly a whole row, and returns whether it did.
    #[inline]
    pub fn read(&self, records: &mut Records, dictionary: &Dictionary, cells: &mut Cells) -> bool {
        let (Cells::Narrow(cells), Some(start)) = (cells, self.after_labels(records)) else {
            return false;
        };
        let (rest, n_before) = (&records.text.as_bytes()[start..], cells.len());
        let length = match (records.separator, dictionary.minus_one()) {
            (Some(separator), Some(code)) => self.spins(rest, separator, code, cells),
            (separator, _) => self.symbols(rest, separator, dictionary, cells),
        };
        let length = length.filter(|_| !records.is_skipped());
        cells.truncate(n_before + length.map_or(0, |_| self.n_kept));
        length.inspect(|length| records.pass(start + length)).is_some()
    }

    #[inline]
    fn after_labels(&self, records: &Records) -> Option<usize> {
        let (bytes, mut start) = (records.text.as_bytes(), records.start);
        for _ in 0..self.n_labels {
            let length = bytes[start..].iter().position(|&byte| Some(byte) == records.separator)?;
            let ([b'"', ref label @ .., b'"'] | ref label) = bytes[start..start + length];
            if length == 0 || label.iter().any(|byte| matches!(byte, b'"' | b'#' | ..=b'\r')) {
                return None;
            }
            start += length + 1;
        }
        Some(start)
    }

    /// Adds a row of one byte for each cell, and returns its length.
    #[inline]
    fn symbols(
        &self,
        rest: &[u8],
        separator: Option<u8>,
        dictionary: &Dictionary,
        cells: &mut Vec<u8>,
    ) -> Option<usize> {
        let length = if separator.is_some() { 2 * self.n_cells - 1 } else { self.n_cells };
        let (row, start) = (rest.get(..length)?, cells.len());
        rest.get(length).filter(|byte| matches!(byte, b'\n' | b'\r'))?;
        match separator {
            None => cells.extend_from_slice(row),
            Some(separator) => {
                let (pairs, last) = row.as_chunks::<2>();
                cells.extend(
                    pairs.iter().map(|pair| if pair[1] == separator { pair[0] } else { 0 }),
                );
                cells.push(last[0]);
            }
        }
        let added = &mut cells[start..];
        if added.iter().fold(0, |largest, byte| byte.wrapping_sub(b'0').max(largest)) < 10 {
            added.iter_mut().for_each(|digit| *digit -= b'0');
            return Some(length);
        }
        added.iter_mut().for_each(|byte| *byte = dictionary.symbols[usize::from(*byte)]);
        (!added.contains(&UNKNOWN)).then_some(length)
    }

    /// The same for -1 and 1. It does not branch on the signs, which no processor can predict.
    #[inline]
    fn spins(
        &self,
        rest: &[u8],
        separator: u8,
        minus_one: u8,
        cells: &mut Vec<u8>,
    ) -> Option<usize> {
        let length = memchr::memchr2(b'\n', b'\r', rest)?;
        rest[..length].last().filter(|&&last| last == b'1')?;
        // The kinds of the byte before a block: the start of a cell, a minus, or a one.
        let (n_before, mut carries) = (cells.len(), [1, 0, 0]);
        for start in (0..length).step_by(BLOCK) {
            let mut last = [0; BLOCK];
            let (block, inside) =
                (block_at(rest, start, &mut last), !0 >> BLOCK.saturating_sub(length - start));
            let [ends, spaces, minuses, mut ones] = [separator, b' ', b'-', b'1']
                .map(|wanted| bits_where(block, |byte| byte == wanted) & inside);
            let kinds = [ends | spaces, minuses, ones];
            let [in_front, negative, after_one] = [0, 1, 2].map(|at| kinds[at] << 1 | carries[at]);
            if in_front & (spaces | minuses | ones) | negative & ones | after_one & ends != inside {
                return None;
            }
            carries = kinds.map(|kind| kind >> (BLOCK - 1));
            cells.extend((0..ones.count_ones()).map(|_| {
                let is_negative = negative & ones & ones.wrapping_neg() != 0;
                ones &= ones - 1;
                if is_negative { minus_one } else { 1 }
            }));
        }
        (cells.len() - n_before == self.n_cells).then_some(length)
    }
}
