//! What a caller can settle about a file.

use std::ops::Range;

use crate::options::options;

options! {
    /// The options of [`read_table`](crate::data::read_table). By default the file decides.
    #[derive(Clone, Copy, Debug)]
    pub struct Options<'a> {
        /// Whether the table's first line names the columns.
        pub header: Option<bool> = None,
        /// The byte between cells. A space stands for any run of spaces and tabs.
        pub separator: Option<u8> = None,
        /// Rows of the file to pass over, in order and from 0, titles and blank lines counted.
        /// An empty list also keeps what looks like totals or a second header.
        pub skip_rows: Option<&'a [Range<usize>]> = None,
        /// What a training file held, if this one is to match it. That tells a row from a header.
        pub earlier: Option<Earlier<'a>> = None,
    }
}

impl Options<'_> {
    pub(super) fn keeps_all_rows(&self) -> bool {
        self.skip_rows.is_some_and(<[_]>::is_empty)
    }
}

/// The words of an earlier file of the same kind.
#[derive(Clone, Copy, Debug, Default)]
pub struct Earlier<'a> {
    /// Its column names, or none if it had no header.
    pub names: &'a [String],
    /// The values of all its columns.
    pub values: &'a [String],
}
