//! Data as its distinct rows, with how often each comes, stored by variable.

use std::hash::Hash;

use super::evidence::EvidenceTerms;
use super::grouping::Grouping;
use crate::Run;
use crate::bits::BitMatrix;
use crate::data::weighted::merge_equal_rows;
use crate::error::{Limit, Remedy, Resource, Result, reject};

#[derive(Clone)]
pub struct WeightedSample {
    pub n_states: usize,
    pub weights: Vec<u32>,
    /// For each variable, the rows grouped by its state.
    pub variables: Vec<Grouping>,
}

impl WeightedSample {
    /// `states` holds one variable after another.
    pub fn new(states: &[u8], n_states: usize, weights: Vec<u32>, run: &Run) -> Result<Self> {
        let mut variables = vec![None; states.len() / weights.len()];
        let tasks = variables.iter_mut().zip(states.chunks(weights.len()));
        run.for_each(tasks, 2.0 * states.len() as f64, |(variable, states)| {
            *variable = Some(Grouping::of_states(states.to_vec(), n_states, &weights));
            Ok(())
        })?;
        Ok(Self { n_states, weights, variables: variables.into_iter().flatten().collect() })
    }

    pub fn of_bits(data: &BitMatrix, run: &Run) -> Result<Self> {
        let (rows, weights) = distinct(data.rows(), run)?;
        let columns = BitMatrix::from_words(rows.concat(), data.n_columns())?.transpose(run)?;
        let mut states = vec![0; weights.len() * data.n_columns()];
        columns.unpack_into(&mut states, run)?;
        Self::new(&states, 2, weights, run)
    }

    /// `cells` holds one row after another.
    pub fn of_cells(cells: &[u8], n_columns: usize, n_states: usize, run: &Run) -> Result<Self> {
        check_cells(cells, n_columns, n_states)?;
        let (rows, weights) = distinct(cells.chunks_exact(n_columns), run)?;
        let mut states = vec![0; weights.len() * n_columns];
        for (first, rows) in (0..).step_by(256).zip(rows.chunks(256)) {
            for (column, states) in states.chunks_exact_mut(weights.len()).enumerate() {
                states[first..].iter_mut().zip(rows).for_each(|(state, row)| *state = row[column]);
            }
        }
        Self::new(&states, n_states, weights, run)
    }

    pub fn evidence(&self) -> EvidenceTerms {
        EvidenceTerms::new(
            self.variables.len(),
            self.n_states,
            self.weights.iter().copied().map(u64::from).sum(),
        )
    }

    /// The rows by their pattern on some variables.
    pub fn group(&self, variables: &[usize]) -> Grouping {
        Grouping::product(
            variables.iter().map(|&variable| &self.variables[variable]),
            &self.weights,
        )
    }

    /// Each of these variables' states in each of their patterns, one variable after another.
    pub fn patterns(&self, variables: &[usize], grouping: &Grouping) -> Vec<u8> {
        let rows = grouping.first_rows();
        let states =
            |&variable: &usize| rows.iter().map(move |&row| self.variables[variable].states()[row]);
        variables.iter().flat_map(states).collect()
    }

    /// The data on some variables only.
    pub fn restricted(&self, variables: &[usize], run: &Run) -> Result<Self> {
        let grouping = self.group(variables);
        Self::new(&self.patterns(variables, &grouping), self.n_states, grouping.counts, run)
    }
}

pub fn check_cells(cells: &[u8], n_columns: usize, n_states: usize) -> Result<()> {
    if !(2..=255).contains(&n_states) {
        reject!("n_states must be from 2 to 255, not {n_states}");
    }
    if n_columns == 0 || !cells.len().is_multiple_of(n_columns) {
        reject!("{} cells do not make whole rows of {n_columns}", cells.len());
    }
    match cells.iter().copied().max() {
        Some(largest) if usize::from(largest) >= n_states => {
            reject!("a cell holds {largest}, but n_states is {n_states}")
        }
        _ => Ok(()),
    }
}

/// The distinct rows in order of first appearance, and how often each comes.
fn distinct<Row: Hash + Eq + Copy>(
    rows: impl ExactSizeIterator<Item = Row>,
    run: &Run,
) -> Result<(Vec<Row>, Vec<u32>)> {
    match rows.len() {
        0 => reject!("the data has no rows"),
        n_rows if n_rows >= 1 << 31 => {
            let reason = format!("{n_rows} rows are over the limit of 2^31 - 1");
            return Err(Limit::new(Resource::Size, reason)
                .needed(n_rows as f64)
                .allowed(i32::MAX.into())
                .advise(&[Remedy::Other("take a sample")]));
        }
        _ => {}
    }
    merge_equal_rows(rows.map(|row| (row, 1)), run)
}
