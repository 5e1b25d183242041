//! The variables in which a search works, and the way back to the data's columns.

use super::rows::WeightedRows;
use super::scored::operators_of;
use super::{Operator, Scored};
use crate::Run;
use crate::error::Result;

/// The data rewritten in some operators, here called variables. They are sorted best first,
/// and negated where needed so that 1 is each one's rarer value. A *set* is an [`Operator`] whose
/// columns are these variables.
pub struct RebasedData<'a, const L: usize> {
    pub variables: Vec<Scored<L>>,
    pub rows: WeightedRows<'a>,
    operators: Vec<Operator<L>>,
    negated: Operator<L>,
}

impl<'a, const L: usize> RebasedData<'a, L> {
    pub fn new(rows: &WeightedRows<'a>, mut variables: Vec<Scored<L>>, run: &Run) -> Result<Self> {
        variables.sort_unstable();
        let operators = operators_of(&variables);
        let negated = variables.iter().map(|variable| variable.count > variable.minority).collect();
        let rows = rows.rewrite(&operators, negated, run)?;
        Ok(Self { variables, rows, operators, negated })
    }

    /// The same data on some of these variables.
    pub fn part(&self, mut chosen: Vec<usize>, run: &Run) -> Result<Self> {
        chosen.sort_unstable();
        let singles: Vec<_> =
            chosen.iter().map(|&variable| Operator::<L>::single(variable)).collect();
        let variables: Vec<_> = chosen.iter().map(|&variable| self.variables[variable]).collect();
        Ok(Self {
            operators: operators_of(&variables),
            variables,
            rows: self.rows.rewrite(&singles, Operator::EMPTY, run)?,
            negated: chosen.iter().map(|&variable| self.negated.contains(variable)).collect(),
        })
    }

    /// A set in terms of the data's columns.
    #[inline(always)]
    pub fn operator(&self, set: Operator<L>) -> Operator<L> {
        set.substitute(&self.operators)
    }

    /// A set that is 1 on `count` of these rows, in terms of the data's columns.
    #[inline(always)]
    pub fn scored(&self, set: Operator<L>, count: u64) -> Scored<L> {
        let total = self.rows.total;
        let is_negated = (set & self.negated).order() % 2 == 1;
        self.rows.ranking.scored(self.operator(set), if is_negated { total - count } else { count })
    }
}
