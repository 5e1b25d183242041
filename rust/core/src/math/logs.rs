//! Adding numbers that are given as their natural logarithms.

/// ln(exp(a) + exp(b)).
#[inline(always)]
pub fn log_add_exp(a: f64, b: f64) -> f64 {
    let (low, high) = if a < b { (a, b) } else { (b, a) };
    // Past this gap the smaller term is lost in rounding. The test also covers -inf.
    if low > high - 40.0 { high + (low - high).exp().ln_1p() } else { high }
}

/// The log of the sum of the exponentials, which is -inf for no terms.
pub fn log_sum_exp(logs: impl IntoIterator<Item = f64, IntoIter: Clone>) -> f64 {
    let logs = logs.into_iter();
    match logs.clone().fold(f64::NEG_INFINITY, f64::max) {
        f64::NEG_INFINITY => f64::NEG_INFINITY,
        top => top + logs.map(|log| (log - top).exp()).sum::<f64>().ln(),
    }
}
