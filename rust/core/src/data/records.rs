//! Splitting text into records and cells. A record is a line, with any that a quoted cell spans.

use std::ops::Range;

use crate::error::Error;
use crate::text::line_number;

/// Where a cell stands in the text, with its quotes and the space around it.
pub type Span = Range<usize>;

/// A run of spaces and tabs, as a separator.
pub const BLANKS: u8 = b' ';
pub const BLOCK: usize = 64;

#[derive(Clone, Copy)]
pub struct Record<'a> {
    /// The first line, from 1.
    pub line: usize,
    /// The number of records before it.
    pub index: usize,
    pub start: usize,
    pub text: &'a str,
}

impl Record<'_> {
    /// The error for a row of `found` cells, where line `width_line` has `width`.
    pub fn wrong_width(&self, found: usize, width_line: usize, width: usize) -> Error {
        let (line, plural) = (self.line, if found == 1 { "" } else { "s" });
        Error::Input(format!(
            "line {line} has {found} column{plural}, but line {width_line} has {width}"
        ))
    }

    /// Whether it starts as a comment does. A spreadsheet's #N/A does not.
    pub fn starts_with_hash(&self) -> bool {
        let text = self.text.trim_ascii_start();
        let starts_with = |mark: &str| {
            text.get(..mark.len()).is_some_and(|start| start.eq_ignore_ascii_case(mark))
        };
        let marks = super::cell::MISSING_MARKS.iter();
        text.starts_with('#') && !marks.filter(|mark| mark.starts_with('#')).any(|m| starts_with(m))
    }
}

/// The records of a text from some point on, without blank lines.
#[derive(Clone)]
pub struct Records<'a> {
    pub text: &'a str,
    /// Without one, each line is one cell.
    pub separator: Option<u8>,
    pub start: usize,
    pub line: usize,
    index: usize,
    skipped: &'a [Range<usize>],
}

impl<'a> Records<'a> {
    pub fn new(text: &'a str, separator: Option<u8>, skipped: &'a [Range<usize>]) -> Self {
        Self { text, separator, start: 0, line: 1, index: 0, skipped }
    }

    pub fn split_at(&self, separator: Option<u8>) -> Self {
        Self { separator, ..self.clone() }
    }

    /// The same records, from a later one on.
    pub fn starting_at(&self, record: &Record) -> Self {
        Self { start: record.start, line: record.line, index: record.index, ..self.clone() }
    }

    /// The next record. Its cells replace those in `cells`.
    #[inline]
    pub fn next_into(&mut self, cells: &mut Vec<Span>) -> Option<Record<'a>> {
        while self.start < self.text.len() {
            let is_skipped = self.is_skipped();
            let (line, index, start) = (self.line, self.index, self.start);
            cells.clear();
            let end = self.split(cells);
            let text = &self.text[start..end];
            self.pass(end);
            if !is_skipped && (cells.len() > 1 || !text.trim_ascii().is_empty()) {
                return Some(Record { line, index, start, text });
            }
        }
        None
    }

    #[inline]
    pub fn is_skipped(&mut self) -> bool {
        while let [first, rest @ ..] = self.skipped {
            if self.index < first.end {
                return first.start <= self.index;
            }
            self.skipped = rest;
        }
        false
    }

    /// Moves past the record that ends at `end`.
    #[inline]
    pub fn pass(&mut self, end: usize) {
        let is_crlf = self.text.as_bytes()[end..].starts_with(b"\r\n");
        self.start = (end + 1 + usize::from(is_crlf)).min(self.text.len());
        (self.line, self.index) = (self.line + 1, self.index + 1);
    }

    /// Finds the cells of the next record, and returns its end.
    #[inline]
    fn split(&mut self, cells: &mut Vec<Span>) -> usize {
        let bytes = self.text.as_bytes();
        let Some(separator) = self.separator else {
            let length = memchr::memchr2(b'\n', b'\r', &bytes[self.start..]);
            let end = length.map_or(bytes.len(), |length| self.start + length);
            cells.push(self.start..end);
            return end;
        };
        let (mut cell, mut block) = (self.start, self.start);
        'blocks: loop {
            let mut stops = stops(bytes, block, separator, block == self.start);
            while stops != 0 {
                let at = block + stops.trailing_zeros() as usize;
                stops &= stops - 1;
                match bytes.get(at) {
                    None | Some(b'\n' | b'\r') => {
                        if separator != BLANKS || !bytes[cell..at].trim_ascii().is_empty() {
                            cells.push(cell..at);
                        }
                        return at;
                    }
                    Some(b'"') if bytes[cell..at].trim_ascii().is_empty() => {
                        let next = block + stops.trailing_zeros() as usize;
                        if stops != 0 && bytes.get(next..next + 2) == Some(&[b'"', separator]) {
                            stops &= stops - 1;
                        } else if let Some(close) = closing_quote(bytes, at, separator) {
                            self.line += line_number(&self.text[at..], close - at) - 1;
                            block = close + 1;
                            continue 'blocks;
                        }
                    }
                    Some(b'"') => {}
                    Some(_) => cells.push(std::mem::replace(&mut cell, at + 1)..at),
                }
            }
            block += BLOCK;
        }
    }
}

