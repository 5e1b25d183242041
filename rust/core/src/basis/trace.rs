//! A pass replayed order by order, to show what it weighed.

use super::linear::check_columns;
use super::operator::{by_width, resize_all};
use super::pass::Candidates;
use super::pruning::Findings;
use super::rows::WeightedRows;
use super::scan::PreviousPass;
use super::scored::widen;
use super::selection::{Selection, Shortlist};
use super::{Operator, Prior, Scored};
use crate::Run;
use crate::bits::BitMatrix;
use crate::error::{Result, reject};
use crate::run::lock;

/// The state of a pass after one order. Operators are in terms of the data's columns.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Stage {
    /// The best basis so far, most biased first.
    pub elements: Vec<Scored>,
    /// The operators so far that are at least as biased as the weakest element of the stage before,
    /// most biased first, without those that merely add a constant column to another.
    pub candidates: Vec<Scored>,
    /// The number of rows, weights included.
    pub total: u64,
}

/// The stages of a [`Pass`](super::Pass) for orders 1 to `max_order`, each with at most
/// `max_candidates` candidates.
pub fn trace(
    data: &BitMatrix,
    weights: Option<&[u64]>,
    variables: &[Operator],
    max_order: usize,
    max_candidates: usize,
    prior: Prior,
    run: &Run,
) -> Result<Vec<Stage>> {
    let (rows, n) = (WeightedRows::new(data, weights, prior, run)?, data.n_columns());
    if variables.len() != n {
        reject!("the pass has {} variables, but the data has {n}", variables.len());
    }
    variables.iter().try_for_each(|&variable| check_columns(variable, n))?;
    by_width!(n, replay(&rows, variables, max_order.min(n), max_candidates, run))
}

fn replay<const L: usize>(
    rows: &WeightedRows,
    variables: &[Operator],
    max_order: usize,
    max_candidates: usize,
    run: &Run,
) -> Result<Vec<Stage>> {
    let mut selection = Selection::<L>::new(rows.score(&resize_all(variables), run)?)?;
    let variables = selection.elements().to_vec();
    let constants = variables.iter().filter(|variable| variable.is_constant_column());
    let constants = constants.fold(Operator::EMPTY, |all, column| all ^ column.operator);
    let mut stages = Vec::new();
    for order in 1..=max_order {
        let cutoff = selection.elements().iter().map(|element| element.minority).max().unwrap_or(0);
        let shortlist =
            Shortlist { kept: Default::default(), cutoff, capacity: max_candidates, constants };
        let findings = Findings::new(selection, 0, Some(shortlist));
        let candidates = Candidates::new(rows, &variables, order);
        candidates.score(
            &PreviousPass::default(),
            &findings,
            &format!("trace, order {order}"),
            run,
        )?;
        let mut findings = lock(&findings);
        selection = findings.selection.clone();
        let candidates: Vec<_> =
            findings.shortlist.take().into_iter().flat_map(|list| list.kept).collect();
        stages.push(Stage {
            elements: widen(selection.elements()),
            candidates: widen(&candidates),
            total: rows.total,
        });
    }
    Ok(stages)
}
