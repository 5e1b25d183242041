//! Where a file's table is, and what its columns are.

use std::borrow::Cow;

use super::arff::{self, Arff};
use super::cell::{n_distinct, unquote};
use super::header::{Head, Top, head_of_digits};
use super::labels::{Candidate, is_timestamp, names_labels};
use super::options::Options;
use super::records::{Records, Span};
use super::rows::Rows;
use super::sample::{Line, Sample};
use super::shape::Shape;
use super::totals::cut_footer;
use crate::error::{Result, reject};

/// A column whose values differ through so many rows is of no use as a variable.
const ROWS_FOR_LABELS: usize = 5000;

/// What the first lines of a text say about its table.
pub struct Layout<'a> {
    /// The column names, if there is a header.
    pub names: Option<Vec<String>>,
    /// The cells in a row.
    pub width: usize,
    /// The columns that only label the rows, such as identifiers and timestamps.
    pub labels: Vec<usize>,
    pub(super) notes: Vec<String>,
    pub(super) keeps_all_rows: bool,
    /// Whether rows of totals, or only empty ones, were cut off the end.
    pub(super) footer: Option<bool>,
    pub(super) sample: Vec<Line<'a>>,
    records: Records<'a>,
    arff: Option<Arff>,
    n_split: usize,
    width_line: usize,
}

impl<'a> Layout<'a> {
    /// Finds the separator, the header and the row labels. Errors name the line.
    pub fn find(text: &'a str, options: Options<'a>) -> Result<Self> {
        let mut records = Records::new(text, None, options.skip_rows.unwrap_or_default());
        let arff = Arff::declared(&mut records)?;
        let (mut head, mut sample, mut n_split) = (Head::default(), Vec::new(), 0);
        if let Some(Arff { names, data_line, .. }) = &arff {
            (head.names, head.width, head.width_line) =
                (Some(names.clone()), names.len(), *data_line);
        } else {
            let shape = Shape::find(&records, options.separator)?;
            (records.separator, n_split) = (shape.separator, shape.n_split);
            (head, sample) = find_head(&records, shape, &options)?;
        }
        if let Some(last) = head.last {
            records = records.starting_at(&last);
            records.next_into(&mut Vec::new());
        }
        let (keeps_all_rows, mut footer) = (options.keeps_all_rows(), None);
        if records.separator.is_some() && !keeps_all_rows {
            let has_totals = cut_footer(&mut records, &Sample(sample.iter().collect()));
            footer = (records.text.len() < text.len()).then_some(has_totals);
        }
        let Head { names, width, width_line, notes, .. } = head;
        let n_split = n_split.max(width);
        let labels = Vec::new();
        let layout = Self {
            names,
            width,
            labels,
            notes,
            keeps_all_rows,
            footer,
            sample,
            records,
            arff,
            n_split,
            width_line,
        };
        Ok(Self { labels: layout.find_labels(), ..layout })
    }

    /// For an ARFF file, the values that each nominal attribute declares.
    pub fn declared(&self) -> Option<&[Option<Vec<String>>]> {
        self.arff.as_ref().map(|arff| &arff.values[..])
    }

    pub(super) fn rows<'s>(&'s self, sample: &'s Sample<'s>) -> Rows<'s> {
        let Self { n_split, width, width_line, .. } = *self;
        let (records, arff) = (self.records.clone(), self.arff.as_ref());
        Rows { records, arff, sample, n_split, width, width_line, commented: Vec::new() }
    }

    fn find_labels(&self) -> Vec<usize> {
        let name = |column: usize| self.names.as_ref().map(|names| names[column].as_str());
        if self.records.separator.is_none() && self.arff.is_none() {
            return Vec::new();
        }
        let mut first = Vec::new();
        self.visit_first(4, |cells| first.push(cells.to_vec()));
        let top = |column: usize| first.iter().map(move |row| self.clean(&row[column]));
        let may_label = |&column: &usize| {
            let differs = |(at, cell)| top(column).take(at).all(|other| other != cell);
            self.declared().is_none_or(|declared| declared[column].is_none())
                && (top(column).enumerate().all(differs)
                    || top(column).take(1).all(|cell| is_timestamp(&cell))
                    || name(column).is_some_and(|name| name.is_empty() || names_labels(name)))
        };
        let mut columns: Vec<_> = (0..self.width).filter(may_label).collect();
        // Most candidates soon repeat a value, and only the others are followed far.
        let mut cells = Vec::new();
        for n_rows in [32, ROWS_FOR_LABELS] {
            cells = self.first_cells(&columns, n_rows);
            let is_varied = |(column, cells): &(usize, Vec<Cow<str>>)| {
                2 * n_distinct(cells.iter().map(|cell| &**cell)) > cells.len()
                    || *column == 0 && name(0) == Some("")
            };
            (columns, cells) = columns.into_iter().zip(cells).filter(is_varied).unzip();
        }
        let is_void = |&column: &usize| top(column).all(|cell| cell.is_empty());
        let n_void = (0..self.width).take_while(is_void).count();
        let mut labels = Vec::new();
        for (&column, cells) in columns.iter().zip(&cells).filter(|(column, _)| !is_void(column)) {
            let (is_first, is_alone) = (column == n_void + labels.len(), columns.len() == 1);
            if (Candidate { name: name(column), is_first, is_alone, cells }).is_label() {
                labels.push(column);
            }
        }
        if n_void + labels.len() == self.width { Vec::new() } else { labels }
    }

    /// The first rows that are not empty. Reading will report a faulty one.
    fn visit_first(&self, n_rows: usize, mut visit: impl FnMut(&[Span])) {
        let sample = Sample(self.sample.iter().collect());
        let (mut rows, mut cells, mut n_seen) = (self.rows(&sample), Vec::new(), 0);
        while n_seen < n_rows && matches!(rows.next_into(&mut cells), Ok(Some(_))) {
            if cells.iter().any(|cell| !cell.is_empty()) {
                visit(&cells);
                n_seen += 1;
            }
        }
    }

    fn first_cells(&self, columns: &[usize], n_rows: usize) -> Vec<Vec<Cow<'a, str>>> {
        let mut found = vec![Vec::new(); columns.len()];
        self.visit_first(if columns.is_empty() { 0 } else { n_rows }, |cells| {
            found.iter_mut().zip(columns).for_each(|(own, &at)| own.push(self.clean(&cells[at])));
        });
        found
    }

    fn clean(&self, cell: &Span) -> Cow<'a, str> {
        let cell = &self.records.text[cell.clone()];
        if self.arff.is_some() { arff::unquote(cell).into() } else { unquote(cell) }
    }
}

/// The top of the table, and a sample of its rows.
fn find_head<'a>(
    records: &Records<'a>,
    shape: Shape,
    options: &Options,
) -> Result<(Head<'a>, Vec<Line<'a>>)> {
    let Some(separator) = shape.separator else {
        let lines = Line::first_of(records.clone(), 1);
        let is_row = |line: &Line| {
            line.cell(0).len() == shape.n_split && line.cell(0).bytes().all(|b| b.is_ascii_digit())
        };
        let Some(first) = lines.iter().position(is_row) else { reject!("the file has no rows") };
        let has_header = options.header == Some(true);
        return Ok((
            head_of_digits(&lines[..first], &lines[first].record, has_header)?,
            Vec::new(),
        ));
    };
    let lines = Line::first_of(records.clone(), shape.n_split);
    let top = Top::new(&lines, separator, shape.n_split)?;
    let head = top.head(options)?;
    let sample = top.rows_below(&head);
    Ok((head, sample))
}
