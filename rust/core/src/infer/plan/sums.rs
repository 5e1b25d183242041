//! Running a plan over its slices, and adding up what they give.

use std::ops::Range;
use std::sync::Mutex;

use super::planner::Plan;
use crate::Run;
use crate::error::Result;
use crate::infer::program::{Domain, Goal, Sweep, Workspace};
use crate::infer::tree::Role;
use crate::math::logs::log_add_exp;
use crate::run::{lock, zeros};

/// Up to this much work, logarithms are cheap enough to make even the tiniest probability exact.
const SMALL_WORK: f64 = 1e5;
/// A plan holds on to a workspace of up to this many bytes between runs.
const MAX_SPARE_BYTES: usize = 1 << 28;

/// A total, and probabilities under it: each variable's in turn, or the root's table.
#[derive(Clone)]
pub struct Posterior {
    pub log_mass: f64,
    pub probabilities: Vec<f64>,
    /// Whether a probability of 0 means an impossible state, and not a tiny number rounded.
    pub has_exact_zeros: bool,
}

impl Posterior {
    fn add(&mut self, other: &Self) {
        if other.log_mass > f64::NEG_INFINITY {
            // Each share is found from the difference alone, so that they add up to 1.
            let share = |difference: f64| 1.0 / (1.0 + difference.exp());
            let (own, new) =
                (share(other.log_mass - self.log_mass), share(self.log_mass - other.log_mass));
            self.probabilities
                .iter_mut()
                .zip(&other.probabilities)
                .for_each(|(sum, p)| *sum = own * *sum + new * p);
            self.log_mass = log_add_exp(self.log_mass, other.log_mass);
            self.has_exact_zeros = false;
        }
    }
}

impl Plan {
    /// The total without the problem's constant, and the probabilities that the goal asks for.
    pub fn posterior(&self, run: &Run) -> Result<Posterior> {
        self.posterior_with(true, run)
            .map(|posterior| posterior.expect("logarithms always give an answer"))
    }

    /// Without `may_use_logs`, gives `None` in place of a long run on logarithms.
    pub fn posterior_with(&self, may_use_logs: bool, run: &Run) -> Result<Option<Posterior>> {
        let starts = self.problem.state_starts();
        let posteriors =
            self.for_slices(self.posterior_length(), run, |slices, workspace, run| {
                let (mut sum, mut next) = (self.empty_posterior()?, None);
                for slice in slices {
                    // A joint table can be large, so only a second slice with mass gets a copy.
                    let target = match &mut next {
                        _ if sum.log_mass == f64::NEG_INFINITY => &mut sum,
                        Some(next) => next,
                        None => next.insert(self.empty_posterior()?),
                    };
                    let read = |sweep: &Sweep| read_posterior(sweep, slice, &starts, target);
                    if self.sweep(slice, &[], may_use_logs, workspace, run, read)?.is_none() {
                        return Ok(None);
                    }
                    next.iter().for_each(|next| sum.add(next));
                }
                Ok(Some(sum))
            })?;
        let add = |mut sum: Posterior, next: Posterior| {
            sum.add(&next);
            sum
        };
        Ok(posteriors
            .into_iter()
            .collect::<Option<Vec<_>>>()
            .and_then(|posteriors| posteriors.into_iter().reduce(add)))
    }

    fn posterior_length(&self) -> usize {
        match self.program.goal {
            Goal::Marginals => self.problem.sizes().iter().sum(),
            _ => self.program.slots[self.program.root].range.len(),
        }
    }

    pub fn empty_posterior(&self) -> Result<Posterior> {
        let probabilities = zeros(self.posterior_length())?;
        Ok(Posterior { log_mass: f64::NEG_INFINITY, probabilities, has_exact_zeros: false })
    }

    /// Runs one slice in the fastest domain that gets it right, and reads the result.
    pub fn sweep<T>(
        &self,
        slice: usize,
        observed: &[Option<usize>],
        may_use_logs: bool,
        workspace: &mut Workspace,
        run: &Run,
        read: impl FnOnce(&Sweep) -> T,
    ) -> Result<Option<T>> {
        let is_small = self.cost.work <= SMALL_WORK;
        // Maxima alone are as fast on logarithms.
        if self.roles.iter().any(|&role| role != Role::Max) {
            let sweep = self.program.run(slice, observed, Domain::Weights, workspace, run)?;
            if sweep.is_exact() || (!is_small && sweep.is_accurate()) {
                return Ok(Some(read(&sweep)));
            } else if !is_small && !may_use_logs {
                return Ok(None);
            }
        }
        Ok(Some(read(&self.program.run(slice, observed, Domain::Logs, workspace, run)?)))
    }

    /// Runs `work` on groups of slices, and returns each group's result of about `length` floats.
    /// The groups do not depend on the threads, so neither does rounding.
    pub fn for_slices<T: Send>(
        &self,
        length: usize,
        run: &Run,
        work: impl Fn(Range<usize>, &mut Workspace, &Run) -> Result<T> + Sync,
    ) -> Result<Vec<T>> {
        let sweeps = if self.program.goal == Goal::Marginals { 3.0 } else { 1.0 };
        run.begin("contracting", sweeps * self.cost.work);
        let n_slices = self.cost.slices;
        if n_slices == 1 {
            return self
                .with_workspace(|workspace| work(0..1, workspace, run))
                .map(|result| vec![result]);
        }
        let per_group = n_slices.div_ceil(((1 << 20) / length.max(1)).clamp(1, 256));
        let groups =
            (0..n_slices).step_by(per_group).map(|first| first..n_slices.min(first + per_group));
        let (results, serial) = (Mutex::new(Vec::new()), run.narrowed(1));
        run.narrowed(self.most_threads).for_each(groups, self.nanoseconds(), |slices| {
            let result =
                self.with_workspace(|workspace| work(slices.clone(), workspace, &serial))?;
            lock(&results).push((slices.start, result));
            Ok(())
        })?;
        let mut results = std::mem::take(&mut *lock(&results));
        results.sort_by_key(|result| result.0);
        Ok(results.into_iter().map(|result| result.1).collect())
    }

    pub fn with_workspace<T>(&self, work: impl FnOnce(&mut Workspace) -> Result<T>) -> Result<T> {
        let spare = lock(&self.spare).pop();
        let mut workspace = spare.map_or_else(|| self.program.workspace(), Ok)?;
        let result = work(&mut workspace)?;
        let mut spare = lock(&self.spare);
        if (spare.len() + 1) * self.cost.peak_memory <= MAX_SPARE_BYTES {
            spare.push(workspace);
        }
        Ok(result)
    }
}

/// `starts` are where each variable's probabilities go.
pub fn read_posterior(sweep: &Sweep, slice: usize, starts: &[usize], posterior: &mut Posterior) {
    let program = sweep.program;
    (posterior.log_mass, posterior.has_exact_zeros) =
        (sweep.log_mass, sweep.domain == Domain::Weights);
    if sweep.log_mass == f64::NEG_INFINITY {
        return;
    }
    if program.goal != Goal::Marginals {
        return sweep.normalise(program.root, &mut posterior.probabilities);
    }
    for (range, slot) in starts.windows(2).zip(&program.marginals) {
        let probabilities = &mut posterior.probabilities[range[0]..range[1]];
        match slot {
            Some(slot) => sweep.normalise(*slot, probabilities),
            None => probabilities.fill(0.0),
        }
    }
    for (&(variable, _), state) in program.sliced.iter().zip(program.slice_states(slice)) {
        posterior.probabilities[starts[variable] + state] = 1.0;
    }
}
