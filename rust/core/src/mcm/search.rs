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

    let Some(filled) = filling::filled(&columns, data.cells.n_rows(data.cardinalities)?, run)?
    else {
        let complete = CompleteRows::new(&columns, &costs, data);
        let best = complete.candidates(options, start, run)?.into_iter().reduce(|best, other| {
            if other.score > best.score + complete.terms.tolerance { other } else { best }
        });
        let Candidate { basis, partition, is_exact, .. } = best.expect("there is always one");
        return Ok(Mcm {
            is_optimal: is_exact,
            ..Mcm::new(&columns, basis, partition, &costs, run)?
        });
    };
    if let Variables::Given(_) | Variables::StartingFrom(_) = variables {
        reject!("a table with gaps can be fitted only in its own columns");
    }
    // Rows with their gaps filled only propose components, which the observed cells then judge.
    let complete = CompleteRows::new(&filled, &costs, data);
    let mut proposals = Vec::new();
    if matches!(variables, Variables::Auto) && can_have_basis(data.cardinalities) {
        let found = complete.candidates(options.effort(0.0), start.clone(), run)?;
        proposals.extend(found.iter().map(|candidate| column_partition(candidate, n)));
    }
    proposals.push(start.clone());
    let first = complete.candidates(options.variables(Variables::Original), start, run)?.remove(0);
    let CompleteRows { weights, terms, .. } = &complete;
    let close = pairs::closest(&filled, weights, terms, NEIGHBOURS_WITH_GAPS, run)?;
    let search = observed::ObservedSearch::new(&columns, &costs, effort, run);
    let partition = search.improve(first.partition, proposals.concat(), &close)?;
    Mcm::new(&columns, None, partition, &costs, run)
}

/// A table without gaps, as the searches weigh and score it.
struct CompleteRows<'a> {
    columns: &'a Columns,
    weights: Vec<u32>,
    terms: ScoreTerms,
    /// The same rows, if they came packed and without weights.
    bits: Option<&'a BitMatrix>,
}

impl<'a> CompleteRows<'a> {
    fn new(columns: &'a Columns, costs: &Costs, data: Data<'a>) -> Self {
        let (weights, unit) = columns.whole_weights();
        let bits = match data.cells {
            Cells::Bits(bits) if data.weights.is_none() => Some(bits),
            _ => None,
        };
        Self { columns, terms: ScoreTerms::new(costs, &weights, unit), weights, bits }
    }

    /// The best model from each set of variables that the options allow.
    fn candidates(&self, options: Options, start: Partition, run: &Run) -> Result<Vec<Candidate>> {
        let (Options { method, effort, .. }, n) = (options, self.columns.len());
        let searcher = Searcher { method, effort, terms: &self.terms, run };
        let search = |basis: Option<&Basis>, may_change, start| {
            let rewritten = basis.map(|basis| self.columns.in_basis(basis, run)).transpose()?;
            let (columns, all) = (rewritten.as_ref().unwrap_or(self.columns), Vec::from_iter(0..n));
            let sample = WeightedSample::of_columns(columns, &all, &self.weights, run)?;
            drop(rewritten);
            searcher.candidate(sample, basis, may_change, start)
        };
        Ok(match options.variables {
            Variables::Given(basis) => vec![search(Some(basis), false, start)?],
            Variables::StartingFrom(basis) => vec![search(Some(basis), true, start)?],
            _ if n > MOST_IN_ONE_SEARCH => {
                let partition = blocks::search(self.columns, &self.weights, start, &searcher)?;
                vec![Candidate { basis: None, partition, score: f64::NAN, is_exact: false }]
            }
            Variables::Auto if can_have_basis(&self.columns.cardinalities) => {
                let mut found = vec![search(None, true, start)?];
                if let Some(basis) = self.best_basis(options.prior, run)? {
                    found.push(search(Some(&basis), true, singles(n))?);
                }
                found
            }
            _ => vec![search(None, false, start)?],
        })
    }

    /// The best basis, unless that is the columns themselves.
    fn best_basis(&self, prior: Prior, run: &Run) -> Result<Option<Basis>> {
        let (options, columns) = (basis::Options::default().prior(prior), self.columns);
        let found = match self.bits {
            Some(bits) => best_basis(bits, None, options, run)?,
            None => {
                let states: Vec<_> = (0..columns.len()).map(|at| columns.states(at)).collect();
                let bits = BitMatrix::pack_columns(&states.concat(), columns.weights.len(), run)?;
                best_basis(&bits, Some(&rounded(&columns.weights, 1.0)), options, run)?
            }
        };
        let has_parity = found.elements.iter().any(|element| element.operator.order() > 1);
        has_parity.then(|| found.basis()).transpose()
    }
}

fn can_have_basis(cardinalities: &[usize]) -> bool {
    Operator::check_width(cardinalities.len()).is_ok() && cardinalities.iter().all(|&n| n <= 2)
}

/// The columns that a candidate ties together, as components in their own right.
fn column_partition(candidate: &Candidate, n: usize) -> Partition {
    let basis = candidate.basis.as_ref();
    let columns = |own: &Vec<usize>| own.iter().flat_map(|&at| columns_of(basis, at)).collect();
    with_singles(candidate.partition.iter().map(columns).collect(), n)
}
