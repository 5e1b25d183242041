//! A Markov chain that learns in warm-up how often to make each move, and how many make a draw.
//!
//! An *arm* is a kind of move at one size. In a *race*, each arm runs alone in short *bursts*, and
//! is scored by how far a burst takes the state. A *pilot* is a trial run of the resulting mix, which
//! shows whether draws are far enough apart.

use std::collections::BTreeSet;

use super::pilot::{MAX_GROWTH, PILOT_DRAWS, Traces};
use crate::Run;
use crate::error::{Result, reject};
use crate::math::random::{AliasTable, Rng};
use crate::sample::diagnostics::agreements;
use crate::sample::moves::{Kernel, Move, Schedule, Usage};
use crate::sample::source::{DrawBuffer, Source};

/// The share of the work that goes to all kinds of move alike.
const EVEN_SHARE: f64 = 0.25;
/// The further share of the arm that goes furthest by each measure.
const WINNER_SHARES: [(Measure, f64); 3] =
    [(Measure::Distance, 0.3), (Measure::SquaredDistance, 0.45), (Measure::SquaredAgreements, 0.6)];
/// How often each draw attempts the global move, by its kind, and its largest share of the work.
const MIXTURE_ATTEMPTS: f64 = 4.0;
const REGROWTH_ATTEMPTS: f64 = 36.0;
const MAX_GLOBAL_SHARE: f64 = 0.75;
/// What an arm that has never moved keeps of its even share.
const IDLE_SHARE: f64 = 0.1;
/// A burst's share of the work of a draw, the fewest for each arm, and the arms that get more.
const BURST_SHARE: f64 = 0.25;
const MIN_BURSTS: u64 = 8;
const FINALISTS: usize = 4;
/// The most variables that a trial run watches.
const PILOT_VARIABLES: usize = 1024;

#[derive(Clone, Copy, Default)]
struct Score {
    usage: Usage,
    work: u64,
}

impl Score {
    fn cost(&self) -> f64 {
        self.work as f64 / self.usage.tried as f64
    }
}

/// How far a burst has gone: the number of variables that it changed, the square of that, or the
/// square of the number of [`agreements`] that it changed.
#[derive(Clone, Copy)]
enum Measure {
    Distance,
    SquaredDistance,
    SquaredAgreements,
}

/// How far an arm alone takes the state in bursts of moves. Unlike the length of single jumps, this
/// sees through moves that only go back and forth.
#[derive(Clone, Copy, Default)]
struct Travel {
    work: f64,
    moved: f64,
    /// Sums over the bursts, for each `Measure`.
    distances: [f64; 3],
}

impl Travel {
    fn rate(&self, measure: Measure) -> f64 {
        // One lucky burst must not win the work.
        self.distances[measure as usize] / self.work * (1.0 - 1.0 / (1.0 + self.moved).sqrt())
    }
}

fn changes_agreements(travels: &[Travel]) -> bool {
    travels.iter().any(|travel| travel.rate(Measure::SquaredAgreements) > 0.0)
}

pub struct Chain<K> {
    pub kernel: K,
    rng: Rng,
    schedule: Schedule,
    scores: Vec<Score>,
    /// The mean work of a move.
    move_cost: f64,
    moves_per_draw: u64,
}

impl<K: Kernel> Chain<K> {
    /// Warms up with those of the kernel's moves that are among `moves`.
    pub fn new(kernel: K, moves: &[Move], rng: Rng, run: &Run) -> Result<Self> {
        let mut arms = kernel.arms();
        let mut kinds: Vec<_> = arms.iter().map(|arm| arm.kind.name()).collect();
        kinds.dedup();
        arms.retain(|arm| moves.contains(&arm.kind));
        if arms.is_empty() {
            reject!("none of the chosen moves suits this target; those that do are {kinds:?}");
        }
        let scores = vec![Score::default(); arms.len()];
        let schedule = Schedule { choice: AliasTable::new(&vec![0.0; arms.len()]), arms };
        let mut chain = Self { kernel, rng, schedule, scores, move_cost: 1.0, moves_per_draw: 1 };
        chain.tune(run)?;
        chain.scores.fill(Score::default());
        Ok(chain)
    }

