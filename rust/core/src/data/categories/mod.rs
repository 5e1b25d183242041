//! Reading tables whose cells may hold any text, as codes into each column's distinct values.

mod arff;
mod header;
mod sample;
mod shape;
#[cfg(test)]
mod tests;

use foldhash::HashMap;

use self::header::Start;
use super::cell::canonical;
use super::lines::{Lines, RowLines};
use crate::Run;
use crate::error::{Result, reject};

/// The settings of [`read_categories`].
#[derive(Clone, Copy, Debug, Default)]
pub struct CategoryOptions<'a> {
    /// Whether the table's first line names the columns. By default the file decides.
    pub header: Option<bool>,
    /// What a training file held, if this one is to match it. That tells a row from a header.
    pub earlier: Option<Earlier<'a>>,
}

/// The words of an earlier file of the same kind.
#[derive(Clone, Copy, Debug, Default)]
pub struct Earlier<'a> {
    /// Its column names, or none if it had no header.
    pub names: &'a [String],
    /// The values of all its columns.
    pub values: &'a [String],
}

/// Each cell's position among its column's values, row after row.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Codes {
    /// No column has more than 256 values.
    Narrow(Vec<u8>),
    /// Some column has.
    Wide(Vec<u32>),
}

/// A table of text.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Categories {
    /// The cells.
    pub codes: Codes,
    /// Each column's distinct values, in order of first appearance.
    pub values: Vec<Vec<String>>,
    /// The column names, if there is a header.
    pub names: Option<Vec<String>>,
    /// Whether an unnamed first column of row labels was left out.
    pub has_row_labels: bool,
    /// The row and line number at which each run of rows on consecutive lines starts.
    pub line_runs: Vec<(usize, usize)>,
}

/// Reads a table from text, as [`read_text`](super::read_text) does for numbers, or from ARFF.
///
/// ```
/// use bitlore::data::{CategoryOptions, Codes, read_categories};
///
/// let text = b"red;4\nblue;4.0\nred;2\n";
/// let table = read_categories(text, CategoryOptions::default(), &bitlore::Run::new()?)?;
/// assert_eq!(table.values, [["red", "blue"], ["4", "2"]]);
/// assert_eq!(table.codes, Codes::Narrow(vec![0, 0, 1, 0, 0, 1]));
/// # Ok::<(), bitlore::Error>(())
/// ```
pub fn read_categories(bytes: &[u8], options: CategoryOptions, run: &Run) -> Result<Categories> {
    let text = crate::text::decode(bytes)?;
    let Start { mut shape, sample, names, has_row_labels, mut rows } =
        arff::start(Lines::new(&text))
            .map_or_else(|| Start::find(Lines::new(&text), options), Ok)?;
    let n_labels = usize::from(has_row_labels);
    let mut columns: Vec<_> = (n_labels..shape.width).map(|_| Column::default()).collect();
    if columns.is_empty() {
        reject!("the file has no columns");
    }
    let mut codes = Codes::Narrow(Vec::new());
    let (mut row, mut read) = (Vec::new(), RowLines::new(&rows, run));
    while let Some(line) = rows.next() {
        if shape.is_remark(line, &sample, has_row_labels) {
            continue;
        }
        if shape.is_arff && line.text.trim_start().starts_with('{') {
            reject!("line {} is sparse ARFF; save every value of each row", line.number);
        }
        row.clear();
        shape.for_each_cell(line, |column, cell| {
            if let Some(column) = column.checked_sub(n_labels) {
                row.push(columns[column].code(cell));
            }
        })?;
        codes.extend(&row);
        read.add(line, &rows, run)?;
    }
    if read.n_rows == 0 {
        reject!("there is a header on line {}, but no rows", shape.width_line);
    }
    let values = columns.into_iter().map(|column| column.values).collect();
    Ok(Categories { codes, values, names, has_row_labels, line_runs: read.runs })
}

impl Codes {
    fn extend(&mut self, row: &[u32]) {
        match self {
            Self::Wide(codes) => codes.extend_from_slice(row),
            Self::Narrow(codes) if row.iter().fold(0, |bits, code| bits | code) < 256 => {
                codes.extend(row.iter().map(|&code| code as u8));
            }
            Self::Narrow(codes) => {
                let widened = codes.iter().map(|&code| code.into());
                *self = Self::Wide(widened.chain(row.iter().copied()).collect());
            }
        }
    }
}

#[derive(Default)]
struct Column {
    values: Vec<String>,
    codes: HashMap<String, u32>,
    /// The last value of one byte, with its code, for each of the byte's low four bits.
    recent: [Option<(u8, u32)>; 16],
}

impl Column {
    #[inline]
    fn code(&mut self, cell: &str) -> u32 {
        let &[byte] = cell.as_bytes() else { return self.look_up(cell) };
        let slot = usize::from(byte % 16);
        match self.recent[slot] {
            Some((known, code)) if known == byte => code,
            _ => {
                let code = self.look_up(cell);
                self.recent[slot] = Some((byte, code));
                code
            }
        }
    }

    fn look_up(&mut self, cell: &str) -> u32 {
        let value = canonical(cell);
        if let Some(&code) = self.codes.get(value) {
            return code;
        }
        let code = self.values.len() as u32;
        self.values.push(value.into());
        self.codes.insert(value.into(), code);
        code
    }
}
