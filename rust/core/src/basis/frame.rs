//! The variables in which a search works, and the way back to the data's columns.

use super::rows::Rows;
use super::scored::operators_of;
use super::{Operator, Scored};
use crate::Run;
use crate::error::Result;

/// The data rewritten in some operators, here called variables. They are sorted most biased first,
/// and negated where needed so that 1 is each one's rarer value. A *set* is an [`Operator`] whose
/// columns are these variables.
pub struct Frame<'a> {
    pub variables: Vec<Scored>,
    pub rows: Rows<'a>,
    operators: Vec<Operator>,
    negated: Operator,
}

impl<'a> Frame<'a> {
    pub fn new(rows: &Rows<'a>, mut variables: Vec<Scored>, run: &Run) -> Result<Self> {
        variables.sort_unstable();
        let operators = operators_of(&variables);
        let negated = variables.iter().map(|variable| variable.count > variable.minority).collect();
        let rows = rows.rewrite(&operators, negated, run)?;
        Ok(Self { variables, rows, operators, negated })
    }

    /// A set in terms of the data's columns.
    #[inline(always)]
    pub fn operator(&self, set: Operator) -> Operator {
        set.substitute(&self.operators)
    }

    /// A set that is 1 on `count` of this frame's rows, in terms of the data's columns.
    #[inline(always)]
    pub fn scored(&self, set: Operator, count: u64) -> Scored {
        let total = self.rows.total;
        let is_negated = (set & self.negated).order() % 2 == 1;
        Scored::new(self.operator(set), if is_negated { total - count } else { count }, total)
    }
}
