//! Reading tables of small whole numbers, or of categories, from text.
//!
//! A line is a run of digits, or cells separated by tabs, semicolons, commas, bars or spaces. Only
//! lines that cannot be rows are skipped: blank ones, comments, titles and the header.

mod categories;
mod cell;
mod layout;
mod lines;
mod rows;
#[cfg(test)]
mod tests;
pub(crate) mod weighted;

pub use self::categories::{Categories, CategoryOptions, Codes, Earlier, read_categories};
pub use self::cell::canonical;
use self::layout::Layout;
use self::lines::Lines;
use crate::Run;
use crate::bits::BitMatrix;
use crate::error::Result;

/// The settings of [`read_text`].
#[derive(Clone, Copy, Debug, Default)]
pub struct ReadOptions {
    /// Whether the table's first line names the columns. By default the file decides.
    pub header: Option<bool>,
    /// Keep only this many columns, from the left.
    pub n_columns: Option<usize>,
}

/// Rows of whole numbers from 0 to 255. In a table of -1 and +1, -1 has become 0.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Table {
    /// Row after row.
    pub values: Vec<u8>,
    /// The values in a row.
    pub n_columns: usize,
    /// The column names, if there is a header.
    pub names: Option<Vec<String>>,
    /// Whether an unnamed first column of row labels was left out.
    pub has_row_labels: bool,
    /// The row and line number at which each run of rows on consecutive lines starts.
    pub line_runs: Vec<(usize, usize)>,
}

impl Table {
    /// The values as bits, if they are all 0 or 1.
    pub fn to_bits(&self, run: &Run) -> Result<BitMatrix> {
        BitMatrix::pack(&self.values, self.n_columns, run)
    }
}

/// Reads a table from UTF-8 text, or UTF-16 with a byte-order mark. Errors name the line.
///
/// ```
/// use bitlore::data::{ReadOptions, read_text};
///
/// let text = b"Votes\n\nyes;no\n+1;-1\n-1;-1\n";
/// let table = read_text(text, ReadOptions::default(), &bitlore::Run::new()?)?;
/// assert_eq!(table.values, [1, 0, 0, 0]);
/// assert_eq!(table.names.unwrap(), ["yes", "no"]);
/// # Ok::<(), bitlore::Error>(())
/// ```
pub fn read_text(bytes: &[u8], options: ReadOptions, run: &Run) -> Result<Table> {
    let text = crate::text::decode(bytes)?;
    let layout = Layout::find(Lines::new(&text), options.header, run)?;
    rows::read(layout, options.n_columns, run)
}
