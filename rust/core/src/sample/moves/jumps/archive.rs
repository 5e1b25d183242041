//! The best valid states that warm-up has met.

use std::sync::Arc;

use foldhash::HashMap;

use crate::csp::Listing;
use crate::math::logs::log_sum_exp;

const MAX_STATES: usize = 4096;
const MAX_CELLS: usize = 1 << 20;
/// A state this far below the best one in log-probability hardly counts.
const NEGLIGIBLE: f64 = 20.0;

/// The best distinct states so far, in bounded memory.
pub struct Archive {
    capacity: usize,
    /// Older states stand first and win ties, so that no hash order shows.
    states: Vec<(Arc<[u32]>, f64)>,
    by_state: HashMap<Arc<[u32]>, f64>,
    /// What a new state must beat.
    floor: f64,
    /// Of every state that was taken in, dropped ones included.
    pub log_mass: f64,
}

impl Archive {
    pub fn new(width: usize) -> Self {
        Self {
            capacity: (MAX_CELLS / width.max(1)).clamp(1, MAX_STATES),
            states: Vec::new(),
            by_state: HashMap::default(),
            floor: f64::NEG_INFINITY,
            log_mass: f64::NEG_INFINITY,
        }
    }

    pub fn offer(&mut self, state: &[u32], log_prob: f64) {
        if log_prob <= self.floor || self.by_state.contains_key(state) {
            return;
        }
        let state: Arc<[u32]> = state.into();
        self.by_state.insert(state.clone(), log_prob);
        self.states.push((state, log_prob));
        self.log_mass = log_sum_exp([self.log_mass, log_prob]);
        if self.states.len() > self.capacity + self.capacity / 2 {
            self.prune();
        }
    }

    /// Whether states that count have to be dropped for lack of room.
    pub fn is_saturated(&mut self) -> bool {
        self.prune();
        self.states.first().is_some_and(|best| self.floor > best.1 - NEGLIGIBLE)
    }

    /// `None` if no state was valid.
    pub fn into_hub(mut self) -> Option<Hub> {
        self.prune();
        let states = self.states.iter().flat_map(|entry| entry.0.iter().copied()).collect();
        let listing = Listing::new(states, self.states.iter().map(|entry| entry.1).collect())?;
        Some(Hub { listing, by_state: self.by_state })
    }

    fn prune(&mut self) {
        self.states.sort_by(|a, b| b.1.total_cmp(&a.1));
        for (state, log_prob) in self.states.drain(self.capacity.min(self.states.len())..) {
            self.by_state.remove(&state);
            self.floor = self.floor.max(log_prob);
        }
    }
}

/// A finished archive. From any of its states, the hub move jumps to one drawn by probability.
pub struct Hub {
    pub listing: Listing,
    by_state: HashMap<Arc<[u32]>, f64>,
}

impl Hub {
    /// `None` for a state that is not in the hub.
    pub fn log_prob(&self, state: &[u32]) -> Option<f64> {
        self.by_state.get(state).copied()
    }
}
