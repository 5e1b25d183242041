//! The searches, each a sequence of passes.

use super::gate::Findings;
use super::linear::{Basis, identity};
use super::pass::Candidates;
use super::rows::Rows;
use super::scan::Previous;
use super::scored::operators_of;
use super::selection::Selection;
use super::{Operator, Scored};
use crate::Run;
use crate::bits::BitMatrix;
use crate::error::{Result, reject};
use crate::run::{TimeLimit, lock};

/// [`Method::Auto`] is exhaustive up to this many variables.
const AUTO_EXHAUSTIVE_VARIABLES: usize = 26;
/// [`Method::Auto`] adds order 4 if a pass is estimated at no more nanoseconds than this.
const AUTO_PASS_COST: f64 = 8e9;
/// About how many full passes a varying search costs; its later passes skip most operators.
const VARYING_PASSES: f64 = 3.0;

/// Which operators a search considers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Method {
    /// Exhaustive up to 26 variables. Above that, the best of varying searches at order 3 and at
    /// the given order, which by default is 4 where that takes only seconds.
    Auto(Option<usize>),
    /// All 2^n - 1.
    Exhaustive,
    /// All up to this order.
    Fixed(usize),
    /// All up to this order, and again in the basis found, until the basis stays.
    Varying(usize),
}

/// The settings of [`best_basis`].
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Search {
    /// Default: [`Method::Auto`].
    pub method: Method,
    /// A search estimated at more hours on one core than this is refused. Default: 24.
    pub max_hours: f64,
}

impl Default for Search {
    fn default() -> Self {
        Self { method: Method::Auto(None), max_hours: TimeLimit::DEFAULT_HOURS }
    }
}

/// One step of a search: the best basis among the operators up to an order in some variables.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Pass {
    /// The data's own columns, or a basis found earlier.
    pub variables: Vec<Operator>,
    /// The most variables that a candidate joins.
    pub max_order: usize,
    /// The basis found, in terms of the data's columns, most biased first.
    pub elements: Vec<Scored>,
}

/// The result of [`best_basis`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct BestBasis {
    /// Most biased first.
    pub elements: Vec<Scored>,
    /// The number of rows, weights included.
    pub total: u64,
    /// The method that ran, which is never [`Method::Auto`].
    pub method: Method,
    /// Whether the basis is proved best among all 2^n - 1 operators.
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
    search: Search,
    run: &Run,
) -> Result<BestBasis> {
    if let Method::Auto(Some(0)) | Method::Fixed(0) | Method::Varying(0) = search.method {
        reject!("max_order must be at least 1");
    }
    let time_limit = TimeLimit::hours(search.max_hours)?;
    let rows = Rows::new(data, weights, run)?;
    let n = data.n_columns();
    let mut columns = rows.score(&identity(n), run)?;
    columns.sort_unstable();
    let mut searcher = Searcher { rows: &rows, columns: &columns, passes: Vec::new(), run };

    let method = match search.method {
        Method::Auto(_) if n <= AUTO_EXHAUSTIVE_VARIABLES => Method::Exhaustive,
        Method::Auto(Some(order)) => Method::Varying(order),
        Method::Auto(None) if searcher.first_pass(4).cost() <= AUTO_PASS_COST => Method::Varying(4),
        Method::Auto(None) => Method::Varying(3),
        method => method,
    };
    let (order, varies) = match method {
        Method::Fixed(order) => (order.min(n), false),
        Method::Varying(order) => (order.min(n), true),
        _ => (n, false),
    };
    let passes = if varies && order < n { VARYING_PASSES } else { 1.0 };
    let cost = passes * searcher.first_pass(order).cost();
    time_limit.check(
        cost,
        "this search would take up to about",
        "use a varying search of lower order",
    )?;

    let elements = match search.method {
        Method::Auto(_) if varies && order > 3 => searcher.pool(3, order)?,
        _ if varies => searcher.descend(columns.clone(), order)?,
        _ => searcher.pass(&columns, order, &mut Previous::default())?,
    };
    Ok(BestBasis {
        elements,
        total: rows.total,
        method,
        is_optimal: order == n,
        passes: searcher.passes,
    })
}

struct Searcher<'a> {
    rows: &'a Rows<'a>,
    /// The data's own columns, most biased first.
    columns: &'a [Scored],
    passes: Vec<Pass>,
    run: &'a Run,
}

impl<'a> Searcher<'a> {
    fn first_pass(&self, max_order: usize) -> Candidates<'a> {
        Candidates { rows: self.rows, variables: self.columns, max_order }
    }

    fn pass(
        &mut self,
        variables: &[Scored],
        max_order: usize,
        previous: &mut Previous,
    ) -> Result<Vec<Scored>> {
        let candidates = Candidates { rows: self.rows, variables, max_order };
        let findings = Findings::new(Selection::new(variables.to_vec())?, None);
        let stage = match candidates.are_all_operators() {
            true => "exhaustive search".to_string(),
            false => format!("pass {}, order {max_order}", self.passes.len() + 1),
        };
        // After a pass over all operators, nothing is left that could enter.
        if previous.variables.is_empty() || !candidates.are_all_operators() {
            *previous = candidates.score(previous, &findings, &stage, self.run)?;
        }
        let elements = lock(&findings).selection.elements().to_vec();
        let variables = match variables == self.columns {
            true => identity(variables.len()),
            false => operators_of(variables),
        };
        self.passes.push(Pass { variables, max_order, elements: elements.clone() });
        Ok(elements)
    }

    /// Repeats passes until the basis stays. Each improves it in a total order, so this ends.
    fn descend(&mut self, mut variables: Vec<Scored>, max_order: usize) -> Result<Vec<Scored>> {
        let mut previous = Previous::default();
        loop {
            let found = self.pass(&variables, max_order, &mut previous)?;
            if found == variables {
                return Ok(found);
            }
            variables = found;
        }
    }

    /// A basis at least as good as the varying search gives at either order.
    fn pool(&mut self, low_order: usize, high_order: usize) -> Result<Vec<Scored>> {
        let mut pooled = Selection::new(self.descend(self.columns.to_vec(), low_order)?)?;
        let high = self.descend(self.columns.to_vec(), high_order)?;
        for &element in &high {
            pooled.offer(element);
        }
        match pooled.elements() == high {
            true => Ok(high),
            false => self.descend(pooled.elements().to_vec(), high_order),
        }
    }
}
