//! What all parts of a scan read.

use std::sync::Mutex;

use super::gather::PivotRows;
use super::previous::PreviousCounts;
use crate::Run;
use crate::basis::pruning::Findings;
use crate::basis::rebased::RebasedData;
use crate::basis::{Operator, Shard};
use crate::bits::Tiles;

/// A scan of the sets made of `base` and some of the first `width` variables. Their orders do not
/// count the variables in `base`.
#[derive(Clone, Copy)]
pub struct Scan<'a, const L: usize> {
    pub rebased: &'a RebasedData<'a, L>,
    /// All rows, by column.
    pub tiles: &'a Tiles,
    pub pivot_rows: &'a PivotRows<'a>,
    pub previous: &'a PreviousCounts<'a, L>,
    pub findings: &'a Mutex<Findings<L>>,
    pub run: &'a Run,
    pub base: Operator<L>,
    pub width: usize,
    /// Which pivots of the last order to take, or which parts of a scan that is split.
    pub shard: Shard,
}