/// A bit for each separator, quote and line end among the bytes from `start` on. Cells differ in
/// length, and walking these bits spares the processor a guess at each.
#[inline]
fn stops(bytes: &[u8], start: usize, separator: u8, starts_line: bool) -> u64 {
    let mut last = [b'\n'; BLOCK];
    let block = block_at(bytes, start, &mut last);
    let ends_cell = |byte| (byte == b'"') | (byte == b'\n') | (byte == b'\r');
    if separator != BLANKS {
        return bits_where(block, |byte| ends_cell(byte) | (byte == separator));
    }
    let blanks = bits_where(block, is_blank);
    let follows_blank = blanks << 1 | u64::from(starts_line || is_blank(bytes[start - 1]));
    bits_where(block, ends_cell) | blanks & !follows_blank
}

/// The bytes from `start` on. If they do not fill a block, they are copied into `last`.
#[inline]
pub fn block_at<'a>(bytes: &'a [u8], start: usize, last: &'a mut [u8; BLOCK]) -> &'a [u8; BLOCK] {
    bytes[start..].first_chunk().unwrap_or_else(|| {
        last[..bytes.len() - start].copy_from_slice(&bytes[start..]);
        last
    })
}

#[inline]
pub fn bits_where(block: &[u8; BLOCK], test: impl Fn(u8) -> bool) -> u64 {
    let (mut flags, mut bits) = ([0; BLOCK], 0);
    for (flag, &byte) in flags.iter_mut().zip(block) {
        *flag = u8::from(test(byte));
    }
    for (at, &word) in flags.as_chunks().0.iter().enumerate() {
        // The product gathers the low bits of eight bytes in the top one.
        bits |= u64::from_le_bytes(word).wrapping_mul(0x0102_0408_1020_4080) >> 56 << (8 * at);
    }
    bits
}

#[inline]
fn is_blank(byte: u8) -> bool {
    (byte == b' ') | (byte == b'\t')
}

/// Where the cell that opens at `open` closes. A quote that never does so is only a character.
fn closing_quote(bytes: &[u8], open: usize, separator: u8) -> Option<usize> {
    let mut at = open;
    loop {
        at += 1 + memchr::memchr(b'"', &bytes[at + 1..])?;
        if bytes.get(at + 1) != Some(&b'"') {
            break;
        }
        at += 1;
    }
    let ends_cell = |byte: &u8| {
        [separator, b'\n', b'\r'].contains(byte) || separator == BLANKS && is_blank(*byte)
    };
    let next = bytes[at + 1..].iter().find(|&byte| ends_cell(byte) || *byte != b' ');
    next.is_none_or(ends_cell).then_some(at)
}
