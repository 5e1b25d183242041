//! The queries, and the plans that are kept between them.

use std::ops::Index;
use std::sync::{Arc, Mutex};

use ndarray::{Array2, ArrayD};

use crate::Run;
use crate::error::{Result, reject};
use crate::graph::{Evidence, FactorGraph, Problem};
use crate::infer::plan::{Assignment, Cost, Hint, Limits, Plan, Posterior};
use crate::infer::program::Goal;
use crate::infer::search::{Explanation, MarginalSearch, marginal_map};
use crate::infer::tree::Role;
use crate::math::strides::{offsets, starts, stride_of, strides};
use crate::options::options;
use crate::run::{TimeLimit, lock, zeros};

options! {
    /// The limits of an [`Inference`].
    #[derive(Clone, Copy, Debug, PartialEq)]
    pub struct Options {
        /// The bytes that the tables of a query may take. Default: the [`Run`]'s limit.
        pub memory_limit: Option<usize> = None,
        /// A query estimated at more hours on one core than this is refused. Default: 24.
        pub max_hours: f64 = TimeLimit::DEFAULT_HOURS,
    }
}

/// The result of [`Inference::marginals`]. Indexing it by a variable gives that one's probabilities.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Marginals {
    /// As [`Inference::log_partition`] gives it.
    pub log_partition: f64,
    /// The probabilities of variable 0's states, then variable 1's, and so on.
    pub probabilities: Vec<f64>,
    starts: Arc<[usize]>,
}

impl Index<usize> for Marginals {
    type Output = [f64];

    fn index(&self, variable: usize) -> &[f64] {
        &self.probabilities[self.starts[variable]..self.starts[variable + 1]]
    }
}

#[derive(Clone, PartialEq)]
pub(super) enum QueryKind {
    Total,
    Marginals,
    Joint(Vec<usize>),
    Map,
    Samples,
}

/// What the last queries left.
#[derive(Default)]
struct Recent {
    plan: Option<(Evidence, QueryKind, Arc<Plan>)>,
    /// Trees for other evidence, with the variables that were observed when each was found.
    trees: Vec<(QueryKind, Vec<usize>, Hint)>,
}

/// Exact answers about one graph. It can be shared between threads.
pub struct Inference {
    graph: FactorGraph,
    /// Its variables are the graph's, and then those that its constraints add.
    whole: Problem,
    pub(super) state_starts: Arc<[usize]>,
    pub(super) limits: Limits,
    recent: Mutex<Recent>,
}

impl Inference {
    /// Nothing is planned until a query needs it.
    pub fn new(graph: FactorGraph, options: Options) -> Result<Self> {
        let limits =
            Limits { memory: options.memory_limit, time: TimeLimit::hours(options.max_hours)? };
        graph.ensure_room()?;
        let state_starts = starts(graph.cardinalities().iter().copied()).into();
        Ok(Self {
            whole: Problem::new(&graph.tabulated()?),
            graph,
            state_starts,
            limits,
            recent: Mutex::default(),
        })
    }

    /// The graph.
    pub fn graph(&self) -> &FactorGraph {
        &self.graph
    }

    /// Plans all marginals, and says what they will take.
    pub fn cost(&self, evidence: &Evidence, run: &Run) -> Result<Cost> {
        Ok(self
            .plan(evidence, QueryKind::Marginals, run)?
            .map_or(Cost::default(), |plan| plan.cost))
    }

    /// The log of the total mass that agrees with the evidence, which is -inf if none does.
    pub fn log_partition(&self, evidence: &Evidence, run: &Run) -> Result<f64> {
        // Where weights span more than a float, only the pass back can vouch for the fast result.
        for (query, may_use_logs) in [(QueryKind::Total, false), (QueryKind::Marginals, true)] {
            if let Some(plan) = self.plan(evidence, query, run)?
                && let Some(posterior) = plan.posterior_with(may_use_logs, run)?
            {
                return Ok(posterior.log_mass + plan.problem.log_constant);
            }
        }
        Ok(f64::NEG_INFINITY)
    }

