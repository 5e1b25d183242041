//! Calling a log-probability function: checked, counted, and where that pays, remembered.

use std::sync::{Arc, Mutex};

use foldhash::HashMap;

use crate::Run;
use crate::csp::Listing;
use crate::error::{Error, Result, reject};
use crate::run::lock;

/// The bytes of remembered states, past which all are forgotten.
const MEMO_BYTES: usize = 1 << 26;
/// A space is listed whole if that takes no more calls than warm-up would, and little memory.
const MAX_LISTED_STATES: usize = 1 << 17;
const MAX_LISTED_CELLS: usize = 1 << 23;
const LISTING_BATCH: usize = 1 << 10;
const CHECKS_PER_POLL: u32 = 1 << 10;

/// How a function is best called. This never changes the draws.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Calls {
    /// From any threads, and again for a state rather than looking it up.
    Parallel,
    /// From the caller's thread alone, remembering recent results.
    Serial,
    /// Like `Serial`, for many states at once, some of which may go unused.
    Batched,
}

/// An unnormalised log-probability, which must always be the same for the same state. Any closure
/// from `&[u32]` to `f64` is one.
pub trait LogProb: Send + Sync {
    /// Fills in a value for each row of `states`: -inf for a forbidden one, and never NaN or +inf.
    fn evaluate(&self, states: &[u32], log_probs: &mut [f64]) -> Result<()>;

    /// How to call [`Self::evaluate`].
    fn calls(&self) -> Calls {
        Calls::Parallel
    }

    /// Is called every few milliseconds even while no value is needed. An error ends the run.
    fn poll(&self) -> Result<()> {
        Ok(())
    }
}

impl<F: Fn(&[u32]) -> f64 + Send + Sync> LogProb for F {
    fn evaluate(&self, states: &[u32], log_probs: &mut [f64]) -> Result<()> {
        let rows = states.chunks_exact(states.len() / log_probs.len());
        log_probs.iter_mut().zip(rows).for_each(|(log_prob, state)| *log_prob = self(state));
        Ok(())
    }
}

/// What the chains on one function share.
pub struct Function {
    pub sizes: Vec<usize>,
    pub calls: Calls,
    pub log_prob: Box<dyn LogProb>,
    memo: Mutex<HashMap<Box<[u32]>, f64>>,
}

impl Function {
    pub fn new(sizes: Vec<usize>, log_prob: impl LogProb + 'static) -> Self {
        Self {
            sizes,
            calls: log_prob.calls(),
            log_prob: Box::new(log_prob),
            memo: Mutex::default(),
        }
    }

    /// About the nanoseconds of a call in Rust, which budgets are counted in for any function.
    pub fn call_cost(&self) -> u64 {
        30 + 3 * self.sizes.len() as u64
    }

    /// Every valid state, if the space is small.
    pub fn list(&self, run: &Run) -> Result<Option<Listing>> {
        let width = self.sizes.len();
        let total = self.sizes.iter().fold(1usize, |total, &size| total.saturating_mul(size));
        if total > MAX_LISTED_STATES || total * width > MAX_LISTED_CELLS {
            return Ok(None);
        }
        run.begin("listing the states", total as f64);
        let (mut states, mut log_probs, mut next) = (Vec::new(), Vec::new(), vec![0; width]);
        for first in (0..total).step_by(LISTING_BATCH) {
            let (mut batch, mut values) = (Vec::new(), vec![0.0; LISTING_BATCH.min(total - first)]);
            for _ in 0..values.len() {
                batch.extend(&next);
                if let Some(at) = (0..width).rfind(|&at| next[at] as usize + 1 < self.sizes[at]) {
                    next[at] += 1;
                    next[at + 1..].fill(0);
                }
            }
            self.recall(&batch, &mut values)?;
            for (state, &value) in batch.chunks(width).zip(&values).filter(|row| row.1.is_finite())
            {
                states.extend(state);
                log_probs.push(value);
            }
            run.advance(values.len() as f64);
            run.check()?;
        }
        let impossible = || Error::Impossible(format!("all {total} states have log p = -inf"));
        Listing::new(states, log_probs).ok_or_else(impossible).map(Some)
    }

    pub fn remembers(&self, state: &[u32]) -> bool {
        lock(&self.memo).contains_key(state)
    }

    #[inline]
    fn call(&self, states: &[u32], log_probs: &mut [f64]) -> Result<()> {
        self.log_prob.evaluate(states, log_probs)?;
        if let Some(row) = log_probs.iter().position(|&log| log.is_nan() || log == f64::INFINITY) {
            let state = abridged(&states[row * self.sizes.len()..][..self.sizes.len()]);
            reject!("log p is {} at {state}; it must be finite or -inf", log_probs[row]);
        }
        Ok(())
    }

    #[inline]
    fn recall(&self, states: &[u32], log_probs: &mut [f64]) -> Result<()> {
        if self.calls == Calls::Parallel {
            return self.call(states, log_probs);
        }
        let (width, mut memo) = (self.sizes.len(), lock(&self.memo));
        if memo.len() * (4 * width + 64) > MEMO_BYTES {
            memo.clear();
        }
        let (mut new, mut rows) = (Vec::new(), Vec::new());
        for (row, state) in states.chunks_exact(width).enumerate() {
            match memo.get(state) {
                Some(&known) => log_probs[row] = known,
                None => {
                    new.extend(state);
                    rows.push(row);
                }
            }
        }
        if !rows.is_empty() {
            let mut values = vec![0.0; rows.len()];
            self.call(&new, &mut values)?;
            for ((row, state), value) in rows.into_iter().zip(new.chunks_exact(width)).zip(values) {
                log_probs[row] = value;
                memo.insert(state.into(), value);
            }
        }
        Ok(())
    }
}

/// One chain's way to the function. After a failure, every state is forbidden until
/// [`Self::check`] has reported it, so that no move needs to handle errors.
pub struct Oracle {
    pub function: Arc<Function>,
    failure: Option<Error>,
    checks: u32,
}

impl Oracle {
    pub fn new(function: &Arc<Function>) -> Self {
        Self { function: function.clone(), failure: None, checks: 0 }
    }

    #[inline]
    pub fn evaluate(&mut self, states: &[u32], log_probs: &mut [f64]) {
        if self.failure.is_none() {
            self.failure = self.function.recall(states, log_probs).err();
        }
        if self.failure.is_some() {
            log_probs.fill(f64::NEG_INFINITY);
        }
    }

    #[inline]
    pub fn log_prob(&mut self, state: &[u32]) -> f64 {
        let mut value = [0.0];
        self.evaluate(state, &mut value);
        value[0]
    }

    pub fn has_failed(&self) -> bool {
        self.failure.is_some()
    }

    #[inline]
    pub fn check(&mut self) -> Result<()> {
        self.checks = (self.checks + 1) % CHECKS_PER_POLL;
        match self.failure.take() {
            Some(error) => Err(error),
            None if self.checks == 0 => self.function.log_prob.poll(),
            None => Ok(()),
        }
    }
}

/// A state as messages show it.
pub fn abridged(state: &[u32]) -> String {
    const SHOWN: usize = 40;
    let start = format!("{:?}", &state[..state.len().min(SHOWN)]);
    if state.len() > SHOWN { start.replace(']', ", ...]") } else { start }
}
