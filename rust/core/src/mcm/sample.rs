//! Rows without gaps as the searches read them: grouped by each variable, with whole weights.

use super::columns::Columns;
use super::data::n_codes;
use super::evidence::Shape;
use super::grouping::Grouping;
use crate::Run;
use crate::error::Result;

#[derive(Clone)]
pub struct WeightedSample {
    pub weights: Vec<u32>,
    /// For each variable, the rows grouped by its state.
    pub variables: Vec<Grouping>,
}

impl WeightedSample {
    /// `variable` gives each one's state in each row, and its number of states.
    pub fn new(
        n_variables: usize,
        variable: impl Fn(usize) -> (Vec<u8>, usize) + Sync,
        weights: Vec<u32>,
        run: &Run,
    ) -> Result<Self> {
        let mut variables = vec![None; n_variables];
        let cost = (2 * n_variables * weights.len()) as f64;
        run.for_each(variables.iter_mut().enumerate(), cost, |(at, grouping)| {
            let (states, n_states) = variable(at);
            *grouping = Some(Grouping::of_states(states, n_states, &weights));
            Ok(())
        })?;
        Ok(Self { weights, variables: variables.into_iter().flatten().collect() })
    }

    pub fn of_columns(
        columns: &Columns,
        variables: &[usize],
        weights: &[u32],
        run: &Run,
    ) -> Result<Self> {
        // A column that shows one state stands as a constant bit, which loses by joining anything.
        let n_states = |variable| n_codes(columns.cardinalities[variable]).max(2);
        let column = |at| (columns.states(variables[at]).into_owned(), n_states(variables[at]));
        Self::new(variables.len(), column, weights.to_vec(), run)
    }

    pub fn is_binary(&self) -> bool {
        self.variables.iter().all(|variable| variable.counts.len() == 2)
    }

    pub fn shape(&self, variables: impl IntoIterator<Item = usize>) -> Shape {
        variables.into_iter().map(|at| self.variables[at].shape).fold(Shape::EMPTY, Shape::join)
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

    /// The data on some variables only. The product of `factors` groups the rows by those.
    pub fn restricted<'a>(
        &self,
        variables: &[usize],
        factors: impl Iterator<Item = &'a Grouping>,
        run: &Run,
    ) -> Result<Self> {
        let keys = Grouping::keys(factors, &self.weights);
        let (keys, n_patterns) = keys.numbered();
        let (mut rows, mut weights) = (Vec::new(), vec![0; n_patterns]);
        for (row, (&key, weight)) in keys.iter().zip(&self.weights).enumerate() {
            if key as usize == rows.len() {
                rows.push(row);
            }
            weights[key as usize] += weight;
        }
        let variable = |at: usize| {
            let whole = &self.variables[variables[at]];
            let states = whole.states();
            (rows.iter().map(|&row| states[row]).collect(), whole.counts.len())
        };
        Self::new(variables.len(), variable, weights, run)
    }
}
