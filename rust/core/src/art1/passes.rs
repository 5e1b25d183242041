//! Passes until the rows settle.

use super::learner::Learner;
use super::rows::{CodedRows, Rows};
use super::{Network, Options};
use crate::Run;
use crate::error::Result;

/// What one pass did.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Pass {
    /// The rows that joined another cluster, or their first.
    pub moved: usize,
    /// Their share of the rows that are not all zeros.
    pub fluctuation: f64,
    /// The clusters at its end.
    pub n_clusters: usize,
}

/// The outcome of the first pass with the least fluctuation.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Fit {
    /// The clusters.
    pub network: Network,
    /// Each row's cluster, or [`NO_CLUSTER`](super::NO_CLUSTER) for a row of zeros.
    pub labels: Vec<i32>,
    /// Every pass that ran.
    pub history: Vec<Pass>,
}

/// Clusters the rows. With their `classes`, match tracking (ARTMAP) keeps each cluster to one class.
pub fn fit(rows: Rows, classes: Option<&[u32]>, options: Options, run: &Run) -> Result<Fit> {
    learn(None, rows, classes, options, run)
}

/// Goes on with a first pass. Parts of the rows, one after another, give what one pass over all does.
pub fn partial_fit(
    network: Option<Network>,
    rows: Rows,
    classes: Option<&[u32]>,
    options: Options,
    run: &Run,
) -> Result<Fit> {
    learn(network, rows, classes, options.max_passes(1), run)
}

/// Like [`fit`] under each of several sets of options, side by side.
pub fn fit_each(
    rows: Rows,
    classes: Option<&[u32]>,
    options: &[Options],
    run: &Run,
) -> Result<Vec<Fit>> {
    if let &[options] = options {
        return Ok(vec![fit(rows, classes, options, run)?]);
    }
    options.iter().try_for_each(Options::check)?;
    // High vigilances take longest, so they start first.
    let mut order: Vec<_> = (0..options.len()).collect();
    order.sort_by(|&a, &b| options[b].vigilance.total_cmp(&options[a].vigilance));
    let each = run.muted().narrowed(run.threads().div_ceil(options.len().max(1)));
    run.begin("sweep", options.len() as f64);
    let fits =
        run.for_each_with(order.into_iter(), f64::INFINITY, Vec::new, |fits, position| {
            fits.push((position, fit(rows, classes, options[position], &each)?));
            run.advance(1.0);
            Ok(())
        })?;
    let mut fits: Vec<_> = fits.into_iter().flatten().collect();
    fits.sort_by_key(|&(position, _)| position);
    Ok(fits.into_iter().map(|(_, fit)| fit).collect())
}

fn learn(
    start: Option<Network>,
    rows: Rows,
    classes: Option<&[u32]>,
    options: Options,
    run: &Run,
) -> Result<Fit> {
    options.check()?;
    let data = CodedRows::new(rows, options.complement)?;
    let mut learner = Learner::new(start, data, classes, options, run)?;
    let mut history: Vec<Pass> = Vec::new();
    let mut best = None;
    while history.len() < options.max_passes {
        run.begin(format!("pass {}", history.len() + 1), data.n_rows as f64);
        let moved = learner.pass()?;
        if history.iter().all(|earlier| moved < earlier.moved) {
            best = Some(learner.snapshot()?);
        }
        let fluctuation =
            moved as f64 / history.first().map_or(moved, |first| first.moved).max(1) as f64;
        history.push(Pass { moved, fluctuation, n_clusters: learner.n_clusters() });
        if fluctuation <= options.min_fluctuation {
            break;
        }
    }
    let (network, labels) = best.expect("the first pass is kept");
    Ok(Fit { network, labels, history })
}
