//! The decoder for rows that need no splitting: those of single digits or letters, or of -1 and +1.

use super::dictionary::{Dictionary, UNKNOWN};
use super::records::Records;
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
        let row = &rest[..memchr::memchr2(b'\n', b'\r', rest)?];
        let may_follow = |before, byte| {
            let starts_cell = (before == separator) | (before == b' ');
            (starts_cell & ((byte == b' ') | (byte == b'-') | (byte == b'1')))
                | ((before == b'-') & (byte == b'1'))
                | ((before == b'1') & (byte == separator))
        };
        let [first, .., b'1'] = *row else { return None };
        let pairs = || row.iter().zip(&row[1..]);
        if !pairs().fold(may_follow(separator, first), |all, (&a, &b)| all & may_follow(a, b)) {
            return None;
        }
        let start = cells.len();
        cells.resize(start + row.len(), 1);
        let (added, mut column) = (&mut cells[start..], usize::from(first == b'1'));
        for (&before, &byte) in pairs() {
            added[column] = if before == b'-' { minus_one } else { 1 };
            column += usize::from(byte == b'1');
        }
        (column == self.n_cells).then_some(row.len())
    }
}
