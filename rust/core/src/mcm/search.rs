//! Choosing the variables and the partition.

use super::evidence::EvidenceTerms;
use super::model::{Component, Mcm, check_partition};
use super::sample::WeightedSample;
use super::{Partition, exact, greedy, local, subsets};
use crate::Run;
use crate::basis::{Basis, Operator, best_basis};
use crate::bits::BitMatrix;
use crate::error::Result;
use crate::options::options;

/// [`Method::Auto`] is exact where that is estimated at no more nanoseconds than this.
const AUTO_EXACT_COST: f64 = 60e9;

/// The rows to model.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Data<'a> {
    /// Bits, and the variables in which to describe them.
    Binary(&'a BitMatrix, Variables<'a>),
    /// States from 0 to `n_states` - 1, which is at most 254.
    Categorical {
        /// One row after another.
        cells: &'a [u8],
        /// The cells in a row.
        n_columns: usize,
        /// The states of each variable.
        n_states: usize,
    },
}

/// What the components of a binary model are made of.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Variables<'a> {
    /// The better of the columns and the best basis. [`Method::Auto`] then goes on to improve basis
    /// and partition together.
    Auto,
    /// The data's own columns.
    Original,
    /// These operators.
    Given(&'a Basis),
}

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

options! {
    /// The options of [`best_mcm`].
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub struct Options {
        /// How the partition is found. Default: [`Method::Auto`].
        pub method: Method = Method::Auto,
    }
}

/// Finds the model with the largest evidence. The result is the same for every thread count.
pub fn best_mcm(data: Data, Options { method }: Options, run: &Run) -> Result<Mcm> {
    let Data::Binary(bits, Variables::Auto) = data else {
        return Ok(Found::new(data, method, run)?.into_model());
    };
    let original = Found::new(data, method, run)?;
    let basis = best_basis(bits, None, Default::default(), run)?.basis()?;
    let mut best: Option<Found> = None;
    for mut found in
        [original, Found::new(Data::Binary(bits, Variables::Given(&basis)), method, run)?]
    {
        if method == Method::Auto {
            found.change_basis(run)?;
        }
        if best
            .as_ref()
            .is_none_or(|best| found.log_evidence > best.log_evidence + best.evidence.tolerance)
        {
            best = Some(found);
        }
    }
    Ok(best.expect("two were tried").into_model())
}

/// The model with these components. [`Variables::Auto`] means the columns here.
pub fn fit_mcm(data: Data, components: Vec<Vec<usize>>, run: &Run) -> Result<Mcm> {
    let (sample, basis) = prepare(data, run)?;
    check_partition(components.iter().map(|variables| &variables[..]), sample.variables.len())?;
    Ok(model(&sample, basis, components, false))
}

fn prepare(data: Data, run: &Run) -> Result<(WeightedSample, Option<Basis>)> {
    match data {
        Data::Binary(bits, Variables::Given(basis)) => {
            Ok((WeightedSample::of_bits(&basis.transform(bits, run)?, run)?, Some(basis.clone())))
        }
        Data::Binary(bits, _) => {
            Operator::check_width(bits.n_columns())?;
            Ok((WeightedSample::of_bits(bits, run)?, None))
        }
        Data::Categorical { cells, n_columns, n_states } => {
            Operator::check_width(n_columns)?;
            Ok((WeightedSample::of_cells(cells, n_columns, n_states, run)?, None))
        }
    }
}

fn model(
    sample: &WeightedSample,
    basis: Option<Basis>,
    partition: Partition,
    is_optimal: bool,
) -> Mcm {
    let mut components: Vec<_> =
        partition.into_iter().map(|variables| Component::observed(sample, variables)).collect();
    components.sort_by_key(|component| component.variables[0]);
    Mcm { basis, components, n_states: sample.n_states, is_optimal }
}

struct Found {
    sample: WeightedSample,
    evidence: EvidenceTerms,
    basis: Option<Basis>,
    partition: Partition,
    log_evidence: f64,
    is_exact: bool,
}

impl Found {
    fn new(data: Data, method: Method, run: &Run) -> Result<Self> {
        let (mut sample, basis) = prepare(data, run)?;
        let evidence = sample.evidence();
        let is_small = || {
            sample.variables.len() <= exact::MOST_VARIABLES
                && subsets::cost(&sample) <= AUTO_EXACT_COST
        };
        let is_exact = method == Method::Exact || method == Method::Auto && is_small();
        let (mut partition, mut log_evidence) = match is_exact {
            true => exact::best_partition(&sample, &evidence, run)?,
            false => greedy::merge(&sample, &evidence, run)?,
        };
        if method == Method::Auto && !is_exact {
            (partition, log_evidence) =
                local::improve(&mut sample, None, partition, &evidence, run)?;
        }
        Ok(Self { sample, evidence, basis, partition, log_evidence, is_exact })
    }

    /// Improves basis and partition together. Both stay as they are unless that gains.
    fn change_basis(&mut self, run: &Run) -> Result<()> {
        loop {
            let n = self.sample.variables.len();
            let mut operators = self.basis.as_ref().map_or_else(
                || (0..n).map(Operator::single).collect(),
                |basis| basis.operators().to_vec(),
            );
            let mut sample = self.sample.clone();
            let (partition, log_evidence) = local::improve(
                &mut sample,
                Some(&mut operators),
                self.partition.clone(),
                &self.evidence,
                run,
            )?;
            if log_evidence <= self.log_evidence + self.evidence.tolerance {
                return Ok(());
            }
            (self.sample, self.basis) = (sample, Some(Basis::new(operators)?));
            (self.partition, self.log_evidence) = (partition, log_evidence);
            if !self.is_exact {
                return Ok(());
            }
            (self.partition, self.log_evidence) =
                exact::best_partition(&self.sample, &self.evidence, run)?;
            if self.log_evidence <= log_evidence + self.evidence.tolerance {
                return Ok(());
            }
        }
    }

    fn into_model(self) -> Mcm {
        model(&self.sample, self.basis, self.partition, self.is_exact)
    }
}
