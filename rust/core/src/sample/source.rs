//! What the driver asks of a chain, whether its draws are exact or made by moves.

use super::moves::{Move, Usage};
use crate::Run;
use crate::error::Result;

/// A chain after warm-up.
pub trait Source: Send {
    fn draw(&mut self, drawn: DrawBuffer, run: &Run) -> Result<()>;
    /// About the nanoseconds of a draw.
    fn draw_cost(&self) -> f64;
    fn usage(&self) -> Vec<(Move, Usage)>;
    fn log_partition(&self) -> Option<f64>;
}

/// One chain's part of the result, to be filled up to `end`.
pub struct DrawBuffer<'a> {
    pub states: &'a mut [u32],
    pub log_probs: &'a mut [f64],
    pub width: usize,
    pub count: &'a mut usize,
    pub end: usize,
}

impl DrawBuffer<'_> {
    #[inline]
    pub fn is_full(&self) -> bool {
        *self.count == self.end
    }

    /// The draws that this chain still has to make, in this turn and later ones.
    pub fn left(&self) -> usize {
        self.log_probs.len() - *self.count
    }

    /// Adds a draw, and returns the row for its state.
    #[inline]
    pub fn push(&mut self, log_prob: f64) -> &mut [u32] {
        self.log_probs[*self.count] = log_prob;
        *self.count += 1;
        &mut self.states[(*self.count - 1) * self.width..][..self.width]
    }
}
