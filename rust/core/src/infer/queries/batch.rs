//! Many sets of evidence at once.

use std::sync::Arc;

use ndarray::{Array2, ArrayView1, Axis};

use super::engine::{Inference, QueryKind};
use crate::Run;
use crate::error::{Error, Result, reject};
use crate::graph::Evidence;
use crate::infer::plan::{Plan, Posterior, read_posterior};
use crate::infer::program::{Goal, LANES, LaneProgram, Sweep};
use crate::run::zeros;

/// Fewer sets than this do not repay a plan for the graph without evidence.
const MIN_SETS_FOR_ONE_PROGRAM: usize = 16;

/// The answers for each set of evidence in turn.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Batch {
    /// -inf where the evidence is impossible.
    pub log_partitions: Vec<f64>,
    /// A row for each set, as in [`Marginals`](crate::infer::Marginals); zeros where it is
    /// impossible. The rows are empty unless marginals were asked for.
    pub probabilities: Array2<f64>,
    starts: Arc<[usize]>,
}

impl Batch {
    /// One variable's probabilities given one set. Panics unless marginals were asked for.
    pub fn marginal(&self, set: usize, variable: usize) -> ArrayView1<'_, f64> {
        let states = self.starts[variable]..self.starts[variable + 1];
        self.probabilities.row(set).slice_axis_move(Axis(0), states.into())
    }
}

impl Inference {
    /// Answers many sets of evidence in parallel, with one plan.
    pub fn batch(&self, sets: &[Evidence], with_marginals: bool, run: &Run) -> Result<Batch> {
        for (index, evidence) in sets.iter().enumerate() {
            if let Err(error) = evidence.check(self.graph()) {
                reject!("evidence set {index}: {error}");
            }
        }
        let width = if with_marginals { self.n_states() } else { 0 };
        self.limits.check_result(
            8.0 * sets.len() as f64 * width as f64,
            "the marginals of this batch",
            run,
        )?;
        let mut batch = Batch {
            log_partitions: vec![f64::NEG_INFINITY; sets.len()],
            probabilities: Array2::from_shape_vec((sets.len(), width), zeros(sets.len() * width)?)
                .expect("the size is that of the shape"),
            starts: self.state_starts.clone(),
        };
        let (query, goal) = if with_marginals {
            (QueryKind::Marginals, Goal::Marginals)
        } else {
            (QueryKind::Total, Goal::Root)
        };
        let plan_for = |evidence, hint, run: &Run| {
            let problem = self.reduce(evidence, &query)?;
            problem.map(|problem| Plan::summing(problem, goal, hint, self.limits, run)).transpose()
        };
        let Some(first) = sets
            .iter()
            .find_map(|evidence| plan_for(evidence, None, run).transpose())
            .transpose()?
        else {
            return Ok(batch);
        };
        let general = self.general_plan(&first, sets, run)?;
        let lanes = general.as_ref().and_then(|plan| LaneProgram::new(&plan.program));
        let hint = first.hint(2.0);
        let cost = general.as_ref().map_or(first.nanoseconds(), Plan::nanoseconds_again);
        // Threads share the memory limit, and are better spent inside a set that needs much of it.
        let most_threads = general.as_ref().unwrap_or(&first).most_threads;
        let is_parallel = most_threads >= 4 * run.threads();
        let (outer, inner) = if is_parallel { (run.threads(), 1) } else { (1, run.threads()) };
        let inner = run.narrowed(inner).muted();

        run.begin("evidence sets", sets.len() as f64);
        let per_task =
            if lanes.is_some() { 32 * LANES } else { (2e5 / cost).clamp(1.0, 64.0) as usize };
        let rows = batch
            .probabilities
            .as_slice_mut()
            .expect("a new array is contiguous")
            .chunks_mut((per_task * width).max(1))
            .chain(std::iter::repeat_with(Default::default));
        let tasks = sets.chunks(per_task).zip(batch.log_partitions.chunks_mut(per_task)).zip(rows);
        run.narrowed(outer).for_each(
            tasks,
            cost * sets.len() as f64,
            |((sets, log_partitions), rows)| {
                let mut write = |index: usize, plan: &Plan, posterior: &Posterior| {
                    log_partitions[index] = posterior.log_mass + plan.problem.log_constant;
                    if with_marginals && posterior.log_mass > f64::NEG_INFINITY {
                        self.expand(&plan.problem, posterior, &mut rows[index * width..][..width]);
                    }
                };
                if let Some(plan) = &general {
                    answer_by_one_program(
                        plan,
                        lanes.as_ref(),
                        sets,
                        &inner,
                        |index, posterior| write(index, plan, posterior),
                    )?;
                } else {
                    for (index, evidence) in sets.iter().enumerate() {
                        if let Some(plan) = plan_for(evidence, Some(&hint), &inner)? {
                            write(index, &plan, &plan.posterior(&inner)?);
                        }
                    }
                }
                run.advance(sets.len() as f64);
                Ok(())
            },
        )?;
        Ok(batch)
    }

