//! How well a full table over some variables explains their patterns.

use std::f64::consts::PI;

use libm::{exp, lgamma, log, log1p};

/// Counts up to here are looked up.
const TABULATED: u64 = 1 << 16;
/// From here on, the difference of two log-gammas loses more digits than Stirling's series.
const LARGE: f64 = 1e3;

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
    /// The scores of a table over `n_variables` with these counts in the cells that were seen.
    pub fn new(counts: &[u64], n_variables: usize, n_states: usize) -> Self {
        let total = counts.iter().map(|&count| count as f64).sum();
        let half_cells = libm::pow(n_states as f64, n_variables as f64) / 2.0;
        let terms = counts.iter().filter(|&&count| count > 0).map(|&count| count as f64);
        Self {
            log_evidence: prior(n_variables, n_states, total)
                + terms.clone().map(cell).sum::<f64>(),
            log_likelihood: terms.map(|count| count * log(count / total)).sum(),
            geometric_complexity: match lgamma(half_cells) {
                f64::INFINITY => f64::NEG_INFINITY,
                log_gamma => half_cells * log(PI) - log_gamma,
            },
            parametric_complexity: (half_cells - 0.5) * log(total / (2.0 * PI)),
        }
    }
}

/// ln Gamma(K/2) - ln Gamma(N + K/2), where even K may be too large for a float.
fn prior(n_variables: usize, n_states: usize, total: f64) -> f64 {
    let log_half = log_half_cells(n_variables, n_states);
    let half = libm::pow(n_states as f64, n_variables as f64) / 2.0;
    if half < LARGE {
        return lgamma(half) - lgamma(half + total);
    }
    if half > 1e200 {
        return -total * log_half;
    }
    let growth = log1p(total / half);
    let corrections = (1.0 / half - 1.0 / (half + total)) / 12.0;
    total - (half - 0.5) * growth - total * (log_half + growth) + corrections
}

fn log_half_cells(n_variables: usize, n_states: usize) -> f64 {
    n_variables as f64 * log(n_states as f64) - log(2.0)
}

/// ln(N + K/2), which divides each count plus a half in the model's probabilities.
pub fn log_normaliser(n_variables: usize, n_states: usize, total: f64) -> f64 {
    let (log_half, log_total) = (log_half_cells(n_variables, n_states), log(total));
    log_half.max(log_total) + log1p(exp(-(log_half - log_total).abs()))
}

/// What a cell with this count adds to the log evidence.
fn cell(count: f64) -> f64 {
    lgamma(count + 0.5) - log(PI) / 2.0
}

/// The terms of the log evidence, tabulated for the searches.
pub struct EvidenceTerms {
    cells: Vec<f64>,
    priors: Vec<f64>,
    /// Gains below this may be rounding.
    pub tolerance: f64,
}

impl EvidenceTerms {
    pub fn new(n_variables: usize, n_states: usize, total: u64) -> Self {
        let mut cells: Vec<_> =
            (0..=total.min(TABULATED)).map(|count| cell(count as f64)).collect();
        cells[0] = 0.0;
        let priors =
            (0..=n_variables + 1).map(|size| prior(size, n_states, total as f64)).collect();
        Self { cells, priors, tolerance: 1e-7 + 1e-11 * total as f64 }
    }

    #[inline(always)]
    pub fn cell(&self, count: u32) -> f64 {
        self.cells.get(count as usize).copied().unwrap_or_else(|| cell(count.into()))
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

    /// The log evidence of a component whose cells add up to `cells`.
    #[inline(always)]
    pub fn of(&self, n_variables: usize, cells: f64) -> f64 {
        if n_variables == 0 { 0.0 } else { self.priors[n_variables] + cells }
    }
}
