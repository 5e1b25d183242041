//! The searches, each a sequence of passes.

use super::linear::{Basis, identity};
use super::operator::by_width;
use super::reduction::Reduction;
use super::rows::WeightedRows;
use super::scan::PreviousPass;
use super::scored::{operators_of, widen};
use super::searcher::Searcher;
use super::{Operator, Pass, Prior, Scored, Shards, thorough};
use crate::Run;
use crate::bits::BitMatrix;
use crate::error::{Error, Remedy, Result, reject};
use crate::options::options;
use crate::run::TimeLimit;

/// [`Method::Auto`] is exhaustive up to this many variables.
const AUTO_EXHAUSTIVE_VARIABLES: usize = 26;
/// [`Method::Auto`] adds order 4 if a pass is estimated at no more nanoseconds than this.
const AUTO_PASS_COST: f64 = 8e9;
/// The share of its work that [`Method::Auto`] adds for the moves of a thorough search.
const AUTO_EXTRA_WORK: f64 = 0.2;
/// About how many full passes a varying search costs; its later passes skip most operators.
const VARYING_PASSES: f64 = 3.0;
/// After a reduction, all operators of up to this many columns are still weighed.
const SHORT_ORDER: usize = 3;

/// Which operators a search considers.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Method {
    /// Exhaustive up to 26 variables. Above that, the best of varying searches at order 3 and at
    /// the given order, which by default is 4 where that takes only seconds, and a few
    /// of the moves of [`Method::Thorough`]. Under [`Prior::Sparse`] those always include a search
    /// for parities of any order that hold on nearly all rows.
    ///
    /// This and [`Method::Thorough`] first set aside the operators that equal columns, or under the
    /// uniform prior few rows, make constant. That often proves the result optimal.
    Auto(Option<usize>),
    /// All 2^n - 1.
    Exhaustive,
    /// All up to this order.
    Fixed(usize),
    /// All up to this order, and again in the basis found, until the basis stays.
    Varying(usize),
    /// The best of varying searches at orders 3 and 4, and then moves that reach past order 4.
    /// A cancelled one returns the best basis so far.
    Thorough {
        /// The work to spend on those moves: 1 is that of about 28 passes of order 4.
        effort: f64,
        /// The same seed gives the same result.
        seed: u64,
    },
}

options! {
    /// The options of [`best_basis`].
    #[derive(Clone, Copy, Debug, PartialEq)]
    pub struct Options {
        /// Which operators to consider. Default: [`Method::Auto`].
        pub method: Method = Method::Auto(None),
        /// What operators pay for their length. Default: [`Prior::Uniform`].
        pub prior: Prior = Prior::Uniform,
        /// A search estimated at more hours on one core than this is refused. Default: 24.
        pub max_hours: f64 = TimeLimit::DEFAULT_HOURS,
    }
}

/// The result of [`best_basis`].
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct BestBasis {
    /// Most biased first.
    pub elements: Vec<Scored>,
    /// For each of the data's columns, the rows on which it is 1.
    pub column_counts: Vec<u64>,
    /// The number of rows, weights included.
    pub total: u64,
    /// The method that ran, which is never [`Method::Auto`].
    pub method: Method,
    /// Whether the basis is proved to have the best score among all 2^n - 1 operators.
    pub is_optimal: bool,
    /// The steps that led here.
    pub passes: Vec<Pass>,
}

impl BestBasis {
    /// The log-likelihood per row of the model in which the elements are independent.
    pub fn log_likelihood_per_row(&self) -> f64 {
        self.elements.iter().map(|element| element.log_likelihood_per_row(self.total)).sum()
    }

    /// The elements as a change of variables.
    pub fn basis(&self) -> Result<Basis> {
        Basis::new(operators_of(&self.elements))
    }
}

/// Finds the basis whose independent model fits the data best. `weights` counts each row so many
/// times. The result is the same for every thread count and vector level.
pub fn best_basis(
    data: &BitMatrix,
    weights: Option<&[u64]>,
    options: Options,
    run: &Run,
) -> Result<BestBasis> {
    best_basis_in_shards(data, weights, options, None, run)
}

/// Like [`best_basis`], with each pass of order 3 or more split into `shards`.
pub fn best_basis_in_shards(
    data: &BitMatrix,
    weights: Option<&[u64]>,
    options: Options,
    shards: Option<&dyn Shards>,
    run: &Run,
) -> Result<BestBasis> {
    check_options(options)?;
    let rows = WeightedRows::new(data, weights, options.prior, run)?;
    by_width!(data.n_columns(), search_rows(&rows, options, shards, run))
}

pub(super) fn check_options(options: Options) -> Result<()> {
    if let Method::Auto(Some(0)) | Method::Fixed(0) | Method::Varying(0) = options.method {
        reject!("max_order must be at least 1");
    }
    if let Method::Thorough { effort, .. } = options.method
        && !(effort > 0.0 && effort.is_finite())
    {
        reject!("effort must be a finite number above 0, not {effort}");
    }
    TimeLimit::hours(options.max_hours).map(drop)
}

