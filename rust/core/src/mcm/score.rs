//! What the searches maximise: the log evidence, less the prior's costs for structure.

use super::evidence::{Shape, cell};
use crate::basis::{Basis, Prior, choice_cost};

/// Counts up to here are looked up.
const TABULATED: u64 = 1 << 16;

/// A prior on the models of some number of columns.
#[derive(Clone)]
pub struct Costs {
    pub prior: Prior,
    by_size: Vec<f64>,
}

impl Costs {
    pub fn new(prior: Prior, n_columns: usize) -> Self {
        let cost = |size| match prior {
            Prior::Sparse if (2..=n_columns).contains(&size) => choice_cost(n_columns, size),
            _ => 0.0,
        };
        Self { prior, by_size: (0..n_columns + 3).map(cost).collect() }
    }

    /// Of a component with so many variables, or an operator with so many columns.
    #[inline(always)]
    pub fn of(&self, size: usize) -> f64 {
        self.by_size[size]
    }

    pub fn of_basis(&self, basis: Option<&Basis>) -> f64 {
        let operators = basis.map_or(&[][..], Basis::operators);
        operators.iter().map(|operator| self.of(operator.order())).sum()
    }

    /// Whether a component may go without a table, so that all its states are equally likely.
    /// Otherwise fair coins would gain by joining one huge, empty table.
    #[inline(always)]
    pub fn may_stay_unmodelled(&self, shape: Shape) -> bool {
        shape.n_variables == 1 && self.prior == Prior::Sparse
    }
}

/// The terms of the score, tabulated for the searches, whose counts are whole numbers of a unit.
pub struct ScoreTerms {
    pub costs: Costs,
    /// The rows that a count of 1 stands for.
    unit: f64,
    total: f64,
    cells: Vec<f64>,
    /// For each number of binary variables, K and the score without any cell.
    binary: Vec<(f64, f64)>,
    /// Gains below this may be rounding.
    pub tolerance: f64,
}

impl ScoreTerms {
    pub fn new(costs: &Costs, weights: &[u32], unit: f64) -> Self {
        let n_units: u64 = weights.iter().copied().map(u64::from).sum();
        let mut cells: Vec<_> =
            (0..=n_units.min(TABULATED)).map(|count| cell(unit * count as f64)).collect();
        cells[0] = 0.0;
        let (costs, total) = (costs.clone(), unit * n_units as f64);
        let tolerance = tolerance(total);
        let mut terms = Self { costs, unit, total, cells, binary: Vec::new(), tolerance };
        let shapes = (0..terms.costs.by_size.len().min(64)).map(|n| Shape::of(vec![2; n]));
        terms.binary = shapes.map(|shape| (shape.cells, terms.without_cells(shape))).collect();
        terms
    }

    #[inline(always)]
    pub fn cell(&self, count: u32) -> f64 {
        let computed = || cell(self.unit * f64::from(count));
        self.cells.get(count as usize).copied().unwrap_or_else(computed)
    }

    #[inline(always)]
    pub fn cells(&self, counts: &[u32]) -> f64 {
        // Several sums at once, since each addition waits for the one before.
        let (fours, rest) = counts.as_chunks::<4>();
        let sums = fours
            .iter()
            .fold([0.0; 4], |sums, four| std::array::from_fn(|at| sums[at] + self.cell(four[at])));
        sums.iter().sum::<f64>() + rest.iter().map(|&count| self.cell(count)).sum::<f64>()
    }

    #[inline(always)]
    pub fn without_cells(&self, shape: Shape) -> f64 {
        match self.binary.get(shape.n_variables) {
            Some(&(cells, score)) if cells == shape.cells => score,
            _ => -shape.log_rising(0.0, self.total) - self.costs.of(shape.n_variables),
        }
    }

    /// The score of a component whose cells add up to `cells`.
    #[inline(always)]
    pub fn of(&self, shape: Shape, cells: f64) -> f64 {
        if shape.n_variables == 0 {
            return 0.0;
        }
        let score = self.without_cells(shape) + cells;
        match self.costs.may_stay_unmodelled(shape) {
            true => score.max(-self.total * shape.log_cells),
            false => score,
        }
    }
}

/// Gains below this may be rounding, with so many rows.
pub fn tolerance(total: f64) -> f64 {
    1e-7 + 1e-11 * total
}