    #[inline]
    pub fn advance(&mut self, moves: u64, run: &Run) -> Result<()> {
        for _ in 0..moves {
            self.kernel.prepare(&self.schedule, &self.rng);
            let (arm, before) = (self.schedule.choice.draw(&mut self.rng), self.kernel.work());
            let jump = self.kernel.apply(self.schedule.arms[arm], &mut self.rng);
            let score = &mut self.scores[arm];
            score.usage.tried += 1;
            score.usage.changed += u64::from(jump > 0);
            score.work += self.kernel.work() - before;
            self.kernel.check()?;
            run.check()?;
        }
        Ok(())
    }

    /// Spaces draws further apart until a trial run shows them nearly independent, and at each
    /// spacing finds the arms that go furthest in part of that work.
    fn tune(&mut self, run: &Run) -> Result<()> {
        let (most, mut cost) = (self.kernel.work_limits().draw as f64, 0.0);
        let (mut travels, mut raced_at) = (self.race(0, run)?, 0.0);
        let global_move = self.choose_global_move(&travels, run)?;
        loop {
            let global_work =
                global_move.map_or(0.0, |(arm, attempts)| attempts * self.scores[arm].cost());
            cost = (global_work / MAX_GLOBAL_SHARE).max(cost).min(most);
            if cost > 3.0 * raced_at {
                (travels, raced_at) = (self.race((cost * BURST_SHARE) as u64, run)?, cost);
            }
            self.share_work(
                &travels,
                global_move.map(|(arm, _)| (arm, MAX_GLOBAL_SHARE.min(global_work / cost))),
            );
            self.moves_per_draw = ((cost / self.move_cost).ceil() as u64).max(1);
            let spent = self.moves_per_draw as f64 * self.move_cost;
            match self.pilot(global_move.is_some(), run)? {
                Some(growth) if cost < most => cost = spent * growth,
                _ => return Ok(()),
            }
        }
    }

    /// The first of the kernel's global moves that is ever accepted, and its attempts in each draw.
    /// Regrowing the whole state is costly, so it is only taken where cluster moves could make a
    /// chain look mixed that stays in one mode.
    fn choose_global_move(
        &mut self,
        travels: &[Travel],
        run: &Run,
    ) -> Result<Option<(usize, f64)>> {
        for wanted in self.kernel.global_moves() {
            let Some(arm) = self.schedule.arms.iter().position(|&arm| arm == wanted) else {
                continue;
            };
            let attempts = match wanted.kind {
                Move::Mixture => MIXTURE_ATTEMPTS,
                _ if changes_agreements(travels) => REGROWTH_ATTEMPTS,
                _ => continue,
            };
            self.schedule.use_only(arm);
            let end = self.kernel.work() + 4 * self.kernel.work_limits().draw;
            while self.scores[arm].usage.changed == 0 && self.kernel.work() < end {
                self.advance(1, run)?;
            }
            if self.scores[arm].usage.changed > 0 {
                return Ok(Some((arm, attempts)));
            }
        }
        Ok(None)
    }

    /// Tries every arm, and then the most promising ones for longer.
    fn race(&mut self, burst: u64, run: &Run) -> Result<Vec<Travel>> {
        let mut travels = vec![Travel::default(); self.scores.len()];
        let mut entrants: Vec<_> = (0..travels.len()).collect();
        let mut start = self.kernel.state().to_vec();
        // Comparing states must not cost more than the burst.
        let burst = burst.max(start.len() as u64);
        let trial = self.kernel.work_limits().trial.max(MIN_BURSTS * burst);
        for length in [trial, 3 * trial] {
            for &arm in &entrants {
                self.schedule.use_only(arm);
                let (travel, end) = (&mut travels[arm], self.kernel.work() + length);
                while self.kernel.work() < end {
                    let before = self.kernel.work();
                    start.copy_from_slice(self.kernel.state());
                    while self.kernel.work() < before + burst {
                        self.advance(1, run)?;
                    }
                    let state = self.kernel.state();
                    let distance = start.iter().zip(state).filter(|(a, b)| a != b).count() as f64;
                    let pairs = self.agreements(&start).zip(self.agreements(state));
                    let regrouped = pairs.filter(|(a, b)| a != b).count() as f64;
                    travel.work += (self.kernel.work() - before) as f64;
                    travel.moved += distance.min(1.0);
                    let gains = [distance, distance * distance, regrouped * regrouped];
                    travel.distances.iter_mut().zip(gains).for_each(|(sum, gain)| *sum += gain);
                }
            }
            let best = |measure| {
                let mut arms = entrants.clone();
                arms.sort_by(|&a, &b| {
                    travels[b].rate(measure).total_cmp(&travels[a].rate(measure))
                });
                arms.into_iter()
                    .take(FINALISTS)
                    .filter(|&arm| travels[arm].rate(Measure::SquaredDistance) > 0.0)
            };
            let has_agreements = changes_agreements(&travels);
            entrants = best(Measure::SquaredDistance)
                .chain(best(Measure::SquaredAgreements).filter(|_| has_agreements))
                .collect::<BTreeSet<_>>()
                .into_iter()
                .collect();
        }
        Ok(travels)
    }

