//! Finding the first row of a table of text. Where any word may be a value, what sets titles and
//! names apart is that they do not come again further down.

use std::borrow::Cow;

use foldhash::{HashMap, HashSet};

use super::CategoryOptions;
use super::shape::{Shape, filled};
use crate::data::cell::{canonical, is_missing};
use crate::data::layout::{all_differ, counts_up_to, is_data};
use crate::data::lines::{Line, Lines, is_comment};
use crate::error::{Result, reject};

const SAMPLE_LINES: usize = 2000;
const SAMPLE_BYTES: usize = 1 << 17;
const FEWEST_SAMPLE_LINES: usize = 32;
/// A line is no row if a row would be as unlike the others with less than this chance.
const UNLIKELY: f64 = 0.05;

pub struct Start<'a> {
    pub shape: Shape,
    pub sample: Sample,
    pub names: Option<Vec<String>>,
    pub has_row_labels: bool,
    /// The lines from the first row on, with comments.
    pub rows: Lines<'a>,
}

impl<'a> Start<'a> {
    pub fn find(mut lines: Lines<'a>, options: CategoryOptions) -> Result<Self> {
        lines.keep_comments();
        let first_lines = sample_lines(lines.clone());
        // Lines that start with # are rows where nothing but a header is left without them.
        let plain: Vec<_> = first_lines.iter().copied().filter(|l| !is_comment(l.text)).collect();
        let unspaced = first_lines.iter().copied().filter(|line| !line.text.starts_with("# "));
        let judged = if plain.len() > 1 { plain } else { unspaced.collect() };
        let mut shape = Shape::of(&judged);
        let mut table: Vec<_> = judged.iter().map(|&line| (line, shape.cells(line))).collect();
        let is_whole = |cells: &[String]| cells.len() == shape.n_split;
        let whole: Vec<_> = table.iter().map(|(_, cells)| cells).filter(|c| is_whole(c)).collect();
        if whole.is_empty() {
            reject!("the file has no rows");
        }
        let sample = Sample::new(&whole, options.known_values);
        // One row that is longer than all others is ragged, and adds no column.
        let mut lengths: Vec<_> = whole.iter().map(|cells| filled(cells).len()).collect();
        lengths.sort_unstable();
        let width = lengths[lengths.len() - 1 - usize::from(lengths.len() > 2)];

        let is_title = |cells: &[String]| {
            let n_filled = filled(cells).len();
            let fits = n_filled + 1 >= width || is_whole(cells);
            let is_alone = n_filled == 1 && (width > 2 || !is_whole(cells));
            (is_alone || !fits) && sample.n_like_values(cells, is_whole(cells)) == 0
        };
        let n_titles = table.iter().take_while(|(_, cells)| is_title(cells)).count();
        table.drain(..n_titles.min(table.len() - 1));
        let (first, cells) = &table[0];
        let rest: Vec<_> = table[1..].iter().map(|(_, cells)| cells).collect();
        let has_labels = rest.first().is_some_and(|row| filled(row).len() > 1)
            && all_differ(rest.iter().take(3).map(|row| &row[0]));
        let names = filled(cells);
        let is_short = has_labels && cells.len() + 1 == shape.n_split && names.len() + 1 >= width;
        let padded = [&vec![String::new(); usize::from(is_short)], names].concat();
        let rest: Vec<_> = rest.into_iter().filter(|row| is_whole(row)).collect();
        let is_header = match options.header {
            Some(is_header) => is_header,
            None => is_header(first.number, &padded, &rest, options.known_values)?,
        };

        (shape.width, shape.width_line) = (width, first.number);
        if !is_header {
            let is_row = |(_, cells): &&(Line, Vec<String>)| filled(cells).len() == width;
            shape.width_line = table.iter().find(is_row).map_or(0, |(line, _)| line.number);
            // A row that starts with # may stand above the first that does not.
            let last_title = judged[..judged.len() - table.len()].last();
            let rows = lines.starting_at(last_title.map_or(1, |title| title.number + 1));
            return Ok(Self { shape, sample, names: None, has_row_labels: false, rows });
        }
        shape.width = padded.len();
        shape.n_split = shape.n_split.max(shape.width);
        if let Some((line, cells)) = table.get(1) {
            if shape.width > cells.len() {
                return Err(line.wrong_width(cells.len(), first.number, shape.width));
            }
            if options.header.is_none() && is_header_too(line.number, cells, &rest) {
                reject!(
                    "lines {} and {} both look like a header; keep one of them",
                    first.number,
                    line.number
                );
            }
        }
        let has_row_labels = has_labels && padded[0].is_empty();
        let mut rows = lines.starting_at(first.number);
        rows.take_line();
        let names = Some(padded[usize::from(has_row_labels)..].to_vec());
        Ok(Self { shape, sample, names, has_row_labels, rows })
    }
}

