//! Finding the titles, the header and the first row of a table of separated cells.

use super::cell::{are_alike, is_missing, is_word, n_distinct, number};
use super::names::{Comparison, Verdict, judge};
use super::options::Options;
use super::records::{BLANKS, Record};
use super::sample::{Line, Sample};
use super::totals::{is_named_summary, is_summary};
use crate::error::{Choice, Error, Result, reject};

/// More titles than these may be a table of another shape.
const USUAL_TITLES: usize = 10;
/// What SurveyMonkey writes below a question that has one column.
const RESPONSES: [&str; 2] = ["Response", "Open-Ended Response"];

/// The top of a table.
#[derive(Default)]
pub struct Head<'a> {
    pub names: Option<Vec<String>>,
    /// The cells of a row, and the line that settles their number.
    pub width: usize,
    pub width_line: usize,
    /// The last record that is no row.
    pub last: Option<Record<'a>>,
    pub notes: Vec<String>,
}

/// The first lines of a file, most of which split into `n_split` cells.
pub struct Top<'s, 'a> {
    all: &'s [Line<'a>],
    /// Those that hold something and are no comments.
    lines: Vec<&'s Line<'a>>,
    n_split: usize,
    width: usize,
    has_blanks: bool,
}

impl<'s, 'a> Top<'s, 'a> {
    pub fn new(all: &'s [Line<'a>], separator: u8, n_split: usize) -> Result<Self> {
        let filled = || all.iter().filter(|line| !line.is_empty());
        let mut lines: Vec<_> = filled().filter(|line| !line.record.starts_with_hash()).collect();
        // Lines that start with # are the table where nothing but a header is left without them.
        if lines.len() < 2 {
            let is_table =
                |line: &&Line| !line.record.starts_with_hash() || line.cells.len() == n_split;
            lines =
                filled().filter(|l| !l.record.text.starts_with("# ")).filter(is_table).collect();
        }
        // One row that is longer than all others is ragged, and adds no column.
        let whole = lines.iter().filter(|line| line.cells.len() == n_split);
        let mut lengths: Vec<_> = whole.map(|line| line.length()).collect();
        lengths.sort_unstable();
        let (longest, next) = (lengths.pop(), lengths.pop().filter(|_| !lengths.is_empty()));
        let Some(width) = next.filter(|&next| next + 1 == n_split).or(longest) else {
            reject!("the file has no rows");
        };
        Ok(Self { all, lines, n_split, width, has_blanks: separator == BLANKS })
    }

    /// The rows from the line at `first` on, without what may be more headers or totals.
    fn plain_rows(&self, first: usize) -> Vec<&'s Line<'a>> {
        let mut rows = self.lines[first.min(self.lines.len())..].to_vec();
        rows.retain(|line| self.is_whole(line));
        if rows.iter().filter(|line| is_named_summary(line)).count() < 3.min(rows.len()) {
            rows.retain(|line| !is_named_summary(line));
        }
        if rows.len() > 12 { rows[2..rows.len() - 1].to_vec() } else { rows }
    }

    pub fn rows_below(&self, head: &Head) -> Vec<Line<'a>> {
        let last = head.last.map_or(0, |last| last.line);
        let first = self.lines.partition_point(|line| line.record.line <= last);
        self.plain_rows(first).into_iter().cloned().collect()
    }

    fn rows(&self, first: usize) -> Sample<'s> {
        Sample(self.plain_rows(first))
    }

    fn is_whole(&self, line: &Line) -> bool {
        line.cells.len() == self.n_split || line.length() == self.width
    }

    pub fn head(&self, options: &Options) -> Result<Head<'a>> {
        let n_titles = (0..self.lines.len() - 1).take_while(|&at| self.may_be_title(at)).count();
        let (first, rows) = (self.lines[n_titles], self.rows(n_titles + 1));
        let verdict = match self.lacks_label_name(n_titles) {
            true => judge(&with_empty_first(first), &rows, options.earlier),
            false => judge(first, &rows, options.earlier),
        };
        let commented =
            self.commented_header(n_titles, options).filter(|_| verdict != Verdict::Names);
        let mut head = match (options.header, verdict, commented) {
            (Some(false), ..) | (None, Verdict::Row, None) => self.without_header(n_titles),
            (_, _, Some(line)) => self.named(&line),
            (None, Verdict::Unclear, None) => {
                let cause = format!("line {} could be column names or a row", first.record.line);
                return Err(Error::Ambiguous { cause, choice: Choice::Header });
            }
            (Some(true), Verdict::Row, None) if repeats_numbers(first) => {
                reject!("no line above line {} names its {} columns", first.record.line, self.width)
            }
            _ => self.with_header(n_titles, options)?,
        };
        if n_titles > USUAL_TITLES {
            head.notes.push(format!("the {n_titles} lines above the table were read as titles"));
        }
        Ok(head)
    }

    /// Whether a line is too short for the table, or is set apart from a header below it.
    fn may_be_title(&self, at: usize) -> bool {
        let (line, next) = (self.lines[at], self.lines[at + 1]);
        let is_sparse = 2 * line.filled().count() < self.width && !is_survey_monkey(line, next);
        let is_set_apart = || {
            self.ends_paragraph(at)
                && self.is_whole(next)
                && judge(next, &self.rows(at + 2), None) == Verdict::Names
        };
        let is_lone_word = line.filled().count() == 1 && self.width == 2 && line.length() == 1;
        if !self.is_whole(line) {
            return !self.lacks_label_name(at);
        }
        let rows = self.rows(at + 1);
        let has_values = |line: &Line| line.filled().any(|(at, cell)| rows.holds(at, cell));
        // Prose may split like a row by chance, and then more of it follows.
        let is_amid_prose = (self.has_blanks || !self.is_whole(next))
            && next.filled().all(|(_, cell)| is_word(cell))
            && !has_values(next)
            && (0..self.width).all(|column| !rows.holds_words(column))
            && rows.cells(self.width - 1).any(|cell| number(cell).is_some());
        (is_sparse || is_lone_word || is_amid_prose) && !has_values(line) || is_set_apart()
    }

    fn ends_paragraph(&self, at: usize) -> bool {
        let (line, next) = (self.lines[at].record, self.lines[at + 1].record);
        next.index > line.index + 1
    }

    /// R writes no name for its row labels, so its header is one cell short.
    fn lacks_label_name(&self, at: usize) -> bool {
        let line = self.lines[at];
        line.cells.len() + 1 == self.n_split && line.length() + 1 == self.width && {
            let rows = Sample(self.lines[at + 1..].to_vec());
            // Bits would all differ in two rows by chance.
            rows.0.iter().take(3).all(|row| self.is_whole(row))
                && !rows.0.is_empty()
                && !self.ends_paragraph(at)
                && n_distinct(rows.cells(0)) == rows.0.len()
                && rows.cells(0).any(|cell| number(cell).is_none_or(|number| number > 1.0))
                && rows.0.iter().any(|row| row.length() > 1)
                && judge(rows.0[0], &self.rows(at + 2), None) != Verdict::Names
        }
    }

    /// Above rows alone, a short line may be what is left of a row. The table then starts there.
    fn without_header(&self, n_titles: usize) -> Head<'a> {
        let rows = self.rows(n_titles);
        let is_title = |&at: &usize| {
            let line = self.lines[at];
            let starts_with_row =
                (0..self.width).all(|column| rows.fits(column, line.cell(column)));
            let is_values = line.filled().all(|(at, cell)| is_missing(cell) || rows.fits(at, cell));
            let is_prose = line.record.text.contains([' ', '='])
                || rows.holds_numbers(0)
                || line.cells.len() == 1 && line.cell(0).starts_with(char::is_uppercase);
            let is_one_cell = self.has_blanks || line.filled().count() == 1;
            !starts_with_row
                && !is_values
                && (self.ends_paragraph(at) || is_prose && (is_one_cell || at + 1 < n_titles))
        };
        let last = (0..n_titles).take_while(is_title).last().map(|at| self.lines[at].record);
        // Empty rows between a title and the table are spacing.
        let is_above = |line: &&Line| line.record.line <= last.map_or(0, |last| last.line);
        let spacing = self.all.iter().skip_while(is_above).take_while(|line| line.is_empty());
        let last = last.map(|last| spacing.last().map_or(last, |line| line.record));
        let full = self.lines[n_titles..].iter().find(|line| line.length() == self.width);
        let width_line = full.map_or(0, |line| line.record.line);
        Head { width: self.width, width_line, last, ..Head::default() }
    }

    /// Names that start with #, directly above the line at `first`.
    fn commented_header(&self, first: usize, options: &Options) -> Option<Line<'a>> {
        let index = self.lines[first].record.index;
        let line = self.all.iter().find(|line| line.record.index + 1 == index)?;
        let (mut line, rows) = (line.clone(), self.rows(first));
        let is_promised = options.header == Some(true);
        // Any sentence splits at its spaces.
        if !line.record.starts_with_hash() || !is_promised && (self.has_blanks || self.width == 1) {
            return None;
        }
        // NumPy writes "# " before the names, but "# of pets" is a name.
        let name = line.cell(0).strip_prefix("# ").filter(|name| !name.starts_with("of "));
        if let Some(name) = name.map(|name| name.trim_start().to_string()) {
            line.cells[0] = name.into();
        } else if line.cell(0) == "#" && (self.has_blanks || line.cells.len() > self.n_split) {
            line.cells.remove(0);
        }
        let verdict = judge(&line, &rows, options.earlier);
        let is_header = verdict == Verdict::Names || is_promised && verdict == Verdict::Unclear;
        let is_row_header =
            is_promised && judge(self.lines[first], &self.rows(first + 1), None) != Verdict::Row;
        (self.is_whole(&line) && is_header && !is_row_header).then_some(line)
    }

    fn named(&self, line: &Line<'a>) -> Head<'a> {
        let width = line.length().max(self.width);
        let names = Some((0..width).map(|column| line.cell(column).into()).collect());
        let (width_line, last) = (line.record.line, Some(line.record));
        Head { names, width, width_line, last, notes: Vec::new() }
    }

    /// The header at `first`, with any rows that belong to it.
    fn with_header(&self, first: usize, options: &Options) -> Result<Head<'a>> {
        let (line, rows) = (self.lines[first], self.rows(first + 2));
        let mut head = match self.lacks_label_name(first) {
            true => self.named(&with_empty_first(line)),
            false => self.named(line),
        };
        let counts_up = ["0", "1"].contains(&line.cell(0)) && ["1", "2"].contains(&line.cell(1));
        if options.header.is_none() && !counts_up && line.filled().all(|(_, c)| is_small_number(c))
        {
            head.notes.push(format!("the numbers on line {} were read as names", line.record.line));
        }
        let below = &self.lines[first + 1..];
        let Some(second) = below.first().filter(|_| !options.keeps_all_rows()) else {
            return Ok(head);
        };

        let Comparison { n_names, n_values, chance, .. } = Comparison::new(second, &rows, &[]);
        let is_names = n_names > 1 && n_names > n_values && chance < 1e-3 && self.is_whole(second);
        let has_import_ids =
            |row: &&&Line| row.cell(0).replace(['\'', '"'], "").starts_with("{ImportId");
        let repeats_name =
            |(column, cell): (usize, &str)| are_alike(&cell.replace(' ', ""), line.cell(column));
        let (last, kind) = if let Some(ids) = below.iter().take(2).find(has_import_ids) {
            (ids, "the header")
        } else if is_survey_monkey(line, second) || is_names && line.filled().count() < head.width {
            head.names = Some(joined_names(line, second, head.width));
            (second, "the header")
        } else if is_summary(second, &rows) {
            (second, "totals")
        } else if is_names && second.filled().any(repeats_name) {
            (second, "the header")
        } else if is_names {
            let (upper, lower) = (line.record.line, second.record.line);
            let cause = format!("lines {upper} and {lower} both look like a header");
            return Err(Error::Ambiguous { cause, choice: Choice::SkipRow(second.record.index) });
        } else {
            return Ok(head);
        };
        head.last = Some(last.record);
        head.notes.push(match (second.record.line, last.record.line) {
            (only, last) if only == last => format!("line {only} was read as part of {kind}"),
            (first, last) => format!("lines {first} and {last} were read as part of {kind}"),
        });
        Ok(head)
    }
}

