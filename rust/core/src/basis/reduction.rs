//! Setting aside the operators that are constant on a table.
//!
//! Equal columns, or fewer rows than columns, make many operators constant. Adding one of those to
//! any other operator leaves its fit as it is, so a search would weigh each fit over and over.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use foldhash::HashMap;

use super::linear::identity;
use super::rows::WeightedRows;
use super::{Operator, Prior, Scored};
use crate::Run;
use crate::error::Result;

/// Up to this many columns a search is quick anyway, unless few rows fill it with ties.
const NARROW: usize = 64;
/// Setting equal columns aside is worth it if at most this share of the columns is left.
const MAX_DISTINCT_SHARE: f64 = 0.75;

/// A basis in two parts, of which only the second needs a search.
pub struct Reduction<const L: usize> {
    pub constants: Vec<Operator<L>>,
    pub variables: Vec<Operator<L>>,
    /// Whether no operators of the variables fit better than they do themselves.
    pub is_solved: bool,
    /// Whether a short operator may be a long one in the variables.
    pub hides_short_operators: bool,
}

impl<const L: usize> Reduction<L> {
    /// A reduction that pays, if there is one. The `columns` come best first.
    pub fn find(rows: &WeightedRows, columns: &[Scored<L>], run: &Run) -> Result<Option<Self>> {
        if columns.len() <= NARROW && distinct_rows(rows, columns.len() + 1).is_none() {
            return Ok(None);
        }
        match (Self::of_equal_columns(rows, columns, run)?, rows.ranking.prior()) {
            // The sparse prior charges for lengths, which elimination does not keep.
            (None, Prior::Uniform) => Self::by_elimination(rows, columns, run),
            (found, _) => Ok(found),
        }
    }

    /// Keeps one of each set of equal or opposite columns, and no constant one.
    fn of_equal_columns(
        rows: &WeightedRows,
        columns: &[Scored<L>],
        run: &Run,
    ) -> Result<Option<Self>> {
        let most = (MAX_DISTINCT_SHARE * columns.len() as f64) as usize;
        if columns.chunk_by(|a, b| a.minority == b.minority).count() > most + 1 {
            return Ok(None);
        }
        let first_row = Operator::from_words(rows.matrix.row(0));
        let changes = rows.rewrite(&identity::<L>(columns.len()), first_row, run)?;
        let changes = changes.matrix.transpose(run)?;
        let (mut constants, mut variables) = (Vec::new(), Vec::new());
        let mut first_equal = HashMap::default();
        for &Scored { operator, minority, .. } in columns {
            let first = *first_equal.entry(changes.row(operator.end() - 1)).or_insert(operator);
            match (minority, first == operator) {
                (0, _) => constants.push(operator),
                (_, false) => constants.push(operator ^ first),
                (_, true) => variables.push(operator),
            }
        }
        let is_solved = variables.is_empty();
        let reduction = Self { constants, variables, is_solved, hides_short_operators: false };
        Ok((reduction.variables.len() <= most).then_some(reduction))
    }

    /// Finds all constant operators, if the rows are few or at least half of a basis is constant.
    ///
    /// Each row that is independent of those before it gets an operator that singles it out among
    /// them. If every row but the heaviest gets one, no basis is likelier.
    fn by_elimination(
        rows: &WeightedRows,
        columns: &[Scored<L>],
        run: &Run,
    ) -> Result<Option<Self>> {
        let n = columns.len();
        let few = distinct_rows(rows, n + 1);
        let n_rows = few.as_ref().map_or(rows.matrix.n_rows(), Vec::len);
        let row = |at| few.as_ref().map_or_else(|| rows.matrix.row(at), |few| few[at]);
        // Each constant operator is listed with the column that it started as.
        let mut constants: Vec<_> = columns.iter().map(|each| [each.operator; 2]).collect();
        let (mut pivots, mut singling) = (Vec::new(), Vec::new());
        for at in 1..n_rows {
            run.check()?;
            let change = Operator::<L>::from_words(row(at)) ^ Operator::from_words(row(0));
            let changes = |operator: Operator<L>| (operator & change).order() % 2 == 1;
            let Some(position) = constants.iter().position(|each| changes(each[0])) else {
                continue;
            };
            let [pivot, column] = constants.remove(position);
            let others = constants.iter_mut().map(|each| &mut each[0]).chain(&mut singling);
            others.filter(|other| changes(**other)).for_each(|other| *other ^= pivot);
            singling.push(pivot);
            pivots.push(column);
            if few.is_none() && 2 * pivots.len() > n {
                return Ok(None);
            }
        }
        // Singling out rows is a better start than the columns while it covers most rows.
        let variables = if n_rows <= 2 * pivots.len() { singling } else { pivots };
        Ok(Some(Self {
            constants: constants.into_iter().map(|each| each[0]).collect(),
            is_solved: n_rows == variables.len() + 1,
            variables,
            hides_short_operators: true,
        }))
    }
}

/// The distinct rows, heaviest first, unless there are more than `most`.
fn distinct_rows<'a>(rows: &'a WeightedRows, most: usize) -> Option<Vec<&'a [u64]>> {
    let mut weights = BTreeMap::<&[u64], u64>::new();
    for plane in &rows.planes {
        for row in plane.rows.clone() {
            *weights.entry(rows.matrix.row(row)).or_default() += plane.weight;
            if weights.len() > most {
                return None;
            }
        }
    }
    let mut distinct: Vec<_> = weights.keys().copied().collect();
    distinct.sort_by_key(|row| Reverse(weights[row]));
    Some(distinct)
}
