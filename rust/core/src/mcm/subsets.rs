//! The score of every subset of the variables, each from a neighbouring subset.
//!
//! Where the full table is small, variables are summed out of it. Otherwise the rows are split by
//! one variable after another, and a row leaves the work once it is alone in its group.

use super::evidence::Shape;
use super::sample::WeightedSample;
use super::score::ScoreTerms;
use crate::Run;
use crate::error::Result;

const LARGEST_TABLE: f64 = (1 << 24) as f64;
const PER_TABLE_CELL: f64 = 0.8;
const PER_SPLIT_ROW: f64 = 10.0;
/// A task takes all subsets of at least this many variables.
const VARIABLES_IN_TASK: usize = 12;

/// About the nanoseconds that [`scores`] takes.
pub fn cost(sample: &WeightedSample) -> f64 {
    summing_cost(sample).min(splitting_cost(sample))
}

pub fn summing_cost(sample: &WeightedSample) -> f64 {
    let cells = |more: f64| sample.variables.iter().map(|v| v.shape.cells + more).product::<f64>();
    if cells(0.0) > LARGEST_TABLE { f64::INFINITY } else { PER_TABLE_CELL * cells(1.0) }
}

fn splitting_cost(sample: &WeightedSample) -> f64 {
    let (n, n_rows) = (sample.variables.len(), sample.weights.len() as f64);
    let total: f64 = sample.weights.iter().copied().map(f64::from).sum();
    let counts = sample.variables.iter().flat_map(|variable| &variable.counts);
    // The chance that two rows agree on a variable.
    let agreement = counts.map(|&count| (f64::from(count) / total).powi(2)).sum::<f64>() / n as f64;
    let n_states = libm::exp(sample.shape(0..n).log_cells / n as f64);
    let (mut n_subsets, mut n_companions, mut cost) = (1.0, n_rows * n_states, 0.0);
    for size in 0..n {
        n_subsets *= (n - size) as f64 / (size + 1) as f64;
        cost += n_subsets * PER_SPLIT_ROW * (1.0 + n_rows * n_companions.min(1.0));
        n_companions *= agreement;
    }
    cost
}

/// Indexed by the subsets as bit masks.
pub fn scores(sample: &WeightedSample, terms: &ScoreTerms, run: &Run) -> Result<Vec<f64>> {
    let is_summed = summing_cost(sample) <= splitting_cost(sample);
    scores_by(is_summed, sample, terms, run)
}

pub fn scores_by(
    is_summed: bool,
    sample: &WeightedSample,
    terms: &ScoreTerms,
    run: &Run,
) -> Result<Vec<f64>> {
    let n = sample.variables.len();
    let n_free = if cfg!(test) { n / 2 } else { n.min(VARIABLES_IN_TASK) };
    let mut results = vec![0.0; 1 << n];
    let mut shapes = vec![Shape::EMPTY];
    for variable in &sample.variables[..n_free] {
        shapes.extend(shapes.clone().into_iter().map(|shape| shape.join(variable.shape)));
    }
    run.begin("scoring subsets", (1 << (n - n_free)) as f64);
    // Each task fixes which of the later variables are in. The largest tables go first.
    let tasks = results.chunks_mut(1 << n_free).enumerate().rev();
    run.for_each(tasks, cost(sample), |(later, cells)| {
        let fixed: Vec<_> =
            (n_free..n).filter(|variable| later >> (variable - n_free) & 1 == 1).collect();
        let mut task = SubsetTask { sample, terms, n_free, cells, run };
        if is_summed { task.start_summing(&fixed) } else { task.start_splitting(&fixed) }?;
        let fixed = sample.shape(fixed);
        for (cells, free) in cells.iter_mut().zip(&shapes) {
            *cells = terms.of(fixed.join(*free), *cells);
        }
        run.advance(1.0);
        Ok(())
    })?;
    Ok(results)
}

struct SubsetTask<'a> {
    sample: &'a WeightedSample,
    terms: &'a ScoreTerms,
    n_free: usize,
    /// For each subset of the free variables, what its cells add to the score.
    cells: &'a mut [f64],
    run: &'a Run,
}

/// The rows that still share their group, and what the others add to the score.
#[derive(Default)]
struct Split {
    /// A row in the low half of each word. The high half holds a state to sort by.
    rows: Vec<u64>,
    ends: Vec<usize>,
    settled: f64,
}

