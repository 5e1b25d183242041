//! Merging the two components that gain most, until no two gain.

use std::borrow::Cow;

use super::grouping::{Grouping, JointScratch};
use super::partition::Partition;
use super::sample::WeightedSample;
use super::score::ScoreTerms;
use crate::Run;
use crate::error::Result;

struct MergedPart<'a> {
    variables: Vec<usize>,
    grouping: Cow<'a, Grouping>,
    score: f64,
}

impl<'a> MergedPart<'a> {
    fn new(variables: Vec<usize>, grouping: Cow<'a, Grouping>, terms: &ScoreTerms) -> Self {
        let score = grouping.score(terms);
        Self { variables, grouping, score }
    }
}

/// Returns the partition and its score.
pub fn merge(
    sample: &WeightedSample,
    start: Partition,
    terms: &ScoreTerms,
    run: &Run,
) -> Result<(Partition, f64)> {
    let part = |variables: Vec<usize>| {
        let grouping = match variables[..] {
            [only] => Cow::Borrowed(&sample.variables[only]),
            _ => Cow::Owned(sample.group(&variables)),
        };
        Some(MergedPart::new(variables, grouping, terms))
    };
    let mut parts: Vec<_> = start.into_iter().map(part).collect();
    let n = parts.len();
    // The gain of each part with each earlier one.
    let mut gains: Vec<Vec<f64>> = (0..n).map(|later| vec![0.0; later]).collect();
    let mut changed = None;
    run.begin("merging", (n * n) as f64);
    loop {
        let mut tasks = Vec::new();
        for (later, gains) in gains.iter_mut().enumerate() {
            let earlier = match changed {
                Some(changed) if changed > later => continue,
                Some(changed) if changed < later => changed..changed + 1,
                _ => 0..later,
            };
            for (gain, earlier) in gains[earlier.clone()].iter_mut().zip(&parts[earlier]) {
                tasks.extend(earlier.as_ref().zip(parts[later].as_ref()).map(|pair| (gain, pair)));
            }
        }
        let cost = tasks.iter().map(|(_, (a, b))| a.grouping.joint_cost(&b.grouping)).sum();
        run.for_each_with(tasks.chunks_mut(4), cost, JointScratch::default, |scratch, tasks| {
            for (gain, (a, b)) in tasks {
                **gain = a.grouping.joint_score(&b.grouping, terms, scratch) - a.score - b.score;
            }
            run.advance(4.0);
            Ok(())
        })?;

        let mut best = (terms.tolerance, None);
        for (later, gains) in gains.iter().enumerate().filter(|&(later, _)| parts[later].is_some())
        {
            for (earlier, &gain) in gains.iter().enumerate() {
                if gain > best.0 && parts[earlier].is_some() {
                    best = (gain, Some([earlier, later]));
                }
            }
        }
        let Some(pair) = best.1 else { break };
        let merged = pair.iter().filter_map(|&at| parts[at].take()).collect::<Vec<_>>();
        let grouping =
            Grouping::product(merged.iter().map(|part| &*part.grouping), &sample.weights);
        let variables = merged.into_iter().flat_map(|part| part.variables).collect();
        parts[pair[0]] = Some(MergedPart::new(variables, Cow::Owned(grouping), terms));
        changed = Some(pair[0]);
    }
    let score = parts.iter().flatten().map(|part| part.score).sum();
    Ok((parts.into_iter().flatten().map(|part| part.variables).collect(), score))
}
