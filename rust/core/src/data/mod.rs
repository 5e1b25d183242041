//! Tables, and reading them from text as people save it.
//!
//! A row is a run of digits, cells between separators, or a row of ARFF. [`Layout`] finds the
//! separator, the header and the columns that only label the rows, and [`Table`] holds the cells.

mod arff;
mod cell;
mod dictionary;
mod header;
mod labels;
mod layout;
mod names;
mod options;
mod plain;
mod reading;
mod records;
mod rows;
mod sample;
mod shape;
mod table;
#[cfg(test)]
mod tests;
mod totals;
pub(crate) mod weighted;

pub use self::cell::{MISSING_MARKS, canonical};
pub use self::layout::Layout;
pub use self::options::{Earlier, Options};
pub use self::reading::read_table;
pub use self::table::{Cells, Table, factorize, recode};
pub use crate::text::decode;
