//! Finding the best cluster of many rows, with the prototypes left as they are.

use std::ops::Range;

use super::index::Index;
use super::query::Query;
use super::rows::{Data, Rows};
use super::rule::Demand;
use super::{NO_CLUSTER, Settings};
use crate::Run;
use crate::bits::{BitMatrix, Simd, Tally};
use crate::error::Result;

/// The rows that share a tile while it is in the cache.
pub const ROWS_PER_TASK: usize = 32;

/// Each row's best cluster, or [`NO_CLUSTER`] for a row of zeros. With `reject`, only clusters that
/// would accept the row in learning compete, and there may be none.
pub fn predict(
    prototypes: BitMatrix,
    rows: Rows,
    settings: Settings,
    reject: bool,
    run: &Run,
) -> Result<Vec<i32>> {
    settings.check()?;
    let data = Data::new(rows, settings.complement)?;
    let index = Index::new(prototypes, &data, settings.beta, run)?;
    let mut labels = vec![NO_CLUSTER; data.n_rows];
    let demand =
        |_, size| if reject { Demand::new(size, data.width(), &settings) } else { Demand::NONE };
    let mut first = Searcher::default();
    first.search(&index, &data, 0..data.n_rows.min(1), demand, run.simd());
    let cost = first.cost(&index) * data.n_rows as f64;
    run.begin("predicting", data.n_rows as f64);
    let tasks = labels.chunks_mut(ROWS_PER_TASK).zip((0..data.n_rows).step_by(ROWS_PER_TASK));
    run.for_each_with(tasks, cost, Searcher::default, |searcher, (labels, start)| {
        let found = searcher.search(&index, &data, start..start + labels.len(), demand, run.simd());
        for (label, demand) in labels.iter_mut().zip(found) {
            *label = demand.best.cluster().map_or(NO_CLUSTER, |cluster| cluster as i32);
        }
        run.advance(labels.len() as f64);
        Ok(())
    })?;
    Ok(labels)
}

/// One thread's room for searching.
#[derive(Default)]
pub struct Searcher {
    queries: Vec<Query>,
    demands: Vec<Demand>,
    tally: Tally,
}

impl Searcher {
    /// The rows' demands with their best matches. `demand` gets a row and the number of its ones.
    pub fn search(
        &mut self,
        index: &Index,
        data: &Data,
        rows: Range<usize>,
        demand: impl Fn(usize, u32) -> Demand,
        simd: Simd,
    ) -> &[Demand] {
        self.queries.resize_with(self.queries.len().max(rows.len()), || Query::new(data));
        self.demands.clear();
        simd.vectorize(
            #[inline(always)]
            |simd| {
                for (row, query) in rows.zip(&mut self.queries) {
                    index.prepare(data, row, query);
                    self.demands.push(demand(row, query.size));
                }
                index.search(
                    &self.queries[..self.demands.len()],
                    &mut self.demands,
                    &mut self.tally,
                    simd,
                );
            },
        );
        &self.demands
    }

    /// About the nanoseconds that a row like the last ones takes.
    pub fn cost(&self, index: &Index) -> f64 {
        let total: f64 = self.queries.iter().map(|query| index.cost(query)).sum();
        total / self.queries.len().max(1) as f64
    }
}
