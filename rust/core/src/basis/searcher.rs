//! Passes, and *descents*: passes repeated, each in the basis that the last one found.

use std::sync::Mutex;

use super::linear::identity;
use super::operator::resize_all;
use super::pass::Candidates;
use super::pruning::Findings;
use super::rows::WeightedRows;
use super::scan::PreviousPass;
use super::scored::{operators_of, widen};
use super::selection::Selection;
use super::{Operator, Scored, Shards, job};
use crate::Run;
use crate::error::Result;
use crate::run::lock;

/// One step of a search: the best basis among the operators up to an order in some variables.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Pass {
    /// The data's own columns, or a basis found earlier.
    pub variables: Vec<Operator>,
    /// The most variables that a candidate joins.
    pub max_order: usize,
    /// The basis found, in terms of the data's columns, most biased first.
    pub elements: Vec<Scored>,
}

/// The state of a search between its passes.
pub struct Searcher<'a, const L: usize> {
    pub rows: &'a WeightedRows<'a>,
    /// The data's own columns, best first.
    pub columns: &'a [Scored<L>],
    pub passes: Vec<Pass>,
    /// The best basis among all that the passes have found, even one that was cut short.
    pub pooled: Selection<L>,
    /// The order of the last pass in the data's own columns. Any basis found since is at least as
    /// good as that pass's, so only longer operators can enter it.
    pub settled_order: usize,
    /// The estimated cost of the passes so far.
    pub spent: f64,
    /// Where passes past order 2 run, if not here.
    pub shards: Option<&'a dyn Shards>,
    pub run: &'a Run,
}

impl<'a, const L: usize> Searcher<'a, L> {
    pub fn new(rows: &'a WeightedRows<'a>, columns: &'a [Scored<L>], run: &'a Run) -> Result<Self> {
        let pooled = Selection::new(columns.to_vec())?;
        Ok(Self {
            rows,
            columns,
            passes: Vec::new(),
            pooled,
            settled_order: 1,
            spent: 0.0,
            shards: None,
            run,
        })
    }

    pub fn pass_cost(&self, variables: &[Scored<L>], max_order: usize) -> f64 {
        Candidates::new(self.rows, variables, max_order).cost()
    }

    pub fn pass(
        &mut self,
        variables: &[Scored<L>],
        max_order: usize,
        previous: &mut PreviousPass<L>,
    ) -> Result<Vec<Scored<L>>> {
        let candidates = Candidates::new(self.rows, variables, max_order);
        let are_columns = variables == self.columns;
        let settled_order = if are_columns { 1 } else { self.settled_order };
        let findings = Findings::new(Selection::new(variables.to_vec())?, settled_order, None);
        let stage = match candidates.are_all_operators() {
            true => "exhaustive search".to_string(),
            false => format!("pass {}, order {max_order}", self.passes.len() + 1),
        };
        // After a pass over all operators, nothing is left that could enter.
        if previous.variables.is_empty() || !candidates.are_all_operators() {
            let n_fresh = variables
                .iter()
                .filter(|each| previous.variables.binary_search(each).is_err())
                .count();
            let stale_share =
                (1.0 - n_fresh as f64 / variables.len() as f64).powi(max_order as i32);
            self.spent += candidates.cost() * (1.0 - stale_share);
            *previous = self.weigh(candidates, previous, &findings, &stage)?;
        }
        let elements = lock(&findings).selection.elements().to_vec();
        if are_columns {
            self.settled_order = max_order;
        }
        let variables = match are_columns {
            true => identity(variables.len()),
            false => resize_all(&operators_of(variables)),
        };
        self.passes.push(Pass { variables, max_order, elements: widen(&elements) });
        Ok(elements)
    }

    /// Findings that start from the pooled basis.
    pub fn pooled_findings(&self) -> Mutex<Findings<L>> {
        Findings::new(self.pooled.clone(), self.settled_order, None)
    }

    /// Offers the pooled basis every operator of up to `max_order` of the data's columns.
    pub fn offer_short_operators(&mut self, max_order: usize) -> Result<()> {
        let candidates = Candidates::new(self.rows, self.columns, max_order);
        let stage = format!("short operators, order {max_order}");
        self.weigh(candidates, &PreviousPass::default(), &self.pooled_findings(), &stage).map(drop)
    }

    /// Scores the candidates, and pools what that finds even if it is cut short.
    pub fn weigh(
        &mut self,
        candidates: Candidates<L>,
        previous: &PreviousPass<L>,
        findings: &Mutex<Findings<L>>,
        stage: &str,
    ) -> Result<PreviousPass<L>> {
        let outcome = match self.shards.filter(|_| candidates.max_order > 2) {
            Some(shards) => job::delegate(shards, candidates, previous, findings, stage, self.run),
            None => candidates.score(previous, findings, stage, self.run),
        };
        self.pool(findings);
        outcome
    }

    /// Folds the findings into the pooled basis, and returns whether that gained.
    pub fn pool(&mut self, findings: &Mutex<Findings<L>>) -> bool {
        let found = lock(findings);
        found
            .selection
            .elements()
            .iter()
            .fold(false, |any, &element| self.pooled.offer(element) | any)
    }

    /// Descends from the pooled basis, as a step of a longer search whose passes nobody wants.
    pub fn descend_unrecorded(&mut self, max_order: usize) -> Result<()> {
        let n_passes = self.passes.len();
        let outcome = self.settle(max_order, &mut PreviousPass::default());
        self.passes.truncate(n_passes);
        outcome
    }

    /// Repeats passes until the basis stays. Each improves it in a total order, so this ends.
    pub fn descend(
        &mut self,
        mut variables: Vec<Scored<L>>,
        max_order: usize,
        previous: &mut PreviousPass<L>,
    ) -> Result<Vec<Scored<L>>> {
        loop {
            let found = self.pass(&variables, max_order, previous)?;
            if found == variables {
                return Ok(found);
            }
            variables = found;
        }
    }

    /// Descends from the pooled basis, unless `previous` is a pass from that very basis.
    pub fn settle(&mut self, max_order: usize, previous: &mut PreviousPass<L>) -> Result<()> {
        if previous.variables != self.pooled.elements() {
            self.descend(self.pooled.elements().to_vec(), max_order, previous)?;
        }
        Ok(())
    }
}
