//! What the first rows of a table of text hold, by which other lines are judged.

use std::borrow::Cow;

use foldhash::{HashMap, HashSet};

use crate::data::cell::{canonical, is_missing};
use crate::data::layout::is_data;

/// How often each value comes in each column of the first rows.
#[derive(Default)]
pub struct Sample {
    columns: Vec<HashMap<String, usize>>,
    known: HashSet<String>,
}

impl Sample {
    pub fn new(rows: &[&Vec<String>], known: &[String]) -> Self {
        let mut columns = vec![HashMap::default(); rows.first().map_or(0, |row| row.len())];
        for row in rows {
            for (column, cell) in columns.iter_mut().zip(*row) {
                *column.entry(key(cell).into_owned()).or_default() += 1;
            }
        }
        Self { columns, known: known.iter().map(|value| key(value).into_owned()).collect() }
    }

    pub fn count(&self, column: usize, cell: &str) -> usize {
        self.columns.get(column).and_then(|counts| counts.get(&*key(cell))).map_or(0, |&n| n)
    }

    /// `is_counted` tells whether the cell's own line is in the sample.
    pub fn is_like_value(&self, column: usize, cell: &str, is_counted: bool) -> bool {
        let is_among_numbers = || is_number(cell) && self.holds_numbers(column);
        !cell.is_empty()
            && (self.count(column, cell) > usize::from(is_counted)
                || self.known.contains(&*key(cell))
                || is_missing(cell)
                || is_data(cell) && !self.holds_words(column)
                || is_among_numbers() && self.chance_of_new(column) > 0.25)
    }

    pub fn n_like_values(&self, cells: &[String], is_counted: bool) -> usize {
        (cells.iter().enumerate())
            .filter(|(at, cell)| self.is_like_value(*at, cell, is_counted))
            .count()
    }

    fn holds_words(&self, column: usize) -> bool {
        self.columns
            .get(column)
            .is_some_and(|counts| !counts.is_empty() && !counts.keys().any(|value| is_data(value)))
    }

    pub fn holds_numbers(&self, column: usize) -> bool {
        self.columns.get(column).is_some_and(|counts| {
            counts.keys().any(|value| is_number(value))
                && counts.keys().all(|value| is_number(value) || is_missing(value))
        })
    }

    /// The chance that one more row brings a new value, judged by the values that came only once.
    pub fn chance_of_new(&self, column: usize) -> f64 {
        let counts = || self.columns.get(column).into_iter().flat_map(HashMap::values);
        (counts().filter(|&&count| count == 1).count() + 1) as f64
            / (counts().sum::<usize>() + 1) as f64
    }

    /// Whether a line that starts with # is a row, and neither a remark nor a row put out of use.
    pub fn holds_row_with_hash(&self, cells: &[String], has_row_labels: bool) -> bool {
        let first = cells[0].trim_start_matches('#');
        let is_plain_value = self.count(0, first) > 0 || is_data(first) && self.holds_numbers(0);
        let looks_commented = first.starts_with(' ') || is_plain_value && !has_row_labels;
        self.count(0, &cells[0]) > 0 || !looks_commented && self.n_like_values(cells, false) > 0
    }
}

pub fn key(cell: &str) -> Cow<'_, str> {
    let cell = canonical(cell);
    if cell.chars().any(char::is_uppercase) { cell.to_lowercase().into() } else { cell.into() }
}

pub fn is_number(cell: &str) -> bool {
    cell.parse::<f64>().is_ok_and(f64::is_finite)
}