    /// Empty without cluster moves, as only those can hide slow agreements.
    fn agreements<'a>(&self, state: &'a [u32]) -> impl Iterator<Item = u32> + use<'a, K> {
        let is_needed = self.schedule.arms.iter().any(|arm| arm.kind == Move::Cluster);
        agreements(if is_needed { state } else { &[] })
    }

    fn share_work(&mut self, travels: &[Travel], global_move: Option<(usize, f64)>) {
        let (arms, scores) = (&self.schedule.arms, &self.scores);
        let mut shares: Vec<_> = (arms.iter().zip(scores))
            .map(|(arm, score)| {
                let siblings = arms.iter().filter(|other| other.kind == arm.kind).count();
                (if score.usage.changed > 0 { 1.0 } else { IDLE_SHARE }) / siblings as f64
            })
            .collect();
        let total: f64 = shares.iter().sum();
        shares.iter_mut().for_each(|share| *share *= EVEN_SHARE / total);
        for (measure, share) in WINNER_SHARES {
            let rate = |arm: &usize| travels[*arm].rate(measure);
            let best = (0..arms.len()).max_by(|a, b| rate(a).total_cmp(&rate(b)));
            best.into_iter().filter(|arm| rate(arm) > 0.0).for_each(|arm| shares[arm] += share);
        }
        if let Some((arm, share)) = global_move {
            shares[arm] += shares.iter().sum::<f64>() * share / (1.0 - share);
        }
        let rates = (shares.iter().zip(scores)).map(|(share, score)| share / score.cost());
        self.move_cost = shares.iter().sum::<f64>() / rates.clone().sum::<f64>();
        self.schedule.choice = AliasTable::new(&rates.map(f64::ln).collect::<Vec<_>>());
    }

    /// How many times further apart draws should be, if at all. Slow agreements are ignored where
    /// there is a global move, since its attempts in each draw are what changes them.
    fn pilot(&mut self, has_global_move: bool, run: &Run) -> Result<Option<f64>> {
        let stride = self.kernel.state().len().div_ceil(PILOT_VARIABLES);
        let (mut values, mut agreements) = (Traces::default(), Traces::default());
        for draw in 0..PILOT_DRAWS {
            self.advance(self.moves_per_draw, run)?;
            values.record(draw, self.kernel.state().iter().copied().step_by(stride));
            agreements.record(draw, self.agreements(self.kernel.state()).step_by(stride));
        }
        let wishes = [
            values.wanted_growth().unwrap_or(MAX_GROWTH),
            agreements.wanted_growth().filter(|_| !has_global_move).unwrap_or(1.0),
        ];
        Ok(Some(wishes[0].max(wishes[1])).filter(|&growth| growth > 1.0))
    }
}

impl<K: Kernel> Source for Chain<K> {
    fn draw(&mut self, mut drawn: DrawBuffer, run: &Run) -> Result<()> {
        while !drawn.is_full() {
            self.advance(self.moves_per_draw, run)?;
            self.kernel.record(&mut drawn);
        }
        Ok(())
    }

    fn draw_cost(&self) -> f64 {
        self.move_cost * self.moves_per_draw as f64
    }

    fn usage(&self) -> Vec<(Move, Usage)> {
        self.schedule.arms.iter().zip(&self.scores).map(|(arm, at)| (arm.kind, at.usage)).collect()
    }

    fn log_partition(&self) -> Option<f64> {
        self.kernel.log_partition()
    }
}
