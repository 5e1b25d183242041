//! The rows that a model is fitted to or asked about.

use std::borrow::Cow;
use std::ops::Range;

use crate::Run;
use crate::basis::Basis;
use crate::bits::{BitMatrix, SparseBits};
use crate::error::{Result, reject};

/// The state of a missing cell.
pub const GAP: u8 = u8::MAX;
/// A column with more states than this stays unmodelled, and each of its cells is 0 or a [`GAP`].
pub const MOST_STATES: usize = GAP as usize;

/// A table's cells.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Cells<'a> {
    /// Packed bits.
    Bits(&'a BitMatrix),
    /// The ones of each row.
    Sparse(SparseBits<'a>),
    /// One row after another. Each cell is a state from 0 up, or a [`GAP`].
    States(&'a [u8]),
}

/// The rows to model.
#[derive(Clone, Copy, Debug)]
pub struct Data<'a> {
    /// The table.
    pub cells: Cells<'a>,
    /// Each column's number of states.
    pub cardinalities: &'a [usize],
    /// How many rows each row counts as, which need not be a whole number.
    pub weights: Option<&'a [f64]>,
}

/// How many states the cells of a column can show.
pub fn n_codes(cardinality: usize) -> usize {
    if cardinality > MOST_STATES { 1 } else { cardinality }
}

impl<'a> Cells<'a> {
    /// The number of rows, if they have these columns.
    pub(super) fn n_rows(self, cardinalities: &[usize]) -> Result<usize> {
        let n = cardinalities.len();
        if n == 0 || cardinalities.contains(&0) {
            reject!("a model needs a column, and each column a state");
        }
        match self {
            Self::Bits(bits) if bits.n_columns() == n => Ok(bits.n_rows()),
            Self::Sparse(rows) if rows.n_columns() == n => Ok(rows.n_rows()),
            Self::States(states) if states.len().is_multiple_of(n) => Ok(states.len() / n),
            _ => reject!("the cells do not make rows of {n} columns"),
        }
    }

    /// Some rows as states, one after another.
    pub(super) fn rows(self, rows: Range<usize>, n: usize, run: &Run) -> Result<Cow<'a, [u8]>> {
        let zeros = || vec![0; rows.len() * n];
        match self {
            Self::States(states) => Ok(states[rows.start * n..rows.end * n].into()),
            Self::Bits(bits) => {
                let (mut states, width) = (zeros(), bits.words_per_row());
                let words = bits.words()[rows.start * width..rows.end * width].to_vec();
                BitMatrix::from_words(words, n)?.unpack_into(&mut states, run)?;
                Ok(states.into())
            }
            Self::Sparse(ones) => {
                let mut states = zeros();
                for (states, row) in states.chunks_mut(n).zip(rows.clone()) {
                    ones.row(row).iter().for_each(|&column| states[column as usize] = 1);
                }
                Ok(states.into())
            }
        }
    }
}

/// Checks the highest state that a column shows, apart from gaps.
pub fn check_state(column: usize, state: u8, cardinality: usize) -> Result<()> {
    if usize::from(state) >= n_codes(cardinality) {
        reject!("column {column} holds state {state}, but has {cardinality} states");
    }
    Ok(())
}

/// The states of each of a model's variables, given those of the columns.
pub fn variable_cardinalities(basis: Option<&Basis>, of_columns: &[usize]) -> Result<Vec<usize>> {
    let Some(operators) = basis.map(Basis::operators) else { return Ok(of_columns.to_vec()) };
    if operators.len() != of_columns.len() {
        reject!(
            "the basis has {} variables, but the data has {}",
            operators.len(),
            of_columns.len()
        );
    }
    if of_columns.iter().any(|&n_states| n_states > 2) {
        reject!("only binary data has other bases");
    }
    let is_constant = |column: usize| of_columns[column] == 1;
    if operators.iter().any(|own| own.order() > 1 && own.columns().any(is_constant)) {
        reject!("an operator joins a column that has only one state");
    }
    Ok(operators.iter().filter_map(|own| own.columns().next()).map(|at| of_columns[at]).collect())
}

/// The first state with the largest weight.
pub fn most_likely(weights: &[f64]) -> u8 {
    (0..weights.len()).rev().max_by(|&a, &b| weights[a].total_cmp(&weights[b])).unwrap_or(0) as u8
}
