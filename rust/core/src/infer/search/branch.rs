//! Exact marginal MAP: by elimination that sums before it maximises where that is cheap, and
//! otherwise by branch and bound on marginals, which needs only the width of plain sums.

use super::subproblem::{Subproblem, Subproblems};
use crate::Run;
use crate::error::{Error, Limit, Remedy, Resource, Result};
use crate::graph::Problem;
use crate::infer::plan::{Assignment, Hint, Limits, Plan};
use crate::infer::program::Goal;
use crate::infer::tree::Role;

/// Elimination goes first if it costs no more than this many passes for marginals.
const CHEAP_PASSES: f64 = 30.0;
/// Stack for one level of the search, with room to spare.
const BYTES_PER_LEVEL: usize = 1 << 13;

/// The best states of the variables that are queried, by the graph's numbers. Those that the
/// problem has already fixed are left out.
pub fn marginal_map(
    problem: Problem,
    is_queried: &[bool],
    limits: Limits,
    run: &Run,
) -> Result<Assignment> {
    let role = |id: usize| if is_queried[id] { Role::Max } else { Role::Sum };
    let roles: Vec<_> = problem.variables.iter().map(|variable| role(variable.id)).collect();
    let eliminate = |plan: Plan| {
        let best = plan.best(run)?;
        Ok(Assignment { log_value: best.log_value + plan.problem.log_constant, ..best })
    };
    let constrained =
        |limits| Plan::new(problem.clone(), roles.clone(), Goal::Choices, None, limits, run);
    if !(roles.contains(&Role::Sum) && roles.contains(&Role::Max)) {
        return eliminate(constrained(limits)?);
    }
    let pass = Plan::summing(problem.clone(), Goal::Marginals, None, limits, run)?;
    let hint = pass.hint(f64::INFINITY);
    // Neither cost is known beforehand, so each in turn gets ten times the budget of the round before.
    let mut budget = CHEAP_PASSES * pass.nanoseconds();
    loop {
        let is_last = budget >= limits.time.cost();
        match constrained(limits.within(budget)) {
            Ok(plan) => return eliminate(plan),
            Err(Error::Limit(_)) => {}
            Err(error) => return Err(error),
        }
        budget *= 10.0;
        if is_last {
            let reason = "marginal MAP was not proved within the time limit";
            return Err(Limit::new(Resource::Time, reason)
                .allowed(limits.time.cost() / 1e9)
                .advise(&[
                    Remedy::Other("use explain"),
                    Remedy::Other("query fewer variables"),
                    Remedy::MoreTime,
                ]));
        }
        if let Some(best) =
            branch_and_bound(&problem, Some(&hint), is_queried, limits.within(budget), run)?
        {
            return Ok(best);
        }
    }
}

/// The same by search alone, or `None` if that takes more work than the time limit allows.
pub fn branch_and_bound(
    problem: &Problem,
    hint: Option<&Hint>,
    is_queried: &[bool],
    limits: Limits,
    run: &Run,
) -> Result<Option<Assignment>> {
    let mut search = BranchAndBound {
        is_queried,
        limits,
        budget: limits.time.cost(),
        held: 0,
        allowed: 0,
        run,
        muted: &run.muted(),
    };
    let parts = Subproblems::new(
        Problem { fixed: Vec::new(), ..problem.clone() },
        hint,
        |_| true,
        limits,
        search.muted,
    )?;
    run.begin("branch and bound", WHOLE);
    // The search recurses once for each queried variable.
    let thread = std::thread::Builder::new()
        .stack_size((1 << 20) + BYTES_PER_LEVEL * problem.variables.len());
    let best = std::thread::scope(|scope| {
        let thread =
            thread.spawn_scoped(scope, || search.best_of_parts(parts, f64::NEG_INFINITY, WHOLE));
        let thread = thread.map_err(|error| {
            Limit::new(Resource::Threads, format!("cannot start the search ({error})"))
        })?;
        thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    })?;
    Ok((search.budget >= 0.0).then(|| best.unwrap_or(Assignment::NOTHING)))
}

/// The progress that a whole search stands for.
const WHOLE: f64 = 1e15;

