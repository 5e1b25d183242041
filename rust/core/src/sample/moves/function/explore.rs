//! Finding a function's modes, by annealing from many random states in step.

use rand::RngExt;
use rand::seq::SliceRandom;

use crate::Run;
use crate::error::{Limit, Remedy, Resource, Result};
use crate::math::random::{Rng, below, passes};
use crate::sample::moves::jumps::{Archive, Jumps, RESTARTS, RestartCounts};
use crate::sample::oracle::Oracle;

/// The inverse temperature at which annealing starts.
const HOTTEST: f64 = 0.02;
/// The most calls that go into finding a first valid state, and further modes. Both shrink for
/// more variables than `USUAL_WIDTH`.
const MAX_BLIND_CALLS: usize = 1 << 19;
const MAX_RESTART_CALLS: usize = 1_200_000;
const USUAL_WIDTH: usize = 32;
/// The gain is what the later half of the rounds of restarts added to the log of the archive's mass.
/// Below the first of these the search ends early, and below the second the archive is complete.
const GAIN_TO_STOP: f64 = 1e-3;
const GAIN_IF_COMPLETE: f64 = 0.03;
const MIN_ROUNDS: usize = 8;
const FEW_STATES: usize = 16;

/// Restarts that move together, so that one call can serve them all.
struct Restarts<'a> {
    oracle: &'a mut Oracle,
    sizes: &'a [usize],
    states: Vec<u32>,
    log_probs: [f64; RESTARTS],
    proposed: Vec<u32>,
    archive: Archive,
    rng: &'a mut Rng,
    run: &'a Run,
}

pub fn explore(
    oracle: &mut Oracle,
    initial: Option<&[u32]>,
    rng: &mut Rng,
    run: &Run,
) -> Result<Jumps> {
    let function = oracle.function.clone();
    let (sizes, n) = (&function.sizes[..], function.sizes.len());
    let states = vec![0; RESTARTS * n];
    let (log_probs, archive) = ([f64::NEG_INFINITY; RESTARTS], Archive::new(n));
    let mut restarts =
        Restarts { oracle, sizes, proposed: states.clone(), states, log_probs, archive, rng, run };
    let in_steps = |calls: usize| calls / RESTARTS * USUAL_WIDTH / n.max(USUAL_WIDTH);
    restarts.find_valid_states(initial, in_steps(MAX_BLIND_CALLS))?;

    let length = (20 * sizes.iter().sum::<usize>()).min(6000.max(20 * n));
    restarts.anneal(length)?;
    let mut counts = RestartCounts::new(sizes);
    for step in 0..2 * length {
        restarts.step(1.0)?;
        if step % n.div_ceil(4) == 0 {
            let states = restarts.states.chunks(n).enumerate();
            states.for_each(|(restart, state)| counts.record(restart, step >= length, state));
        }
    }

    // Isolated solutions are only ever reached through the hub, so look for as long as new ones come.
    let (length, mut log_masses) = (length.div_ceil(5), vec![restarts.archive.log_mass]);
    let recent_gain = |log_masses: &[f64]| {
        log_masses[log_masses.len() - 1] - log_masses[(log_masses.len() - 1) / 2]
    };
    while !restarts.archive.is_saturated()
        && log_masses.len() <= in_steps(MAX_RESTART_CALLS) / length
        && (log_masses.len() <= MIN_ROUNDS || recent_gain(&log_masses) > GAIN_TO_STOP)
    {
        restarts.log_probs.fill(f64::NEG_INFINITY);
        restarts.anneal(length)?;
        log_masses.push(restarts.archive.log_mass);
    }
    let is_complete = !restarts.archive.is_saturated()
        && log_masses.len() > MIN_ROUNDS
        && recent_gain(&log_masses) < GAIN_IF_COMPLETE;
    let hub = restarts.archive.into_hub().expect("a valid state was found");
    Ok(Jumps::new(hub, counts.into_mixture(), is_complete))
}

