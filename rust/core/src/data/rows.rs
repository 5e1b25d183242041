//! Reading the rows, once the layout is known.

use super::Table;
use super::cell::{complaint, is_missing, value};
use super::layout::{Header, Layout, is_data};
use super::lines::{Line, RowLines, Splitter, is_comment};
use crate::Run;
use crate::error::{Error, Result, reject};

pub fn read(mut layout: Layout, n_columns: Option<usize>, run: &Run) -> Result<Table> {
    let Layout { width, width_line, has_row_labels, .. } = layout;
    let n_columns = n_columns.unwrap_or(width);
    if n_columns == 0 || n_columns > width {
        reject!("cannot keep {n_columns} columns: line {width_line} has {width}");
    }
    let table = Table { n_columns, has_row_labels, ..Table::default() };
    let mut reader = Reader { table, width, width_line, first_minus_one: None, first_other: None };
    let mut read = RowLines::new(&layout.rows, run);
    while let Some(line) = layout.rows.next() {
        match &mut layout.splitter {
            None => reader.add_digits(line)?,
            Some(splitter) => {
                // A label may start with # too, but values follow it.
                if has_row_labels && is_comment(line.text) && !holds_data(line, splitter) {
                    continue;
                }
                reader.add_cells(line, splitter)?;
            }
        }
        read.add(line, &layout.rows, run)?;
    }
    if read.n_rows == 0 {
        reject!("there is a header on line {width_line}, but no rows");
    }
    reader.table.line_runs = read.runs;
    reader.finish(layout.header)
}

fn holds_data(line: Line, splitter: &mut Splitter) -> bool {
    splitter.split(line.text).skip(1).any(|cell| is_data(cell) || is_missing(cell))
}

struct Reader {
    table: Table,
    width: usize,
    width_line: usize,
    /// The line and column of the first -1, and of the first value that is neither -1 nor 1.
    first_minus_one: Option<(usize, usize)>,
    first_other: Option<(usize, usize)>,
}

impl Reader {
    fn add_digits(&mut self, line: Line) -> Result<()> {
        let text = line.text.trim_ascii();
        let kept = &text.as_bytes()[..self.table.n_columns.min(text.len())];
        if !self.try_push_digits(line, kept.iter().copied()) {
            let (column, other) = text
                .chars()
                .enumerate()
                .find(|(_, symbol)| !symbol.is_ascii_digit())
                .unwrap_or_default();
            reject!("line {}, column {}: {other:?} is not a digit", line.number, column + 1);
        }
        self.check_width(line, text.len())
    }

    fn add_cells(&mut self, line: Line, splitter: &mut Splitter) -> Result<()> {
        if self.try_push_plain_cells(line, splitter.separator) {
            return Ok(());
        }
        let n_labels = usize::from(self.table.has_row_labels);
        let (mut n_cells, mut n_filled, mut bad) = (0, 0, None);
        for (column, cell) in splitter.split(line.text).enumerate().skip(n_labels) {
            n_cells += 1;
            if !cell.is_empty() {
                n_filled = n_cells;
            }
            if n_cells <= self.table.n_columns {
                match value(cell) {
                    Some(value) => self.push(value, (line.number, column)),
                    None => bad = bad.or_else(|| Some(complaint(line.number, column, cell))),
                }
            }
        }
        // Separators at the end of a line do not make it too long.
        self.check_width(line, n_cells.min(n_filled.max(self.width)))?;
        bad.map_or(Ok(()), |message| Err(Error::Input(message)))
    }

    /// Most files hold only single digits or only -1 and +1, which need no splitting. Adds such a
    /// line if it is certainly a whole row, and returns whether it did.
    #[inline]
    fn try_push_plain_cells(&mut self, line: Line, separator: u8) -> bool {
        let mut bytes = line.text.as_bytes();
        if self.table.has_row_labels {
            let label_length = bytes.iter().position(|&byte| byte == separator).unwrap_or(0);
            let is_one_cell = match bytes[..label_length] {
                [b'"', ref inside @ .., b'"'] | ref inside => !inside.contains(&b'"'),
            };
            if label_length == 0 || !is_one_cell {
                return false;
            }
            bytes = &bytes[label_length + 1..];
        }
        if self.first_minus_one.is_some() {
            return self.try_push_spins(bytes, separator);
        }
        let (pairs, &[last]) = bytes.as_chunks::<2>() else { return false };
        let digits = pairs.iter().map(|pair| pair[0]).chain([last]);
        pairs.len() + 1 == self.width
            && pairs.iter().fold(true, |all, pair| all & (pair[1] == separator))
            && self.try_push_digits(line, digits)
    }

