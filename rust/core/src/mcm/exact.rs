//! The best of all partitions, by a dynamic programme over subsets.

use super::partition::Partition;
use super::sample::WeightedSample;
use super::score::ScoreTerms;
use super::subsets;
use crate::Run;
use crate::error::{Limit, Remedy, Resource, Result};

pub const MOST_VARIABLES: usize = 20;
const SUBSETS_PER_TASK: usize = 256;

/// Returns the partition and its score.
pub fn best_partition(
    sample: &WeightedSample,
    terms: &ScoreTerms,
    run: &Run,
) -> Result<(Partition, f64)> {
    let n = sample.variables.len();
    check_width(n)?;
    let whole = subsets::scores(sample, terms, run)?;
    // The best partition of each subset, of those without the last variable.
    let mut best = vec![0.0; 1 << (n - 1)];
    run.begin("choosing components", best.len() as f64);
    for last in 0..n - 1 {
        let (known, with_last) = best[..2 << last].split_at_mut(1 << last);
        let tasks = with_last
            .chunks_mut(SUBSETS_PER_TASK)
            .zip((1 << last..2 << last).step_by(SUBSETS_PER_TASK));
        run.for_each(tasks, 3f64.powi(last as i32), |(values, first)| {
            for (value, subset) in values.iter_mut().zip(first..) {
                *value = best_with_last(subset, &whole, known).1;
            }
            run.advance(values.len() as f64);
            Ok(())
        })?;
    }
    let (mut rest, mut partition) = ((1 << n) - 1, Partition::new());
    let score = best_with_last(rest, &whole, &best).1;
    while rest != 0 {
        let component = best_with_last(rest, &whole, &best).0;
        partition.push((0..n).filter(|variable| component >> variable & 1 == 1).collect());
        rest ^= component;
    }
    Ok((partition, score))
}

/// The best component for a subset's last variable, and the subset's score with it.
#[inline(always)]
fn best_with_last(subset: usize, whole: &[f64], best: &[f64]) -> (usize, f64) {
    let others = subset ^ 1 << subset.ilog2();
    let (mut left_out, mut found) = (others, (subset, whole[subset]));
    while left_out != 0 {
        let score = whole[subset ^ left_out] + best[left_out];
        if score > found.1 {
            std::hint::black_box(());
            found = (subset ^ left_out, score);
        }
        left_out = (left_out - 1) & others;
    }
    found
}

pub fn check_width(n: usize) -> Result<()> {
    if n > MOST_VARIABLES {
        let reason = format!(
            "the exact search takes 3^n steps, and {n} variables are over its limit of \
             {MOST_VARIABLES}"
        );
        return Err(Limit::new(Resource::Size, reason)
            .needed(n as f64)
            .allowed(MOST_VARIABLES as f64)
            .advise(&[Remedy::AutoMethod]));
    }
    Ok(())
}
