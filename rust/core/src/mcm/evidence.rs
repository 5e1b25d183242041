//! How well a full table over some variables explains their patterns.

use std::f64::consts::PI;

use libm::{lgamma, log, log1p};

/// From here on, the difference of two log-gammas loses more digits than Stirling's series.
const LARGE: f64 = 1e3;

/// The extent of a table.
#[derive(Clone, Copy, Debug)]
pub struct Shape {
    pub n_variables: usize,
    /// K, the product of the variables' numbers of states. It may be too large for a float.
    pub cells: f64,
    pub log_cells: f64,
}

impl Shape {
    pub const EMPTY: Self = Self { n_variables: 0, cells: 1.0, log_cells: 0.0 };

    pub fn of(cardinalities: impl IntoIterator<Item = usize>) -> Self {
        let single = |n: usize| Self { n_variables: 1, cells: n as f64, log_cells: log(n as f64) };
        cardinalities.into_iter().map(single).fold(Self::EMPTY, Self::join)
    }

    #[inline(always)]
    pub fn join(self, other: Self) -> Self {
        Self {
            n_variables: self.n_variables + other.n_variables,
            cells: self.cells * other.cells,
            log_cells: self.log_cells + other.log_cells,
        }
    }

    /// ln(k + K/2): the mass of these cells, with k rows in them and Jeffreys' half in each.
    pub fn log_mass(self, count: f64) -> f64 {
        if self.cells < 1e200 { log(count + self.cells / 2.0) } else { self.log_cells - log(2.0) }
    }

    /// ln Gamma(m + added) - ln Gamma(m), for that mass m.
    pub fn log_rising(self, count: f64, added: f64) -> f64 {
        let mass = count + self.cells / 2.0;
        if mass < LARGE {
            return lgamma(mass + added) - lgamma(mass);
        }
        if mass > 1e200 {
            return added * self.log_mass(count);
        }
        let growth = log1p(added / mass);
        let corrections = (1.0 / mass - 1.0 / (mass + added)) / 12.0;
        (mass - 0.5) * growth + added * (log(mass) + growth) - added - corrections
    }

    /// The share of the mass of a table with this total that some of its cells have.
    pub fn log_share(self, total: f64, part: Self, count: f64) -> f64 {
        part.log_mass(count) - self.log_mass(total)
    }
}

/// The measures of one component, in nats. Those of a model are their sums.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Scores {
    /// Under Jeffreys' prior.
    pub log_evidence: f64,
    /// At its maximum.
    pub log_likelihood: f64,
    /// (K/2) ln pi - ln Gamma(K/2), for a table of K cells.
    pub geometric_complexity: f64,
    /// ((K - 1)/2) ln(N / 2 pi), for N rows.
    pub parametric_complexity: f64,
}

impl Scores {
    /// The scores of a table with these counts in the cells that were seen.
    pub fn new(counts: &[f64], cardinalities: &[usize]) -> Self {
        let (shape, total) = (Shape::of(cardinalities.iter().copied()), counts.iter().sum());
        if total == 0.0 {
            return Self::unmodelled(shape, total);
        }
        let half_cells = shape.cells / 2.0;
        let seen = counts.iter().copied().filter(|&count| count > 0.0);
        Self {
            log_evidence: seen.clone().map(cell).sum::<f64>() - shape.log_rising(0.0, total),
            log_likelihood: seen.map(|count| count * log(count / total)).sum(),
            geometric_complexity: match lgamma(half_cells) {
                f64::INFINITY => f64::NEG_INFINITY,
                log_gamma => half_cells * log(PI) - log_gamma,
            },
            parametric_complexity: (half_cells - 0.5) * log(total / (2.0 * PI)),
        }
    }

    /// Of a table in which all cells are equally likely.
    pub(super) fn unmodelled(shape: Shape, total: f64) -> Self {
        let log_likelihood = 0.0 - total * shape.log_cells;
        Self {
            log_evidence: log_likelihood,
            log_likelihood,
            geometric_complexity: 0.0,
            parametric_complexity: 0.0,
        }
    }
}

/// What a cell with this count adds to the log evidence.
pub fn cell(count: f64) -> f64 {
    lgamma(count + 0.5) - log(PI) / 2.0
}
