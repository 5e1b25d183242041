//! Splitting a pass between processes. The best basis of all candidates is the best basis of what
//! the shards find, so the result is that of one process.

use std::sync::Mutex;

use super::linear::check_columns;
use super::operator::{by_width, resize_all};
use super::pass::Candidates;
use super::pruning::Findings;
use super::rows::WeightedRows;
use super::scan::PreviousPass;
use super::scored::operators_of;
use super::selection::Selection;
use super::{Operator, Prior, Scored, Shard};
use crate::Run;
use crate::bits::BitMatrix;
use crate::error::{Result, reject};
use crate::run::lock;

/// A pass, as its shards need to know it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Job {
    /// The candidates are XORs of these.
    pub variables: Vec<Operator>,
    /// The most variables that a candidate joins.
    pub max_order: usize,
    /// The variables of the pass before, whose XORs need no second look.
    pub weighed: Vec<Operator>,
    /// The best basis so far.
    pub start: Vec<Operator>,
    /// How the candidates rank.
    pub prior: Prior,
}

/// Something that runs [`score_shard`] elsewhere.
pub trait Shards: Sync {
    /// How many shards a job has.
    fn count(&self) -> usize;
    /// Starts them all.
    fn start(&self, job: &Job) -> Result<()>;
    /// The result of one more of them, or `None` after a short wait.
    fn poll(&self) -> Result<Option<Vec<Operator>>>;
}

/// The best basis among a job's start and one shard of its candidates.
pub fn score_shard(
    data: &BitMatrix,
    weights: Option<&[u64]>,
    job: &Job,
    shard: Shard,
    run: &Run,
) -> Result<Vec<Operator>> {
    let (rows, n) = (WeightedRows::new(data, weights, job.prior, run)?, data.n_columns());
    if shard.index >= shard.count
        || job.max_order == 0
        || [&job.variables, &job.start].iter().any(|basis| basis.len() != n)
    {
        reject!("the shard does not fit its job, or the job its data");
    }
    [&job.variables, &job.weighed, &job.start]
        .into_iter()
        .flatten()
        .try_for_each(|&operator| check_columns(operator, n))?;
    by_width!(n, score_rows(&rows, job, shard, run))
}

fn score_rows<const L: usize>(
    rows: &WeightedRows,
    job: &Job,
    shard: Shard,
    run: &Run,
) -> Result<Vec<Operator>> {
    let variables = Selection::<L>::new(ranked(rows, &job.variables, run)?)?;
    let previous = PreviousPass { variables: ranked(rows, &job.weighed, run)?, table: Vec::new() };
    let findings = Findings::new(Selection::new(ranked(rows, &job.start, run)?)?, 1, None);
    let candidates =
        Candidates { rows, variables: variables.elements(), max_order: job.max_order, shard };
    candidates.score(&previous, &findings, "shard", run)?;
    Ok(resize_all(&operators_of(lock(&findings).selection.elements())))
}

fn ranked<const L: usize>(
    rows: &WeightedRows,
    operators: &[Operator],
    run: &Run,
) -> Result<Vec<Scored<L>>> {
    let mut scored = rows.score(&resize_all(operators), run)?;
    scored.sort_unstable();
    Ok(scored)
}

/// Like [`Candidates::score`], with the work done by shards.
pub(super) fn delegate<const L: usize>(
    shards: &dyn Shards,
    candidates: Candidates<L>,
    previous: &PreviousPass<L>,
    findings: &Mutex<Findings<L>>,
    stage: &str,
    run: &Run,
) -> Result<PreviousPass<L>> {
    let wide = |elements: &[Scored<L>]| resize_all(&operators_of(elements));
    let start = wide(lock(findings).selection.elements());
    shards.start(&Job {
        variables: wide(candidates.variables),
        max_order: candidates.max_order,
        weighed: wide(&previous.variables),
        start,
        prior: candidates.rows.ranking.prior(),
    })?;
    run.begin(stage, shards.count() as f64);
    let mut n_done = 0;
    while n_done < shards.count() {
        run.check()?;
        let Some(mut found) = shards.poll()? else { continue };
        found
            .iter()
            .try_for_each(|&operator| check_columns(operator, candidates.variables.len()))?;
        let selection = &mut lock(findings).selection;
        found.retain(|operator| {
            operator.order() > 0 && selection.coordinates(operator.resize()).order() > 1
        });
        for element in ranked(candidates.rows, &found, run)? {
            selection.offer(element);
        }
        n_done += 1;
        run.advance(1.0);
    }
    Ok(PreviousPass { variables: candidates.variables.to_vec(), table: Vec::new() })
}
