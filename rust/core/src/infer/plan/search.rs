//! Looking for a cheap tree, with an effort in proportion to what the tree costs.

use rand::SeedableRng;

use super::anneal::anneal;
use super::limits::Limits;
use super::order::Elimination;
use crate::Run;
use crate::error::Result;
use crate::graph::Problem;
use crate::infer::cost;
use crate::infer::tree::{Role, Tree};
use crate::math::random::Rng;

/// The share of a tree's cost that goes into looking for a better one.
const SEARCH_SHARE: f64 = 0.4;
/// The nanoseconds of the first round, and of all of them, so that a refusal comes within seconds.
const FIRST_EFFORT: f64 = 2e5;
const MAX_EFFORT: f64 = 2e9;
/// The share of each round that goes into new orders. The rest anneals, from this temperature.
const ORDER_SHARE: f64 = 0.35;
const HEAT: f64 = 0.2;
/// No order with more entries than this is followed to its end.
const MAX_ENTRIES: f64 = 1e19;

/// A tree for the problem, no worse than `start`.
pub fn search(
    problem: &Problem,
    roles: &[Role],
    start: Option<Tree>,
    limits: Limits,
    run: &Run,
) -> Result<Tree> {
    let is_cheap = |tree: &Tree| tree.cost() <= 0.5 * cost::PER_NODE * tree.nodes.len() as f64;
    let mut best = match start {
        // Even one round would cost more than it could save.
        Some(tree)
            if tree.cost() <= FIRST_EFFORT + 2.0 * cost::PER_NODE * tree.nodes.len() as f64 =>
        {
            return Ok(tree);
        }
        start => start,
    };
    let (sizes, rng) = (problem.sizes(), &mut Rng::seed_from_u64(0));
    let may_rotate = !(roles.contains(&Role::Sum) && roles.contains(&Role::Max));
    let mut orders = Orders {
        problem,
        sizes: &sizes,
        roles,
        starts: Vec::new(),
        attempts: 0,
        entries: MAX_ENTRIES,
        width: 0,
        spent: 0.0,
    };
    // Each round takes twice as long as the last, for as long as the best tree justifies that.
    let (mut spent, mut effort) = (0.0, FIRST_EFFORT);
    loop {
        let order_budget =
            (spent + effort) * if may_rotate && best.is_some() { ORDER_SHARE } else { 1.0 };
        let new = orders.improve(if spent == 0.0 { 1.0 } else { order_budget }, rng, run)?;
        let new = new.map(|order| Tree::from_order(problem, roles, &order));
        if let Some(mut tree) = new.or_else(|| best.clone().filter(|_| may_rotate)) {
            if may_rotate && !is_cheap(&tree) {
                let heat = if spent == 0.0 { 0.0 } else { HEAT };
                let effort = effort.min(SEARCH_SHARE * tree.cost());
                anneal(&mut tree, &sizes, heat, effort, rng, run)?;
            }
            best = Some(best.filter(|best| best.cost() <= tree.cost()).unwrap_or(tree));
        }
        (spent, effort) = (spent + effort, 2.0 * effort);
        let at_stake = best.as_ref().map_or(f64::INFINITY, Tree::cost).min(limits.time.cost());
        if spent + effort > MAX_EFFORT.min(SEARCH_SHARE * at_stake)
            || best.as_ref().is_some_and(is_cheap)
        {
            return best.ok_or_else(|| limits.too_wide(orders.width, MAX_ENTRIES));
        }
    }
}

/// Attempts at an elimination order, each judged by the entries of its cliques.
struct Orders<'a> {
    problem: &'a Problem,
    sizes: &'a [usize],
    roles: &'a [Role],
    /// After the steps that all attempts share, with and without weights for the sizes.
    starts: Vec<Elimination<'a>>,
    attempts: usize,
    /// The fewest entries so far, and the width at which the last attempt ended.
    entries: f64,
    width: usize,
    spent: f64,
}

impl Orders<'_> {
    /// Goes on until `budget` is spent in all, and returns the best order if it is new.
    fn improve(&mut self, budget: f64, rng: &mut Rng, run: &Run) -> Result<Option<Vec<usize>>> {
        let has_mixed_sizes = self.sizes.iter().any(|&size| size != self.sizes[0]);
        let mut best = None;
        while self.spent < budget {
            let kind = if has_mixed_sizes { self.attempts % 2 } else { 0 };
            if kind == self.starts.len() {
                let mut start = Elimination::new(
                    self.problem,
                    self.sizes,
                    self.roles,
                    kind == 0 && has_mixed_sizes,
                    run,
                )?;
                start.take_free_steps();
                self.spent += std::mem::take(&mut start.effort);
                self.starts.push(start);
            }
            let mut elimination = self.starts[kind].clone();
            let noise = [0.0, 0.15, 0.5][self.attempts / self.starts.len() % 3];
            if elimination.finish(noise, self.entries, rng, run)?
                && elimination.entries < self.entries
            {
                (best, self.entries) = (Some(elimination.order), elimination.entries);
            }
            (self.attempts, self.width) = (self.attempts + 1, elimination.width);
            self.spent += elimination.effort + 1000.0;
        }
        Ok(best)
    }
}
