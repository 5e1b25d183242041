//! Finding where a table starts, what separates its cells and which line names its columns.

use std::collections::HashSet;

use super::cell::{complaint, is_missing, show, value};
use super::lines::{Line, Lines, Splitter, is_comment, is_digit_line};
use crate::Run;
use crate::error::{Error, Result, reject};

/// A file with more lines than this above its first row is taken to have no rows.
const MAX_LINES_ABOVE: usize = 1000;
/// In this many rows, a variable must repeat a value.
const MORE_THAN_ALL_VALUES: usize = 257;

pub struct Layout<'a> {
    /// `None` if each line is a run of digits.
    pub splitter: Option<Splitter>,
    pub header: Option<Header>,
    pub has_row_labels: bool,
    /// The values in a row.
    pub width: usize,
    /// The line that settles the width.
    pub width_line: usize,
    /// The lines from the first row on.
    pub rows: Lines<'a>,
}

pub struct Header {
    pub line: usize,
    pub names: Vec<String>,
    /// The last name, if the names count up from 0 or 1 and so might be a row after all.
    pub counts_up_to: Option<usize>,
}

impl<'a> Layout<'a> {
    pub fn find(lines: Lines<'a>, has_header: Option<bool>, run: &Run) -> Result<Self> {
        let (above, first) = find_first_row(lines.clone(), run)?;
        match first.separator() {
            None if is_digit_line(first) => Self::of_digits(lines, &above, first, has_header),
            separator => {
                let splitter = Splitter::new(separator.unwrap_or(b','));
                Self::of_cells(lines, &above, first, has_header, splitter)
            }
        }
    }

    fn of_digits(
        lines: Lines<'a>,
        above: &[Line],
        first: Line,
        has_header: Option<bool>,
    ) -> Result<Self> {
        let width = first.text.trim().len();
        for line in above {
            let text = line.text.trim();
            let n_digits = text.bytes().filter(u8::is_ascii_digit).count();
            let n_leading_bits = text.bytes().take_while(|byte| b"01?".contains(byte)).count();
            if 2 * n_digits >= text.len().max(width) || n_leading_bits >= width {
                // It is a damaged row, not a title, and reading it will say how.
                let rows = lines.starting_at(line.number);
                return Ok(Self::without_header(None, width, first, rows));
            }
        }
        let mut layout = Self::without_header(None, width, first, lines.starting_at(first.number));
        if has_header == Some(true) {
            let names =
                above.last().map(|&line| (line.number, cells(&mut own_splitter(line), line)));
            let Some((line, names)) = names.filter(|(_, names)| names.len() == width) else {
                reject!("no line above line {} names its {width} columns", first.number);
            };
            layout.header = Some(Header { line, names, counts_up_to: None });
        }
        Ok(layout)
    }

    fn of_cells(
        lines: Lines<'a>,
        above: &[Line],
        first: Line,
        has_header: Option<bool>,
        mut splitter: Splitter,
    ) -> Result<Self> {
        let first_cells = cells(&mut splitter, first);
        let width = first_cells.len();
        let mut header = match has_header {
            Some(false) => None,
            _ => header_above(above, width, has_header.is_some(), &mut splitter)?,
        };
        if header.is_none() {
            for &title in above {
                check_title(title, width, &mut splitter)?;
            }
            let counts_up_to = counts_up_to(&first_cells).filter(|_| has_header.is_none());
            if has_header == Some(true) {
                header = Some(promised_header(lines.clone(), first, first_cells, &mut splitter)?);
            } else if counts_up_to.is_some() {
                header = Some(Header { line: first.number, names: first_cells, counts_up_to });
            }
        }
        let Some(mut header) = header else {
            return Ok(Self::without_header(
                Some(splitter),
                width,
                first,
                lines.starting_at(first.number),
            ));
        };

        // pandas and R write row labels under an empty name, or under none.
        let mut rows = lines.starting_at(header.line);
        rows.take_line();
        let is_unnamed = header.names[0].is_empty();
        let mut first_rows = rows.clone().map(|row| cells(&mut splitter, row)).peekable();
        let is_short = first_rows.peek().is_some_and(|row| row.len() == header.names.len() + 1);
        let has_row_labels = (is_unnamed || is_short) && start_with_labels(first_rows, is_unnamed);
        if has_row_labels {
            header.names.drain(..usize::from(is_unnamed));
            // A label may well start with #.
            rows.keep_comments();
        } else if is_short
            && splitter.separator == b' '
            && has_header.is_none()
            && header.line < first.number
        {
            // It was a title after all.
            return Ok(Self::without_header(Some(splitter), width, first, rows));
        }
        let (width, width_line) = (header.names.len(), header.line);
        Ok(Self {
            splitter: Some(splitter),
            header: Some(header),
            has_row_labels,
            width,
            width_line,
            rows,
        })
    }

