//! Deciding how a problem is contracted: the tree, the slices, and whether it is worth starting.

use std::sync::Mutex;

use super::limits::{Limits, REMEDIES};
use super::search::search;
use super::slicing::Slicing;
use crate::Run;
use crate::error::{Limit, Remedy, Resource, Result};
use crate::graph::Problem;
use crate::infer::cost;
use crate::infer::program::{Goal, Program, Workspace};
use crate::infer::tree::{Role, Skeleton, Tree};
use crate::run::SURELY_FREE;

const MAX_SLICES: f64 = 1e12;

/// What a query will take.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Cost {
    /// One less than the most variables in a contraction.
    pub width: usize,
    /// The products in one sweep over the tree.
    pub work: f64,
    /// The bytes of tables that one thread holds at the peak.
    pub peak_memory: usize,
    /// The parts that the work is cut into, to save memory.
    pub slices: usize,
    /// An estimate of the time on one core.
    pub seconds: f64,
}

/// A tree from an earlier plan, and how far to trust it.
#[derive(Clone, Default)]
pub struct Hint {
    pub skeleton: Skeleton,
    /// If the tree costs no more than this on the new problem, no better one is sought.
    pub good_enough: f64,
}

/// A problem that is ready to be solved.
pub struct Plan {
    pub problem: Problem,
    pub roles: Vec<Role>,
    pub program: Program,
    pub cost: Cost,
    /// How many slices may run at once.
    pub most_threads: usize,
    pub limits: Limits,
    /// Memory from an earlier run, which is faster than new.
    pub spare: Mutex<Vec<Workspace>>,
    /// Whether the hint's tree was good enough.
    pub is_reused: bool,
    tree: Tree,
}

impl Plan {
    pub fn new(
        problem: Problem,
        roles: Vec<Role>,
        goal: Goal,
        hint: Option<&Hint>,
        limits: Limits,
        run: &Run,
    ) -> Result<Self> {
        let (tree, is_reused) = match hint
            .map(|hint| (Tree::from_skeleton(&problem, &roles, &hint.skeleton), hint.good_enough))
        {
            Some((tree, good_enough)) if tree.cost() <= good_enough => (tree, true),
            start => (search(&problem, &roles, start.map(|start| start.0), limits, run)?, false),
        };
        let widths = (0..tree.nodes.len()).map(|node| tree.inputs(node, &problem).count());
        let width = widths.max().unwrap_or(0).saturating_sub(1);

        // A maximum over slices is right only if no sum is cut.
        let role_to_slice = if roles.contains(&Role::Max) { Role::Max } else { Role::Sum };
        let may_slice = |variable: usize| roles[variable] == role_to_slice;
        let mut slicing = Slicing::none(&problem, &tree);
        slicing.slice_while_faster(may_slice);
        let mut remedies = REMEDIES.to_vec();
        let (program, limit) = loop {
            run.check()?;
            if slicing.cost() > limits.time.cost() {
                // More slices may yet be needed, so then the estimate is only a lower bound.
                let amount = if remedies.contains(&Remedy::MoreMemory) { "over" } else { "about" };
                let job = format!("exact inference at width {width} would take {amount}");
                limits.time.check(slicing.cost(), &job, &remedies)?;
            }
            let largest = 8.0 * slicing.largest_table();
            let limit_for = |bytes| limits.memory_for(bytes, run);
            if largest <= limit_for(largest as usize) as f64 {
                let compile = |region_size| {
                    Program::new(&problem, &roles, &tree, &slicing.variables, goal, region_size)
                };
                let at_once = run.threads().min(slicing.n_slices() as usize);
                let wanted = |program: &Program| program.peak_memory().saturating_mul(at_once);
                let program = compile(None);
                let limit = match program.peak_memory().saturating_mul(run.threads()) {
                    bytes @ ..=SURELY_FREE => limit_for(bytes),
                    _ => limit_for(usize::MAX),
                };
                // Computing tables twice costs a third more, which is far less than most slices do.
                let region_sizes = [4, 8, 16].map(|parts| limit / size_of::<f64>() / parts);
                let frugal = region_sizes
                    .into_iter()
                    .filter(|_| goal == Goal::Marginals)
                    .map(|size| compile(Some(size)));
                if let Some(program) = std::iter::once(program)
                    .chain(frugal)
                    .find(|program| program.peak_memory() <= limit)
                {
                    // Asking again claims the memory, unless a run beside this one just has.
                    if program.peak_memory() <= limit_for(limit.min(wanted(&program))) {
                        break (program, limit);
                    }
                }
            }
            remedies = [REMEDIES, &[Remedy::MoreMemory]].concat();
            if !slicing.slice_for_memory(may_slice) || slicing.n_slices() > MAX_SLICES {
                let bytes = limits.memory_for(usize::MAX, run);
                let reason =
                    format!("exact inference at width {width} cannot be cut to fit {bytes} bytes");
                return Err(Limit::new(Resource::Memory, reason)
                    .allowed(bytes as f64)
                    .advise(&remedies));
            }
        };
        let peak_memory = program.peak_memory();
        let cost = Cost {
            width,
            work: slicing.work(),
            peak_memory,
            slices: slicing.n_slices() as usize,
            seconds: slicing.cost() / 1e9,
        };
        let most_threads = (limit / peak_memory.max(1)).max(1);
        Ok(Self {
            problem,
            roles,
            program,
            cost,
            most_threads,
            limits,
            spare: Mutex::default(),
            is_reused,
            tree,
        })
    }

    /// A plan that sums every variable.
    pub fn summing(
        problem: Problem,
        goal: Goal,
        hint: Option<&Hint>,
        limits: Limits,
        run: &Run,
    ) -> Result<Self> {
        let roles = vec![Role::Sum; problem.variables.len()];
        Self::new(problem, roles, goal, hint, limits, run)
    }

    /// This plan's tree, to be kept while it costs at most `slack` times what it does now.
    pub fn hint(&self, slack: f64) -> Hint {
        Hint { skeleton: self.tree.skeleton(&self.problem), good_enough: slack * self.tree.cost() }
    }

    /// The time of a second run, when nothing is left to compile.
    pub fn nanoseconds_again(&self) -> f64 {
        self.tree.cost() + cost::PER_NODE_AND_SLICE * self.tree.nodes.len() as f64
    }

    pub fn nanoseconds(&self) -> f64 {
        1e9 * self.cost.seconds
    }
}
