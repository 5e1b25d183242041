//! Telling real structure from what a search finds by chance.

use super::linear::identity;
use super::prior::{Ranking, chance_gain};
use super::selection::Selection;
use super::{Basis, Prior};
use crate::error::{Result, reject};

/// For each operator of a basis, whether it is more than chance. `counts` and `column_counts` are
/// the rows, out of `total`, on which each operator and each of the data's columns is 1.
///
/// An operator of several columns is significant if [`Prior::Sparse`] would keep it, given the
/// choice of these operators and the columns. So it must beat what it replaces, however biased that
/// is already. A single column is significant if it is too biased to be one of n fair coins.
pub fn are_significant(
    basis: &Basis,
    counts: &[u64],
    column_counts: &[u64],
    total: u64,
) -> Result<Vec<bool>> {
    let n = basis.operators().len();
    if [counts, column_counts].iter().any(|all| all.len() != n || all.iter().any(|&c| c > total)) {
        reject!("there must be {n} counts, none of them above {total}");
    }
    let ranking = Ranking::new(Prior::Sparse, n, total);
    let scored = |operators: &[_], counts: &[u64]| -> Vec<_> {
        operators.iter().zip(counts).map(|(&each, &count)| ranking.scored(each, count)).collect()
    };
    let elements = scored(basis.operators(), counts);
    let mut kept = Selection::new(scored(&identity(n), column_counts))?;
    for &element in elements.iter().filter(|element| element.operator.order() > 1) {
        kept.offer(element);
    }
    let fair = total as f64 * std::f64::consts::LN_2;
    let is_significant = elements.iter().map(|element| match element.operator.order() {
        1 => fair - ranking.loss(element.minority, 1) > chance_gain(n, 2),
        _ => kept.elements().binary_search(element).is_ok(),
    });
    Ok(is_significant.collect())
}