    /// The same for -1 and +1. It does not branch on the signs, which no processor can predict.
    #[inline]
    fn try_push_spins(&mut self, bytes: &[u8], separator: u8) -> bool {
        let is_sign = |byte| (byte == b'-') | (byte == b'+');
        let may_follow = |before, byte| {
            let starts_cell = (before == separator) | (before == b' ');
            (starts_cell & ((byte == b' ') | is_sign(byte) | (byte == b'1')))
                | (is_sign(before) & (byte == b'1'))
                | ((before == b'1') & (byte == separator))
        };
        let [first, .., b'1'] = *bytes else { return false };
        let pairs = || bytes.iter().zip(&bytes[1..]);
        if !pairs().fold(may_follow(separator, first), |all, (&a, &b)| all & may_follow(a, b))
            || bytes.iter().filter(|&&byte| byte == b'1').count() != self.width
        {
            return false;
        }
        let values = &mut self.table.values;
        let start = values.len();
        values.resize(start + self.width, 1);
        let (row, mut column) = (&mut values[start..], usize::from(first == b'1'));
        for (&before, &byte) in pairs() {
            row[column] = u8::from(before != b'-');
            column += usize::from(byte == b'1');
        }
        values.truncate(start + self.table.n_columns);
        true
    }

    #[inline]
    fn push(&mut self, value: i16, place: (usize, usize)) {
        self.table.values.push(value.max(0) as u8);
        if self.first_minus_one.is_none() && value == -1 {
            self.first_minus_one = Some(place);
        }
        if self.first_other.is_none() && value.abs() != 1 {
            self.first_other = Some(place);
        }
    }

    /// Adds the values if they are all digits, and returns whether they were.
    #[inline]
    fn try_push_digits(&mut self, line: Line, bytes: impl Iterator<Item = u8>) -> bool {
        let values = &mut self.table.values;
        let start = values.len();
        values.extend(bytes.map(|byte| byte.wrapping_sub(b'0')));
        if values[start..].iter().fold(0, |largest, &value| value.max(largest)) > 9 {
            values.truncate(start);
            return false;
        }
        values.truncate(start + self.table.n_columns);
        if self.first_other.is_none() {
            let column = values[start..].iter().position(|&value| value != 1);
            self.first_other =
                column.map(|column| (line.number, column + usize::from(self.table.has_row_labels)));
        }
        true
    }

    fn check_width(&self, line: Line, found: usize) -> Result<()> {
        if found != self.width {
            return Err(line.wrong_width(found, self.width_line, self.width));
        }
        Ok(())
    }

    fn finish(mut self, header: Option<Header>) -> Result<Table> {
        if let (Some(minus_one), Some(other)) = (self.first_minus_one, self.first_other) {
            let show =
                |(line, column): (usize, usize)| format!("line {line}, column {}", column + 1);
            reject!(
                "{} holds -1, so every value must be -1 or +1, but {} is neither",
                show(minus_one),
                show(other)
            );
        }
        if let Some(Header { line, mut names, counts_up_to }) = header {
            // Counting far past every value below is what names do, and rows do not.
            let largest = || self.table.values.iter().copied().max().map_or(0, usize::from);
            if counts_up_to.is_some_and(|last| last <= 2 * largest()) && !self.table.has_row_labels
            {
                reject!(
                    "line {line} could be numbered column names or a row; \
                     pass header=True (--header) or header=False (--no-header)"
                );
            }
            names.truncate(self.table.n_columns);
            self.table.names = Some(names);
        }
        Ok(self.table)
    }
}
