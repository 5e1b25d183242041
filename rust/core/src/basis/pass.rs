//! One pass: the best basis among all operators up to an order in given variables.

use std::sync::Mutex;

use super::linear::invert;
use super::pruning::Findings;
use super::rebased::RebasedData;
use super::rows::WeightedRows;
use super::scan::PreviousPass;
use super::scored::operators_of;
use super::{Operator, Scored, Shard, cost, scan, walsh};
use crate::Run;
use crate::error::Result;
use crate::run::lock;

/// The candidates of a pass.
#[derive(Clone, Copy)]
pub struct Candidates<'a, const L: usize> {
    pub rows: &'a WeightedRows<'a>,
    /// A basis, best first.
    pub variables: &'a [Scored<L>],
    pub max_order: usize,
    pub shard: Shard,
}

impl<'a, const L: usize> Candidates<'a, L> {
    pub fn new(rows: &'a WeightedRows<'a>, variables: &'a [Scored<L>], max_order: usize) -> Self {
        Self { rows, variables, max_order, shard: Shard::WHOLE }
    }

    pub fn are_all_operators(&self) -> bool {
        self.max_order >= self.variables.len()
    }

    pub fn cost(&self) -> f64 {
        self.scan_cost().min(self.walsh_cost())
    }

    /// Offers `findings` every candidate that may be new since `previous`, by the cheaper of the
    /// two ways to score them.
    pub fn score(
        &self,
        previous: &PreviousPass<L>,
        findings: &Mutex<Findings<L>>,
        stage: &str,
        run: &Run,
    ) -> Result<PreviousPass<L>> {
        let table = if self.max_order <= 2 || self.scan_cost() <= self.walsh_cost() {
            self.scan(previous, findings, stage, run)?
        } else {
            self.transform(findings, stage, run)?;
            Vec::new()
        };
        Ok(PreviousPass { variables: self.variables.to_vec(), table })
    }

    fn scan_cost(&self) -> f64 {
        cost::scan(self.rows, self.variables, self.max_order)
    }

    fn walsh_cost(&self) -> f64 {
        walsh::cost(
            self.rows,
            self.variables.iter().filter(|variable| !variable.is_constant_column()).count(),
        )
    }

    pub(super) fn scan(
        &self,
        previous: &PreviousPass<L>,
        findings: &Mutex<Findings<L>>,
        stage: &str,
        run: &Run,
    ) -> Result<Vec<u64>> {
        run.begin(stage, self.scan_cost());
        let rebased = RebasedData::new(self.rows, self.variables.to_vec(), run)?;
        scan::scan(&rebased, self.max_order, self.shard, previous, findings, run)
    }

    pub(super) fn transform(
        &self,
        findings: &Mutex<Findings<L>>,
        stage: &str,
        run: &Run,
    ) -> Result<()> {
        // The transform prunes far more in variables that are already a good basis.
        Self { max_order: self.max_order.min(2), ..*self }.scan(
            &PreviousPass::default(),
            findings,
            stage,
            run,
        )?;
        let mut variables = lock(findings).selection.elements().to_vec();
        // Each constant column would double the work, and no better operator contains one.
        variables.retain(|variable| !variable.is_constant_column());
        if variables.is_empty() {
            return Ok(());
        }
        run.begin(stage, walsh::cost(self.rows, variables.len()));
        let rebased = RebasedData::new(self.rows, variables, run)?;
        let columns = invert(&operators_of(self.variables))?;
        let coordinates: Vec<_> = rebased
            .variables
            .iter()
            .map(|variable| variable.operator.substitute(&columns))
            .collect();
        let is_candidate = |set: Operator<L>| {
            self.are_all_operators() || set.substitute(&coordinates).order() <= self.max_order
        };
        walsh::transform(&rebased, &is_candidate, self.shard, findings, run)
    }
}
