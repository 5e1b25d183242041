//! A fitted model, and the probabilities that it gives.

use foldhash::HashMap;

use super::evidence::{Scores, log_normaliser};
use super::sample::{WeightedSample, check_cells};
use crate::Run;
use crate::basis::Basis;
use crate::error::{Result, reject};

const ROWS_PER_TASK: usize = 1 << 12;

/// Some variables, with the patterns that they showed.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Component {
    /// In rising order.
    pub variables: Vec<usize>,
    /// The rows with each pattern.
    pub counts: Vec<u64>,
    patterns: Vec<u8>,
}

/// A Minimally Complex Model.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Mcm {
    /// The operators that are its variables, unless those are the data's own columns.
    pub basis: Option<Basis>,
    /// In the order of their first variables.
    pub components: Vec<Component>,
    /// The states of each variable.
    pub n_states: usize,
    /// Whether the partition is proved best for these variables.
    pub is_optimal: bool,
}

impl Component {
    /// `patterns` holds the states of one pattern after another.
    pub fn new(variables: Vec<usize>, patterns: Vec<u8>, counts: Vec<u64>) -> Result<Self> {
        if variables.len().checked_mul(counts.len()) != Some(patterns.len()) {
            reject!("a component's patterns do not fit its variables and counts");
        }
        Ok(Self { variables, counts, patterns })
    }

    pub(super) fn observed(sample: &WeightedSample, mut variables: Vec<usize>) -> Self {
        variables.sort_unstable();
        let grouping = sample.group(&variables);
        let (by_variable, n_patterns) =
            (sample.patterns(&variables, &grouping), grouping.counts.len());
        let pattern = |at| by_variable[at..].iter().step_by(n_patterns).copied();
        let patterns = (0..n_patterns).flat_map(pattern).collect();
        Self { variables, patterns, counts: grouping.counts.into_iter().map(u64::from).collect() }
    }

    /// Each pattern, as the states of the variables, in the order of the counts.
    pub fn patterns(&self) -> impl ExactSizeIterator<Item = &[u8]> {
        self.patterns.chunks(self.variables.len().max(1))
    }

    /// Its evidence, likelihood and complexities.
    pub fn scores(&self, n_states: usize) -> Scores {
        Scores::new(&self.counts, self.variables.len(), n_states)
    }
}

impl Mcm {
    /// The sum over its components.
    pub fn log_evidence(&self) -> f64 {
        self.components.iter().map(|component| component.scores(self.n_states).log_evidence).sum()
    }
}

/// The log-probability of each row of `cells`, which are in the model's variables. A pattern seen
/// k times in N rows has (k + 1/2) / (N + K/2), so none is impossible.
pub fn log_probs(
    components: &[Component],
    n_states: usize,
    cells: &[u8],
    run: &Run,
) -> Result<Vec<f64>> {
    let n = components.iter().map(|component| component.variables.len()).sum();
    check_cells(cells, n, n_states)?;
    check_partition(components.iter().map(|component| &component.variables[..]), n)?;
    let mut log_probs = vec![0.0; cells.len() / n];
    for component @ Component { variables, counts, .. } in components {
        let total = counts.iter().map(|&count| count as f64).sum();
        let divisor = log_normaliser(variables.len(), n_states, total);
        let log_share = |count: u64| (count as f64 + 0.5).ln() - divisor;
        let shares = counts.iter().map(|&count| log_share(count));
        let seen: HashMap<_, _> = component.patterns().zip(shares).collect();
        let (unseen, cost) = (log_share(0), 20.0 * log_probs.len() as f64);
        let tasks = log_probs.chunks_mut(ROWS_PER_TASK).zip(cells.chunks(ROWS_PER_TASK * n));
        run.for_each(tasks, cost, |(log_probs, cells)| {
            let states =
                cells.chunks(n).flat_map(|row| variables.iter().map(|&variable| row[variable]));
            let mut patterns = Vec::with_capacity(log_probs.len() * variables.len());
            states.for_each(|state| patterns.push(state));
            for (log_prob, pattern) in log_probs.iter_mut().zip(patterns.chunks(variables.len())) {
                *log_prob += seen.get(pattern).unwrap_or(&unseen);
            }
            Ok(())
        })?;
    }
    Ok(log_probs)
}

pub(super) fn check_partition<'a>(
    components: impl Iterator<Item = &'a [usize]>,
    n_variables: usize,
) -> Result<()> {
    let mut is_taken = vec![false; n_variables];
    for variables in components {
        if variables.is_empty() {
            reject!("a component has no variables");
        }
        for &variable in variables {
            match is_taken.get_mut(variable).map(|taken| std::mem::replace(taken, true)) {
                None => reject!(
                    "a component names variable {variable}, but there are only {n_variables}"
                ),
                Some(true) => reject!("the components name variable {variable} twice"),
                Some(false) => {}
            }
        }
    }
    match is_taken.iter().position(|taken| !taken) {
        Some(variable) => reject!("variable {variable} is in no component"),
        None => Ok(()),
    }
}
