//! What a kind of target gives the chain that tunes and runs it.

use super::kinds::Arm;
use crate::error::Result;
use crate::math::random::{AliasTable, Rng};
use crate::sample::source::DrawBuffer;

/// A valid state, and moves from it that each leave the target invariant.
pub trait Kernel: Send {
    fn arms(&self) -> Vec<Arm>;
    /// Arms that propose a whole new state, and so cross between modes that a trial run may never
    /// leave. One of them is attempted several times in every draw.
    fn global_moves(&self) -> Vec<Arm>;
    /// Returns the number of variables changed.
    fn apply(&mut self, arm: Arm, rng: &mut Rng) -> usize;
    /// Comes before each move, which `schedule` will draw from this stream.
    fn prepare(&mut self, _schedule: &Schedule, _rng: &Rng) {}
    /// Reports what went wrong in the last move.
    fn check(&mut self) -> Result<()> {
        Ok(())
    }
    /// About the nanoseconds spent so far, counted and never timed.
    fn work(&self) -> u64;
    fn work_limits(&self) -> WorkLimits;
    /// The variables that can move.
    fn state(&self) -> &[u32];
    /// Takes the state as a draw.
    fn record(&mut self, drawn: &mut DrawBuffer);
    fn log_partition(&self) -> Option<f64>;
}

/// Limits on work.
#[derive(Clone, Copy)]
pub struct WorkLimits {
    /// The least that goes into scoring an arm.
    pub trial: u64,
    /// The most for one draw, however slowly the chain mixes.
    pub draw: u64,
}

/// Picks each move without looking at the state.
pub struct Schedule {
    pub arms: Vec<Arm>,
    pub choice: AliasTable,
}

impl Schedule {
    pub fn use_only(&mut self, arm: usize) {
        let mut logs = vec![f64::NEG_INFINITY; self.arms.len()];
        logs[arm] = 0.0;
        self.choice = AliasTable::new(&logs);
    }
}