fn with_empty_first<'a>(line: &Line<'a>) -> Line<'a> {
    Line { cells: [&["".into()], &line.cells[..]].concat(), ..*line }
}

fn is_small_number(cell: &str) -> bool {
    number(cell).is_some_and(|number| number < 256.0)
}

fn repeats_numbers(line: &Line) -> bool {
    let cells = line.filled().map(|(_, cell)| cell);
    !cells.clone().any(is_word) && n_distinct(cells.clone()) < cells.count()
}

/// SurveyMonkey writes questions, then the choices of each, with nothing below the respondent's id.
fn is_survey_monkey(upper: &Line, lower: &Line) -> bool {
    let has_id = are_alike(&upper.cell(0).replace(' ', ""), "RespondentID");
    let is_below_question =
        |(column, cell)| RESPONSES.contains(&cell) && !upper.cell(column).is_empty();
    lower.cell(0).is_empty()
        && (has_id && !lower.is_empty() || lower.filled().any(is_below_question))
}

/// The names under a header of two rows, whose upper cells each span the empty ones after them.
fn joined_names(upper: &Line, lower: &Line, width: usize) -> Vec<String> {
    let is_complete = n_distinct(lower.filled().map(|(_, cell)| cell)) == width;
    let mut group = "";
    let name = |column| {
        if !upper.cell(column).is_empty() {
            group = upper.cell(column);
        }
        match lower.cell(column) {
            own if is_complete || group.is_empty() => own.to_string(),
            own if own.is_empty() || RESPONSES.contains(&own) => group.to_string(),
            own => format!("{group}: {own}"),
        }
    };
    (0..width).map(name).collect()
}

