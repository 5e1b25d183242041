//! The walk through partial assignments.
//!
//! A state's level k is its number of unset variables, and its law is proportional to
//! lambda_1 ... lambda_k w(s) / C(n, k). The walker keeps its direction until a move is refused. An
//! excursion from level 0 back to it has the same flow as its reverse, whatever the lambdas are.

use rand::RngExt;

use crate::csp::{PartialAssignment, UNSET};
use crate::math::logs::log_sum_exp;
use crate::math::random::{Rng, below, passes};

/// Learning takes this many windows, each twice as long as the last.
const WINDOWS: u32 = 6;
/// The fewest excursions to the top level from which log Z is estimated.
const MIN_ROUND_TRIPS: u64 = 30;
/// About the nanoseconds after which an excursion is given up, if its usual limit is longer.
const MAX_EXCURSION_COST: u64 = 30_000_000;

/// Partial assignments with weights w that are the target's on full ones, and stay positive when a
/// variable is unset.
pub trait Bridges {
    fn state(&self) -> &[u32];
    fn set(&mut self, variable: usize, value: u32);
    fn unset(&mut self, variable: usize);
    /// The log of the sum of w over the values of an unset variable, divided by w as it stands.
    fn weigh(&mut self, variable: usize) -> f64;
    /// One of those values by its weight. The last call was to `weigh`, with a finite result.
    fn draw(&mut self, variable: usize, rng: &mut Rng) -> u32;
    /// About the nanoseconds of a step.
    fn step_cost(&self) -> u64;
    /// Whether going on is pointless, as an error waits to be reported.
    fn has_failed(&self) -> bool {
        false
    }
}

impl Bridges for PartialAssignment {
    #[inline]
    fn state(&self) -> &[u32] {
        &self.values
    }

    #[inline(always)]
    fn set(&mut self, variable: usize, value: u32) {
        Self::set(self, variable, value);
    }

    #[inline(always)]
    fn unset(&mut self, variable: usize) {
        Self::unset(self, variable);
    }

    #[inline(always)]
    fn weigh(&mut self, variable: usize) -> f64 {
        Self::weigh(self, variable)
    }

    #[inline(always)]
    fn draw(&mut self, variable: usize, rng: &mut Rng) -> u32 {
        Self::draw(self, variable, rng)
    }

    fn step_cost(&self) -> u64 {
        30 + self.model.sweep_cost / self.values.len().max(1) as u64
    }
}

/// One move of a [`BridgingChain`](crate::sample::BridgingChain).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum BridgeStep {
    /// A variable was unset.
    Backward {
        /// Which one.
        variable: usize,
        /// The state that it had.
        state: u32,
    },
    /// A variable was set.
    Forward {
        /// Which one.
        variable: usize,
        /// Its new state.
        state: u32,
    },
    /// The move was refused or impossible, and the next one goes the other way.
    Turn,
}

#[derive(Clone, Default)]
struct Level {
    log_lambda: f64,
    /// The forward proposals seen here: in learning, those that lambda is the mean of.
    count: f64,
    /// Afterwards, the sum of their weights over lambda.
    sum: f64,
}

pub struct Walker {
    /// The unset variables, and then the others.
    order: Vec<u32>,
    pub level: usize,
    is_rising: bool,
    /// From level 1 up.
    levels: Vec<Level>,
    is_learning: bool,
    /// The variables that this excursion has touched, and for each variable the state before that.
    touched: Vec<u32>,
    origin: Vec<u32>,
    round_trips: u64,
    given_up: u64,
}

impl Walker {
    pub fn new(n: usize) -> Self {
        Self {
            order: (0..n as u32).collect(),
            level: 0,
            is_rising: true,
            levels: vec![Level::default(); n],
            is_learning: false,
            touched: Vec::new(),
            origin: vec![UNSET; n],
            round_trips: 0,
            given_up: 0,
        }
    }

