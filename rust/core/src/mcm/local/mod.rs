//! Improving a partition by small changes, and with it the basis where that may change.
//!
//! A variable may move to another component, swap places with one there, or be XORed with one from
//! outside. When none of that gains, components are split and joined with their neighbours.

mod changes;
mod part;
mod regroup;
mod state;

use self::state::LocalSearch;
use super::Partition;
use super::evidence::EvidenceTerms;
use super::sample::WeightedSample;
use crate::Run;
use crate::basis::Operator;
use crate::error::Result;

/// The search ends after about this many nanoseconds of work, even if it still gains.
const MOST_WORK: f64 = 30e9;
/// A part that has changed first tries only this many variables, those that suited it before.
const SHORTLIST: usize = 12;

/// Returns the partition and its log evidence. With `operators`, those and the sample's variables
/// change too.
pub fn improve(
    sample: &mut WeightedSample,
    operators: Option<&mut [Operator]>,
    partition: Partition,
    evidence: &EvidenceTerms,
    run: &Run,
) -> Result<(Partition, f64)> {
    run.begin(
        if operators.is_some() { "improving basis and partition" } else { "improving" },
        MOST_WORK,
    );
    let affinities = vec![f64::INFINITY; sample.variables.len()];
    let mut search =
        LocalSearch { sample, operators, evidence, parts: Vec::new(), spent: 0.0, run };
    search.replace(
        &[],
        partition.into_iter().map(|variables| (variables, affinities.clone())).collect(),
    )?;
    let mut shortlist = usize::MAX;
    while search.spent < MOST_WORK {
        search.try_outside_variables(shortlist)?;
        if search.change_variables()? {
            shortlist = SHORTLIST;
        } else if shortlist == SHORTLIST {
            shortlist = usize::MAX;
        } else if !search.regroup()? {
            break;
        }
    }
    let log_evidence = search.parts.iter().map(|part| part.log_evidence).sum();
    Ok((search.parts.into_iter().map(|part| part.variables).collect(), log_evidence))
}
