//! Refusing a job by its estimated cost, in nanoseconds on one core.

use crate::error::{Limit, Remedy, Resource, Result, reject};

const NANOSECONDS_PER_HOUR: f64 = 3600e9;

/// A limit in hours on one core.
#[derive(Clone, Copy, Debug)]
pub struct TimeLimit(f64);

impl TimeLimit {
    pub const DEFAULT_HOURS: f64 = 24.0;

    pub fn hours(hours: f64) -> Result<Self> {
        if hours.is_nan() || hours <= 0.0 {
            reject!("the time limit must be above 0 hours, not {hours}");
        }
        Ok(Self(hours))
    }

    pub fn at_most(self, cost: f64) -> Self {
        Self(self.0.min(cost / NANOSECONDS_PER_HOUR))
    }

    pub fn cost(self) -> f64 {
        self.0 * NANOSECONDS_PER_HOUR
    }

    /// `job` ends where the estimate follows, and `remedies` say what to do instead.
    pub fn check(self, cost: f64, job: &str, remedies: &[Remedy]) -> Result<()> {
        if cost <= self.cost() {
            return Ok(());
        }
        let reason =
            format!("{job} {} on one core, and the limit is {} hours", describe(cost), self.0);
        let limit =
            Limit::new(Resource::Time, reason).needed(cost / 1e9).allowed(self.cost() / 1e9);
        Err(limit.advise(&[remedies, &[Remedy::MoreTime]].concat()))
    }
}

/// A cost as people would say it.
fn describe(cost: f64) -> String {
    let seconds = cost / 1e9;
    let units =
        [("years", 365.25 * 86400.0), ("days", 86400.0), ("hours", 3600.0), ("minutes", 60.0)];
    let (unit, size) =
        units.into_iter().find(|unit| seconds >= 2.0 * unit.1).unwrap_or(("seconds", 1.0));
    match seconds / size {
        amount @ 1.5..1e6 => format!("{amount:.0} {unit}"),
        amount => format!("{amount:.1e} {unit}"),
    }
}
