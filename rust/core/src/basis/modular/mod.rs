//! The best basis for columns that share a prime number of states, q.
//!
//! An operator is then a *linear form*: a sum of columns times coefficients, modulo q. Independent
//! forms are a matroid too, so taking candidates greedily from the least entropy is exact.
//!
//! ```
//! use bitlore::{Run, basis::modular::best_basis};
//!
//! // The second column is twice the first, so the first plus twice the second is 0 modulo 5.
//! let cells = [0, 0, 1, 2, 2, 4, 3, 1, 4, 3];
//! let found = best_basis(&cells, 2, 5, None, Default::default(), &Run::new()?)?;
//! assert_eq!(found.basis.forms()[0], [1, 2]);
//! # Ok::<(), bitlore::Error>(())
//! ```

mod forms;
mod scan;
mod selection;
#[cfg(test)]
mod tests;

pub use self::forms::Basis;
use self::forms::{Field, check_cells, identity, terms_of};
use self::scan::{Indicators, Layout, Scan};
use self::selection::{Ranking, Selection};
use super::rows::total_weight;
use super::search::{check_options, check_time};
use super::{Method, Options, Prior};
use crate::Run;
use crate::data::weighted::merge_equal_rows;
use crate::error::{Result, reject};

/// [`Method::Auto`] is exhaustive if that is estimated at no more nanoseconds than this.
const AUTO_EXHAUSTIVE_COST: f64 = 4e9;
/// Otherwise it takes the highest order whose pass costs no more than this. It may need dozens.
const AUTO_PASS_COST: f64 = 0.3e9;

/// The result of [`best_basis`].
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct BestBasis {
    /// Least entropy first. Each form's first coefficient is 1.
    pub basis: Basis,
    /// For each form, the rows that have each of its values, weights included.
    pub counts: Vec<Vec<u64>>,
    /// The same for each of the data's columns.
    pub column_counts: Vec<Vec<u64>>,
    /// The method that ran.
    pub method: Method,
    /// Whether the basis is proved to have the best score among all forms.
    pub is_optimal: bool,
}

/// Refuses a number of states that is not a prime below 256.
pub fn check_states(n_states: usize) -> Result<()> {
    Field::new(n_states).map(drop)
}

/// Finds the basis whose independent model fits the `cells`, given row after row, best.
///
/// [`Method::Auto`] is exhaustive where that takes only seconds, and otherwise a varying search at
/// order 4, 3 or 2. There is no thorough search.
pub fn best_basis(
    cells: &[u8],
    n_columns: usize,
    n_states: usize,
    weights: Option<&[u64]>,
    options: Options,
    run: &Run,
) -> Result<BestBasis> {
    let (n, field) = (n_columns, Field::new(n_states)?);
    check_options(options)?;
    check_cells(cells, n, field)?;
    let ranking = &Ranking::new(field, options.prior, n, total_weight(cells.len() / n, weights)?);
    let weighted = cells.chunks(n).enumerate();
    let weighted = weighted.map(|(at, row)| (row, weights.map_or(1, |all| all[at])));
    let (rows, weights) = merge_equal_rows(weighted, run)?;
    let layout = &Layout::new(&weights);

    let cost = |order| layout.pass_cost(n, n_states, order);
    let method = match options.method {
        Method::Auto(_) if cost(n) <= AUTO_EXHAUSTIVE_COST => Method::Exhaustive,
        Method::Auto(order) => {
            let affordable = [4, 3].into_iter().find(|&order| cost(order) <= AUTO_PASS_COST);
            Method::Varying(order.or(affordable).unwrap_or(2))
        }
        method => method,
    };
    let (max_order, varies) = match method {
        Method::Exhaustive => (n, false),
        Method::Fixed(order) => (order, false),
        Method::Varying(order) => (order, order < n),
        _ => reject!("only binary data has a thorough search"),
    };
    check_time(options, cost(max_order), varies, 0.0)?;

    let columns = layout.columns(&rows, n_states, run)?;
    let count = |all: &[Indicators]| -> Vec<_> {
        all.iter().map(|indicators| layout.counts(indicators, run.simd())).collect()
    };
    let column_counts = count(&columns);
    let (mut forms, mut counts) = (identity(n), column_counts.clone());
    let mut rebased = None;
    for pass in 1.. {
        let indicators = rebased.as_ref().unwrap_or(&columns);
        let scan = Scan {
            layout,
            ranking,
            variables: &forms,
            indicators,
            counts: &counts,
            max_order,
            run,
        };
        let mut elements = scan.best(&format!("pass {pass}, order {max_order}"))?;
        let stays = elements.iter().all(|element| element.terms.len() == 1);
        elements.sort_by(|a, b| (a.entropy, a.order, &a.form).cmp(&(b.entropy, b.order, &b.form)));
        forms = elements.into_iter().map(|element| element.form).collect();
        let indicators = forms.iter().map(|form| layout.form(form, &columns, run));
        counts = count(rebased.insert(indicators.collect::<Result<Vec<_>>>()?));
        if stays || !varies {
            break;
        }
    }
    let basis = Basis::new(forms, n_states)?;
    Ok(BestBasis { basis, counts, column_counts, method, is_optimal: max_order >= n })
}

/// For each column, the weight of the rows that have each of its values.
pub fn count(
    cells: &[u8],
    n_columns: usize,
    n_states: usize,
    weights: Option<&[u64]>,
) -> Result<Vec<Vec<u64>>> {
    check_cells(cells, n_columns, Field::new(n_states)?)?;
    total_weight(cells.len() / n_columns, weights)?;
    let mut counts = vec![vec![0; n_states]; n_columns];
    for (at, row) in cells.chunks(n_columns).enumerate() {
        let weight = weights.map_or(1, |all| all[at]);
        counts.iter_mut().zip(row).for_each(|(own, &value)| own[usize::from(value)] += weight);
    }
    Ok(counts)
}

/// As [`are_significant`](super::are_significant) for bits, from the results of [`count`] on the
/// rows in this basis and on the data's own columns.
pub fn are_significant(
    basis: &Basis,
    counts: &[Vec<u64>],
    column_counts: &[Vec<u64>],
) -> Result<Vec<bool>> {
    let (n, q) = (basis.forms().len(), basis.field.size());
    let total = total_weight(q, counts.first().map(Vec::as_slice))?;
    let fits = |own: &Vec<u64>| total_weight(q, Some(own)) == Ok(total);
    if [counts, column_counts].iter().any(|all| all.len() != n || !all.iter().all(fits)) {
        reject!("there must be {n} lists of {q} counts, each adding up to {total}");
    }
    let (ranking, columns) = (Ranking::new(basis.field, Prior::Sparse, n, total), identity(n));
    let forms: Vec<_> = basis.forms().iter().map(|form| terms_of(form)).zip(counts).collect();
    let mut kept = Selection::new(&ranking, &columns, column_counts);
    for (terms, counts) in forms.iter().filter(|(terms, _)| terms.len() > 1) {
        kept.offer(terms, ranking.entropy(counts));
    }
    let is_significant = forms.iter().map(|(terms, counts)| match terms.len() {
        1 => ranking.is_uneven(counts),
        _ => kept.elements.iter().any(|element| element.terms == *terms),
    });
    Ok(is_significant.collect())
}
