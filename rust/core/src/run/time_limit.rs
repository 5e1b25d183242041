//! Refusing a job by its estimated cost, in nanoseconds on one core.

use crate::error::{Error, Result, reject};

const NANOSECONDS_PER_HOUR: f64 = 3600e9;

/// A limit in hours on one core.
#[derive(Clone, Copy, Debug)]
pub struct TimeLimit(f64);

impl TimeLimit {
    pub const DEFAULT_HOURS: f64 = 24.0;

    pub fn hours(hours: f64) -> Result<Self> {
        if hours.is_nan() || hours <= 0.0 {
            reject!("max_hours must be above 0, not {hours}");
        }
        Ok(Self(hours))
    }

    pub fn at_most(self, cost: f64) -> Self {
        Self(self.0.min(cost / NANOSECONDS_PER_HOUR))
    }

    pub fn cost(self) -> f64 {
        self.0 * NANOSECONDS_PER_HOUR
    }

    /// `job` ends where the estimate follows, and `remedy` says what to do instead.
    pub fn check(self, cost: f64, job: &str, remedy: &str) -> Result<()> {
        if cost <= self.cost() {
            return Ok(());
        }
        Err(Error::Limit(format!(
            "{job} {} on one core, and the limit is {} hours; {remedy}, or raise max_hours (--max-hours)",
            describe(cost),
            self.0
        )))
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
