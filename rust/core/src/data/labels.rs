//! Finding the columns that only label the rows: identifiers, counters and timestamps.

use std::borrow::Cow;

use super::cell::{is_missing, n_distinct, number};

/// The last word of a name that is sure to be a label's, and of one that may be.
const LABEL_WORDS: [&str; 6] = ["id", "uuid", "uid", "guid", "rownames", "timestamp"];
const LIKELY_WORDS: [&str; 12] = [
    "respondent",
    "participant",
    "subject",
    "patient",
    "case",
    "record",
    "row",
    "index",
    "name",
    "trial",
    "no",
    "nr",
];
/// The rows it takes before values that all differ are no coincidence: with a telling name or a
/// date; for a counter or a first column; and for any other.
const FEW_ROWS: usize = 4;
const SOME_ROWS: usize = 6;
const MANY_ROWS: usize = 20;

/// Whether a column of this name labels the rows, unless its values repeat.
pub fn names_labels(name: &str) -> bool {
    // pandas and readr give these names to an index that had none.
    ["#", "...1"].contains(&name)
        || name.starts_with("Unnamed: 0")
        || ends_with_any(name, &LABEL_WORDS)
}

/// Whether the last word of a name, also of one such as `RespondentID`, is among these.
fn ends_with_any(name: &str, words: &[&str]) -> bool {
    let word = name.rsplit(|c: char| !c.is_alphabetic()).find(|word| !word.is_empty());
    let word = word.unwrap_or_default();
    let mut pairs = word.chars().zip(word.char_indices().skip(1));
    let hump = pairs.by_ref().filter(|(a, (_, b))| a.is_lowercase() && b.is_uppercase()).last();
    words.iter().any(|own| own.eq_ignore_ascii_case(&word[hump.map_or(0, |(_, (at, _))| at)..]))
}

/// A column whose first cells differ, as those of a label do.
pub struct Candidate<'a> {
    /// `None` without a header.
    pub name: Option<&'a str>,
    /// Whether only labels stand to its left.
    pub is_first: bool,
    /// Whether it is the only column whose values mostly differ.
    pub is_alone: bool,
    pub cells: &'a [Cow<'a, str>],
}

impl Candidate<'_> {
    pub fn is_label(&self) -> bool {
        let (n, name) = (self.cells.len(), self.name.unwrap_or_default());
        let values = || self.cells.iter().map(|cell| &**cell).filter(|cell| !is_missing(cell));
        let n_values = n_distinct(values());
        let numbers: Vec<_> = values().filter_map(number).collect();
        let is_text = 2 * numbers.len() < n_values;
        // pandas and R write their labels under no name, and pandas lets them repeat.
        if self.is_first && self.name == Some("") {
            return is_text || n_values >= n.min(3);
        }
        let is_binary = !is_text && numbers.iter().all(|number| number.abs() <= 1.0);
        if names_labels(name) && !is_binary || n >= FEW_ROWS && values().all(is_timestamp) {
            return 2 * n_values > n;
        }
        let least_rows = match ends_with_any(name, &LIKELY_WORDS) {
            true => FEW_ROWS,
            false if self.is_first => SOME_ROWS,
            false => MANY_ROWS,
        };
        // A row of totals has no label.
        if n_values < values().count() || n_values + 1 + n / 50 < n || n_values < least_rows {
            return false;
        }
        if is_text {
            // Prices and percentages are measurements.
            return values().any(|cell| cell.contains(|c: char| c.is_alphabetic() || c == '-'));
        }
        // Measurements may all differ too, so numbers must also look like a numbering.
        let rises = numbers.is_sorted();
        if numbers.iter().any(|number| number.fract() != 0.0) {
            return rises && name.to_lowercase().starts_with("time");
        }
        let range = numbers.iter().fold(f64::MIN, |a, &b| a.max(b))
            - numbers.iter().fold(f64::MAX, |a, &b| a.min(b));
        let is_shuffled = range < n as f64 || self.name.is_none() && self.is_alone && range > 255.0;
        least_rows == FEW_ROWS
            || rises && (range < n as f64 || self.is_first && n >= 2 * FEW_ROWS)
            || self.is_first && is_shuffled && n >= MANY_ROWS
    }
}

/// Whether a cell is a date with or without a time of day, or a time with seconds.
pub fn is_timestamp(cell: &str) -> bool {
    let is_triple = |mark| {
        let mut parts = cell.split(mark);
        (0..3).all(|_| parts.next().is_some_and(|part| part.starts_with(char::is_numeric)))
    };
    ['-', '/', '.', ':'].into_iter().any(is_triple)
}
