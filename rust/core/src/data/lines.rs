//! Splitting text into lines, and lines into cells.

use csv_core::{ReadRecordResult, Reader, ReaderBuilder};

use super::cell::starts_with_spreadsheet_error;
use crate::Run;
use crate::error::{Error, Result};

/// The separators that may stand between cells, each ruling out the later ones.
pub const SEPARATORS: [u8; 5] = *b"\t;,| ";

const MAX_JOINED_LINES: usize = 256;
const BYTES_PER_CHECK: usize = 1 << 18;

#[derive(Clone, Copy)]
pub struct Line<'a> {
    /// From 1.
    pub number: usize,
    pub text: &'a str,
}

/// The lines of a text, without comments and lines that hold nothing.
#[derive(Clone)]
pub struct Lines<'a> {
    rest: &'a str,
    next_number: usize,
    skips_comments: bool,
}

impl<'a> Lines<'a> {
    pub fn new(text: &'a str) -> Self {
        Self { rest: text, next_number: 1, skips_comments: true }
    }

    pub fn starting_at(mut self, number: usize) -> Self {
        while self.next_number < number {
            self.take_line();
        }
        self
    }

    pub fn keep_comments(&mut self) {
        self.skips_comments = false;
    }

    /// The next line, with any that a quoted cell carries it on to.
    pub fn take_line(&mut self) -> Line<'a> {
        let bytes = self.rest.as_bytes();
        let line_end = |start| {
            memchr::memchr2(b'\n', b'\r', &bytes[start..]).map_or(bytes.len(), |at| start + at)
        };
        let break_length = |end: usize| if bytes[end..].starts_with(b"\r\n") { 2 } else { 1 };
        let number = self.next_number;
        let mut end = memchr::memchr3(b'\n', b'\r', b'"', bytes).unwrap_or(bytes.len());
        if bytes.get(end) == Some(&b'"') {
            end = line_end(end);
            // Spreadsheets break long names inside quotes. Only a quote that soon closes joins lines.
            let has_odd_quotes = |part: &[u8]| memchr::memchr_iter(b'"', part).count() % 2 == 1;
            let (mut joined_end, mut joined) = (end, 0);
            let mut is_open = !is_comment(self.rest)
                && has_odd_quotes(&bytes[..end])
                && opens_a_cell(&bytes[..end]);
            while is_open && joined < MAX_JOINED_LINES && joined_end < bytes.len() {
                let start = joined_end + break_length(joined_end);
                (joined_end, joined) = (line_end(start), joined + 1);
                is_open ^= has_odd_quotes(&bytes[start..joined_end]);
            }
            if !is_open {
                end = joined_end;
                self.next_number += joined;
            }
        }
        let text = &self.rest[..end];
        self.rest = self.rest.get(end + break_length(end)..).unwrap_or_default();
        self.next_number += 1;
        Line { number, text }
    }
}

/// Whether the line's last quote stands at the start of a cell.
fn opens_a_cell(line: &[u8]) -> bool {
    let before = &line[..memchr::memrchr(b'"', line).unwrap_or(0)];
    before.last().is_none_or(|byte| SEPARATORS.contains(byte))
}

pub fn is_comment(text: &str) -> bool {
    let text = text.trim_start_matches([' ', '\t']);
    text.starts_with('#') && !starts_with_spreadsheet_error(text)
}

pub fn is_digit_line(line: Line) -> bool {
    let text = line.text.trim();
    text.len() > 1 && text.bytes().all(|byte| byte.is_ascii_digit())
}

impl<'a> Iterator for Lines<'a> {
    type Item = Line<'a>;

    #[inline]
    fn next(&mut self) -> Option<Line<'a>> {
        while !self.rest.is_empty() {
            let line = self.take_line();
            let holds_nothing =
                line.text.bytes().all(|byte| SEPARATORS.contains(&byte) || byte == b'"');
            if !(holds_nothing || self.skips_comments && is_comment(line.text)) {
                return Some(line);
            }
        }
        None
    }
}

