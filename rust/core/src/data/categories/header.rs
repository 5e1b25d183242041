//! Finding the first row of a table of text. Where any word may be a value, what sets titles and
//! names apart is that they do not come again further down.

use super::sample::{Sample, is_number, key};
use super::shape::{Shape, filled};
use super::{CategoryOptions, Earlier};
use crate::data::layout::all_differ;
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

type Cells = Vec<String>;

impl<'a> Start<'a> {
    pub fn find(mut lines: Lines<'a>, options: CategoryOptions) -> Result<Self> {
        lines.keep_comments();
        let first_lines = sample_lines(lines.clone());
        // Lines that start with # are rows where nothing but a header is left without them.
        let plain: Vec<_> = first_lines.iter().copied().filter(|l| !is_comment(l.text)).collect();
        let unspaced = first_lines.iter().copied().filter(|line| !line.text.starts_with("# "));
        let judged = if plain.len() > 1 { plain } else { unspaced.collect() };
        let mut shape = Shape::of(&judged)?;
        let all: Vec<_> = judged.iter().map(|&line| (line, shape.cells(line))).collect();
        let n_split = shape.n_split;
        let whole_rows = |first: usize| -> Vec<&Cells> {
            all[first..]
                .iter()
                .map(|(_, cells)| cells)
                .filter(|cells| cells.len() == n_split)
                .collect()
        };
        // One row that is longer than all others is ragged, and adds no column.
        let mut lengths: Vec<_> =
            whole_rows(0).into_iter().map(|cells| filled(cells).len()).collect();
        lengths.sort_unstable();
        let Some(&width) = lengths.iter().nth_back(usize::from(lengths.len() > 2)) else {
            reject!("the file has no rows");
        };
        let sample = Sample::new(&whole_rows(0), options.earlier.unwrap_or_default().values);

        let may_be_title = |(_, cells): &&(Line, Cells)| {
            let (n_filled, is_whole) = (filled(cells).len(), cells.len() == n_split);
            let is_alone = n_filled == 1 && (width > 2 || !is_whole);
            (is_alone || n_filled + 1 < width && !is_whole)
                && sample.n_like_values(cells, is_whole) == 0
        };
        let n_titles = all[..all.len() - 1].iter().take_while(may_be_title).count();
        let ((first, cells), rows) = (&all[n_titles], whole_rows(n_titles + 1));
        // R leaves out the name of its row labels, and pandas leaves it empty.
        let is_short = cells.len() + 1 == n_split
            && filled(cells).len() + 1 >= width
            && rows.first().is_some_and(|row| filled(row).len() > 1)
            && all_differ(rows.iter().take(3).map(|row| &row[0]));
        let mut header =
            (*first, [&vec![String::new(); usize::from(is_short)], filled(cells)].concat());
        let verdict = is_header(first.number, &header.1, &rows, options.earlier);
        if options.header == Some(true) && verdict == Ok(false) {
            header = commented_header(&first_lines, *first, &mut shape, &sample).unwrap_or(header);
        }

        if !options.header.map_or(verdict, Ok)? {
            // Above rows alone, a single word may be what is left of a row.
            let is_clear = |at: usize| {
                let (line, cells) = &all[at];
                cells[0].contains([' ', '='])
                    || all[at + 1].0.number > line.number + 1
                    || sample.holds_numbers(1) && cells.len() < n_split
            };
            let n_titles = (0..n_titles).rfind(|&at| is_clear(at)).map_or(0, |last| last + 1);
            let first_row = all[n_titles..].iter().find(|(_, cells)| filled(cells).len() == width);
            (shape.width, shape.width_line) = (width, first_row.map_or(0, |(line, _)| line.number));
            // A row that starts with # may stand above the first that does not.
            let rows =
                lines.starting_at(all[..n_titles].last().map_or(1, |(title, _)| title.number + 1));
            return Ok(Self { shape, sample, names: None, has_row_labels: false, rows });
        }
        let (line, mut names) = header;
        (shape.width, shape.width_line) = (names.len(), line.number);
        shape.n_split = n_split.max(shape.width);
        if let Some((second, cells)) = all.get(n_titles + 1) {
            if shape.width > cells.len() {
                return Err(second.wrong_width(cells.len(), line.number, shape.width));
            }
            let is_header_too =
                || is_header(second.number, filled(cells), &rows[1..], None) == Ok(true);
            // A few rows say little, unless they are numbers and the line is a row of units.
            let has_numbers = |cells: &Cells| cells.iter().any(|cell| is_number(cell));
            let is_telling = rows.len() > FEWEST_SAMPLE_LINES
                || rows.len() > 2
                    && !has_numbers(cells)
                    && rows[1..].iter().all(|row| has_numbers(row));
            if options.header.is_none() && is_telling && is_header_too() {
                reject!(
                    "lines {} and {} both look like a header; keep one of them",
                    line.number,
                    second.number
                );
            }
        }
        let has_row_labels = names.len() > 1 && names[0].is_empty();
        names.drain(..usize::from(has_row_labels));
        let mut rows = lines.starting_at(line.number);
        rows.take_line();
        Ok(Self { shape, sample, names: Some(names), has_row_labels, rows })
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

/// Names in a comment directly above the first row, as NumPy writes them.
fn commented_header<'a>(
    lines: &[Line<'a>],
    first: Line,
    shape: &mut Shape,
    sample: &Sample,
) -> Option<(Line<'a>, Cells)> {
    let &line =
        lines.iter().find(|line| line.number + 1 == first.number && is_comment(line.text))?;
    let mut names = shape.cells(line);
    if names[0] != "#" {
        names[0] = names[0].trim_start_matches(['#', ' ']).into();
    }
    let fits =
        names.len() == shape.n_split && 2 * sample.n_like_values(&names, false) < names.len();
    fits.then(|| (line, filled(&names).to_vec()))
}

fn is_header(
    line: usize,
    cells: &[String],
    rows: &[&Cells],
    earlier: Option<Earlier>,
) -> Result<bool> {
    let Earlier { names, values } = earlier.unwrap_or_default();
    let is_known_name = |cell: &&String| names.iter().any(|name| key(name) == key(cell));
    let n_known = cells.iter().filter(is_known_name).count();
    if n_known > 0 && (n_known >= names.len() || 2 * n_known > cells.len()) {
        return Ok(true);
    }
    // A few copies of the line do not make it a row: exports are joined with their headers.
    let (copies, others): (Vec<_>, Vec<_>) = rows.iter().partition(|row| filled(row) == cells);
    let is_rarely_copied =
        !copies.is_empty() && 20 * copies.len() < others.len() && cells.len() > 1;
    let sample = Sample::new(if is_rarely_copied { &others } else { rows }, values);
    // pandas numbers the columns that have no names, and a class column may stand beside them.
    let parts = [cells, &cells[1.min(cells.len())..], &cells[..cells.len().saturating_sub(1)]];
    let is_numbered = parts.iter().any(|part| part.len() > 2 && counts_up(part));
    if cells.first().is_some_and(String::is_empty) && counts_up(parts[1]) && !rows.is_empty() {
        return Ok(true);
    }

    let (mut n_names, mut n_values, mut chance_of_row) = (0, 0, 1.0);
    for (column, cell) in cells.iter().enumerate().filter(|(_, cell)| !cell.is_empty()) {
        let is_unseen_number = is_numbered && sample.count(column, cell) == 0;
        if sample.is_like_value(column, cell, false) && !is_unseen_number {
            n_values += 1;
        } else {
            n_names += 1;
            let is_word_above_numbers = !is_number(cell) && sample.holds_numbers(column);
            chance_of_row *= if is_word_above_numbers { 0.0 } else { sample.chance_of_new(column) };
        }
    }
    let (is_unlike_a_row, follows_plain_rows) =
        (chance_of_row < UNLIKELY, earlier.is_some() && names.is_empty());
    let is_in_doubt = is_rarely_copied || follows_plain_rows && chance_of_row > 0.0;
    if is_unlike_a_row && (4 * n_values < n_names || is_numbered) && !is_in_doubt {
        return Ok(true);
    }
    let repeats = !all_differ(cells.iter().filter(|cell| !cell.is_empty()));
    let is_row = match is_unlike_a_row {
        true => n_values > n_names,
        false => n_values > 0 || repeats || follows_plain_rows,
    };
    if is_row && !(is_numbered && cells.len() > 3 && copies.is_empty() && earlier.is_none()) {
        return Ok(false);
    }
    reject!(
        "line {line} could be column names or a row; \
         pass header=True (--header) or header=False (--no-header)"
    )
}

/// Whether the cells are the numbers from 0 or 1 on.
fn counts_up(cells: &[String]) -> bool {
    let first =
        cells.first().and_then(|cell| cell.parse().ok()).filter(|&first: &usize| first <= 1);
    first.is_some_and(|first| {
        cells.iter().zip(first..).all(|(cell, number)| *cell == number.to_string())
    })
}
