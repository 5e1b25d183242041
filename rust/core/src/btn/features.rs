//! The feature map in one pass: from values to binomial distributions, laid out for the layers.

use std::f32::consts::FRAC_PI_2;

use crate::Run;
use crate::error::{Result, reject};

/// Positions that share a cache line of the values are taken together.
const POSITIONS: usize = 16;
const SAMPLES: usize = 256;

/// Fills `distributions`, as (position, state, sample), from `values` in [0, 1], as (sample,
/// position). A value x gives Binomial(states - 1, sin²(πx/2)), and NaN gives its position's row of
/// `missing`.
pub fn encode(
    values: &[f32],
    missing: &[f32],
    n_states: usize,
    distributions: &mut [f32],
    run: &Run,
) -> Result<()> {
    let n_positions = missing.len().checked_div(n_states).unwrap_or(0);
    let n_samples = values.len().checked_div(n_positions).unwrap_or(0);
    if n_samples == 0
        || values.len() != n_samples * n_positions
        || missing.len() != n_states * n_positions
        || distributions.len() != values.len() * n_states
    {
        reject!("the arrays do not fit the feature map");
    }
    let (cost, len) = (distributions.len() as f64 / 2.0, n_states * n_samples);
    run.for_each(distributions.chunks_mut(POSITIONS * len).enumerate(), cost, |(block, output)| {
        let mut column = [0.0; SAMPLES];
        for first in (0..n_samples).step_by(SAMPLES) {
            for (position, rows) in (block * POSITIONS..).zip(output.chunks_exact_mut(len)) {
                let column = &mut column[..SAMPLES.min(n_samples - first)];
                for (sample, value) in (first..).zip(column.iter_mut()) {
                    *value = values[sample * n_positions + position];
                }
                let missing = &missing[position * n_states..][..n_states];
                run.simd().vectorize(
                    #[inline(always)]
                    |_| encode_column(column, missing, &mut rows[first..], n_samples),
                );
            }
        }
        Ok(())
    })
}

#[inline(always)]
#[allow(clippy::needless_range_loop)]
fn encode_column(values: &[f32], missing: &[f32], rows: &mut [f32], stride: usize) {
    let (n, last) = (values.len().min(SAMPLES), missing.len() - 1);
    let (mut high, mut power) = ([0.0; SAMPLES], [1.0; SAMPLES]);
    for s in 0..n {
        high[s] = sine(values[s] * FRAC_PI_2).powi(2).min(1.0);
    }
    let mut binomial = 1.0;
    for state in 0..=last {
        let row = &mut rows[state * stride..][..n];
        for s in 0..n {
            row[s] = binomial as f32 * power[s];
            power[s] *= high[s];
        }
        binomial = binomial * (last - state) as f64 / (state + 1) as f64;
    }
    power.fill(1.0);
    for state in (0..=last).rev() {
        let (row, missing) = (&mut rows[state * stride..][..n], missing[state]);
        for s in 0..n {
            row[s] = if values[s].is_nan() { missing } else { row[s] * power[s] };
            power[s] *= 1.0 - high[s];
        }
    }
}

/// Taylor's series, exact to single precision up to π/2. The library's sine would not vectorise.
#[inline(always)]
fn sine(angle: f32) -> f32 {
    let mut sum = 1.0;
    for divisor in [156.0f32, 110.0, 72.0, 42.0, 20.0, 6.0] {
        sum = 1.0 - sum * (angle * angle) * divisor.recip();
    }
    angle * sum
}