    #[inline]
    pub fn step(&mut self, bridges: &mut impl Bridges, depth: usize, rng: &mut Rng) -> BridgeStep {
        let (level, n) = (self.level, self.order.len());
        if self.is_rising && level < depth {
            let place = level + below(rng, n - level);
            let variable = self.order[place] as usize;
            let state = bridges.state()[variable];
            bridges.unset(variable);
            if passes(rng.random(), self.levels[level].log_lambda - bridges.weigh(variable)) {
                self.order.swap(level, place);
                self.level += 1;
                return BridgeStep::Backward { variable, state };
            }
            bridges.set(variable, state);
        } else if !self.is_rising && level > 0 {
            let place = below(rng, level);
            let variable = self.order[place] as usize;
            let log_total = bridges.weigh(variable);
            let here = &mut self.levels[level - 1];
            let ratio = (log_total - here.log_lambda).exp();
            if self.is_learning {
                here.learn(log_total);
            } else if depth == n {
                (here.count, here.sum) = (here.count + 1.0, here.sum + ratio);
            }
            if rng.random::<f64>() < ratio {
                let state = bridges.draw(variable, rng);
                bridges.set(variable, state);
                self.order.swap(level - 1, place);
                self.level -= 1;
                return BridgeStep::Forward { variable, state };
            }
        }
        self.is_rising = !self.is_rising;
        BridgeStep::Turn
    }

    /// Goes from level 0 to level 0. Returns the number of variables changed, and of steps.
    pub fn excursion(
        &mut self,
        bridges: &mut impl Bridges,
        depth: usize,
        rng: &mut Rng,
    ) -> (usize, u64) {
        let usual_limit = 200 * (depth * depth) as u64;
        let limit = usual_limit.min(MAX_EXCURSION_COST / bridges.step_cost()).max(8);
        let (mut steps, mut highest) = (0, 0);
        self.is_rising = true;
        while steps == 0 || (self.level > 0 && steps < limit) {
            if let BridgeStep::Backward { variable, state } = self.step(bridges, depth, rng)
                && self.origin[variable] == UNSET
            {
                self.origin[variable] = state;
                self.touched.push(variable as u32);
            }
            (steps, highest) = (steps + 1, highest.max(self.level));
        }
        if depth == self.order.len() && !self.is_learning {
            self.round_trips += u64::from(highest == depth);
            self.given_up += u64::from(self.level > 0);
        }
        if self.level > 0 {
            self.give_up(bridges);
        }
        let mut changed = 0;
        for variable in self.touched.drain(..).map(|variable| variable as usize) {
            let origin = std::mem::replace(&mut self.origin[variable], UNSET);
            changed += usize::from(origin != bridges.state()[variable]);
        }
        (changed, steps)
    }

    fn give_up(&mut self, bridges: &mut impl Bridges) {
        let touched = || self.touched.iter().map(|&variable| variable as usize);
        for variable in touched() {
            if bridges.state()[variable] != UNSET {
                bridges.unset(variable);
            }
        }
        touched().for_each(|variable| bridges.set(variable, self.origin[variable]));
        self.level = 0;
    }

    /// Makes the levels up to `depth` about equally likely, in about so many steps.
    pub fn learn(
        &mut self,
        bridges: &mut impl Bridges,
        depth: usize,
        steps: u64,
        rng: &mut Rng,
        run: &crate::Run,
    ) -> crate::Result<()> {
        self.is_learning = true;
        let mut done = 0;
        for window in (0..WINDOWS).rev() {
            self.levels
                .iter_mut()
                .for_each(|level| level.count = level.count.min(1.0).max(level.count / 8.0));
            while done < steps >> window && !bridges.has_failed() {
                run.check()?;
                done += self.excursion(bridges, depth, rng).1;
            }
        }
        self.levels.iter_mut().for_each(|level| level.count = 0.0);
        (self.is_learning, self.is_rising) = (false, true);
        Ok(())
    }

    /// The log of the total weight at level 0 over that of the empty assignment, if excursions have
    /// crossed all levels often enough.
    pub fn log_partition(&self) -> Option<f64> {
        let log_means = self.levels.iter().map(|at| at.log_lambda + (at.sum / at.count).ln());
        let is_sound = self.round_trips >= MIN_ROUND_TRIPS.max(20 * self.given_up);
        Some(log_means.sum::<f64>()).filter(|log| is_sound && log.is_finite())
    }

    #[cfg(test)]
    pub fn spoil(&mut self, rng: &mut Rng) {
        self.levels.iter_mut().for_each(|level| level.log_lambda += rng.random_range(-1.5..1.5));
    }
}

impl Level {
    /// A dead end says nothing about the scale, so it counts only once there is one.
    fn learn(&mut self, log_total: f64) {
        if self.count > 0.0 || log_total > f64::NEG_INFINITY {
            let log_total = log_sum_exp([self.log_lambda + self.count.ln(), log_total]);
            self.count += 1.0;
            self.log_lambda = log_total - self.count.ln();
        }
    }
}
