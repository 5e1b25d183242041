//! The best partition of complete rows in one set of variables, and better variables near those.

use super::partition::Partition;
use super::sample::WeightedSample;
use super::score::ScoreTerms;
use super::{exact, greedy, local, subsets};
use crate::Run;
use crate::basis::{Basis, Operator};
use crate::error::Result;

/// [`Method::Auto`] is exact where that is estimated at no more nanoseconds than this.
const AUTO_EXACT_COST: f64 = 60e9;

/// How the partition is found.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Method {
    /// Exact up to 20 variables. Above that, greedy and then a search with moves, splits and merges.
    Auto,
    /// The best of all partitions, of up to 20 variables.
    Exact,
    /// Merging the two components that gain most, until no two gain.
    Greedy,
}

pub struct Candidate {
    pub basis: Option<Basis>,
    pub partition: Partition,
    /// The operators' costs are taken off. NaN where it has no rival and was not added up.
    pub score: f64,
    pub is_exact: bool,
}

#[derive(Clone, Copy)]
pub struct Searcher<'a> {
    pub method: Method,
    pub effort: f64,
    pub terms: &'a ScoreTerms,
    pub run: &'a Run,
}

impl Searcher<'_> {
    /// The sample is already written in the basis. With `may_change`, [`Method::Auto`] goes on to
    /// improve that basis too.
    pub fn candidate(
        &self,
        mut sample: WeightedSample,
        basis: Option<&Basis>,
        may_change: bool,
        start: Partition,
    ) -> Result<Candidate> {
        let (n, is_auto) = (sample.variables.len(), self.method == Method::Auto);
        let is_small = || n <= exact::MOST_VARIABLES && subsets::cost(&sample) <= AUTO_EXACT_COST;
        let is_exact = self.method == Method::Exact || is_auto && is_small();
        let first: Vec<_> = match basis {
            Some(basis) => basis.operators().to_vec(),
            None => (0..if may_change { n } else { 0 }).map(Operator::single).collect(),
        };
        let mut operators = first.clone();
        let changing = (may_change && is_auto).then_some(&mut operators[..]);
        let (partition, score) = match is_exact {
            true => self.solve(&mut sample, changing)?,
            false => self.climb(&mut sample, changing, start)?,
        };
        let basis = if operators == first { basis.cloned() } else { Some(Basis::new(operators)?) };
        let score = score - self.terms.costs.of_basis(basis.as_ref());
        Ok(Candidate { basis, partition, score, is_exact })
    }

    /// Greedy merging, and then the local search if the method has one.
    pub fn climb(
        &self,
        sample: &mut WeightedSample,
        operators: Option<&mut [Operator]>,
        start: Partition,
    ) -> Result<(Partition, f64)> {
        let Self { method, effort, terms, run } = *self;
        let merged = greedy::merge(sample, start, terms, run)?;
        match method {
            Method::Auto => local::improve(sample, operators, merged.0, effort, terms, run),
            _ => Ok(merged),
        }
    }

    /// The best of all partitions, in turns with changes to the operators while those gain.
    fn solve(
        &self,
        sample: &mut WeightedSample,
        operators: Option<&mut [Operator]>,
    ) -> Result<(Partition, f64)> {
        let Self { terms, run, .. } = *self;
        let mut best = exact::best_partition(sample, terms, run)?;
        let Some(operators) = operators else { return Ok(best) };
        let cost =
            |all: &[Operator]| all.iter().map(|own| terms.costs.of(own.order())).sum::<f64>();
        loop {
            let (mut changed, mut new) = (sample.clone(), operators.to_vec());
            let (_, score) =
                local::improve(&mut changed, Some(&mut new), best.0.clone(), 0.0, terms, run)?;
            if score - cost(&new) <= best.1 - cost(operators) + terms.tolerance {
                return Ok(best);
            }
            *sample = changed;
            operators.copy_from_slice(&new);
            best = exact::best_partition(sample, terms, run)?;
            if best.1 <= score + terms.tolerance {
                return Ok(best);
            }
        }
    }
}
