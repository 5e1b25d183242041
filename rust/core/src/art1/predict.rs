//! Finding the best cluster of many rows, with the prototypes left as they are.

use std::ops::Range;

use super::index::Index;
use super::query::RowQuery;
use super::rows::{CodedRows, Rows};
use super::rule::Requirement;
use super::{NO_CLUSTER, Options};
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
    options: Options,
    reject: bool,
    run: &Run,
) -> Result<Vec<i32>> {
    options.check()?;
    let data = CodedRows::new(rows, options.complement)?;
    let index = Index::new(prototypes, &data, options.beta, run)?;
    let mut labels = vec![NO_CLUSTER; data.n_rows];
    let requirement = |_, size| {
        if reject { Requirement::new(size, data.width(), &options) } else { Requirement::NONE }
    };
    let mut first = RowSearcher::default();
    first.search(&index, &data, 0..data.n_rows.min(1), requirement, run.simd());
    let cost = first.cost(&index) * data.n_rows as f64;
    run.begin("predicting", data.n_rows as f64);
    let tasks = labels.chunks_mut(ROWS_PER_TASK).zip((0..data.n_rows).step_by(ROWS_PER_TASK));
    run.for_each_with(tasks, cost, RowSearcher::default, |searcher, (labels, start)| {
        let found =
            searcher.search(&index, &data, start..start + labels.len(), requirement, run.simd());
        for (label, requirement) in labels.iter_mut().zip(found) {
            *label = requirement.best.cluster().map_or(NO_CLUSTER, |cluster| cluster as i32);
        }
        run.advance(labels.len() as f64);
        Ok(())
    })?;
    Ok(labels)
}

/// One thread's buffers for searching.
#[derive(Default)]
pub struct RowSearcher {
    queries: Vec<RowQuery>,
    requirements: Vec<Requirement>,
    tally: Tally,
}

impl RowSearcher {
    /// Each row's requirement with its best match. `requirement` gets a row and its count of ones.
    pub fn search(
        &mut self,
        index: &Index,
        data: &CodedRows,
        rows: Range<usize>,
        requirement: impl Fn(usize, u32) -> Requirement,
        simd: Simd,
    ) -> &[Requirement] {
        self.queries.resize_with(self.queries.len().max(rows.len()), || RowQuery::new(data));
        self.requirements.clear();
        simd.vectorize(
            #[inline(always)]
            |_| {
                for (row, query) in rows.zip(&mut self.queries) {
                    index.prepare(data, row, query);
                    self.requirements.push(requirement(row, query.size));
                }
            },
        );
        self.search_prepared(index, simd)
    }

    /// Apart from [`Self::search`], so that this large loop is not compiled for each of its callers.
    fn search_prepared(&mut self, index: &Index, simd: Simd) -> &[Requirement] {
        let queries = &self.queries[..self.requirements.len()];
        simd.vectorize(
            #[inline(always)]
            |simd| index.search(queries, &mut self.requirements, &mut self.tally, simd),
        );
        &self.requirements
    }

    /// About the nanoseconds that a row like the last ones takes.
    pub fn cost(&self, index: &Index) -> f64 {
        let total: f64 = self.queries.iter().map(|query| index.cost(query)).sum();
        total / self.queries.len().max(1) as f64
    }
}