    /// Every variable's distribution given the evidence.
    pub fn marginals(&self, evidence: &Evidence, run: &Run) -> Result<Marginals> {
        let (plan, posterior) = self.posterior(evidence, QueryKind::Marginals, run)?;
        let mut probabilities = vec![0.0; self.n_states()];
        self.expand(&plan.problem, &posterior, &mut probabilities);
        let log_partition = posterior.log_mass + plan.problem.log_constant;
        Ok(Marginals { log_partition, probabilities, starts: self.state_starts.clone() })
    }

    /// The joint distribution of some variables given the evidence, with an axis for each.
    pub fn joint(
        &self,
        variables: &[usize],
        evidence: &Evidence,
        run: &Run,
    ) -> Result<ArrayD<f64>> {
        self.marks(variables)?;
        let size = self.graph.table_size(variables)?;
        self.limits.check_result(8.0 * size as f64, "this joint table", run)?;
        let (plan, posterior) =
            self.posterior(evidence, QueryKind::Joint(variables.to_vec()), run)?;

        let shape: Vec<_> = variables.iter().map(|&id| self.graph.cardinalities()[id]).collect();
        let strides = strides(shape.iter().copied());
        let stride = |id| stride_of(id, variables, &strides);
        let first: usize = plan.problem.fixed.iter().map(|&(id, state)| state * stride(id)).sum();
        let kept = plan.program.slots[plan.program.root]
            .scope
            .iter()
            .map(|&variable| &plan.problem.variables[variable]);
        let axes: Vec<Vec<_>> = kept
            .map(|kept| kept.states.iter().map(|state| state * stride(kept.id)).collect())
            .collect();
        // One list of all offsets would be as large as the table.
        let (outer, inner) = axes.split_at(axes.len() / 2);
        let (mut joint, inner) = (zeros(size)?, offsets(inner));
        let rows = posterior.probabilities.chunks(inner.len());
        for (start, row) in offsets(outer).into_iter().zip(rows) {
            inner.iter().zip(row).for_each(|(offset, &p)| joint[first + start + offset] = p);
        }
        Ok(ArrayD::from_shape_vec(shape, joint).expect("the size is that of the shape"))
    }

    /// The most probable states of all unobserved variables together.
    pub fn map(&self, evidence: &Evidence, run: &Run) -> Result<Assignment> {
        let plan =
            self.plan(evidence, QueryKind::Map, run)?.ok_or_else(|| evidence.impossible())?;
        let mut best = plan.best(run)?;
        best.log_value += plan.problem.log_constant;
        complete(best, &plan.problem.fixed, &self.open(None, evidence)?, evidence)
    }

    /// The most probable states of the unobserved variables in `query`, with the others summed out.
    pub fn mmap(&self, query: &[usize], evidence: &Evidence, run: &Run) -> Result<Assignment> {
        let is_open = self.open(Some(query), evidence)?;
        let problem = self.reduce_for(&is_open, evidence)?;
        let fixed = problem.fixed.clone();
        complete(marginal_map(problem, &is_open, self.limits, run)?, &fixed, &is_open, evidence)
    }

    /// [`Self::mmap`] by the search, which small graphs would otherwise never reach.
    #[cfg(test)]
    pub(in crate::infer) fn mmap_by_search(
        &self,
        query: &[usize],
        evidence: &Evidence,
        run: &Run,
    ) -> Result<Assignment> {
        let is_open = self.open(Some(query), evidence)?;
        let problem = self.reduce_for(&is_open, evidence)?;
        let best =
            crate::infer::search::branch_and_bound(&problem, None, &is_open, self.limits, run)?;
        complete(best.unwrap(), &problem.fixed, &is_open, evidence)
    }

    /// [`Self::explain`] by local updates, which small graphs would otherwise never reach.
    #[cfg(test)]
    pub(in crate::infer) fn explain_locally(
        &self,
        evidence: &Evidence,
        query: &[usize],
        threshold: Option<f64>,
        run: &Run,
    ) -> Result<Option<Explanation>> {
        let is_open = self.open(Some(query), evidence)?;
        let problem = self.reduce_for(&is_open, evidence)?;
        let cardinalities = self.graph.cardinalities();
        MarginalSearch { cardinalities, is_open, limits: self.limits }
            .by_local_updates(&problem, threshold, run)
    }