    /// A plan without evidence, if running it for each set beats cutting a plan to that set.
    fn general_plan(&self, first: &Plan, sets: &[Evidence], run: &Run) -> Result<Option<Plan>> {
        if sets.len() < MIN_SETS_FOR_ONE_PROGRAM
            || sets.iter().any(|set| !set.likelihoods.is_empty())
        {
            return Ok(None);
        }
        let Some(problem) = self.reduce(&Evidence::default(), &QueryKind::Marginals)? else {
            return Ok(None);
        };
        let to_beat = first.nanoseconds() + self.reduction_cost();
        match Plan::summing(
            problem,
            first.program.goal,
            None,
            self.limits.within(10.0 * to_beat),
            run,
        ) {
            Ok(plan) => {
                Ok((plan.cost.slices == 1 && plan.nanoseconds_again() < to_beat).then_some(plan))
            }
            Err(Error::Limit(_)) => Ok(None),
            Err(error) => Err(error),
        }
    }
}

/// Enters each set as zeros in the tables. Sets that the problem already rules out are skipped.
fn answer_by_one_program(
    plan: &Plan,
    lanes: Option<&LaneProgram>,
    sets: &[Evidence],
    run: &Run,
    mut write: impl FnMut(usize, &Posterior),
) -> Result<()> {
    let (problem, starts) = (&plan.problem, plan.problem.state_starts());
    let (mut observed, mut posterior) =
        (vec![[None; LANES]; problem.variables.len()], plan.empty_posterior()?);
    let mut lanes = lanes.map(|lanes| (lanes, lanes.sweep()));
    for (group, sets) in sets.chunks(LANES).enumerate() {
        run.check()?;
        observed.fill([None; LANES]);
        let mut enter = |lane: usize, &(id, state): &(usize, usize)| match problem.find(id) {
            None => problem.fixed.binary_search(&(id, state)).is_ok(),
            Some(variable) => {
                problem.variables[variable].states.binary_search(&state).is_ok_and(|state| {
                    *observed[variable][lane].get_or_insert(state as u32) == state as u32
                })
            }
        };
        let possible: Vec<_> = (0..sets.len())
            .filter(|&lane| sets[lane].states.iter().all(|pair| enter(lane, pair)))
            .collect();
        if let Some((lanes, sweep)) = &mut lanes {
            lanes.run(&observed, sweep, run);
        }
        for lane in possible {
            match lanes
                .as_ref()
                .and_then(|(lanes, sweep)| lanes.read(sweep, lane, &mut posterior.probabilities))
            {
                Some(log_mass) => posterior.log_mass = log_mass,
                None => {
                    let observed: Vec<_> = observed
                        .iter()
                        .map(|states| states[lane].map(|state| state as usize))
                        .collect();
                    let read = |sweep: &Sweep| read_posterior(sweep, 0, &starts, &mut posterior);
                    plan.with_workspace(|workspace| {
                        plan.sweep(0, &observed, true, workspace, run, read)
                    })?;
                }
            }
            write(group * LANES + lane, &posterior);
        }
    }
    Ok(())
}