/// Refuses a search whose passes, with `more` work after them, would take too long.
pub(super) fn check_time(options: Options, pass_cost: f64, varies: bool, more: f64) -> Result<()> {
    TimeLimit::hours(options.max_hours)?.check(
        pass_cost * if varies { VARYING_PASSES } else { 1.0 } + more,
        "this search would take up to about",
        &[Remedy::Other("use a varying search of lower order")],
    )
}

fn search_rows<const L: usize>(
    rows: &WeightedRows,
    options: Options,
    shards: Option<&dyn Shards>,
    run: &Run,
) -> Result<BestBasis> {
    let n = rows.matrix.n_columns();
    let mut columns = rows.score(&identity::<L>(n), run)?;
    let column_counts = columns.iter().map(|column| column.count).collect();
    columns.sort_unstable();
    let mut searcher = Searcher { shards, ..Searcher::new(rows, &columns, run)? };
    let method = match options.method {
        Method::Auto(_) if n <= AUTO_EXHAUSTIVE_VARIABLES => Method::Exhaustive,
        Method::Auto(Some(order)) => Method::Varying(order),
        Method::Auto(None) if searcher.pass_cost(&columns, 4) <= AUTO_PASS_COST => {
            Method::Varying(4)
        }
        Method::Auto(None) => Method::Varying(3),
        method => method,
    };
    let mut budget = 0.0;
    let (order, varies) = match method {
        Method::Fixed(order) => (order.min(n), false),
        Method::Varying(order) => (order.min(n), true),
        Method::Thorough { effort, .. } => {
            budget = thorough::budget(effort, searcher.pass_cost(&columns, 4));
            match n <= AUTO_EXHAUSTIVE_VARIABLES || searcher.pass_cost(&columns, n) <= budget {
                true => (n, false),
                false => (4, true),
            }
        }
        _ => (n, false),
    };
    let more = if varies { budget } else { 0.0 };
    check_time(options, searcher.pass_cost(&columns, order), varies && order < n, more)?;

    let is_pooled = varies && !matches!(options.method, Method::Varying(_));
    // With few rows, even a constant operator cannot pay for many columns.
    let longest = rows.ranking.longest_rival(&columns[n - 1]).filter(|&k| is_pooled && k <= order);
    let reduction = if is_pooled { Reduction::find(rows, &columns, run)? } else { None };
    let mut previous = PreviousPass::default();
    let mut is_optimal = order == n || longest.is_some();
    let outcome = match (options.method, reduction) {
        (_, Some(reduction)) => {
            search_reduced(&mut searcher, &reduction, options).map(|proved| is_optimal = proved)
        }
        _ if longest.is_some() => {
            searcher.descend(columns.clone(), longest.unwrap_or(order), &mut previous).map(drop)
        }
        _ if !varies => searcher.pass(&columns, order, &mut previous).map(drop),
        (Method::Auto(_), _) => {
            thorough::search(&mut searcher, order, |spent| AUTO_EXTRA_WORK * spent, 0)
        }
        (Method::Thorough { seed, .. }, _) => {
            thorough::search(&mut searcher, order, |_| budget, seed)
        }
        _ => searcher.descend(columns.clone(), order, &mut previous).map(drop),
    };
    is_optimal &= outcome.is_ok();
    if !matches!((&outcome, method), (Err(Error::Cancelled), Method::Thorough { .. })) {
        outcome?;
    }
    let elements = widen(searcher.pooled.elements());
    Ok(BestBasis {
        elements,
        column_counts,
        total: rows.total,
        method,
        is_optimal,
        passes: searcher.passes,
    })
}

/// Searches among the reduction's variables alone, and then prefers shorter operators that fit as
/// well. Returns whether the result is proved optimal.
fn search_reduced<const L: usize>(
    searcher: &mut Searcher<L>,
    reduction: &Reduction<L>,
    options: Options,
) -> Result<bool> {
    let (rows, run, variables) = (searcher.rows, searcher.run, &reduction.variables);
    let mut found = rows.score(&[&reduction.constants[..], variables].concat(), run)?;
    let mut is_optimal = reduction.is_solved;
    if !is_optimal {
        let reduced = rows.rewrite(variables, Operator::EMPTY, run)?;
        let best = by_width!(variables.len(), search_rows(&reduced, options, None, run))?;
        found.extend(best.elements.iter().map(|each| {
            rows.ranking.scored(each.operator.resize().substitute(variables), each.count)
        }));
        is_optimal = best.is_optimal;
    }
    for element in found {
        searcher.pooled.offer(element);
    }
    if reduction.hides_short_operators {
        searcher.offer_short_operators(SHORT_ORDER)?;
    }
    searcher.settle(2, &mut PreviousPass::default())?;
    Ok(is_optimal)
}