    /// Marginal search: observes the unobserved variable in `query` that has the least entropy at its
    /// most probable state, again and again, while that entropy is below the threshold. The default
    /// query is every variable.
    pub fn explain(
        &self,
        evidence: &Evidence,
        query: Option<&[usize]>,
        entropy_threshold: Option<f64>,
        run: &Run,
    ) -> Result<Explanation> {
        if let Some(threshold) =
            entropy_threshold.filter(|threshold| !(0.0..=1.0).contains(threshold))
        {
            reject!("entropy_threshold must be from 0 to 1, not {threshold}");
        }
        let is_open = self.open(query, evidence)?;
        let problem = self.reduce_for(&is_open, evidence)?;
        let search = MarginalSearch {
            cardinalities: self.graph.cardinalities(),
            is_open,
            limits: self.limits,
        };
        search.run(problem, entropy_threshold, run)?.ok_or_else(|| evidence.impossible())
    }

    /// Exact, independent draws given the evidence: `n` rows, each with a state for every variable.
    /// A seed gives the same draws on any number of threads.
    pub fn sample(
        &self,
        n: usize,
        evidence: &Evidence,
        seed: u64,
        run: &Run,
    ) -> Result<Array2<u32>> {
        let width = self.graph.cardinalities().len();
        self.limits.check_result(n as f64 * (4.0 * width as f64 + 24.0), "these draws", run)?;
        let plan =
            self.plan(evidence, QueryKind::Samples, run)?.ok_or_else(|| evidence.impossible())?;
        let mut row = vec![0; width];
        self.own_fixed(&plan.problem).for_each(|&(variable, state)| row[variable] = state as u32);
        let mut rows = zeros(n * width)?;
        rows.chunks_exact_mut(width.max(1)).for_each(|each| each.copy_from_slice(&row));
        match plan.draw(&mut rows, width.max(1), seed, run)? {
            true => Ok(Array2::from_shape_vec((n, width), rows).expect("there are n rows")),
            false => Err(evidence.impossible()),
        }
    }

    fn posterior(
        &self,
        evidence: &Evidence,
        query: QueryKind,
        run: &Run,
    ) -> Result<(Arc<Plan>, Posterior)> {
        let plan = self.plan(evidence, query, run)?.ok_or_else(|| evidence.impossible())?;
        let posterior = plan.posterior(run)?;
        if posterior.log_mass == f64::NEG_INFINITY {
            Err(evidence.impossible())
        } else {
            Ok((plan, posterior))
        }
    }

    /// `None` if the evidence is plainly impossible.
    fn plan(&self, evidence: &Evidence, query: QueryKind, run: &Run) -> Result<Option<Arc<Plan>>> {
        let mut observed: Vec<_> =
            evidence.states.iter().map(|observation| observation.0).collect();
        observed.sort_unstable();
        let hint = {
            let mut recent = lock(&self.recent);
            if let Some((.., plan)) =
                recent.plan.as_ref().filter(|last| (&last.0, &last.1) == (evidence, &query))
            {
                return Ok(Some(plan.clone()));
            }
            // Its memory must be free before the next plan takes any.
            recent.plan = None;
            recent.trees.iter().find(|tree| tree.0 == query).map(|(_, variables, hint)| Hint {
                good_enough: if *variables == observed { hint.good_enough } else { 0.0 },
                skeleton: hint.skeleton.clone(),
            })
        };
        let Some(problem) = self.reduce(evidence, &query)? else { return Ok(None) };
        let role = |id| match &query {
            QueryKind::Map => Role::Max,
            QueryKind::Joint(variables) if variables.contains(&id) => Role::Keep,
            _ => Role::Sum,
        };
        let roles = problem.variables.iter().map(|variable| role(variable.id)).collect();
        let goal = match query {
            QueryKind::Total | QueryKind::Joint(_) => Goal::Root,
            QueryKind::Marginals => Goal::Marginals,
            QueryKind::Map | QueryKind::Samples => Goal::Choices,
        };
        let plan = Arc::new(Plan::new(problem, roles, goal, hint.as_ref(), self.limits, run)?);
        let mut recent = lock(&self.recent);
        // A seed's draws depend on the tree, so theirs must not depend on earlier queries.
        if !plan.is_reused && query != QueryKind::Samples {
            recent
                .trees
                .retain(|tree| std::mem::discriminant(&tree.0) != std::mem::discriminant(&query));
            recent.trees.push((query.clone(), observed, plan.hint(2.0)));
        }
        recent.plan = Some((evidence.clone(), query, plan.clone()));
        Ok(Some(plan))
    }

