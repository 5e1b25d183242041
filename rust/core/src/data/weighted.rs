//! Weighted rows: each distinct row once, with the total weight of its copies.

use std::hash::Hash;
use std::ops::AddAssign;

use foldhash::{HashMap, HashMapExt};

use crate::Run;
use crate::error::Result;
use crate::run::ensure_room;

/// The distinct rows in order of first appearance, and the sum of each one's weights.
pub fn merge_equal_rows<Row: Hash + Eq + Copy, Weight: AddAssign + Default + Copy>(
    rows: impl ExactSizeIterator<Item = (Row, Weight)>,
    run: &Run,
) -> Result<(Vec<Row>, Vec<Weight>)> {
    // Each sum stays beside its row, so that adding to it costs no second cache miss.
    let mut sums = HashMap::with_capacity(rows.len().min(1 << 16));
    let mut distinct = Vec::new();
    for (row, weight) in rows {
        run.check()?;
        if sums.len() == sums.capacity() {
            // The map and the list are about to double.
            ensure_room(4 * sums.len() * size_of::<(Row, usize, Weight)>())?;
        }
        let (_, sum) = sums.entry(row).or_insert_with(|| {
            distinct.push(row);
            (distinct.len() - 1, Weight::default())
        });
        *sum += weight;
    }
    let mut weights = vec![Weight::default(); distinct.len()];
    sums.into_values().for_each(|(position, sum)| weights[position] = sum);
    Ok((distinct, weights))
}
