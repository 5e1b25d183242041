//! Moves that reach past the order of a pass. Each offers candidates to the pooled basis, which can
//! only gain.
//!
//! What a descent misses is often a short operator in the data's own columns that has become a long
//! one in the basis found. So the moves look at the data in both sets of variables.

mod blocks;
mod decoding;

use rand::{Rng as _, SeedableRng};

use self::blocks::Dependence;
use super::pass::Candidates;
use super::rebased::RebasedData;
use super::scan::PreviousPass;
use super::searcher::Searcher;
use super::{Prior, Scored};
use crate::error::Result;
use crate::math::random::Rng;

/// An effort of 1 is the work of this many passes, within these bounds in nanoseconds.
const PASSES_PER_EFFORT: f64 = 28.0;
const MIN_WORK_PER_EFFORT: f64 = 1e9;
const MAX_WORK_PER_EFFORT: f64 = 60e9;
/// The work of one task of a random move, and how many tasks make one turn of it.
const TASK_WORK: f64 = 2e6;
const MIN_TASKS_PER_TURN: f64 = 2.0;
const MAX_TASKS_PER_TURN: f64 = 256.0;
const TURNS_PER_BUDGET: f64 = 48.0;
/// Smaller gains, in nats over all rows, are what any move finds in noise.
const REAL_GAIN: f64 = 20.0;
/// The turns of decoding that the sparse prior gets on any budget while they pay, and their tasks.
const FREE_TURNS: usize = 4;
const FREE_TASKS: usize = 4;
/// With more variables, a walk is too slow to be worth repeating.
const MOST_DECODED_IN_TURNS: usize = 256;

#[derive(Clone, Copy, PartialEq)]
enum SearchMove {
    BlocksOfColumns,
    Decoding,
    BlocksOfElements,
}

pub fn budget(effort: f64, pass_cost: f64) -> f64 {
    effort * (PASSES_PER_EFFORT * pass_cost).clamp(MIN_WORK_PER_EFFORT, MAX_WORK_PER_EFFORT)
}

/// Pools the varying searches at order 3 and at this order, and then tries the moves. `budget` turns
/// the work so far into the work to spend on them.
pub fn search<const L: usize>(
    searcher: &mut Searcher<L>,
    max_order: usize,
    budget: impl Fn(f64) -> f64,
    seed: u64,
) -> Result<()> {
    if max_order > 3 {
        searcher.descend(searcher.columns.to_vec(), 3, &mut PreviousPass::default())?;
    }
    let mut previous = PreviousPass::default();
    searcher.descend(searcher.columns.to_vec(), max_order, &mut previous)?;
    searcher.settle(max_order, &mut previous)?;
    improve(searcher, max_order, budget(searcher.spent), seed)?;
    searcher.settle(max_order, &mut previous)
}

/// Spends about `budget` on a pooled basis that passes of `order` no longer change.
fn improve<const L: usize>(
    searcher: &mut Searcher<L>,
    order: usize,
    budget: f64,
    seed: u64,
) -> Result<()> {
    let n_tasks =
        (budget / TURNS_PER_BUDGET / TASK_WORK).clamp(MIN_TASKS_PER_TURN, MAX_TASKS_PER_TURN);
    let mut improver = Improver {
        end: searcher.spent + budget,
        budget,
        n_tasks: FREE_TASKS,
        rng: Rng::seed_from_u64(seed),
        dependences: Vec::new(),
        searcher,
    };
    // A long parity of fair columns shows in no shorter operator, and would be reported as noise.
    if improver.searcher.rows.ranking.prior() == Prior::Sparse {
        for _ in 0..FREE_TURNS {
            if improver.turn(SearchMove::Decoding)? <= REAL_GAIN {
                break;
            }
        }
    }
    (improver.end, improver.n_tasks) = (improver.searcher.spent + budget, n_tasks as usize);
    let is_wide = improver.searcher.columns.len() > MOST_DECODED_IN_TURNS;
    // Each order is scanned in the columns and then in the elements, if the budget allows.
    let mut scans = (order + 1..=improver.searcher.columns.len())
        .flat_map(|order| [(order, true), (order, false)]);
    while improver.can_afford(MIN_TASKS_PER_TURN * TASK_WORK) {
        let before = improver.log_posterior();
        for each in
            [SearchMove::BlocksOfColumns, SearchMove::Decoding, SearchMove::BlocksOfElements]
        {
            if each == SearchMove::Decoding && is_wide {
                continue;
            }
            // A move goes on for as long as it pays.
            while improver.can_afford(TASK_WORK) && improver.turn(each)? > REAL_GAIN {}
        }
        if improver.log_posterior() - before <= REAL_GAIN
            && let Some((order, in_columns)) = scans.next()
        {
            improver.scan(order, in_columns)?;
        }
    }
    Ok(())
}