    fn without_header(
        splitter: Option<Splitter>,
        width: usize,
        first: Line,
        rows: Lines<'a>,
    ) -> Self {
        Self {
            splitter,
            header: None,
            has_row_labels: false,
            width,
            width_line: first.number,
            rows,
        }
    }
}

/// The lines above the first that is mostly values, and that line.
fn find_first_row<'a>(lines: Lines<'a>, run: &Run) -> Result<(Vec<Line<'a>>, Line<'a>)> {
    let mut above = Vec::new();
    for line in lines.take(MAX_LINES_ABOVE) {
        run.check()?;
        if is_digit_line(line) {
            return Ok((above, line));
        }
        let cells = cells(&mut own_splitter(line), line);
        // The first cell may be a row label.
        let judged = &cells[usize::from(cells.len() > 2 && value(&cells[0]).is_none())..];
        if 2 * judged.iter().filter(|cell| value(cell).is_some()).count() > judged.len() {
            return Ok((above, line));
        }
        above.push(line);
    }
    match above[..] {
        [] => reject!("the file has no rows"),
        [only] => {
            reject!("the file has no rows of numbers; line {} is {}", only.number, show(only.text))
        }
        // The first line may well be a header, so the second tells more.
        [_, second, ..] => Err(Error::Input(first_bad_cell(second, &mut own_splitter(second)))),
    }
}

/// The header, if the last line above the first row is one.
fn header_above(
    above: &[Line],
    width: usize,
    is_promised: bool,
    splitter: &mut Splitter,
) -> Result<Option<Header>> {
    let Some((&line, earlier)) = above.split_last() else {
        return Ok(None);
    };
    let names = cells(splitter, line);
    let is_title = match splitter.separator {
        b' ' => names.len() != width && names.len() + 1 != width,
        _ => names.len() == 1 && width > 1,
    };
    let previous = earlier.last().filter(|previous| previous.number + 1 == line.number);
    let follows_names = previous.is_some_and(|&previous| {
        let filled = cells(splitter, previous).iter().filter(|cell| !cell.is_empty()).count();
        filled == width && width > 1 && splitter.separator != b' '
    });
    if is_title && follows_names && splitter.split(line.text).count() == width {
        // Between the header and the rows, a line of the table's width is a damaged row.
        return Err(Error::Input(first_bad_cell(line, splitter)));
    }
    if is_title || (!is_promised && could_be_row(&names, width)) {
        return Ok(None);
    }
    if let Some(&previous) = previous {
        check_title(previous, width, splitter)?;
        if follows_names {
            reject!(
                "lines {} and {} both look like a header; keep one of them",
                previous.number,
                line.number
            );
        }
    }
    Ok(Some(Header { line: line.number, names, counts_up_to: None }))
}

/// The header that the caller promised, where no line of words stands above the first row: a
/// comment directly above, as NumPy writes names, or else that line itself.
fn promised_header(
    mut lines: Lines,
    first: Line,
    first_cells: Vec<String>,
    splitter: &mut Splitter,
) -> Result<Header> {
    let is_row = first_cells.iter().all(|cell| value(cell).is_some());
    if is_row && counts_up_to(&first_cells).is_none() {
        lines.keep_comments();
        let above = lines.starting_at(first.number - 1).next();
        if let Some(line) = above.filter(|line| is_comment(line.text)) {
            let text = line.text.trim_start().trim_start_matches('#');
            let names = cells(splitter, Line { text, ..line });
            if names.len() == first_cells.len() && !could_be_row(&names, names.len()) {
                return Ok(Header { line: line.number, names, counts_up_to: None });
            }
        }
        if repeats_numbers(&first_cells) {
            reject!("no line above line {} names its {} columns", first.number, first_cells.len());
        }
    }
    Ok(Header { line: first.number, names: first_cells, counts_up_to: None })
}