impl Line<'_> {
    /// The separator that this line seems to use.
    pub fn separator(&self) -> Option<u8> {
        let unquoted = || self.text.trim().split('"').step_by(2);
        SEPARATORS
            .into_iter()
            .find(|separator| unquoted().any(|part| part.as_bytes().contains(separator)))
    }

    /// The error for a row of `found` cells, where line `width_line` has `width`.
    pub fn wrong_width(&self, found: usize, width_line: usize, width: usize) -> Error {
        let (number, plural) = (self.number, if found == 1 { "" } else { "s" });
        Error::Input(format!(
            "line {number} has {found} column{plural}, but line {width_line} has {width}"
        ))
    }
}

/// Counts the rows as they are read, keeps their line numbers and reports progress.
pub struct RowLines {
    pub n_rows: usize,
    /// The row and line number at which each run of rows on consecutive lines starts.
    pub runs: Vec<(usize, usize)>,
    next_line: usize,
    checked_at: usize,
}

impl RowLines {
    pub fn new(rest: &Lines, run: &Run) -> Self {
        run.begin("reading", rest.rest.len() as f64);
        Self { n_rows: 0, runs: Vec::new(), next_line: 0, checked_at: rest.rest.len() }
    }

    #[inline]
    pub fn add(&mut self, row: Line, rest: &Lines, run: &Run) -> Result<()> {
        if row.number != self.next_line {
            self.runs.push((self.n_rows, row.number));
        }
        (self.n_rows, self.next_line) = (self.n_rows + 1, row.number + 1);
        let bytes_read = self.checked_at - rest.rest.len();
        if bytes_read >= BYTES_PER_CHECK {
            self.checked_at -= bytes_read;
            run.advance(bytes_read as f64);
            run.check()?;
        }
        Ok(())
    }
}

/// Splits lines at one separator, by the rules of CSV. Several spaces count as one.
pub struct Splitter {
    pub separator: u8,
    quote: u8,
    reader: Reader,
    bytes: Vec<u8>,
    ends: Vec<usize>,
}

impl Splitter {
    pub fn new(separator: u8) -> Self {
        Self::with_quote(separator, b'"')
    }

    pub fn with_quote(separator: u8, quote: u8) -> Self {
        let reader = ReaderBuilder::new().delimiter(separator).quote(quote).build();
        Self { separator, quote, reader, bytes: Vec::new(), ends: Vec::new() }
    }

    /// Visits the cells of [`Self::split`]. A line without quotes needs no CSV reader.
    #[inline]
    pub fn for_each(&mut self, line: &str, mut visit: impl FnMut(&str)) {
        let bytes = line.as_bytes();
        if self.separator == b' ' || memchr::memchr(self.quote, bytes).is_some() {
            return self.split(line).for_each(visit);
        }
        let mut start = 0;
        for cell in bytes.split(|&byte| byte == self.separator) {
            visit(line[start..start + cell.len()].trim_ascii());
            start += cell.len() + 1;
        }
    }

    /// The cells, without their quotes and the space around them.
    #[inline]
    pub fn split(&mut self, line: &str) -> impl Iterator<Item = &str> {
        if self.bytes.len() <= line.len() {
            self.bytes.resize(line.len() + 1, 0);
            self.ends.resize(line.len() + 2, 0);
        }
        self.reader.reset();
        let (result, _, length, mut n_cells) =
            self.reader.read_record(line.as_bytes(), &mut self.bytes, &mut self.ends);
        if result == ReadRecordResult::InputEmpty {
            // Empty input tells the reader that the record is over.
            n_cells += self
                .reader
                .read_record(&[], &mut self.bytes[length..], &mut self.ends[n_cells..])
                .3;
        }
        // The reader removes and splits at ASCII bytes only, so this is still UTF-8.
        let text = str::from_utf8(&self.bytes[..length]).unwrap_or_default();
        let (mut start, keeps_empty) = (0, self.separator != b' ');
        let cells = self.ends[..n_cells].iter().map(move |&end| {
            text.get(std::mem::replace(&mut start, end)..end).unwrap_or_default().trim_ascii()
        });
        cells.filter(move |cell| keeps_empty || !cell.is_empty())
    }
}
