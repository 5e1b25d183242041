//! Improving a partition by small changes, and with it the basis where that may change.
//!
//! A variable may move to another component, swap places with one there, or be XORed with one from
//! outside. When none of that gains, components are split and joined with their neighbours. Kicks
//! then look for a better local optimum.

mod changes;
mod kicks;
mod part;
mod regroup;
mod state;

use self::state::LocalSearch;
use super::partition::Partition;
use super::sample::WeightedSample;
use super::score::ScoreTerms;
use crate::Run;
use crate::basis::Operator;
use crate::error::Result;

/// The search ends after about this many nanoseconds of work, even if it still gains.
const MOST_WORK: f64 = 30e9;
/// A part that has changed first tries only this many variables, those that suited it before.
const SHORTLIST: usize = 12;

/// At an effort of 1, kicks get this multiple of the first descent's work, up to so many nanoseconds.
const KICK_SHARE: f64 = 2.0;
const MOST_KICK_WORK: f64 = 0.1e9;

/// Returns the partition and its score, which leaves out what operators cost. With `operators`,
/// those and the sample's variables change too, once the partition alone gains no more.
pub fn improve(
    sample: &mut WeightedSample,
    operators: Option<&mut [Operator]>,
    partition: Partition,
    effort: f64,
    terms: &ScoreTerms,
    run: &Run,
) -> Result<(Partition, f64)> {
    run.begin("improving", MOST_WORK);
    let mut search = LocalSearch::new(sample, partition, terms, run)?;
    search.descend()?;
    let extra = effort * (KICK_SHARE * search.spent).min(MOST_KICK_WORK);
    run.begin("trying other partitions", extra);
    search.kick_until(search.spent + extra)?;
    if operators.is_some() {
        run.begin("improving basis and partition", MOST_WORK);
        search.operators = operators;
        search.parts.iter_mut().for_each(|part| part.is_settled = false);
        search.descend()?;
    }
    Ok((search.partition(), search.score()))
}

impl LocalSearch<'_> {
    /// Makes changes until none gains.
    fn descend(&mut self) -> Result<()> {
        let (mut shortlist, end) = (usize::MAX, self.spent + MOST_WORK);
        while self.spent < end {
            self.try_outside_variables(shortlist)?;
            if self.change_variables()? {
                shortlist = SHORTLIST;
            } else if shortlist == SHORTLIST {
                shortlist = usize::MAX;
            } else if !self.regroup()? {
                break;
            }
        }
        Ok(())
    }
}
