//! Looking for a cheap tree, with an effort in proportion to what the tree costs.

use rand::SeedableRng;

use super::anneal::anneal;
use super::order::Elimination;
use super::tree::Tree;
use super::{Limits, Rng, Role, cost};
use crate::Run;
use crate::error::Result;
use crate::infer::problem::Problem;

/// The shares of a tree's cost that go into looking for orders, and into annealing.
const ORDER_SHARE: f64 = 0.08;
const ANNEAL_SHARE: f64 = 0.3;
/// The nanoseconds of the first annealing, and the temperature from which each starts.
const FIRST_ANNEAL: f64 = 3e5;
const HEAT: f64 = 0.2;
/// The most nanoseconds for each of the two stages, so that a refusal comes within seconds.
const MAX_EFFORT: f64 = 1e9;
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
    let start = match start {
        Some(tree) if is_cheap(&tree) => return Ok(tree),
        start => start,
    };
    let (sizes, rng) = (problem.sizes(), &mut Rng::seed_from_u64(0));
    // No plan is worth more effort than a share of the time that it may take.
    let most_effort = MAX_EFFORT.min(0.2 * limits.time.cost());
    let start_cost = start.as_ref().map_or(f64::INFINITY, Tree::cost);
    let ordered = best_order(problem, &sizes, roles, start_cost, most_effort, rng, run)?
        .map(|order| Tree::from_order(problem, roles, &order));
    let mut best = match (ordered, start) {
        (Ok(tree), Some(start)) if tree.cost() >= start_cost => start,
        (Ok(tree), _) | (Err(_), Some(tree)) => tree,
        (Err(width), None) => return Err(limits.too_wide(width, MAX_ENTRIES)),
    };
    if is_cheap(&best) || (roles.contains(&Role::Sum) && roles.contains(&Role::Max)) {
        return Ok(best);
    }
    // Plain descent first, and then ever longer annealing while the cost justifies it.
    let (mut spent, mut effort) = (0.0, most_effort.min(0.1 * best.cost()));
    anneal(&mut best, &sizes, 0.0, effort, rng, run)?;
    effort = FIRST_ANNEAL;
    while spent + effort <= most_effort.min(ANNEAL_SHARE * best.cost()) {
        let mut tree = best.clone();
        anneal(&mut tree, &sizes, HEAT, effort, rng, run)?;
        if tree.cost() < best.cost() {
            best = tree;
        }
        spent += effort;
        effort *= 2.0;
    }
    Ok(best)
}

/// The best of several orders, or the width at which the first became hopeless.
fn best_order(
    problem: &Problem,
    sizes: &[usize],
    roles: &[Role],
    cost_to_beat: f64,
    most_effort: f64,
    rng: &mut Rng,
    run: &Run,
) -> Result<std::result::Result<Vec<usize>, usize>> {
    let has_mixed_sizes = sizes.iter().any(|&size| size != sizes[0]);
    let mut starts = Vec::new();
    let (mut best, mut best_entries, mut spent) = (Err(0), MAX_ENTRIES, 0.0);
    for attempt in 0.. {
        let kind = if has_mixed_sizes { attempt % 2 } else { 0 };
        if kind == starts.len() {
            let mut start =
                Elimination::new(problem, sizes, roles, kind == 0 && has_mixed_sizes, run)?;
            start.take_free_steps();
            spent += std::mem::take(&mut start.effort);
            starts.push(start);
        }
        let mut elimination = starts[kind].clone();
        let noise = [0.0, 0.15, 0.5][attempt / starts.len() % 3];
        if elimination.finish(noise, best_entries, rng, run)? {
            (best, best_entries) = (Ok(elimination.order), elimination.entries);
        } else if best == Err(0) {
            best = Err(elimination.width);
        }
        spent += elimination.effort;
        let cost = cost_to_beat.min(cost::contraction(best_entries, best_entries / 2.0));
        if spent + elimination.effort >= most_effort.min(ORDER_SHARE * cost) {
            break;
        }
    }
    Ok(best)
}
