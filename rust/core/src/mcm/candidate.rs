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
    pub sample: WeightedSample,
    pub basis: Option<Basis>,
    pub partition: Partition,
    /// The operators' costs are taken off.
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
    /// The sample is already written in the basis.
    pub fn candidate(
        &self,
        mut sample: WeightedSample,
        basis: Option<Basis>,
        start: Partition,
    ) -> Result<Candidate> {
        let is_small = || {
            sample.variables.len() <= exact::MOST_VARIABLES
                && subsets::cost(&sample) <= AUTO_EXACT_COST
        };
        let is_exact = self.method == Method::Exact || self.method == Method::Auto && is_small();
        let (partition, score) = match is_exact {
            true => exact::best_partition(&sample, self.terms, self.run)?,
            false => self.climb(&mut sample, start)?,
        };
        let score = score - self.terms.costs.of_basis(basis.as_ref());
        Ok(Candidate { sample, basis, partition, score, is_exact })
    }

    /// Greedy merging, and then the local search if the method has one.
    pub fn climb(&self, sample: &mut WeightedSample, start: Partition) -> Result<(Partition, f64)> {
        let merged = greedy::merge(sample, start, self.terms, self.run)?;
        match self.method {
            Method::Auto => local::improve(sample, merged.0, self.effort, self.terms, self.run),
            _ => Ok(merged),
        }
    }

    /// Improves basis and partition together. Both stay as they are unless that gains.
    pub fn change_basis(&self, mut best: Candidate) -> Result<Candidate> {
        let Self { method, terms, run, .. } = *self;
        while method == Method::Auto {
            let mut operators = best.basis.as_ref().map_or_else(
                || (0..best.sample.variables.len()).map(Operator::single).collect(),
                |basis| basis.operators().to_vec(),
            );
            let (mut sample, start) = (best.sample.clone(), best.partition.clone());
            let (partition, score) =
                local::improve_basis(&mut sample, &mut operators, start, terms, run)?;
            let basis = Some(Basis::new(operators)?);
            let cost = terms.costs.of_basis(basis.as_ref());
            if score - cost <= best.score + terms.tolerance {
                break;
            }
            best = Candidate { sample, basis, partition, score: score - cost, ..best };
            if !best.is_exact {
                break;
            }
            let (partition, exact_score) = exact::best_partition(&best.sample, terms, run)?;
            (best.partition, best.score) = (partition, exact_score - cost);
            if exact_score <= score + terms.tolerance {
                break;
            }
        }
        Ok(best)
    }
}
