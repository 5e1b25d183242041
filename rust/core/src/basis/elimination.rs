//! The likeliest basis of a table with few rows, by linear algebra alone.
//!
//! If the distinct rows are affinely independent, as they nearly always are when there are more
//! columns than rows, some operator takes any values on them that one likes. The best basis then has
//! an operator that singles out each row but the heaviest, and its other operators are constant.

use std::collections::BTreeMap;

use super::Operator;
use super::rows::WeightedRows;

/// That basis, unless the distinct rows depend on each other.
pub fn likeliest_basis(rows: &WeightedRows) -> Option<Vec<Operator>> {
    let n = rows.matrix.n_columns();
    let mut weights = BTreeMap::<&[u64], u64>::new();
    for plane in &rows.planes {
        for row in plane.rows.clone() {
            *weights.entry(rows.matrix.row(row)).or_default() += plane.weight;
            if weights.len() > n + 1 {
                return None;
            }
        }
    }
    let (&heaviest, _) = weights.iter().max_by_key(|&(_, weight)| weight)?;
    weights.remove(heaviest);

    // Each line is a pivot column, a sum of differences from the heaviest row, and which they are.
    let mut lines: Vec<(usize, Operator, Operator)> = Vec::new();
    for (index, row) in weights.keys().enumerate() {
        let mut sum = Operator::from_words(row) ^ Operator::from_words(heaviest);
        let mut parts = Operator::single(index);
        for line in &lines {
            if sum.contains(line.0) {
                (sum, parts) = (sum ^ line.1, parts ^ line.2);
            }
        }
        let pivot = sum.columns().next()?;
        for line in lines.iter_mut().filter(|line| line.1.contains(pivot)) {
            *line = (line.0, line.1 ^ sum, line.2 ^ parts);
        }
        lines.push((pivot, sum, parts));
    }
    let mut constant: Vec<Operator> = (0..n).map(Operator::single).collect();
    let mut singling = vec![Operator::EMPTY; lines.len()];
    for &(pivot, sum, parts) in &lines {
        sum.columns().for_each(|column| constant[column] ^= Operator::single(pivot));
        parts.columns().for_each(|row| singling[row] ^= Operator::single(pivot));
    }
    constant.retain(|operator| !operator.is_empty());
    Some([constant, singling].concat())
}
