//! Merging the two components that gain most, until no two gain.

use std::borrow::Cow;

use super::Partition;
use super::evidence::EvidenceTerms;
use super::grouping::{Grouping, JointScratch};
use super::sample::WeightedSample;
use crate::Run;
use crate::error::Result;

struct MergedPart<'a> {
    variables: Vec<usize>,
    grouping: Cow<'a, Grouping>,
    log_evidence: f64,
}

impl<'a> MergedPart<'a> {
    fn new(variables: Vec<usize>, grouping: Cow<'a, Grouping>, evidence: &EvidenceTerms) -> Self {
        let log_evidence = evidence.of(variables.len(), evidence.cells(&grouping.counts));
        Self { variables, grouping, log_evidence }
    }
}

/// Returns the partition and its log evidence.
pub fn merge(
    sample: &WeightedSample,
    evidence: &EvidenceTerms,
    run: &Run,
) -> Result<(Partition, f64)> {
    let singles = sample.variables.iter().enumerate();
    let mut parts: Vec<_> = singles
        .map(|(variable, grouping)| {
            Some(MergedPart::new(vec![variable], Cow::Borrowed(grouping), evidence))
        })
        .collect();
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
                let cells = a.grouping.joint_cells(&b.grouping, evidence, scratch);
                **gain = evidence.of(a.variables.len() + b.variables.len(), cells)
                    - a.log_evidence
                    - b.log_evidence;
            }
            run.advance(4.0);
            Ok(())
        })?;

        let mut best = (evidence.tolerance, None);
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
        parts[pair[0]] = Some(MergedPart::new(variables, Cow::Owned(grouping), evidence));
        changed = Some(pair[0]);
    }
    let log_evidence = parts.iter().flatten().map(|part| part.log_evidence).sum();
    Ok((parts.into_iter().flatten().map(|part| part.variables).collect(), log_evidence))
}
