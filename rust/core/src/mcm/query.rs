//! The probabilities that a model gives to rows, and the likeliest states of their gaps.

use std::borrow::Cow;

use foldhash::HashMap;

use super::component::{Component, PatternIndex, gap_shape};
use super::data::{Cells, GAP, check_state, most_likely, n_codes, variable_cardinalities};
use super::elimination::{Elimination, Factor, check_size};
use super::evidence::Shape;
use super::partition::check_partition;
use crate::Run;
use crate::basis::{Basis, Operator};
use crate::bits::BitMatrix;
use crate::error::Result;

const CELLS_PER_TASK: usize = 1 << 17;

/// A model, prepared for questions. A pattern seen k times in N rows has the probability
/// (k + 1/2) / (N + K/2), so none is impossible.
pub struct Distribution<'a> {
    basis: Option<&'a Basis>,
    cardinalities: &'a [usize],
    tables: Vec<Table<'a>>,
}

struct Table<'a> {
    component: &'a Component,
    index: PatternIndex<'a>,
    shape: Shape,
    total: f64,
    /// Of each pattern that was seen, and of any other.
    log_probs: Vec<f64>,
    unseen: f64,
}

/// For one table, what is known of the patterns with gaps that have come up.
type Known<T> = HashMap<Vec<u8>, T>;

impl<'a> Table<'a> {
    fn new(component: &'a Component, cardinalities: Vec<usize>) -> Result<Self> {
        for pattern in component.patterns() {
            for ((&variable, &state), &n) in
                component.variables.iter().zip(pattern).zip(&cardinalities)
            {
                check_state(variable, state, n)?;
            }
        }
        let (shape, total) = (Shape::of(cardinalities.clone()), component.counts.iter().sum());
        let log_prob = |&count: &f64| match component.is_modelled {
            true => shape.log_share(total, Shape::EMPTY, count),
            false => -shape.log_cells,
        };
        let (log_probs, unseen) = (component.counts.iter().map(log_prob).collect(), log_prob(&0.0));
        let index = PatternIndex::new(component.patterns(), cardinalities);
        Ok(Self { component, index, shape, total, log_probs, unseen })
    }

    #[inline]
    fn pattern<'b>(&self, row: &[u8], pattern: &'b mut Vec<u8>) -> &'b [u8] {
        pattern.clear();
        pattern.extend(self.component.variables.iter().map(|&variable| row[variable]));
        pattern
    }

    #[inline]
    fn log_prob(&self, full: &[u8]) -> f64 {
        self.index.find(full).map_or(self.unseen, |number| self.log_probs[number])
    }

    fn summed_log_prob(&self, partial: &[u8]) -> f64 {
        let gaps = gap_shape(partial, &self.index.cardinalities);
        if gaps.n_variables == partial.len() {
            return 0.0;
        }
        let seen = self.index.matches(partial).iter().map(|&at| self.component.counts[at]).sum();
        self.shape.log_share(self.total, gaps, seen)
    }

    /// Jeffreys' halves add the same to every state, so the counts decide.
    fn filled(&self, partial: &[u8]) -> Vec<u8> {
        let mut matches = self.index.matches(partial);
        if matches.is_empty() {
            // All states tie, and the most common one is taken.
            matches.extend(0..self.component.counts.len());
        }
        let likeliest = |position: usize| {
            let mut weights = vec![0.0; n_codes(self.index.cardinalities[position])];
            for &at in &matches {
                let state = usize::from(self.component.pattern(at)[position]);
                weights[state] += self.component.counts[at];
            }
            most_likely(&weights)
        };
        let state = |at: usize| if partial[at] == GAP { likeliest(at) } else { partial[at] };
        (0..partial.len()).map(state).collect()
    }
}

