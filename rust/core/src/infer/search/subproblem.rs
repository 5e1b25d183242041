//! A connected part of a problem with its marginals, which both searches condition step by step.

use crate::Run;
use crate::error::Result;
use crate::graph::Problem;
use crate::infer::plan::{Hint, Limits, Plan, Posterior, read_posterior};
use crate::infer::program::{Goal, Sweep};

/// Larger plans spend their time running, and gain more from shrinking at every step.
const MAX_KEPT_BYTES: usize = 1 << 19;

pub struct Subproblem {
    pub problem: Problem,
    pub posterior: Posterior,
    /// What finding the marginals cost, in nanoseconds.
    pub cost: f64,
    starts: Vec<usize>,
    hint: Hint,
    /// The states that `posterior` is conditioned on beyond `problem`.
    observed: Vec<Option<usize>>,
    /// The plan, and how many more observations it should take before a smaller one pays.
    rerun: Option<(Plan, usize)>,
}

/// A problem taken apart.
pub struct Subproblems {
    pub parts: Vec<Subproblem>,
    /// As in [`Problem`].
    pub fixed: Vec<(usize, usize)>,
    pub log_constant: f64,
}

impl Subproblems {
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
            let mut plan = Plan::summing(problem, Goal::Marginals, hint, limits, run)?;
            let (posterior, hint, cost) =
                (plan.posterior(run)?, plan.hint(0.0), plan.nanoseconds());
            let problem = std::mem::take(&mut plan.problem);
            // Running this plan again saves compiling, while a new plan is one variable smaller at
            // each step. Arithmetic shrinks much faster than that, so it counts against reruns.
            let compiling = (cost - 2.0 * plan.cost.work).max(0.0) / plan.nanoseconds_again() - 1.0;
            let n_reruns =
                (0.5 * compiling.max(0.0) * problem.variables.len() as f64).sqrt() as usize;
            let is_worth_keeping = plan.cost.slices == 1 && plan.cost.peak_memory <= MAX_KEPT_BYTES;
            let (starts, observed) = (problem.state_starts(), vec![None; problem.variables.len()]);
            let rerun = is_worth_keeping.then_some((plan, n_reruns));
            Ok(Subproblem { problem, posterior, cost, starts, hint, observed, rerun })
        };
        let parts =
            problem.into_parts().into_iter().filter(is_wanted).map(solve).collect::<Result<_>>()?;
        Ok(Self { parts, fixed, log_constant })
    }

    /// The total, if no part was dropped.
    pub fn log_mass(&self) -> f64 {
        self.log_constant + self.parts.iter().map(|part| part.posterior.log_mass).sum::<f64>()
    }
}

impl Subproblem {
    /// A rough figure, without the tables that it shares with the problem it came from.
    pub fn n_bytes(&self) -> usize {
        let kept = self
            .rerun
            .as_ref()
            .map_or(0, |(plan, _)| plan.cost.peak_memory + 2000 * self.problem.tables.len());
        200 * (self.problem.tables.len() + self.problem.variables.len()) + kept
    }

    pub fn marginal(&self, variable: usize) -> &[f64] {
        &self.posterior.probabilities[self.starts[variable]..self.starts[variable + 1]]
    }

    /// Observes a variable with the plan at hand, unless it is time for [`Self::observe`].
    pub fn try_observe_in_place(
        &mut self,
        variable: usize,
        state: usize,
        run: &Run,
    ) -> Result<bool> {
        let Some((plan, n_reruns @ 1..)) = &mut self.rerun else { return Ok(false) };
        *n_reruns -= 1;
        self.observed[variable] = Some(state);
        let read = |sweep: &Sweep| read_posterior(sweep, 0, &self.starts, &mut self.posterior);
        plan.with_workspace(|workspace| plan.sweep(0, &self.observed, true, workspace, run, read))?;
        Ok(true)
    }

    /// What is left with one variable in a state, or `None` if that is plainly impossible.
    pub fn observe(
        &self,
        variable: usize,
        state: usize,
        is_wanted: impl Fn(&Problem) -> bool,
        limits: Limits,
        run: &Run,
    ) -> Result<Option<Subproblems>> {
        // The certain variables go too, which costs nothing and makes the graph fall apart sooner.
        let certain = |other| {
            let mut possible = self.marginal(other).iter().enumerate().filter(|(_, p)| **p > 0.0);
            possible.next().filter(|_| possible.next().is_none()).map(|(state, _)| (other, state))
        };
        let others = (0..self.problem.variables.len())
            .filter(|_| self.posterior.has_exact_zeros)
            .filter_map(certain);
        let earlier =
            self.observed.iter().enumerate().filter_map(|(other, &state)| Some((other, state?)));
        let observed: Vec<_> = others.chain(earlier).chain([(variable, state)]).collect();
        let problem = self.problem.restrict(&observed);
        problem
            .map(|problem| Subproblems::new(problem, Some(&self.hint), is_wanted, limits, run))
            .transpose()
    }
}