struct BranchAndBound<'a> {
    is_queried: &'a [bool],
    limits: Limits,
    /// The nanoseconds of work left. Once negative, the search unwinds and its result is void.
    budget: f64,
    /// About the bytes of the parts on the way down, and the most known to be allowed.
    held: usize,
    allowed: usize,
    run: &'a Run,
    muted: &'a Run,
}

impl BranchAndBound<'_> {
    /// The best assignment, if its value is above `floor`. `share` is its part of the progress.
    fn best_of_parts(
        &mut self,
        Subproblems { parts, mut fixed, log_constant }: Subproblems,
        floor: f64,
        share: f64,
    ) -> Result<Option<Assignment>> {
        // Simplifying and planning take about as long again as the parts' own estimates.
        self.budget -= 2.0 * parts.iter().map(|part| part.cost).sum::<f64>();
        fixed.retain(|&(variable, _)| self.is_queried[variable]);
        let mut best = Assignment { states: fixed, log_value: log_constant };
        let mut parts: Vec<_> = parts.into_iter().map(|part| (self.bound(&part), part)).collect();
        let mut rest: f64 = parts.iter().map(|part| part.0).sum();
        // Small parts first: their exact values tighten the floor of the large ones.
        parts.sort_by_key(|(_, part)| part.problem.variables.len());
        let n_parts = parts.len();
        for (index, (bound, part)) in parts.into_iter().enumerate() {
            if best.log_value + rest <= floor {
                return Ok(None);
            }
            rest -= bound;
            let share = if index + 1 == n_parts { share } else { 0.0 };
            let Some(found) = self.best_of_part(&part, floor - best.log_value - rest, share)?
            else {
                return Ok(None);
            };
            best.log_value += found.log_value;
            best.states.extend(found.states);
        }
        Ok((best.log_value > floor).then_some(best))
    }

    fn best_of_part(
        &mut self,
        part: &Subproblem,
        floor: f64,
        share: f64,
    ) -> Result<Option<Assignment>> {
        let log_mass = part.posterior.log_mass;
        // The surest variable first, as in marginal search: its other states are pruned soonest.
        let Some((variable, _)) =
            self.peaks(part).reduce(|best, next| if next.1 > best.1 { next } else { best })
        else {
            return Ok(Some(Assignment { states: Vec::new(), log_value: log_mass }));
        };
        let mut states: Vec<_> = part.marginal(variable).iter().copied().zip(0..).collect();
        states.sort_by(|a, b| b.0.total_cmp(&a.0));
        let (mut best, mut floor, bytes) = (None, floor, part.n_bytes());
        self.hold(bytes)?;
        for (p, state) in states {
            self.run.check()?;
            let is_promising = log_mass + p.ln() > floor && self.budget >= 0.0;
            let parts = if is_promising {
                part.observe(variable, state, |_| true, self.limits, self.muted)?
            } else {
                None
            };
            let Some(parts) = parts else {
                self.run.advance(share * p);
                continue;
            };
            if let Some(found) = self.best_of_parts(parts, floor, share * p)? {
                floor = found.log_value;
                best = Some(found);
            }
        }
        self.held -= bytes;
        Ok(best)
    }

    fn hold(&mut self, bytes: usize) -> Result<()> {
        self.held += bytes;
        if self.held > self.allowed {
            self.allowed = self.limits.check_result(
                self.held as f64,
                "branch and bound on this query",
                self.run,
            )?;
        }
        Ok(())
    }

    /// No assignment has more mass than the likeliest state of any one queried variable.
    fn bound(&self, part: &Subproblem) -> f64 {
        part.posterior.log_mass
            + self
                .peaks(part)
                .fold(1.0, |least: f64, peak| least.min(peak.1))
                .max(f64::MIN_POSITIVE)
                .ln()
    }

    /// Each queried variable, and the probability of its likeliest state.
    fn peaks(&self, part: &Subproblem) -> impl Iterator<Item = (usize, f64)> {
        let queried = (0..part.problem.variables.len())
            .filter(|&variable| self.is_queried[part.problem.variables[variable].id]);
        queried
            .map(|variable| (variable, part.marginal(variable).iter().copied().fold(0.0, f64::max)))
    }
}