impl Restarts<'_> {
    /// Leaves every restart at a valid state, if need be at a copy of another's.
    fn find_valid_states(&mut self, initial: Option<&[u32]>, most_steps: usize) -> Result<()> {
        const PATIENCE: usize = 256;
        let n = self.sizes.len();
        if let Some(initial) = initial {
            self.states[..n].copy_from_slice(initial);
            self.log_probs[0] = self.oracle.log_prob(initial);
            self.archive.offer(initial, self.log_probs[0]);
        }
        for step in 0..most_steps.max(1) {
            self.step(HOTTEST)?;
            let n_valid = self.log_probs.iter().filter(|log| log.is_finite()).count();
            if n_valid == RESTARTS || (n_valid > 0 && step >= PATIENCE) {
                break;
            }
        }
        let valid: Vec<_> = (0..RESTARTS).filter(|&at| self.log_probs[at].is_finite()).collect();
        if valid.is_empty() {
            let tries = most_steps.max(1) * RESTARTS;
            let reason = format!(
                "no valid state was found in {tries} random tries, the limit: a function that is \
                 -inf almost everywhere gives nothing to follow"
            );
            return Err(Limit::new(Resource::Steps, reason).allowed(tries as f64).advise(&[
                Remedy::Other("write it as a FactorGraph"),
                Remedy::Other("give a graded penalty in place of -inf"),
                Remedy::InitialState,
            ]));
        }
        for (restart, &donor) in
            (0..RESTARTS).filter(|at| !valid.contains(at)).zip(valid.iter().cycle())
        {
            self.states.copy_within(donor * n..(donor + 1) * n, restart * n);
            self.log_probs[restart] = self.log_probs[donor];
        }
        Ok(())
    }

    fn anneal(&mut self, steps: usize) -> Result<()> {
        (1..=steps).try_for_each(|step| self.step(HOTTEST.powf(1.0 - step as f64 / steps as f64)))
    }

    /// A restart at a forbidden state tries a new random one, and any other a neighbour.
    fn step(&mut self, inverse_temperature: f64) -> Result<()> {
        let n = self.sizes.len();
        self.proposed.copy_from_slice(&self.states);
        for (restart, state) in self.proposed.chunks_mut(n).enumerate() {
            match self.log_probs[restart] {
                f64::NEG_INFINITY => scatter(state, self.sizes, restart, self.rng),
                _ => nudge(state, self.sizes, self.rng),
            }
        }
        let mut values = [0.0; RESTARTS];
        self.oracle.evaluate(&self.proposed, &mut values);
        let pairs = self.states.chunks_mut(n).zip(self.proposed.chunks(n));
        for ((state, proposed), (old, new)) in pairs.zip(self.log_probs.iter_mut().zip(values)) {
            let uniform = self.rng.random();
            if new.is_finite() && passes(uniform, inverse_temperature * (new - *old)) {
                state.copy_from_slice(proposed);
                *old = new;
                self.archive.offer(state, new);
            }
        }
        self.oracle.check()?;
        self.run.check()
    }
}

/// By turns: a uniform state, a sparse one as packings and matchings need, and twice one in which as
/// few variables as possible agree.
fn scatter(state: &mut [u32], sizes: &[usize], turn: usize, rng: &mut Rng) {
    if turn % 2 == 1 {
        let first = below(rng, sizes.iter().copied().max().unwrap_or(1)) as u32;
        state.iter_mut().zip(first..).for_each(|(value, number)| *value = number);
        state.shuffle(rng);
        state.iter_mut().zip(sizes).for_each(|(value, &size)| *value %= size as u32);
        return;
    }
    let density = if turn.is_multiple_of(4) { 1.0 } else { rng.random::<f64>().powi(2) };
    let background = if rng.random() { 0 } else { usize::MAX };
    for (value, &size) in state.iter_mut().zip(sizes) {
        *value = if rng.random_bool(density) { below(rng, size) } else { background.min(size - 1) }
            as u32;
    }
}

/// A symmetric proposal: two variables swap, or one or two change.
fn nudge(state: &mut [u32], sizes: &[usize], rng: &mut Rng) {
    let (kind, first, second) = (below(rng, 5), below(rng, state.len()), below(rng, state.len()));
    if kind < 2 {
        if (state[first] as usize) < sizes[second] && (state[second] as usize) < sizes[first] {
            state.swap(first, second);
        }
        return;
    }
    for variable in [first, second].into_iter().take(kind / 2).filter(|&at| sizes[at] > 1) {
        // Many states are often an ordered scale, so steps of every length are tried.
        let size = sizes[variable];
        let longest = if size > FEW_STATES {
            (size - 1) >> below(rng, size.ilog2() as usize)
        } else {
            size - 1
        };
        let length = 1 + below(rng, longest);
        let step = if rng.random() { length } else { size - length };
        state[variable] = ((state[variable] as usize + step) % sizes[variable]) as u32;
    }
}
