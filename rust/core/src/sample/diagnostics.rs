//! Effective sample size and split R-hat, over the indicator of each state of each variable.
//!
//! These are the estimators of Vehtari and others (2021). Ranks change nothing for an indicator. Its
//! draws are packed as bits, so that an autocovariance is a count of bits.

use std::collections::BTreeMap;

use ndarray::ArrayView3;

use crate::Run;
use crate::error::{Result, reject};

/// Only so many of a variable's states are looked at, the most frequent ones.
const MAX_INDICATORS: usize = 256;
/// Variables that are read together, since they share the cache lines of a row.
const COLUMNS: usize = 16;

/// How well the chains have mixed in one variable, or in the agreement of two.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Diagnosis {
    /// The variable.
    pub variable: usize,
    /// If set, the figures are not for the variable's state, but for whether it equals this one's.
    pub compared_with: Option<usize>,
    /// The least effective sample size among its states. All draws count if it never varies.
    pub ess: f64,
    /// The largest R-hat: 1 if it never varies, and infinite if it only varies between chains.
    pub r_hat: f64,
}

/// Whether each variable of the first half equals the one half way round: of 6 variables, 0 is
/// compared with 3, 1 with 4 and 2 with 5. Cluster moves can rename the states of all variables at
/// once, which looks like mixing in each of them but leaves these as they were.
pub(super) fn agreements(state: &[u32]) -> impl Iterator<Item = u32> {
    let (first, second) = state.split_at(state.len() / 2);
    first.iter().zip(second).map(|(a, b)| u32::from(a == b))
}

/// Diagnoses each variable of states by chain, draw and variable. With fewer than four draws in a
/// chain, both figures are NaN. `with_agreements` appends a diagnosis for each of some pairs of
/// variables, which shows slow mixing that [`Move::Cluster`](super::Move::Cluster) would hide.
pub fn diagnose(
    states: ArrayView3<u32>,
    with_agreements: bool,
    run: &Run,
) -> Result<Vec<Diagnosis>> {
    let ((chains, draws, width), states) = (states.dim(), states.as_standard_layout());
    if chains == 0 || width == 0 {
        reject!("diagnostics need a chain and a variable");
    }
    let states = states.as_slice().expect("the layout is standard");
    let unknown = |variable, compared_with| Diagnosis {
        variable,
        compared_with,
        ess: f64::NAN,
        r_hat: f64::NAN,
    };
    let mut found: Vec<_> = (0..width).map(|variable| unknown(variable, None)).collect();
    fill_in(&mut found, states, chains, draws, run)?;
    if with_agreements {
        let mut table = Vec::with_capacity(states.len() / 2);
        states.chunks(width).for_each(|state| table.extend(agreements(state)));
        found.extend((0..width / 2).map(|variable| unknown(variable, Some(variable + width / 2))));
        fill_in(&mut found[width..], &table, chains, draws, run)?;
    }
    Ok(found)
}

/// `states` has a column for each diagnosis.
fn fill_in(
    found: &mut [Diagnosis],
    states: &[u32],
    chains: usize,
    draws: usize,
    run: &Run,
) -> Result<()> {
    let (width, length) = (found.len(), draws / 2);
    if length < 2 {
        return Ok(());
    }
    run.begin("diagnosing", width as f64);
    let tasks = found.chunks_mut(COLUMNS).zip((0..).step_by(COLUMNS));
    run.for_each(tasks, 5.0 * states.len() as f64, |(found, first)| {
        let mut columns = vec![Vec::with_capacity(2 * chains * length); found.len()];
        let halves = (0..chains).flat_map(|chain| [chain * draws, (chain + 1) * draws - length]);
        for row in halves.flat_map(|start| start..start + length) {
            let values = &states[row * width + first..];
            columns.iter_mut().zip(values).for_each(|(column, &value)| column.push(value));
        }
        for (found, column) in found.iter_mut().zip(columns) {
            (found.ess, found.r_hat) = ((chains * draws) as f64, 1.0);
            for indicator in indicators(&column, length) {
                run.check()?;
                let (ess, r_hat) = Indicator::new(&indicator, length).ess_and_r_hat();
                (found.ess, found.r_hat) = (found.ess.min(ess), found.r_hat.max(r_hat));
            }
            run.advance(1.0);
        }
        Ok(())
    })
}