/// The top of a file of digit lines, where names are read only if they were promised.
pub fn head_of_digits<'a>(
    above: &[Line<'a>],
    first: &Record,
    has_header: bool,
) -> Result<Head<'a>> {
    let width = first.text.trim_ascii().len();
    let is_title = |line: &&Line| {
        let text = line.record.text.trim_ascii();
        let n_digits = text.bytes().filter(u8::is_ascii_digit).count();
        let n_leading_bits = text.bytes().take_while(|byte| b"01?".contains(byte)).count();
        line.record.starts_with_hash()
            || 2 * n_digits < text.len().max(width) && n_leading_bits < width
    };
    let last = above.iter().take_while(is_title).last().map(|line| line.record);
    let mut head = Head { width, width_line: first.line, last, ..Head::default() };
    if has_header {
        let text = last.map_or("", |last| last.text.trim_start_matches(['#', ' ']));
        let split =
            |separator| text.split(separator).map(|name| super::cell::unquote(name).into_owned());
        let names = ['\t', ';', ',', '|', ' ']
            .map(|separator| split(separator).filter(|name| !name.is_empty()).collect::<Vec<_>>());
        head.names = names.into_iter().find(|names| names.len() == width);
        if head.names.is_none() {
            reject!("no line above line {} names its {width} columns", first.line);
        }
    }
    Ok(head)
}
