//! Ranking linear forms, and keeping the best basis among those seen so far.

use super::forms::{Field, Form, Terms, identity};
use crate::basis::prior::chance_gain;
use crate::basis::{Prior, choice_cost};

/// Counts up to here have their share of the entropy in a table.
const MAX_TABULATED: u64 = 1 << 12;

/// Ranks the forms of one table. Its losses are in whole units, which add up alike in any order, so
/// forms tie exactly if their counts differ only in their order.
pub struct Ranking {
    pub field: Field,
    total: u64,
    units_per_nat: f64,
    entropy_terms: Vec<u64>,
    /// What a form pays for each number of columns.
    costs: Vec<u64>,
}

impl Ranking {
    pub fn new(field: Field, prior: Prior, n_columns: usize, total: u64) -> Self {
        let q = field.size() as f64;
        let cost = |order: usize| match prior {
            Prior::Sparse if order > 1 => {
                let naming =
                    choice_cost(n_columns, order) + (order - 1) as f64 * libm::log(q - 1.0);
                // Chance moves the entropy of many states further than that of two.
                libm::sqrt(naming * (naming + 2.0 * (q - 2.0)))
            }
            _ => 0.0,
        };
        let units_per_nat = (1u64 << 62) as f64 / (total as f64 * libm::log(q) + cost(n_columns));
        let costs = (0..=n_columns).map(|order| (cost(order) * units_per_nat) as u64).collect();
        let mut ranking = Self { field, total, units_per_nat, entropy_terms: Vec::new(), costs };
        ranking.entropy_terms = (0..=total.min(MAX_TABULATED)).map(|c| ranking.term(c)).collect();
        ranking
    }

    fn term(&self, count: u64) -> u64 {
        let nats = count as f64 * libm::log(self.total as f64 / count.max(1) as f64);
        (nats * self.units_per_nat) as u64
    }

    /// The entropy, over all rows, of a form that takes each value on so many of them.
    #[inline(always)]
    pub fn entropy(&self, counts: &[u64]) -> u64 {
        let known = |count: u64| self.entropy_terms.get(count as usize).copied();
        counts.iter().map(|&count| known(count).unwrap_or_else(|| self.term(count))).sum()
    }

    /// Whether a column with these counts is too uneven to be one of the table's fair dice.
    pub fn is_uneven(&self, counts: &[u64]) -> bool {
        let q = self.field.size();
        let entropy = self.entropy(counts) as f64 / self.units_per_nat;
        self.total as f64 * libm::log(q as f64) - entropy > chance_gain(self.costs.len() - 1, q)
    }

    /// Multiples of a form only rename its values, so the one that starts with 1 stands for all.
    pub fn element(&self, mut form: Form, entropy: u64, terms: Terms) -> Element {
        let first = form.iter().copied().find(|&coefficient| coefficient != 0).unwrap_or(1);
        if first != 1 {
            self.field.scale(&mut form, self.field.reciprocal(first));
        }
        let order = form.iter().filter(|&&coefficient| coefficient != 0).count();
        Element { loss: entropy + self.costs[order], order, form, entropy, terms }
    }
}

/// A form with its score. The best sorts first, and no two tie.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Element {
    loss: u64,
    pub order: usize,
    /// In the data's columns.
    pub form: Form,
    pub entropy: u64,
    /// A multiple of it, in the variables of the pass.
    pub terms: Terms,
}

/// A basis into which candidates are folded one at a time, as for binary operators.
pub struct Selection<'a> {
    ranking: &'a Ranking,
    /// The variables of the pass, in the data's columns.
    variables: &'a [Form],
    /// Best first.
    pub elements: Vec<Element>,
    /// For each element, the coordinate on it of each variable.
    duals: Vec<Form>,
}

impl<'a> Selection<'a> {
    /// Starts from the variables themselves, whose values have these counts.
    pub fn new(ranking: &'a Ranking, variables: &'a [Form], counts: &[Vec<u64>]) -> Self {
        let element = |at: usize| {
            ranking.element(variables[at].clone(), ranking.entropy(&counts[at]), vec![(at, 1)])
        };
        let mut pairs: Vec<_> =
            (0..variables.len()).map(element).zip(identity(counts.len())).collect();
        pairs.sort_unstable();
        let (elements, duals) = pairs.into_iter().unzip();
        Self { ranking, variables, elements, duals }
    }

    /// Offers a sum of variables. No single column of the data can enter, since the first pass
    /// starts from those, so what does enter pays for at least two.
    #[inline(always)]
    pub fn offer(&mut self, terms: &[(usize, u8)], entropy: u64) {
        let (field, least_loss) = (self.ranking.field, entropy + self.ranking.costs[2]);
        let weakest = (0..self.elements.len())
            .rev()
            .take_while(|&at| self.elements[at].loss >= least_loss)
            .find(|&at| field.evaluate(terms, &self.duals[at]) != 0);
        if let Some(weakest) = weakest {
            self.challenge(weakest, terms, entropy);
        }
    }

    fn challenge(&mut self, weakest: usize, terms: &[(usize, u8)], entropy: u64) {
        let (field, mut form) = (self.ranking.field, vec![0; self.variables.len()]);
        terms.iter().for_each(|&(at, a)| field.add_multiple(&mut form, &self.variables[at], a));
        let candidate = self.ranking.element(form, entropy, terms.to_vec());
        if candidate < self.elements[weakest] {
            let position = self.elements.partition_point(|element| *element < candidate);
            field.exchange(&mut self.duals, weakest, terms);
            self.elements[weakest] = candidate;
            self.elements[position..=weakest].rotate_right(1);
            self.duals[position..=weakest].rotate_right(1);
        }
    }
}
