//! The memory and time that a query may take.

use crate::error::{Error, Limit, Remedy, Resource, Result};
use crate::infer::cost;
use crate::run::{Run, SURELY_FREE, TimeLimit, check_against};

pub const REMEDIES: &[Remedy] = &[Remedy::Sample, Remedy::Other("observe more variables")];

#[derive(Clone, Copy)]
pub struct Limits {
    /// Bytes of tables, or by default the run's limit.
    pub memory: Option<usize>,
    pub time: TimeLimit,
}

impl Limits {
    /// These limits for an attempt that is only of use if it costs at most so many nanoseconds.
    pub fn within(self, cost: f64) -> Self {
        Self { time: self.time.at_most(cost), ..self }
    }

    /// The memory limit, or one that is at least `wanted`.
    pub fn memory_for(self, wanted: usize, run: &Run) -> usize {
        self.memory.unwrap_or_else(|| run.memory().limit_for(wanted))
    }

    /// Refuses a result that is itself larger than the limit. Returns that limit.
    pub fn check_result(self, bytes: f64, what: &str, run: &Run) -> Result<usize> {
        let limit = self.memory_for(bytes as usize, run).max(SURELY_FREE);
        check_against(limit, bytes, what, &[Remedy::Other("ask for less")]).map(|()| limit)
    }

    pub fn too_wide(self, width: usize, entries: f64) -> Error {
        let job = format!("exact inference at width {width} or more would take over");
        let refusal = self.time.check(cost::contraction(entries, 0.0), &job, REMEDIES).err();
        refusal.unwrap_or_else(|| {
            Limit::new(Resource::Time, format!("{job} 300 years")).advise(REMEDIES)
        })
    }
}
