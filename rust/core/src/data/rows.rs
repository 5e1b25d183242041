//! The rows of a table, one after the other: each has the table's width, and none is passed over.

use super::arff::Arff;
use super::cell::is_missing;
use super::records::{BLANKS, Record, Records, Span};
use super::sample::{Line, Sample};
use crate::error::Result;

#[derive(Clone)]
pub struct Rows<'s> {
    pub records: Records<'s>,
    pub arff: Option<&'s Arff>,
    pub sample: &'s Sample<'s>,
    /// The cells that most lines split into, with empty ones at their end.
    pub n_split: usize,
    pub width: usize,
    pub width_line: usize,
    /// The lines that were read as comments, although they have the table's width.
    pub commented: Vec<usize>,
}

impl<'s> Rows<'s> {
    /// The next row. Its cells replace those in `cells`.
    #[inline]
    pub fn next_into(&mut self, cells: &mut Vec<Span>) -> Result<Option<Record<'s>>> {
        while let Some(record) = self.records.next_into(cells) {
            let is_usual = self.records.separator.is_some()
                && (cells.len(), cells.len()) == (self.n_split, self.width)
                && !record.text.trim_ascii_start().starts_with('#');
            if is_usual || self.is_row(&record, cells)? {
                return Ok(Some(record));
            }
        }
        Ok(None)
    }

    fn is_row(&mut self, record: &Record<'s>, cells: &mut Vec<Span>) -> Result<bool> {
        let text = self.records.text;
        if let Some(arff) = self.arff {
            arff.split_row(record, text, cells)?;
        } else if record.starts_with_hash() && self.is_comment(&Line::new(*record, text, cells)) {
            return Ok(false);
        } else if self.records.separator.is_none() {
            let symbols = record.text.char_indices().filter(|(_, symbol)| !symbol.is_whitespace());
            let span = |(at, symbol): (usize, char)| {
                record.start + at..record.start + at + symbol.len_utf8()
            };
            *cells = symbols.map(span).collect();
        }
        let is_filled = |cell: &Span| {
            self.arff.is_some() || !["", "\"\""].contains(&text[cell.clone()].trim_ascii())
        };
        let length = cells.iter().rposition(is_filled).map_or(0, |last| last + 1);
        // Where the last cells are empty, only the usual number of separators shows that none is lost.
        if length == self.width || length < self.width && cells.len() == self.n_split {
            return Ok(true);
        } else if length == 0 {
            return Ok(false);
        }
        if self.records.separator == Some(b'\t') {
            self.records.split_at(Some(BLANKS)).starting_at(record).next_into(cells);
            if cells.len() == self.width
                && self.fits(&Line::new(*record, text, cells), 0) == self.width
            {
                return Ok(true);
            }
        }
        Err(record.wrong_width(length, self.width_line, self.width))
    }

    /// Whether a line that starts with # is a remark, or a row that was put out of use.
    fn is_comment(&mut self, line: &Line) -> bool {
        let (first, is_whole) = (line.cell(0), line.cells.len() == self.n_split);
        let value = first.trim_start_matches('#');
        let is_spaced = value.is_empty() || value.starts_with(' ');
        let is_among_numbers = self.sample.holds_numbers(0) && self.sample.chance_of_new(0) < 0.9;
        let is_comment = self.records.separator.is_none()
            || !self.sample.holds(0, first)
                && (is_among_numbers
                    || is_spaced && self.sample.holds(0, value.trim_start())
                    || (is_spaced || !is_whole) && self.fits(line, 1) == 0
                    || is_spaced && !is_whole);
        // Any sentence splits at its spaces.
        let is_prose = self.records.separator == Some(BLANKS) && self.fits(line, 1) == 0;
        if is_comment && is_whole && self.width > 1 && !is_prose {
            self.commented.push(line.record.line);
        }
        is_comment
    }

    /// How many cells from this column on are like those of other rows.
    fn fits(&self, line: &Line, first: usize) -> usize {
        let cells = line.filled().filter(|&(column, _)| column >= first);
        cells.filter(|&(column, cell)| is_missing(cell) || self.sample.fits(column, cell)).count()
    }
}
