//! The shards of a basis search, run by a Python object.

use bitlore::basis::{self, Job, Operator, Prior, Shard};
use pyo3::prelude::*;

use crate::bits::Bits;
use crate::failure::Failure;
use crate::operators::{Columns, Weights, as_slice, from_columns, prior, to_columns};
use crate::run::Runner;

/// A job's variables, order, weighed variables and start, and whether its prior is sparse.
type JobParts = (Vec<Columns>, usize, Vec<Columns>, Vec<Columns>, bool);

pub struct Shards {
    /// It has the methods `start` and `poll`.
    pub object: Py<PyAny>,
    pub count: usize,
    pub failure: Failure,
}

impl basis::Shards for Shards {
    fn count(&self) -> usize {
        self.count
    }

    fn start(&self, job: &Job) -> bitlore::Result<()> {
        let [variables, weighed, start] =
            [&job.variables, &job.weighed, &job.start].map(|each| to_columns(each.iter().copied()));
        let job: JobParts = (variables, job.max_order, weighed, start, job.prior == Prior::Sparse);
        self.failure.catch(|py| self.object.call_method1(py, "start", (job,)).map(drop))
    }

    fn poll(&self) -> bitlore::Result<Option<Vec<Operator>>> {
        self.failure.catch(|py| {
            let found: Option<Vec<Columns>> = self.object.call_method0(py, "poll")?.extract(py)?;
            found.map(from_columns).transpose()
        })
    }
}

#[pyfunction]
pub fn score_shard(
    py: Python,
    bits: &Bits,
    weights: Weights,
    job: JobParts,
    shard: (usize, usize),
    runner: &Runner,
) -> PyResult<Vec<Columns>> {
    let (weights, shard) = (as_slice(&weights)?, Shard { index: shard.0, count: shard.1 });
    let job = Job {
        variables: from_columns(job.0)?,
        max_order: job.1,
        weighed: from_columns(job.2)?,
        start: from_columns(job.3)?,
        prior: prior(job.4),
    };
    runner.call(py, |run| basis::score_shard(&bits.0, weights, &job, shard, run)).map(to_columns)
}