impl<'a> Distribution<'a> {
    /// `cardinalities` are those of the data's columns.
    pub fn new(
        basis: Option<&'a Basis>,
        components: &'a [Component],
        cardinalities: &'a [usize],
    ) -> Result<Self> {
        let n = cardinalities.len();
        check_partition(components.iter().map(|component| &component.variables[..]), n)?;
        let of_variables = variable_cardinalities(basis, cardinalities)?;
        let basis = basis.filter(|basis| {
            basis.operators().iter().zip(0..).any(|(operator, at)| !operator.columns().eq([at]))
        });
        let table = |component: &'a Component| {
            let own = component.variables.iter().map(|&variable| of_variables[variable]);
            Table::new(component, own.collect())
        };
        Ok(Self {
            basis,
            cardinalities,
            tables: components.iter().map(table).collect::<Result<_>>()?,
        })
    }

    /// The log-probability of each row's observed cells.
    pub fn log_probs(&self, cells: Cells, run: &Run) -> Result<Vec<f64>> {
        let n = self.cardinalities.len();
        let mut log_probs = vec![0.0; cells.n_rows(self.cardinalities)?];
        self.for_blocks(cells, &mut log_probs, 1, run, |rows, variables, log_probs| {
            let mut pattern = Vec::new();
            for table in &self.tables {
                let mut known = Known::default();
                for (log_prob, row) in log_probs.iter_mut().zip(variables.chunks(n)) {
                    let pattern = table.pattern(row, &mut pattern);
                    *log_prob += match table.index.find(pattern) {
                        Some(number) => table.log_probs[number],
                        None if !pattern.contains(&GAP) => table.unseen,
                        None => *recall(&mut known, pattern, || table.summed_log_prob(pattern)),
                    };
                }
            }
            let both = rows.chunks(n).zip(variables.chunks(n)).zip(log_probs);
            for ((row, variables), log_prob) in both.filter(|_| self.basis.is_some()) {
                if row.iter().all(|&state| state == GAP) {
                    *log_prob = 0.0;
                } else if row.contains(&GAP) {
                    *log_prob += self.eliminate(row, variables, run)?.log_sum;
                }
            }
            Ok(())
        })?;
        Ok(log_probs)
    }

    /// The rows, with each gap in its likeliest state given the row's observed cells.
    pub fn impute(&self, cells: Cells, run: &Run) -> Result<Vec<u8>> {
        let n = self.cardinalities.len();
        let mut filled = vec![0; cells.n_rows(self.cardinalities)? * n];
        self.for_blocks(cells, &mut filled, n, run, |rows, variables, filled| {
            filled.copy_from_slice(rows);
            if self.basis.is_some() {
                let both = filled.chunks_mut(n).zip(variables.chunks(n));
                for (row, variables) in both.filter(|(row, _)| row.contains(&GAP)) {
                    let marginals = self.eliminate(row, variables, run)?.marginals();
                    row.iter_mut().for_each(|state| *state = u8::from(*state == 1));
                    marginals.into_iter().for_each(|(gap, one)| row[gap] = u8::from(one > 0.5));
                }
                return Ok(());
            }
            let mut pattern = Vec::new();
            for table in &self.tables {
                let mut known = Known::default();
                for row in filled.chunks_mut(n) {
                    let pattern = table.pattern(row, &mut pattern);
                    if pattern.contains(&GAP) {
                        let full = recall(&mut known, pattern, || table.filled(pattern));
                        let places = table.component.variables.iter().zip(full);
                        places.for_each(|(&column, &state)| row[column] = state);
                    }
                }
            }
            Ok(())
        })?;
        Ok(filled)
    }

    /// Gives `work` blocks of rows, the same rows in the model's variables, and their share of the
    /// output. A basis reads a gap as 0.
    fn for_blocks<T: Send>(
        &self,
        cells: Cells,
        output: &mut [T],
        per_row: usize,
        run: &Run,
        work: impl Fn(&[u8], &[u8], &mut [T]) -> Result<()> + Sync,
    ) -> Result<()> {
        let (n, alone) = (self.cardinalities.len(), &run.narrowed(1));
        let n_rows = CELLS_PER_TASK.div_ceil(n).max(64);
        let cost = (20 * self.tables.len() * output.len() / per_row) as f64;
        let tasks = output.chunks_mut(n_rows * per_row).zip((0..).step_by(n_rows));
        run.for_each(tasks, cost, |(output, first)| {
            let rows = cells.rows(first..first + output.len() / per_row, n, alone)?;
            // A gap wraps around to 0.
            let mut ends = vec![0; n];
            for row in rows.chunks(n) {
                ends.iter_mut()
                    .zip(row)
                    .for_each(|(end, own)| *end = own.wrapping_add(1).max(*end));
            }
            for (column, end) in ends.into_iter().enumerate() {
                check_state(column, end.saturating_sub(1), self.cardinalities[column])?;
            }
            let mut variables = Cow::Borrowed(&rows[..]);
            if let Some(basis) = self.basis {
                let mut bits: Vec<_> = rows.iter().map(|&state| u8::from(state == 1)).collect();
                let rewritten = basis.transform(&BitMatrix::pack(&bits, n, alone)?, alone)?;
                rewritten.unpack_into(&mut bits, alone)?;
                variables = bits.into();
            }
            work(&rows, &variables, output)
        })
    }

    /// Sums out a row's gaps in a basis, relative to the `variables` that have them all at 0.
    fn eliminate(&self, row: &[u8], variables: &[u8], run: &Run) -> Result<Elimination> {
        let operators = self.basis.map_or(&[][..], Basis::operators);
        let is_open = |&column: &usize| row[column] == GAP && self.cardinalities[column] == 2;
        let open = Operator::from_columns((0..row.len()).filter(is_open))?;
        let (mut factors, mut pattern) = (Vec::new(), Vec::new());
        for table in &self.tables {
            let read: Vec<_> =
                table.component.variables.iter().map(|&at| operators[at] & open).collect();
            let gaps = read.iter().copied().fold(Operator::EMPTY, Operator::union);
            check_size(gaps.order())?;
            let columns: Vec<_> = gaps.columns().collect();
            let at_zero = table.log_prob(table.pattern(variables, &mut pattern));
            let mut logs = vec![0.0; 1 << columns.len()];
            // In Gray's order each step flips one gap.
            for step in 1..logs.len() {
                let flipped = columns[step.trailing_zeros() as usize];
                let states = pattern.iter_mut().zip(&read);
                states.for_each(|(state, own)| *state ^= u8::from(own.contains(flipped)));
                logs[step ^ step >> 1] = table.log_prob(&pattern) - at_zero;
            }
            factors.extend((!columns.is_empty()).then_some(Factor { gaps, logs }));
        }
        Elimination::new(factors, run)
    }
}

fn recall<'a, T>(known: &'a mut Known<T>, pattern: &[u8], find: impl FnOnce() -> T) -> &'a T {
    if !known.contains_key(pattern) {
        known.insert(pattern.to_vec(), find());
    }
    &known[pattern]
}