/// A damaged row must not pass for a title.
fn check_title(line: Line, width: usize, splitter: &mut Splitter) -> Result<()> {
    let cells = cells(splitter, line);
    if !could_be_row(&cells, width) {
        return Ok(());
    }
    let problem = first_bad_cell(line, splitter);
    match cells.iter().all(|cell| is_data(cell) || is_missing(cell)) {
        true => Err(Error::Input(problem)),
        false => reject!("{problem}; if that line names the columns, pass header=True (--header)"),
    }
}

/// Whether a line has no words, is a whole row and then a remark, or has the table's width and
/// cells that are no names.
fn could_be_row(cells: &[String], width: usize) -> bool {
    cells.iter().all(|cell| is_data(cell) || is_missing(cell))
        || cells.get(..width).is_some_and(|row| row.iter().all(|cell| is_data(cell)))
        || (cells.len() == width
            && (cells.iter().any(|cell| is_data(cell)) || repeats_numbers(cells)))
}

/// Whether the cells are numbers and not all different, as in a row of the missing-value code -9.
fn repeats_numbers(cells: &[String]) -> bool {
    cells.iter().all(|cell| cell.parse::<f64>().is_ok()) && !all_differ(cells.iter())
}

pub fn all_differ<'a>(mut cells: impl Iterator<Item = &'a String>) -> bool {
    let mut seen = HashSet::new();
    cells.all(|cell| seen.insert(cell))
}

/// A value or a fraction. Large whole numbers, such as years, are often names.
pub fn is_data(cell: &str) -> bool {
    value(cell).is_some() || cell.parse::<f64>().is_ok_and(|number| number.fract() != 0.0)
}

fn first_bad_cell(line: Line, splitter: &mut Splitter) -> String {
    let cells = cells(splitter, line);
    let column = cells.iter().position(|cell| value(cell).is_none()).unwrap_or(0);
    complaint(line.number, column, &cells[column])
}

/// A line's cells, without the empty ones at its end. There is at least one.
fn cells(splitter: &mut Splitter, line: Line) -> Vec<String> {
    let mut cells: Vec<_> = splitter.split(line.text).map(String::from).collect();
    cells.resize(cells.iter().rposition(|cell| !cell.is_empty()).unwrap_or(0) + 1, String::new());
    cells
}

fn own_splitter(line: Line) -> Splitter {
    Splitter::new(line.separator().unwrap_or(b','))
}

/// The last cell, if the cells count up from 0 or 1, as pandas names columns that have no names.
fn counts_up_to(cells: &[String]) -> Option<usize> {
    let skipped = usize::from(cells[0].is_empty());
    let numbers: Vec<usize> =
        cells[skipped..].iter().map(|cell| cell.parse().ok()).collect::<Option<_>>()?;
    let (&first, &last) = (numbers.first()?, numbers.last()?);
    (first <= 1 && numbers.iter().copied().eq(first..=last) && last + skipped >= 3).then_some(last)
}

/// Whether the rows start with labels. Under an empty name, three that differ are enough, as pandas
/// lets labels repeat. Under a header that is merely short, the column must be unlike any variable.
fn start_with_labels(rows: impl Iterator<Item = Vec<String>>, is_unnamed: bool) -> bool {
    let n_judged = if is_unnamed { 3 } else { MORE_THAN_ALL_VALUES };
    let labels: Vec<_> = rows.take(n_judged).map(|mut row| row.swap_remove(0)).collect();
    all_differ(labels.iter())
        && (is_unnamed || labels.iter().any(|label| value(label).is_none_or(|value| value > 1)))
}