struct Improver<'s, 'a, const L: usize> {
    searcher: &'s mut Searcher<'a, L>,
    budget: f64,
    end: f64,
    n_tasks: usize,
    rng: Rng,
    /// The pairwise dependence within each of the last two sets of variables used.
    dependences: Vec<(Vec<Scored<L>>, Dependence)>,
}

impl<const L: usize> Improver<'_, '_, L> {
    fn can_afford(&self, cost: f64) -> bool {
        self.searcher.spent + cost <= self.end
    }

    fn log_posterior(&self) -> f64 {
        let ranking = &self.searcher.rows.ranking;
        let elements = self.searcher.pooled.elements().iter();
        -elements.map(|each| ranking.loss(each.minority, each.operator.order())).sum::<f64>()
    }

    fn variables(&self, are_columns: bool) -> Vec<Scored<L>> {
        if are_columns { self.searcher.columns } else { self.searcher.pooled.elements() }.to_vec()
    }

    /// Runs one move's tasks side by side, and returns the gain.
    fn turn(&mut self, each: SearchMove) -> Result<f64> {
        let (rows, run, before) = (self.searcher.rows, self.searcher.run, self.log_posterior());
        run.begin("thorough search", self.budget);
        run.advance(self.searcher.spent + self.budget - self.end);
        let rebased =
            RebasedData::new(rows, self.variables(each == SearchMove::BlocksOfColumns), run)?;
        let tiles = rebased.rows.tiles(run)?;
        self.searcher.spent += 2.0 * super::cost::rewrite(rows);
        let is_known = |(variables, _): &(Vec<_>, _)| *variables == rebased.variables;
        if each != SearchMove::Decoding && !self.dependences.iter().any(is_known) {
            self.dependences.truncate(1);
            self.dependences
                .push((rebased.variables.clone(), Dependence::new(&rebased, &tiles, run)?));
            self.searcher.spent += Dependence::cost(&rebased);
        }
        let dependence =
            self.dependences.iter().find(|known| is_known(known)).map(|known| &known.1);

        let findings = self.searcher.pooled_findings();
        let seeds: Vec<_> = (0..self.n_tasks).map(|_| self.rng.next_u64()).collect();
        let work = TASK_WORK.max(decoding::min_work::<L>(rebased.variables.len()));
        let alone = run.narrowed(1).muted();
        // Whole nanoseconds add up alike in any order.
        let costs = run.for_each_with(
            seeds.into_iter(),
            f64::INFINITY,
            || 0u64,
            |cost, seed| {
                let rng = &mut Rng::seed_from_u64(seed);
                *cost += match dependence.filter(|_| each != SearchMove::Decoding) {
                    Some(dependence) => {
                        blocks::transform(&rebased, dependence, rng, &findings, &alone)?
                    }
                    None => decoding::walk(&rebased, &tiles, work, rng, &findings, &alone)?,
                } as u64;
                Ok(())
            },
        );
        let has_gained = self.searcher.pool(&findings);
        self.searcher.spent += costs?.iter().sum::<u64>() as f64;
        if has_gained {
            self.searcher.descend_unrecorded(2)?;
        }
        Ok(self.log_posterior() - before)
    }

    /// A pass of high order, in which the pooled basis prunes most operators unread.
    fn scan(&mut self, max_order: usize, in_columns: bool) -> Result<()> {
        let (rows, variables) = (self.searcher.rows, &self.variables(in_columns));
        let candidates = Candidates::new(rows, variables, max_order);
        if !self.can_afford(candidates.cost()) {
            return Ok(());
        }
        self.searcher.spent += candidates.cost();
        let findings = self.searcher.pooled_findings();
        let stage = format!("thorough search, order {max_order}");
        self.searcher.weigh(candidates, &PreviousPass::default(), &findings, &stage).map(drop)
    }
}
