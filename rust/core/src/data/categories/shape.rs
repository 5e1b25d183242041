//! What separates the cells of a table of text, and how many a row has.

use std::collections::BTreeMap;

use super::sample::Sample;
use crate::data::lines::{Line, SEPARATORS, Splitter, is_comment, is_digit_line};
use crate::error::{Result, reject};

pub struct Shape {
    /// `None` if each line is a run of digits.
    splitter: Option<Splitter>,
    /// The cells that most lines split into, with empty ones at their end.
    pub n_split: usize,
    /// The cells of a row.
    pub width: usize,
    /// The line that settles the width.
    pub width_line: usize,
    pub is_arff: bool,
}

impl Shape {
    pub fn declared(splitter: Splitter, width: usize, width_line: usize) -> Self {
        Self { splitter: Some(splitter), n_split: width, width, width_line, is_arff: true }
    }

    /// The shape that most of these lines have.
    pub fn of(lines: &[Line]) -> Result<Self> {
        let digit_lines = lines.iter().filter(|&&line| is_digit_line(line));
        let (n_digits, votes) = mode(digit_lines.map(|line| line.text.trim().len()));
        let new = |splitter, n_split| Self {
            splitter,
            n_split,
            width: n_split,
            width_line: 0,
            is_arff: false,
        };
        if 2 * votes > lines.len() {
            return Ok(new(None, n_digits));
        }
        let mut best = (b',', 1, 0);
        for separator in SEPARATORS {
            let mut splitter = Splitter::new(separator);
            let lengths: Vec<_> = (lines.iter())
                .filter(|line| line.text.as_bytes().contains(&separator))
                .map(|line| splitter.split(line.text).map(str::is_empty).collect::<Vec<_>>())
                .filter(|is_empty| is_empty.iter().skip(1).any(|is_empty| !is_empty))
                .map(|is_empty| is_empty.len())
                .collect();
            let (n_split, votes) = mode(lengths.iter().copied());
            // Spaces also stand inside cells and titles, so they must win clearly.
            let is_likely =
                separator != b' ' || 2 * lengths.len() > lines.len() && 2 * best.2 < votes;
            let is_decimal = |triple: &[u8]| {
                triple[1] != b',' || triple[0].is_ascii_digit() && triple[2].is_ascii_digit()
            };
            let has_decimals_only =
                || lines.iter().all(|line| line.text.as_bytes().windows(3).all(is_decimal));
            if (best.0, separator, best.2) == (b';', b',', votes) && !has_decimals_only() {
                reject!(
                    "the lines split alike at semicolons and at commas; quote the cells that hold either"
                );
            }
            if votes > best.2 && is_likely {
                best = (separator, n_split, votes);
            }
        }
        Ok(new(Some(Splitter::new(best.0)), best.1))
    }

    /// All of a line's cells, with the empty ones at its end.
    pub fn cells(&mut self, line: Line) -> Vec<String> {
        match &mut self.splitter {
            Some(splitter) => splitter.split(line.text).map(String::from).collect(),
            None if line.text.trim().len() == self.n_split => {
                line.text.trim().chars().map(String::from).collect()
            }
            None => vec![line.text.into()],
        }
    }

    /// Whether the line is a comment. A value may start with # too, but a row's cells follow it.
    #[inline]
    pub fn is_remark(&mut self, line: Line, sample: &Sample, has_row_labels: bool) -> bool {
        if self.is_arff {
            return super::arff::is_comment(line);
        }
        is_comment(line.text) && {
            let cells = self.cells(line);
            cells.len() != self.n_split || !sample.holds_row_with_hash(&cells, has_row_labels)
        }
    }

    /// Visits the cells of a row with their columns, or refuses a line that is no whole row.
    #[inline]
    pub fn for_each_cell(&mut self, line: Line, mut visit: impl FnMut(usize, &str)) -> Result<()> {
        let (mut n_split, mut n_filled) = (0, 0);
        let take = |cell: &str| {
            if n_split < self.width {
                visit(n_split, cell);
            }
            n_split += 1;
            if !cell.is_empty() {
                n_filled = n_split;
            }
        };
        match &mut self.splitter {
            Some(splitter) => splitter.for_each(line.text, take),
            None => line.text.trim().split_inclusive(|_| true).for_each(take),
        }
        // Where the last cells are empty, only the usual number of separators shows that none is lost.
        if n_filled == self.width || n_filled < self.width && n_split == self.n_split {
            return Ok(());
        }
        Err(line.wrong_width(n_filled, self.width_line, self.width))
    }
}

/// The cells up to the last that is not empty.
pub fn filled(cells: &[String]) -> &[String] {
    &cells[..cells.iter().rposition(|cell| !cell.is_empty()).map_or(0, |last| last + 1)]
}

/// The most frequent number and how often it comes. Of two, the one that comes last wins, as titles
/// come first.
fn mode(numbers: impl Iterator<Item = usize>) -> (usize, usize) {
    let mut seen = BTreeMap::new();
    for (position, number) in numbers.enumerate() {
        let (count, last) = seen.entry(number).or_insert((0, 0));
        (*count, *last) = (*count + 1, position);
    }
    seen.into_iter().max_by_key(|&(_, rank)| rank).map_or((1, 0), |(number, rank)| (number, rank.0))
}
