//! A connected part of a problem with its marginals, which both searches condition step by step.

use super::plan::{Hint, Limits, Plan};
use super::problem::Problem;
use super::program::Goal;
use super::sums::Tally;
use crate::Run;
use crate::error::Result;

pub struct Part {
    pub problem: Problem,
    pub tally: Tally,
    /// What finding the marginals cost, in nanoseconds.
    pub cost: f64,
    starts: Vec<usize>,
    hint: Hint,
}

/// A problem taken apart.
pub struct Parts {
    pub parts: Vec<Part>,
    /// As in [`Problem`].
    pub fixed: Vec<(usize, usize)>,
    pub log_constant: f64,
}

impl Parts {
    /// Solves each part that `is_wanted`, and drops the others.
    pub fn new(
        mut problem: Problem,
        hint: Option<&Hint>,
        is_wanted: impl Fn(&Problem) -> bool,
        limits: Limits,
        run: &Run,
    ) -> Result<Self> {
        let (fixed, log_constant, n_tables) =
            (std::mem::take(&mut problem.fixed), problem.log_constant, problem.tables.len());
        let solve = |problem: Problem| {
            // Following a hint takes time in its own size, which a small part does not repay.
            let hint = hint.filter(|_| 8 * problem.tables.len() >= n_tables);
            let plan = Plan::summing(problem, Goal::Marginals, hint, limits, run)?;
            let (tally, hint, cost) = (plan.tally(run)?, plan.hint(0.0), plan.nanoseconds());
            Ok(Part {
                starts: plan.problem.state_starts(),
                problem: plan.problem,
                tally,
                cost,
                hint,
            })
        };
        let parts =
            problem.into_parts().into_iter().filter(is_wanted).map(solve).collect::<Result<_>>()?;
        Ok(Self { parts, fixed, log_constant })
    }

    /// The total, if no part was dropped.
    pub fn log_mass(&self) -> f64 {
        self.log_constant + self.parts.iter().map(|part| part.tally.log_mass).sum::<f64>()
    }
}

impl Part {
    pub fn marginal(&self, variable: usize) -> &[f64] {
        &self.tally.probabilities[self.starts[variable]..self.starts[variable + 1]]
    }

    /// What is left with one variable in a state, or `None` if that is plainly impossible.
    pub fn observe(
        &self,
        variable: usize,
        state: usize,
        is_wanted: impl Fn(&Problem) -> bool,
        limits: Limits,
        run: &Run,
    ) -> Result<Option<Parts>> {
        // The certain variables go too, which costs nothing and makes the graph fall apart sooner.
        let certain = |other| {
            let mut possible = self.marginal(other).iter().enumerate().filter(|(_, p)| **p > 0.0);
            possible.next().filter(|_| possible.next().is_none()).map(|(state, _)| (other, state))
        };
        let others = (0..self.problem.variables.len())
            .filter(|_| self.tally.has_exact_zeros)
            .filter_map(certain);
        let observed: Vec<_> = others.chain([(variable, state)]).collect();
        let problem = self.problem.restrict(&observed);
        problem
            .map(|problem| Parts::new(problem, Some(&self.hint), is_wanted, limits, run))
            .transpose()
    }
}
