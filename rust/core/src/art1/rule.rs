//! Which clusters accept a row and which of them wins, decided exactly.
//!
//! A parameter is compared with the float nearest to a ratio of integers, so 3/5 passes a vigilance
//! of 0.6, and scores tie at a beta of 0.1 where they would in decimals.

use std::cmp::Ordering;

use super::Options;

/// A cluster as one row sees it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Match {
    pub cluster: u32,
    /// The ones that the row and the prototype share.
    pub overlap: u32,
    /// The prototype's ones.
    pub size: u32,
}

impl Match {
    /// A score to reach, which any cluster wins on a tie.
    #[inline(always)]
    pub fn floor(overlap: u32, size: u32) -> Self {
        Self { cluster: u32::MAX, overlap, size }
    }

    #[inline(always)]
    pub fn cluster(self) -> Option<usize> {
        (self.cluster != u32::MAX).then_some(self.cluster as usize)
    }

    /// Whether this scores more, or as much with a lower index.
    #[inline(always)]
    pub fn beats(self, other: Self, beta: f64) -> bool {
        let gain = i64::from(self.overlap) - i64::from(other.overlap);
        let loss = i64::from(other.overlap) * i64::from(self.size)
            - i64::from(self.overlap) * i64::from(other.size);
        // The scores differ with the sign of beta * gain - loss, which rounding seldom hides.
        let (gain, loss) = (gain as f64, loss as f64);
        let difference = beta * gain - loss;
        if difference.abs() > 1e-15 * loss.abs() {
            return difference > 0.0;
        }
        let order = match gain.total_cmp(&0.0) {
            Ordering::Equal => Ordering::Equal,
            Ordering::Greater => beta.total_cmp(&(loss / gain)),
            Ordering::Less => (loss / gain).total_cmp(&beta),
        };
        order.then(other.cluster.cmp(&self.cluster)).is_gt()
    }
}

/// What a cluster needs to win a row: enough overlap, and a score above the best so far.
#[derive(Clone, Copy, Debug)]
pub struct Requirement {
    pub least_overlap: u32,
    /// The best match so far.
    pub best: Match,
    /// Clusters before this one are passed over.
    pub first_cluster: u32,
}

impl Requirement {
    /// Any cluster will do.
    pub const NONE: Self = Self {
        least_overlap: 0,
        best: Match { cluster: u32::MAX, overlap: 0, size: 0 },
        first_cluster: 0,
    };

    /// The tests of learning, for a row with `size` ones in `width` bits.
    #[inline(always)]
    pub fn new(size: u32, width: usize, options: &Options) -> Self {
        let product = options.vigilance * f64::from(size);
        let below = product as u32;
        let may_pass = product - f64::from(below) < 1e-6;
        let passes = may_pass && f64::from(below) / f64::from(size) >= options.vigilance;
        let least_overlap = below + u32::from(!passes);
        let floor = if options.uncommitted_test { size } else { 0 };
        Self { least_overlap, best: Match::floor(floor, width as u32), first_cluster: 0 }
    }

    #[inline(always)]
    pub fn consider(&mut self, candidate: Match, beta: f64) {
        if candidate.overlap >= self.least_overlap
            && candidate.cluster >= self.first_cluster
            && candidate.beats(self.best, beta)
        {
            self.best = candidate;
        }
    }
}