/// For each state that matters, a bit for each draw. Every half chain ends with an empty word.
fn indicators(column: &[u32], length: usize) -> Vec<Vec<u64>> {
    let largest = column.iter().copied().max().unwrap_or(0) as usize;
    if largest >= MAX_INDICATORS {
        return indicators(&by_frequency(column), length);
    }
    let words = length.div_ceil(64) + 1;
    let mut bits = vec![Vec::new(); largest + 1];
    for (half, values) in column.chunks(length).enumerate() {
        for (draw, &value) in values.iter().enumerate() {
            let bits = &mut bits[value as usize];
            if bits.is_empty() {
                bits.resize(column.len() / length * words, 0u64);
            }
            bits[half * words + draw / 64] |= 1 << (draw % 64);
        }
    }
    bits.retain(|bits| !bits.is_empty());
    // Of two states, each is the other's complement, and a single one never varies.
    if bits.len() <= 2 {
        bits.pop();
    }
    bits
}

/// Renumbers the states from the most frequent on, with all rare ones as the last.
fn by_frequency(column: &[u32]) -> Vec<u32> {
    let mut counts = BTreeMap::<u32, usize>::new();
    column.iter().for_each(|&value| *counts.entry(value).or_default() += 1);
    let mut values: Vec<_> = counts.keys().copied().collect();
    values.sort_by_key(|value| std::cmp::Reverse(counts[value]));
    let ranks: BTreeMap<_, _> = values.into_iter().zip(0..).collect();
    column.iter().map(|value| ranks[value].min(MAX_INDICATORS as u32 - 1)).collect()
}

struct Indicator<'a> {
    /// Each half chain's bits and their mean.
    halves: Vec<(&'a [u64], f64)>,
    length: usize,
}

impl<'a> Indicator<'a> {
    fn new(bits: &'a [u64], length: usize) -> Self {
        let mean = |half| ones_before(half, length) / length as f64;
        let halves = bits.chunks(length.div_ceil(64) + 1).map(|half| (half, mean(half))).collect();
        Self { halves, length }
    }

    fn ess_and_r_hat(&self) -> (f64, f64) {
        let (n, m) = (self.length as f64, self.halves.len() as f64);
        let means = || self.halves.iter().map(|half| half.1);
        let grand_mean = means().sum::<f64>() / m;
        let between = means().map(|mean| (mean - grand_mean).powi(2)).sum::<f64>() / (m - 1.0);
        let within = means().map(|mean| mean * (1.0 - mean)).sum::<f64>() / m * n / (n - 1.0);
        let pooled = within * (n - 1.0) / n + between;
        let correlation = |lag| match lag {
            0 => 1.0,
            _ => 1.0 - (within - self.autocovariance(lag)) / pooled,
        };
        // Geyer's sum of pairs, while they are positive and falling. Far pairs stand for several.
        let (mut time, mut lag, mut last) = (-1.0, 0, f64::INFINITY);
        while lag + 1 < self.length {
            last = last.min(correlation(lag) + correlation(lag + 1));
            if last <= 0.0 {
                break;
            }
            let pairs = (lag / 32).clamp(1, (self.length - lag) / 2);
            time += 2.0 * last * pairs as f64;
            lag += 2 * pairs;
        }
        (n * m / time.max(1.0), (pooled / within).sqrt())
    }

    /// The mean over the half chains.
    fn autocovariance(&self, lag: usize) -> f64 {
        let n = self.length as f64;
        let of_half = |&(bits, mean): &(&[u64], f64)| {
            let later = (bits[lag / 64..].windows(2)).map(|pair| {
                ((u128::from(pair[1]) << 64 | u128::from(pair[0])) >> (lag % 64)) as u64
            });
            let both: u32 = bits.iter().zip(later).map(|(a, b)| (a & b).count_ones()).sum();
            let ends = ones_before(bits, self.length - lag) + mean * n - ones_before(bits, lag);
            (f64::from(both) - mean * ends + (n - lag as f64) * mean * mean) / n
        };
        self.halves.iter().map(of_half).sum::<f64>() / self.halves.len() as f64
    }
}

fn ones_before(bits: &[u64], end: usize) -> f64 {
    let whole: u32 = bits[..end / 64].iter().map(|word| word.count_ones()).sum();
    f64::from(whole + (bits[end / 64] & ((1 << (end % 64)) - 1)).count_ones())
}
