//! Tables as squared weights, each fibre scaled to add up to 1.

// As in the kernel, plain loops are sure to be inlined.
#![allow(clippy::needless_range_loop)]

/// Runs `$work` with the usual fibre lengths as constants, which lets its loops unroll.
macro_rules! with_length {
    ($work:ident($length:expr, $($argument:expr),*)) => {
        match $length {
            2 => $work(2, $($argument),*),
            4 => $work(4, $($argument),*),
            8 => $work(8, $($argument),*),
            length => $work(length, $($argument),*),
        }
    };
}

#[inline(always)]
pub fn square(length: usize, weights: &[f32], table: &mut [f32]) {
    with_length!(square_fibres(length, weights, table));
}

/// Turns the gradient for the table into that for the weights.
#[inline(always)]
pub fn pull_back(length: usize, weights: &[f32], gradient: &mut [f32]) {
    with_length!(pull_back_fibres(length, weights, gradient));
}

#[inline(always)]
fn square_fibres(length: usize, weights: &[f32], table: &mut [f32]) {
    let table = &mut table[..weights.len()];
    for fibre in 0..weights.len() / length {
        let weights = &weights[fibre * length..][..length];
        let table = &mut table[fibre * length..][..length];
        let scale = scale(weights);
        for o in 0..length {
            table[o] = weights[o] * weights[o] * scale;
        }
    }
}

#[inline(always)]
fn pull_back_fibres(length: usize, weights: &[f32], gradient: &mut [f32]) {
    let gradient = &mut gradient[..weights.len()];
    for fibre in 0..weights.len() / length {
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

/// A fibre of zeros stays zero.
#[inline(always)]
fn scale(weights: &[f32]) -> f32 {
    let mut total = f32::MIN_POSITIVE;
    for weight in weights {
        total += weight * weight;
    }
    1.0 / total
}
