//! Data as its distinct rows, with the weight of each, stored by variable.

use std::borrow::Cow;
use std::hash::Hash;

use super::data::{
    Cells, Data, GAP, MOST_STATES, check_state, most_likely, n_codes, variable_cardinalities,
};
use super::grouping::PatternKeys;
use crate::Run;
use crate::basis::{Basis, Operator};
use crate::bits::{BitMatrix, SparseBits};
use crate::data::weighted::merge_equal_rows;
use crate::error::{Limit, Remedy, Resource, Result, reject};
use crate::run::ensure_room;

/// The searches count in 32 bits.
const MOST_ROWS: usize = i32::MAX as usize;
const MOST_WEIGHT: f64 = 1e15;
/// Weights that are not whole are searched in units, of which the average row has this many.
const UNITS_PER_ROW: f64 = 1024.0;

pub enum Column {
    States(Vec<u8>),
    /// The rows that hold a one.
    Ones(Vec<u32>),
}

pub struct Columns {
    columns: Vec<Column>,
    pub cardinalities: Vec<usize>,
    pub has_gaps: Vec<bool>,
    /// For each column, the weight of each state.
    pub margins: Vec<Vec<f64>>,
    /// All above 0.
    pub weights: Vec<f64>,
}

impl Columns {
    pub fn new(data: Data, run: &Run) -> Result<Self> {
        let (n, n_rows) = (data.cardinalities.len(), data.cells.n_rows(data.cardinalities)?);
        check_rows(n_rows, data.weights)?;
        let (columns, weights) = match data.cells {
            Cells::Bits(bits) => {
                let (rows, weights) = kept(bits.rows(), data.weights, run)?;
                ensure_room(2 * rows.len() * n)?;
                let by_column = BitMatrix::from_words(rows.concat(), n)?.transpose(run)?;
                let states = |at| Cells::Bits(&by_column).rows(at..at + 1, rows.len(), run);
                let column = |at| Ok(Column::States(states(at)?.into_owned()));
                ((0..n).map(column).collect::<Result<_>>()?, weights)
            }
            Cells::Sparse(ones) => of_sparse(ones, data.weights, run)?,
            Cells::States(states) => {
                let (rows, weights) = kept(states.chunks(n), data.weights, run)?;
                ensure_room(2 * rows.len() * n)?;
                let mut columns: Vec<_> = (0..n).map(|_| Vec::with_capacity(rows.len())).collect();
                for rows in rows.chunks(256) {
                    for (column, states) in columns.iter_mut().enumerate() {
                        states.extend(rows.iter().map(|row| row[column]));
                    }
                }
                (columns.into_iter().map(Column::States).collect::<Vec<_>>(), weights)
            }
        };
        Self::of(columns, data.cardinalities.to_vec(), weights, run)
    }

    pub fn of(
        columns: Vec<Column>,
        cardinalities: Vec<usize>,
        weights: Vec<f64>,
        run: &Run,
    ) -> Result<Self> {
        let mut found = vec![(Vec::new(), false); columns.len()];
        let (total, cost) = (weights.iter().sum(), (columns.len() * weights.len()) as f64);
        run.for_each(found.iter_mut().enumerate(), cost, |(at, found)| {
            let sums = columns[at].state_weights(&weights, total);
            let highest = sums[..MOST_STATES].iter().rposition(|&sum| sum > 0.0).unwrap_or(0);
            check_state(at, highest as u8, cardinalities[at])?;
            *found = (sums[..n_codes(cardinalities[at])].to_vec(), sums[usize::from(GAP)] > 0.0);
            Ok(())
        })?;
        let (margins, has_gaps) = found.into_iter().unzip();
        Ok(Self { columns, cardinalities, has_gaps, margins, weights })
    }

    /// The same rows, with a column for each operator.
    pub fn in_basis(&self, basis: &Basis, run: &Run) -> Result<Self> {
        let cardinalities = variable_cardinalities(Some(basis), &self.cardinalities)?;
        if self.has_gaps.contains(&true) {
            reject!("a table with gaps can be fitted only in its own columns");
        }
        let parity = |operator: &Operator| {
            run.check()?;
            let mut states = vec![0; self.weights.len()];
            for column in operator.columns() {
                states.iter_mut().zip(&*self.states(column)).for_each(|(sum, own)| *sum ^= own);
            }
            Ok(Column::States(states))
        };
        let columns = basis.operators().iter().map(parity).collect::<Result<_>>()?;
        Self::of(columns, cardinalities, self.weights.clone(), run)
    }

    pub fn len(&self) -> usize {
        self.columns.len()
    }

    pub fn total(&self) -> f64 {
        self.weights.iter().sum()
    }