impl SubsetTask<'_> {
    fn start_summing(&mut self, fixed: &[usize]) -> Result<()> {
        let WeightedSample { weights, variables } = self.sample;
        // The free variables vary slowest, so that summing them out adds long runs.
        let order: Vec<_> = (0..self.n_free).rev().chain(fixed.iter().copied()).collect();
        let mut keys = vec![0u32; weights.len()];
        for &variable in &order {
            let n_states = variables[variable].counts.len() as u32;
            let pairs = keys.iter_mut().zip(variables[variable].states());
            pairs.for_each(|(key, &state)| *key = *key * n_states + u32::from(state));
        }
        let mut table = vec![0; self.sample.shape(order).cells as usize];
        keys.iter().zip(weights).for_each(|(&key, weight)| table[key as usize] += weight);
        self.sum_out(&table, self.cells.len() - 1, 0, &mut vec![0; table.len()])
    }

    /// Scores a table, and then those without any of its variables from `first` on.
    fn sum_out(
        &mut self,
        table: &[u32],
        subset: usize,
        first: usize,
        scratch: &mut [u32],
    ) -> Result<()> {
        self.run.check()?;
        self.cells[subset] = self.terms.cells(table);
        let mut length = table.len();
        for variable in (first..self.n_free).rev() {
            let n_states = self.sample.variables[variable].counts.len();
            let (smaller, scratch) = scratch.split_at_mut(table.len() / n_states);
            length /= n_states;
            for (sums, part) in
                smaller.chunks_exact_mut(length).zip(table.chunks_exact(length * n_states))
            {
                let (zeros, others) = part.split_at(length);
                sums.copy_from_slice(zeros);
                for counts in others.chunks_exact(length) {
                    sums.iter_mut().zip(counts).for_each(|(sum, count)| *sum += count);
                }
            }
            self.sum_out(smaller, subset ^ 1 << variable, variable + 1, scratch)?;
        }
        Ok(())
    }

    fn start_splitting(&mut self, fixed: &[usize]) -> Result<()> {
        let n_rows = self.sample.weights.len();
        let mut split =
            Split { rows: (0..n_rows as u64).collect(), ends: vec![n_rows], settled: 0.0 };
        let mut scratch: Vec<_> = (0..=self.n_free).map(|_| Split::default()).collect();
        self.cells[0] = self.terms.cell(self.sample.weights.iter().sum());
        for &variable in fixed {
            self.cells[0] = self.split_by(variable, &mut split, &mut scratch[0]);
            std::mem::swap(&mut split, &mut scratch[0]);
        }
        self.split_further(&mut split, 0, 0, &mut scratch)
    }

    /// Scores the subsets that add any of the variables from `first` on.
    fn split_further(
        &mut self,
        split: &mut Split,
        subset: usize,
        first: usize,
        scratch: &mut [Split],
    ) -> Result<()> {
        self.run.check()?;
        let Some((finer, scratch)) = scratch.split_first_mut() else { return Ok(()) };
        for variable in first..self.n_free {
            self.cells[subset | 1 << variable] = self.split_by(variable, split, finer);
            self.split_further(finer, subset | 1 << variable, variable + 1, scratch)?;
        }
        Ok(())
    }

    /// Returns what the cells of the finer split add to the score.
    fn split_by(&self, variable: usize, split: &mut Split, finer: &mut Split) -> f64 {
        let states = self.sample.variables[variable].states();
        finer.rows.clear();
        finer.ends.clear();
        finer.settled = split.settled;
        let (mut start, mut shared) = (0, 0.0);
        for &end in &split.ends {
            let rows = &mut split.rows[std::mem::replace(&mut start, end)..end];
            rows.iter_mut().for_each(|row| {
                *row = u64::from(states[*row as u32 as usize]) << 32 | u64::from(*row as u32)
            });
            rows.sort_unstable_by_key(|row| row >> 32);
            for group in rows.chunk_by(|a, b| a >> 32 == b >> 32) {
                let weight =
                    group.iter().map(|&row| self.sample.weights[row as u32 as usize]).sum();
                if group.len() == 1 {
                    finer.settled += self.terms.cell(weight);
                } else {
                    shared += self.terms.cell(weight);
                    finer.rows.extend_from_slice(group);
                    finer.ends.push(finer.rows.len());
                }
            }
        }
        finer.settled + shared
    }
}
