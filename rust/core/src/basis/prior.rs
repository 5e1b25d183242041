//! What an operator pays for its length, and so how biased it must be to beat another.

use super::{Operator, Scored};

/// The nats that every choice of columns costs on top of naming them. At 2, a chance pair of equal
/// columns gets through in 6% of tables of 20 rows and 300 columns.
const MARGIN: f64 = 3.0;
/// Far more than the relative error of a loss.
const ROUNDING: f64 = 1e-13;

/// What a search believes before it sees the data.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Prior {
    /// Nothing is preferred, so the likelihood decides alone. It finds structure in any noise.
    #[default]
    Uniform,
    /// Joining columns costs [`choice_cost`], so chance alone seldom pays for it.
    Sparse,
}

/// The nats that [`Prior::Sparse`] charges for joining `k` of `n` columns: nothing for one, and
/// otherwise ln C(n, k) + ln k(k - 1) + 3.
///
/// The first term pays for the sets of this size, and the second for the sizes. Past k = n / 2 the
/// first stays at its peak, or else a set would gain by taking in constant columns.
///
/// ```
/// assert!((bitlore::basis::choice_cost(10, 2) - (90f64.ln() + 3.0)).abs() < 1e-12);
/// ```
pub fn choice_cost(n: usize, k: usize) -> f64 {
    if k < 2 {
        return 0.0;
    }
    let log_factorial = |x: usize| libm::lgamma(x as f64 + 1.0);
    let chosen = k.min(n / 2);
    let log_sets = log_factorial(n) - log_factorial(chosen) - log_factorial(n - chosen);
    log_sets + libm::log(k as f64 * (k - 1) as f64) + MARGIN
}

/// The nats by which chance seldom lets any of `n` fair columns, of `q` states each, fit better than
/// a fair one does. Each state past the second adds up to 0.6 on average, and widens the spread.
pub fn chance_gain(n: usize, q: usize) -> f64 {
    let (naming, more_states) = (libm::log(n as f64) + MARGIN, (q - 2) as f64);
    naming + 0.6 * more_states + libm::sqrt(more_states * naming)
}

/// Ranks the operators of one table under a prior.
#[derive(Clone)]
pub struct Ranking {
    total: u64,
    /// The cost of each order, which never falls. Empty under the uniform prior.
    costs: Vec<f64>,
}

impl Ranking {
    pub fn new(prior: Prior, n_columns: usize, total: u64) -> Self {
        let orders = if prior == Prior::Sparse { 0..n_columns + 1 } else { 0..0 };
        Self { total, costs: orders.map(|order| choice_cost(n_columns, order)).collect() }
    }

    pub fn prior(&self) -> Prior {
        if self.costs.is_empty() { Prior::Uniform } else { Prior::Sparse }
    }

    /// An operator that is 1 on `count` rows.
    #[inline(always)]
    pub fn scored<const L: usize>(&self, operator: Operator<L>, count: u64) -> Scored<L> {
        let mut scored = Scored::new(operator, count, self.total);
        if self.prior() == Prior::Sparse {
            scored.loss = self.loss(scored.minority, operator.order()).to_bits();
        }
        scored
    }

    /// The nats that an operator takes to describe itself and its values.
    pub fn loss(&self, minority: u64, order: usize) -> f64 {
        let cost = self.costs.get(order).or(self.costs.last()).unwrap_or(&0.0);
        if minority == 0 {
            return *cost;
        }
        let p = minority as f64 / self.total as f64;
        cost - minority as f64 * libm::log(p) - (self.total - minority) as f64 * libm::log1p(-p)
    }

    /// The most columns in an operator that may beat this column, if the prior limits them.
    pub fn longest_rival<const L: usize>(&self, column: &Scored<L>) -> Option<usize> {
        let too_long = self.costs.iter().position(|&cost| cost > self.loss(column.minority, 1))?;
        Some(too_long - 1)
    }

    /// No operator of `min_order` or more columns beats a rival, given as its minority and order,
    /// unless its own minority is below this.
    pub fn limit(&self, (minority, order): (u64, usize), min_order: usize) -> u64 {
        if self.prior() == Prior::Uniform {
            return minority + u64::from(min_order <= order);
        }
        let to_beat = self.loss(minority, order) * (1.0 + ROUNDING);
        let (mut low, mut high) = (0, self.total / 2 + 1);
        while low < high {
            let middle = low.midpoint(high);
            match self.loss(middle, min_order) <= to_beat {
                true => low = middle + 1,
                false => high = middle,
            }
        }
        low
    }
}