    /// A variable's state in each row.
    pub fn states(&self, variable: usize) -> Cow<'_, [u8]> {
        match &self.columns[variable] {
            Column::States(states) => states.into(),
            Column::Ones(rows) => {
                let mut states = vec![0; self.weights.len()];
                rows.iter().for_each(|&row| states[row as usize] = 1);
                states.into()
            }
        }
    }

    /// The rows with each state that a variable without gaps shows, apart from its usual one.
    pub fn indicators(&self, variable: usize) -> Vec<Vec<u32>> {
        let states = match &self.columns[variable] {
            Column::Ones(rows) => return vec![rows.clone()],
            Column::States(states) => states,
        };
        let margin = &self.margins[variable];
        let mut lists = vec![Vec::new(); margin.len()];
        (0..).zip(states).for_each(|(row, &state)| lists[usize::from(state)].push(row));
        lists.swap_remove(most_likely(margin).into());
        lists.retain(|rows| !rows.is_empty());
        lists
    }

    pub fn cardinalities_of(&self, variables: &[usize]) -> Vec<usize> {
        variables.iter().map(|&variable| self.cardinalities[variable]).collect()
    }

    /// The patterns of some variables, gaps included, one after another; and the weight of each.
    pub fn patterns(&self, variables: &[usize]) -> (Vec<u8>, Vec<f64>) {
        if let &[only] = variables {
            let states = (0..=GAP).zip(self.margins[only].iter().copied());
            return states.filter(|&(_, weight)| weight > 0.0).unzip();
        }
        let states: Vec<_> = variables.iter().map(|&variable| self.states(variable)).collect();
        let mut keys = PatternKeys::new(self.weights.len());
        for (states, &variable) in states.iter().zip(variables) {
            let n_codes = n_codes(self.cardinalities[variable]);
            let labels = states.iter().map(|&state| u32::from(state.min(n_codes as u8)));
            keys.refine(labels, n_codes + usize::from(self.has_gaps[variable]));
        }
        let (of_rows, n_patterns) = keys.numbered();
        let (mut cells, mut weights) = (Vec::new(), vec![0.0; n_patterns]);
        for (row, (&pattern, weight)) in of_rows.iter().zip(&self.weights).enumerate() {
            if cells.len() == pattern as usize * states.len() {
                cells.extend(states.iter().map(|states| states[row]));
            }
            weights[pattern as usize] += weight;
        }
        (cells, weights)
    }

    /// The weights as whole numbers, and the rows that 1 stands for.
    pub fn whole_weights(&self) -> (Vec<u32>, f64) {
        let total = self.total();
        if total <= MOST_ROWS as f64 && self.weights.iter().all(|&w| f64::from(w as u32) == w) {
            return (self.weights.iter().map(|&weight| weight as u32).collect(), 1.0);
        }
        let n_units = (UNITS_PER_ROW * self.weights.len() as f64).clamp(1e6, 1e9);
        let whole = rounded(&self.weights, n_units / total);
        (whole.into_iter().map(|weight| weight as u32).collect(), total / n_units)
    }
}

impl Column {
    /// The weight of the rows with each byte.
    fn state_weights(&self, weights: &[f64], total: f64) -> [f64; 256] {
        // In four copies, so that equal states need not wait for each other.
        let mut sums = [[0.0; 4]; 256];
        match self {
            Self::States(states) => {
                for (row, (&state, weight)) in states.iter().zip(weights).enumerate() {
                    sums[usize::from(state)][row % 4] += weight;
                }
            }
            Self::Ones(rows) => {
                sums[1][0] = rows.iter().map(|&row| weights[row as usize]).sum();
                sums[0][0] = total - sums[1][0];
            }
        }
        sums.map(|copies| copies.iter().sum())
    }
}

/// Scaled weights, each rounded up or down so that the errors do not add up.
pub fn rounded(weights: &[f64], scale: f64) -> Vec<u64> {
    let mut rest = 0.5;
    let round = |weight: &f64| {
        rest += weight * scale;
        let whole = rest as u64;
        rest -= whole as f64;
        whole
    };
    weights.iter().map(round).collect()
}

fn of_sparse(
    ones: SparseBits,
    weights: Option<&[f64]>,
    run: &Run,
) -> Result<(Vec<Column>, Vec<f64>)> {
    let (rows, weights) = kept((0..ones.n_rows()).map(|at| ones.row(at)), weights, run)?;
    let mut columns = vec![Vec::new(); ones.n_columns()];
    for (at, row) in (0..).zip(rows) {
        row.iter().for_each(|&column| columns[column as usize].push(at));
    }
    Ok((columns.into_iter().map(Column::Ones).collect(), weights))
}

/// The rows that have any weight, in order of first appearance.
fn kept<Row: Hash + Eq + Copy>(
    rows: impl ExactSizeIterator<Item = Row>,
    weights: Option<&[f64]>,
    run: &Run,
) -> Result<(Vec<Row>, Vec<f64>)> {
    let weighted = rows.enumerate().map(|(at, row)| (row, weights.map_or(1.0, |all| all[at])));
    let (mut rows, mut sums) = merge_equal_rows(weighted, run)?;
    if weights.is_some() {
        (rows, sums) = rows.into_iter().zip(sums).filter(|&(_, weight)| weight > 0.0).unzip();
    }
    Ok((rows, sums))
}

fn check_rows(n_rows: usize, weights: Option<&[f64]>) -> Result<()> {
    if n_rows == 0 {
        reject!("the data has no rows");
    }
    if n_rows > MOST_ROWS {
        let reason = format!("{n_rows} rows are over the limit of 2^31 - 1");
        return Err(Limit::new(Resource::Size, reason)
            .needed(n_rows as f64)
            .allowed(MOST_ROWS as f64)
            .advise(&[Remedy::Other("take a sample")]));
    }
    let Some(weights) = weights else { return Ok(()) };
    if weights.len() != n_rows {
        reject!("there are {} weights for {n_rows} rows", weights.len());
    }
    let total: f64 = weights.iter().sum();
    if weights.iter().any(|&weight| weight < 0.0) || !(0.5..=MOST_WEIGHT).contains(&total) {
        reject!("no weight may be negative, and they must add up to between 1 and 10^15");
    }
    Ok(())
}
