//! Summing out a row's gaps where a basis ties them together, one gap after another.
//!
//! A table over some gaps is indexed by their states as bits, with the lowest column in bit 0.

use crate::Run;
use crate::basis::Operator;
use crate::error::{Limit, Remedy, Resource, Result};
use crate::math::logs::log_add_exp;

const MOST_IN_TABLE: usize = 20;

/// A log weight for each state of some gaps. An operator serves as a set of columns.
pub struct Factor {
    pub gaps: Operator,
    pub logs: Vec<f64>,
}

/// The log of the factors' product summed over all states, and the steps that gave it.
pub struct Elimination {
    pub log_sum: f64,
    /// Each gap, with its log-probabilities given the gaps that were still left beside it.
    steps: Vec<(usize, Factor)>,
}

impl Elimination {
    /// Always takes the gap with the fewest neighbours.
    pub fn new(mut factors: Vec<Factor>, run: &Run) -> Result<Self> {
        let with = |factors: &[Factor], gap| {
            let own = factors.iter().filter(|factor| factor.gaps.contains(gap));
            own.fold(Operator::EMPTY, |all, factor| all.union(factor.gaps))
        };
        let all = factors.iter().fold(Operator::EMPTY, |all, factor| all.union(factor.gaps));
        let mut left: Vec<_> =
            all.columns().map(|gap| (with(&factors, gap).order(), gap)).collect();
        let mut steps = Vec::new();
        while let Some(at) = (0..left.len()).min_by_key(|&at| left[at]) {
            run.check()?;
            let (size, gap) = left.swap_remove(at);
            check_size(size)?;
            let (gaps, mut logs) = (with(&factors, gap), vec![0.0; 1 << size]);
            for factor in factors.extract_if(.., |factor| factor.gaps.contains(gap)) {
                let cells = logs.iter_mut().zip(projection(gaps, factor.gaps));
                cells.for_each(|(log, cell)| *log += factor.logs[cell]);
            }
            let others = gaps.without(Operator::single(gap));
            let (cells, mut sums) =
                (projection(gaps, others), vec![f64::NEG_INFINITY; 1 << size >> 1]);
            logs.iter().zip(&cells).for_each(|(&log, &at)| sums[at] = log_add_exp(sums[at], log));
            logs.iter_mut().zip(&cells).for_each(|(log, &at)| *log -= sums[at]);
            factors.push(Factor { gaps: others, logs: sums });
            steps.push((gap, Factor { gaps, logs }));
            for (size, neighbour) in left.iter_mut().filter(|(_, own)| others.contains(*own)) {
                *size = with(&factors, *neighbour).order();
            }
        }
        Ok(Self { log_sum: factors.iter().map(|factor| factor.logs[0]).sum(), steps })
    }

    /// Each gap, with the probability that it is 1.
    pub fn marginals(self) -> Vec<(usize, f64)> {
        let mut joints: Vec<(usize, Operator, Vec<f64>)> = Vec::new();
        for (gap, Factor { gaps, logs }) in self.steps.into_iter().rev() {
            let others = gaps.without(Operator::single(gap));
            // The first of the others to be summed out had them all in its table.
            let given = match joints.iter().rfind(|(later, ..)| others.contains(*later)) {
                Some((_, wider, joint)) => summed_to(others, *wider, joint),
                None => vec![1.0],
            };
            let cells = logs.iter().zip(projection(gaps, others));
            joints.push((gap, gaps, cells.map(|(log, at)| log.exp() * given[at]).collect()));
        }
        let of_one = |gap, gaps, joint: &[f64]| summed_to(Operator::single(gap), gaps, joint)[1];
        joints.iter().map(|(gap, gaps, joint)| (*gap, of_one(*gap, *gaps, joint))).collect()
    }
}

/// For each cell of a table over `whole`, the cell that it falls into in one over `part`.
fn projection(whole: Operator, part: Operator) -> Vec<usize> {
    let (mut cells, mut stride) = (vec![0], 1);
    for gap in whole.columns() {
        let (step, half) = (if part.contains(gap) { stride } else { 0 }, cells.len());
        cells.extend_from_within(..);
        cells[half..].iter_mut().for_each(|cell| *cell += step);
        stride += step;
    }
    cells
}

fn summed_to(part: Operator, whole: Operator, table: &[f64]) -> Vec<f64> {
    let mut sums = vec![0.0; 1 << part.order()];
    table.iter().zip(projection(whole, part)).for_each(|(mass, at)| sums[at] += mass);
    sums
}

pub fn check_size(n_gaps: usize) -> Result<()> {
    if n_gaps > MOST_IN_TABLE {
        let reason = format!(
            "the basis ties {n_gaps} gaps of a row into one table, and the limit is {MOST_IN_TABLE}"
        );
        return Err(Limit::new(Resource::Size, reason)
            .needed(n_gaps as f64)
            .allowed(MOST_IN_TABLE as f64)
            .advise(&[Remedy::Other("fit the model in the original columns")]));
    }
    Ok(())
}
