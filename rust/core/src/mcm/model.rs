//! A fitted model.

use super::columns::Columns;
use super::component::Component;
use super::data::{Data, MOST_STATES};
use super::evidence::Scores;
use super::fit::Fit;
use super::partition::{Partition, check_partition, sorted};
use super::score::Costs;
use crate::Run;
use crate::basis::{Basis, Prior};
use crate::error::{Result, reject};

/// A Minimally Complex Model.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Mcm {
    /// The operators that are its variables, unless those are the data's own columns.
    pub basis: Option<Basis>,
    /// In the order of their first variables.
    pub components: Vec<Component>,
    /// Of each component.
    pub scores: Vec<Scores>,
    /// The log evidence of each of the data's columns by itself.
    pub column_evidences: Vec<f64>,
    /// Less the costs of its operators and components, and so 0 for independent columns.
    pub log_prior: f64,
    /// Whether the partition is proved best for these variables.
    pub is_optimal: bool,
}

impl Mcm {
    pub(super) fn new(
        columns: &Columns,
        basis: Option<Basis>,
        partition: Partition,
        costs: &Costs,
        run: &Run,
    ) -> Result<Self> {
        let rewritten = basis.as_ref().map(|basis| columns.in_basis(basis, run)).transpose()?;
        let (variables, partition) = (rewritten.as_ref().unwrap_or(columns), sorted(partition));
        let mut fits = vec![None; partition.len()];
        let cost = (2 * columns.len() * columns.weights.len()) as f64;
        run.for_each(fits.iter_mut().zip(&partition), cost, |(fit, own)| {
            *fit = Some(Fit::new(variables, own, costs, run)?.finish(run)?);
            Ok(())
        })?;
        let (components, scores) = fits.into_iter().flatten().unzip();
        let alone = |column| Ok(Fit::new(columns, &[column], costs, run)?.score(costs));
        let column_evidences = (0..columns.len()).map(alone).collect::<Result<_>>()?;
        let of_components: f64 = partition.iter().map(|own| costs.of(own.len())).sum();
        let log_prior = 0.0 - of_components - costs.of_basis(basis.as_ref());
        Ok(Self { basis, components, scores, column_evidences, log_prior, is_optimal: false })
    }

    /// The sum over its components.
    pub fn log_evidence(&self) -> f64 {
        self.scores.iter().map(|scores| scores.log_evidence).sum()
    }
}

/// The model with these components, of the columns or of the operators of a basis.
pub fn fit_mcm(
    data: Data,
    basis: Option<&Basis>,
    components: Vec<Vec<usize>>,
    prior: Prior,
    run: &Run,
) -> Result<Mcm> {
    let columns = Columns::new(data, run)?;
    check_components(&components, data.cardinalities)?;
    Mcm::new(&columns, basis.cloned(), components, &Costs::new(prior, columns.len()), run)
}

pub(super) fn check_components(components: &[Vec<usize>], cardinalities: &[usize]) -> Result<()> {
    check_partition(components.iter().map(Vec::as_slice), cardinalities.len())?;
    let mut joined = components.iter().filter(|own| own.len() > 1).flatten();
    if let Some(column) = joined.find(|&&column| cardinalities[column] > MOST_STATES) {
        reject!("column {column} has over {MOST_STATES} states, so it cannot share a component");
    }
    Ok(())
}