    pub(super) fn reduce(&self, evidence: &Evidence, query: &QueryKind) -> Result<Option<Problem>> {
        evidence.check(&self.graph)?;
        let problem = self.whole.with_likelihoods(evidence).restrict(&evidence.states);
        Ok(problem.map(|problem| match query {
            QueryKind::Total => problem.without_barren(|_| false),
            QueryKind::Joint(variables) => problem.without_barren(|id| variables.contains(&id)),
            _ => problem,
        }))
    }

    fn reduce_for(&self, is_open: &[bool], evidence: &Evidence) -> Result<Problem> {
        let problem =
            self.reduce(evidence, &QueryKind::Marginals)?.ok_or_else(|| evidence.impossible())?;
        Ok(problem.without_barren(|id| is_open[id]))
    }

    /// About the nanoseconds that [`Self::reduce`] takes.
    pub(super) fn reduction_cost(&self) -> f64 {
        self.whole.tables.iter().map(|table| 300.0 + table.values.len() as f64).sum()
    }

    pub(in crate::infer) fn n_states(&self) -> usize {
        self.state_starts[self.state_starts.len() - 1]
    }

    /// Writes a problem's marginals among the graph's, which must be zeros.
    pub(super) fn expand(
        &self,
        problem: &Problem,
        posterior: &Posterior,
        probabilities: &mut [f64],
    ) {
        let mut own = posterior.probabilities.iter();
        let n = self.graph.cardinalities().len();
        for variable in problem.variables.iter().take_while(|variable| variable.id < n) {
            let probabilities = &mut probabilities[self.state_starts[variable.id]..];
            variable.states.iter().zip(&mut own).for_each(|(&state, &p)| probabilities[state] = p);
        }
        self.own_fixed(problem)
            .for_each(|&(id, state)| probabilities[self.state_starts[id] + state] = 1.0);
    }

    fn own_fixed<'a>(&self, problem: &'a Problem) -> impl Iterator<Item = &'a (usize, usize)> {
        problem.fixed.iter().filter(|fixed| fixed.0 < self.graph.cardinalities().len())
    }

    /// For each variable, whether it is in the query and not observed.
    fn open(&self, query: Option<&[usize]>, evidence: &Evidence) -> Result<Vec<bool>> {
        evidence.check(&self.graph)?;
        let everything = || Ok(vec![true; self.graph.cardinalities().len()]);
        let mut is_open = query.map_or_else(everything, |query| self.marks(query))?;
        evidence.states.iter().for_each(|&(variable, _)| is_open[variable] = false);
        is_open.resize(self.whole.variables.len(), false);
        Ok(is_open)
    }

    fn marks(&self, variables: &[usize]) -> Result<Vec<bool>> {
        let mut is_marked = vec![false; self.graph.cardinalities().len()];
        for &variable in variables {
            self.graph.cardinality(variable)?;
            if std::mem::replace(&mut is_marked[variable], true) {
                reject!("{} stands twice in the query", self.graph.describe(variable));
            }
        }
        Ok(is_marked)
    }
}

/// Adds the open variables that needed no search, and sorts.
fn complete(
    mut best: Assignment,
    fixed: &[(usize, usize)],
    is_open: &[bool],
    evidence: &Evidence,
) -> Result<Assignment> {
    if best.log_value == f64::NEG_INFINITY {
        return Err(evidence.impossible());
    }
    best.states.extend(fixed);
    best.states.retain(|state| is_open[state.0]);
    best.states.sort_unstable();
    Ok(best)
}
