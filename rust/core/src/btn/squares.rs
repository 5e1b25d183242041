//! Tables as squared weights, each fibre scaled to add up to 1.
//!
//! Where whole fibres fill a pack, their sums are taken within its lanes. Any other length, and
//! what is left past the last pack, goes a fibre at a time.

// As in the kernel, plain loops are sure to be inlined.
#![allow(clippy::needless_range_loop)]

use pulp::Simd;

use super::lanes::{Pack, Packs};

/// Added to each sum of squares, so that a fibre of zeros stays zero.
const FLOOR: f32 = f32::MIN_POSITIVE;

/// Runs `$work` if it has a form for fibres of this length, and gives the entries that it took.
macro_rules! by_packs {
    ($length:expr, $work:ident($($argument:expr),*)) => {
        match $length {
            2 => $work::<2, _>($($argument),*),
            4 => $work::<4, _>($($argument),*),
            8 => $work::<8, _>($($argument),*),
            _ => 0,
        }
    };
}

#[inline(always)]
pub fn square(simd: impl Simd, length: usize, weights: &[f32], table: &mut [f32]) {
    let done = by_packs!(length, square_packs(simd, weights, table));
    for fibre in done / length..weights.len() / length {
        let weights = &weights[fibre * length..][..length];
        let table = &mut table[fibre * length..][..length];
        let scale = scale(weights);
        for o in 0..length {
            table[o] = weights[o] * weights[o] * scale;
        }
    }
}

/// Turns the gradient for the table into that for the weights.
#[inline(always)]
pub fn pull_back(simd: impl Simd, length: usize, weights: &[f32], gradient: &mut [f32]) {
    let done = by_packs!(length, pull_back_packs(simd, weights, gradient));
    for fibre in done / length..weights.len() / length {
        let weights = &weights[fibre * length..][..length];
        let gradient = &mut gradient[fibre * length..][..length];
        let (scale, mut total) = (scale(weights), 0.0);
        for o in 0..length {
            total += weights[o] * weights[o] * gradient[o];
        }
        for o in 0..length {
            gradient[o] = 2.0 * weights[o] * scale * (gradient[o] - scale * total);
        }
    }
}

#[inline(always)]
fn scale(weights: &[f32]) -> f32 {
    let mut total = FLOOR;
    for weight in weights {
        total += weight * weight;
    }
    1.0 / total
}

#[inline(always)]
fn square_packs<const L: usize, S: Simd>(
    simd: S,
    mut weights: &[f32],
    mut table: &mut [f32],
) -> usize {
    let n_taken = weights.len() - weights.len() % S::SAMPLES;
    while let (Some(weights), Some(table)) =
        (weights.split_off(..S::SAMPLES), table.split_off_mut(..S::SAMPLES))
    {
        let weights = simd.read(weights);
        let squares = simd.times(weights, weights);
        simd.write(simd.times(squares, scales::<L, S>(simd, squares)), table);
    }
    n_taken
}

#[inline(always)]
fn pull_back_packs<const L: usize, S: Simd>(
    simd: S,
    mut weights: &[f32],
    mut gradient: &mut [f32],
) -> usize {
    let n_taken = weights.len() - weights.len() % S::SAMPLES;
    while let (Some(weights), Some(gradient)) =
        (weights.split_off(..S::SAMPLES), gradient.split_off_mut(..S::SAMPLES))
    {
        let (weights, mut d_table) = (simd.read(weights), simd.read(gradient));
        let squares = simd.times(weights, weights);
        let scales = scales::<L, S>(simd, squares);
        let totals = fibre_sums::<L, S>(simd, simd.times(squares, d_table));
        simd.add_product(&mut d_table, simd.times(scales, simd.splat(-1.0)), totals);
        simd.write(simd.times(simd.times(simd.plus(weights, weights), scales), d_table), gradient);
    }
    n_taken
}

#[inline(always)]
fn scales<const L: usize, S: Simd>(simd: S, squares: Pack<S>) -> Pack<S> {
    let [a, b] = simd.plus(fibre_sums::<L, S>(simd, squares), simd.splat(FLOOR));
    let one = simd.splat_f32s(1.0);
    [simd.div_f32s(one, a), simd.div_f32s(one, b)]
}

/// Each lane gets the sum of its run of `L` lanes.
#[inline(always)]
fn fibre_sums<const L: usize, S: Simd>(simd: S, mut sums: Pack<S>) -> Pack<S> {
    sums = simd.plus(sums, simd.exchange::<1>(sums));
    if L > 2 {
        sums = simd.plus(sums, simd.exchange::<2>(sums));
    }
    if L > 4 {
        sums = simd.plus(sums, simd.exchange::<4>(sums));
    }
    sums
}
