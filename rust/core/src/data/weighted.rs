//! Weighted rows: each distinct row once, with the total weight of its copies.

use std::hash::Hash;
use std::ops::AddAssign;

use foldhash::{HashMap, HashMapExt};

use crate::Run;
use crate::error::Result;

/// The distinct rows in order of first appearance, and the sum of each one's weights.
pub fn merge_equal_rows<Row: Hash + Eq + Copy, Weight: AddAssign>(
    rows: impl ExactSizeIterator<Item = (Row, Weight)>,
    run: &Run,
) -> Result<(Vec<Row>, Vec<Weight>)> {
    let mut positions = HashMap::with_capacity(rows.len().min(1 << 16));
    let (mut distinct, mut weights) = (Vec::new(), Vec::<Weight>::new());
    for (row, weight) in rows {
        run.check()?;
        match weights.get_mut(*positions.entry(row).or_insert(distinct.len())) {
            Some(sum) => *sum += weight,
            None => {
                distinct.push(row);
                weights.push(weight);
            }
        }
    }
    Ok((distinct, weights))
}
