//! The first rows of a file, by which any other line is judged.

use std::borrow::Cow;

use foldhash::HashMap;

use super::cell::{are_alike, canonical, is_missing, is_word, number, unquote};
use super::records::{Record, Records, Span};
use super::shape::MAX_TITLES;

/// A sample ends once it has as many rows and bytes as one of these. Wide rows each say more.
const ENOUGH: [(usize, usize); 3] = [(8, 1 << 16), (40, 1 << 12), (1000, 0)];

/// A record with its cells.
#[derive(Clone)]
pub struct Line<'a> {
    pub record: Record<'a>,
    pub cells: Vec<Cow<'a, str>>,
}

impl<'a> Line<'a> {
    pub fn new(record: Record<'a>, text: &'a str, cells: &[Span]) -> Self {
        Self { record, cells: cells.iter().map(|cell| unquote(&text[cell.clone()])).collect() }
    }

    /// The first lines of a file, up to enough that have `n_split` cells.
    pub fn first_of(mut records: Records<'a>, n_split: usize) -> Vec<Self> {
        let (mut lines, mut cells) = (Vec::new(), Vec::new());
        let (mut n_rows, mut n_bytes, mut n_others) = (0, 0, 0);
        while !ENOUGH.iter().any(|&(rows, bytes)| n_rows >= rows && n_bytes >= bytes)
            && n_others <= MAX_TITLES
            && let Some(record) = records.next_into(&mut cells)
        {
            let line = Self::new(record, records.text, &cells);
            if cells.len() == n_split && !line.is_empty() && !record.text.starts_with("# ") {
                (n_rows, n_bytes) = (n_rows + 1, n_bytes + record.text.len());
            } else if !record.starts_with_hash() {
                n_others += 1;
            }
            lines.push(line);
        }
        lines
    }

    /// The cells that are not empty, with their columns.
    pub fn filled(&self) -> impl Iterator<Item = (usize, &str)> + Clone {
        self.cells.iter().map(|cell| &**cell).enumerate().filter(|(_, cell)| !cell.is_empty())
    }

    /// The cells up to the last that is not empty.
    pub fn length(&self) -> usize {
        self.cells.iter().rposition(|cell| !cell.is_empty()).map_or(0, |last| last + 1)
    }

    pub fn is_empty(&self) -> bool {
        self.length() == 0
    }

    pub fn cell(&self, column: usize) -> &str {
        self.cells.get(column).map_or("", |cell| cell)
    }
}

/// Rows to compare a line with.
pub struct Sample<'s>(pub Vec<&'s Line<'s>>);

impl Sample<'_> {
    pub fn cells(&self, column: usize) -> impl Iterator<Item = &str> + Clone {
        self.0.iter().map(move |row| row.cell(column))
    }

    pub fn holds(&self, column: usize, cell: &str) -> bool {
        self.cells(column).any(|other| are_alike(cell, other))
    }

    /// Whether a column holds numbers, but for gaps and a stray word or two.
    pub fn holds_numbers(&self, column: usize) -> bool {
        let n_words = self.cells(column).filter(|cell| is_word(cell)).take(3).count();
        n_words < 3 && self.cells(column).filter_map(number).nth(n_words.max(1) - 1).is_some()
    }

    pub fn holds_words(&self, column: usize) -> bool {
        self.cells(column).any(is_word) && self.cells(column).all(|cell| number(cell).is_none())
    }

    /// Whether every value has a digit, as codes and dates do.
    pub fn holds_codes(&self, column: usize) -> bool {
        let mut values = self.cells(column).filter(|cell| !is_missing(cell)).peekable();
        values.peek().is_some() && values.all(|cell| cell.contains(char::is_numeric))
    }

    pub fn largest(&self, column: usize) -> Option<f64> {
        self.cells(column).filter_map(number).reduce(f64::max)
    }

    /// The chance that one more row brings a new value, judged by the values that came only once.
    pub fn chance_of_new(&self, column: usize) -> f64 {
        let mut counts = HashMap::default();
        self.cells(column).for_each(|cell| *counts.entry(canonical(cell)).or_insert(0) += 1);
        (counts.values().filter(|&&count| count == 1).count() + 1) as f64
            / (self.0.len() + 1) as f64
    }

    /// Whether the cell could stand in that column without surprise.
    pub fn fits(&self, column: usize, cell: &str) -> bool {
        self.holds(column, cell) || number(cell).is_some() && !self.holds_words(column)
    }
}
