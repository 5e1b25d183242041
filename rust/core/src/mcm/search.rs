//! Choosing the variables and the partition.

use super::candidate::{Candidate, Method, Searcher};
use super::columns::{Columns, rounded};
use super::data::{Cells, Data};
use super::model::{Mcm, check_components};
use super::partition::{Partition, columns_of, singles, with_singles};
use super::sample::WeightedSample;
use super::score::{Costs, ScoreTerms};
use super::{blocks, exact, filling, observed, pairs};
use crate::Run;
use crate::basis::{self, Basis, Operator, Prior, best_basis};
use crate::bits::BitMatrix;
use crate::error::{Result, reject};
use crate::options::options;

/// Above this many columns the search works on blocks of them.
const MOST_IN_ONE_SEARCH: usize = 1024;
/// With gaps, each column is tried with this many of its closest.
const NEIGHBOURS_WITH_GAPS: usize = 2;

/// What the components are made of.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Variables<'a> {
    /// The better of the columns and the best basis. [`Method::Auto`] then goes on to improve basis
    /// and partition together. A table keeps its columns if it has gaps, more than two states in
    /// a column, or too many columns for a basis.
    Auto,
    /// The data's own columns.
    Original,
    /// These operators.
    Given(&'a Basis),
    /// These operators at first. [`Method::Auto`] improves them.
    StartingFrom(&'a Basis),
}

options! {
    /// The options of [`best_mcm`].
    #[derive(Clone, Copy, Debug)]
    pub struct Options<'a> {
        /// What the components are made of. Default: [`Variables::Auto`].
        pub variables: Variables<'a> = Variables::Auto,
        /// How the partition is found. Default: [`Method::Auto`].
        pub method: Method = Method::Auto,
        /// What structure costs. Default: [`Prior::Sparse`].
        pub prior: Prior = Prior::Sparse,
        /// The work that [`Method::Auto`] spends on leaving its first local optimum. Default: 1.
        pub effort: f64 = 1.0,
        /// The partition to start from: of the given operators, or else of the columns.
        pub initial: Option<&'a [Vec<usize>]> = None,
    }
}

/// Finds the model with the largest posterior probability. The result is the same for every thread
/// count.
pub fn best_mcm(data: Data, options: Options, run: &Run) -> Result<Mcm> {
    let Options { variables, method, prior, effort, initial } = options;
    if !(effort >= 0.0 && effort.is_finite()) {
        reject!("effort must be a finite number from 0 up, not {effort}");
    }
    if method == Method::Exact {
        exact::check_width(data.cardinalities.len())?;
    }
    let columns = Columns::new(data, run)?;
    let (n, costs) = (columns.len(), Costs::new(prior, columns.len()));
    let start = initial.map_or_else(|| singles(n), <[_]>::to_vec);
    check_components(&start, data.cardinalities)?;

    let filled = filling::filled(&columns, data.cells.n_rows(data.cardinalities)?, run)?;
    let complete = filled.as_ref().unwrap_or(&columns);
    let (weights, unit) = complete.whole_weights();
    let terms = &ScoreTerms::new(&costs, &weights, unit);
    let searcher = Searcher { method, effort, terms, run };
    let all: Vec<_> = (0..n).collect();
    let in_basis = |basis: &Basis, start| {
        let rewritten = complete.in_basis(basis, run)?;
        let sample = WeightedSample::of_columns(&rewritten, &all, &weights, run)?;
        searcher.candidate(sample, Some(basis.clone()), start)
    };

    let mut proposals = vec![start.clone()];
    let best = match variables {
        Variables::Given(_) | Variables::StartingFrom(_) if filled.is_some() => {
            reject!("a table with gaps can be fitted only in its own columns")
        }
        Variables::Given(basis) => Some(in_basis(basis, start)?),
        Variables::StartingFrom(basis) => Some(searcher.change_basis(in_basis(basis, start)?)?),
        _ if n > MOST_IN_ONE_SEARCH => {
            proposals = vec![blocks::search(complete, &weights, start, &searcher)?];
            proposals.extend(initial.map(<[_]>::to_vec));
            None
        }
        _ => {
            let sample = WeightedSample::of_columns(complete, &all, &weights, run)?;
            let mut best = searcher.candidate(sample, None, start)?;
            proposals.insert(0, best.partition.clone());
            if matches!(variables, Variables::Auto) && can_have_basis(data.cardinalities) {
                best = searcher.change_basis(best)?;
                if let Some(basis) = likeliest_basis(data, complete, prior, run)? {
                    let other = searcher.change_basis(in_basis(&basis, singles(n))?)?;
                    if other.score > best.score + terms.tolerance {
                        best = other;
                    }
                }
                proposals.push(column_partition(&best));
            }
            Some(best)
        }
    };

    if filled.is_some() {
        let close = pairs::closest(complete, &weights, terms, NEIGHBOURS_WITH_GAPS, run)?;
        let partition = observed::improve(&columns, proposals, &close, &costs, effort, run)?;
        return Mcm::new(&columns, None, partition, &costs, run);
    }
    let (basis, partition, is_optimal) = match best {
        Some(best) => (best.basis, best.partition, best.is_exact),
        None => (None, proposals.swap_remove(0), false),
    };
    Ok(Mcm { is_optimal, ..Mcm::new(&columns, basis, partition, &costs, run)? })
}

fn can_have_basis(cardinalities: &[usize]) -> bool {
    Operator::check_width(cardinalities.len()).is_ok() && cardinalities.iter().all(|&n| n <= 2)
}

/// The best basis, unless that is the columns themselves.
fn likeliest_basis(
    data: Data,
    columns: &Columns,
    prior: Prior,
    run: &Run,
) -> Result<Option<Basis>> {
    let options = basis::Options::default().prior(prior);
    let found = match data.cells {
        Cells::Bits(bits) if data.weights.is_none() => best_basis(bits, None, options, run)?,
        _ => {
            let states: Vec<_> = (0..columns.len()).map(|column| columns.states(column)).collect();
            let bits = BitMatrix::pack_columns(&states.concat(), columns.weights.len(), run)?;
            best_basis(&bits, Some(&rounded(&columns.weights, 1.0)), options, run)?
        }
    };
    let has_parity = found.elements.iter().any(|element| element.operator.order() > 1);
    has_parity.then(|| found.basis()).transpose()
}

/// The columns that a candidate ties together, as components in their own right.
fn column_partition(candidate: &Candidate) -> Partition {
    let (n, basis) = (candidate.sample.variables.len(), candidate.basis.as_ref());
    let columns = |own: &Vec<usize>| own.iter().flat_map(|&at| columns_of(basis, at)).collect();
    with_singles(candidate.partition.iter().map(columns).collect(), n)
}