fn sample_lines(lines: Lines) -> Vec<Line> {
    let mut bytes = 0;
    let within_budget = |&(index, line): &(usize, Line)| {
        bytes += if is_comment(line.text) { 0 } else { line.text.len() };
        index < FEWEST_SAMPLE_LINES || bytes < SAMPLE_BYTES
    };
    lines.take(SAMPLE_LINES).enumerate().take_while(within_budget).map(|(_, line)| line).collect()
}

/// How often each value comes in each column of the first rows.
#[derive(Default)]
pub struct Sample {
    columns: Vec<HashMap<String, usize>>,
    known: HashSet<String>,
}

impl Sample {
    fn new(rows: &[&Vec<String>], known: &[String]) -> Self {
        let mut columns = vec![HashMap::default(); rows.first().map_or(0, |row| row.len())];
        for row in rows {
            for (column, cell) in columns.iter_mut().zip(*row) {
                *column.entry(key(cell).into_owned()).or_default() += 1;
            }
        }
        Self { columns, known: known.iter().map(|value| key(value).into_owned()).collect() }
    }

    fn count(&self, column: usize, cell: &str) -> usize {
        self.columns.get(column).and_then(|counts| counts.get(&*key(cell))).map_or(0, |&n| n)
    }

    /// `is_counted` tells whether the cell's own line is in the sample.
    fn is_like_value(&self, column: usize, cell: &str, is_counted: bool) -> bool {
        let is_among_numbers = || is_number(cell) && self.holds_numbers(column);
        !cell.is_empty()
            && (self.count(column, cell) > usize::from(is_counted)
                || self.known.contains(&*key(cell))
                || is_data(cell)
                || is_among_numbers() && self.chance_of_new(column) > 0.25)
    }

    fn n_like_values(&self, cells: &[String], is_counted: bool) -> usize {
        (cells.iter().enumerate())
            .filter(|(at, cell)| self.is_like_value(*at, cell, is_counted))
            .count()
    }

    fn holds_numbers(&self, column: usize) -> bool {
        self.columns.get(column).is_some_and(|counts| {
            counts.keys().any(|value| is_number(value))
                && counts.keys().all(|value| is_number(value) || is_missing(value))
        })
    }

    /// The chance that one more row brings a new value, judged by the values that came only once.
    fn chance_of_new(&self, column: usize) -> f64 {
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

fn key(cell: &str) -> Cow<'_, str> {
    let cell = canonical(cell);
    if cell.chars().any(char::is_uppercase) { cell.to_lowercase().into() } else { cell.into() }
}

fn is_number(cell: &str) -> bool {
    cell.parse::<f64>().is_ok_and(f64::is_finite)
}

fn is_header_too(line: usize, cells: &[String], rows: &[&Vec<String>]) -> bool {
    rows.len() > FEWEST_SAMPLE_LINES && is_header(line, filled(cells), &rows[1..], &[]) == Ok(true)
}

fn is_header(
    line: usize,
    cells: &[String],
    rows: &[&Vec<String>],
    known: &[String],
) -> Result<bool> {
    let sample = Sample::new(rows, known);
    let (mut n_names, mut n_values, mut chance_of_row) = (0, 0, 1.0);
    // pandas numbers the columns that have no names, and a class column may stand beside them.
    let numbered = [cells, &cells[1.min(cells.len())..], &cells[..cells.len().saturating_sub(1)]];
    let is_numbered = numbered.iter().any(|part| !part.is_empty() && counts_up_to(part).is_some());
    for (column, cell) in cells.iter().enumerate().filter(|(_, cell)| !is_missing(cell)) {
        let is_unseen_number = is_numbered && sample.count(column, cell) == 0;
        if sample.is_like_value(column, cell, false) && !is_unseen_number {
            n_values += 1;
        } else {
            n_names += 1;
            let is_word_above_numbers = !is_number(cell) && sample.holds_numbers(column);
            chance_of_row *= if is_word_above_numbers { 0.0 } else { sample.chance_of_new(column) };
        }
    }
    let is_unlike_a_row = chance_of_row < UNLIKELY || !known.is_empty();
    let repeats = !all_differ(cells.iter().filter(|cell| !cell.is_empty()));
    if is_unlike_a_row && (n_values == 0 || is_numbered && n_names >= n_values) && n_names > 0 {
        return Ok(true);
    }
    if n_values >= n_names || !is_unlike_a_row && (n_values > 0 || repeats) {
        return Ok(false);
    }
    reject!(
        "line {line} could be column names or a row; \
         pass header=True (--header) or header=False (--no-header)"
    )
}
