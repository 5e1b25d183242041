//! How much memory a call may take, and taking it without an abort.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use bytemuck::Zeroable;

use super::system::free_memory;
use crate::error::{Error, Limit, Remedy, Resource, Result};

/// Below this many bytes, nobody asks how much memory is free.
pub const SURELY_FREE: usize = 1 << 25;
const MIB: u64 = 1 << 20;

static CLAIMS: Claims = Claims(AtomicU64::new(0));

/// The MiB that the running calls have been promised, in the low half. The high half is the process
/// id, since a forked child has none of its parent's calls.
#[derive(Debug)]
struct Claims(AtomicU64);

impl Claims {
    fn update(&self, mut change: impl FnMut(u64) -> u64) {
        let process = u64::from(std::process::id());
        self.0
            .fetch_update(Relaxed, Relaxed, |packed| {
                let total = if packed >> 32 == process { packed & u64::from(u32::MAX) } else { 0 };
                Some(process << 32 | change(total).min(u32::MAX.into()))
            })
            .expect("the update always gives a value");
    }
}

/// The memory of one run. Memory shows as used only once it is written to, so a run claims what it
/// is about to take, and runs beside it divide the rest.
#[derive(Debug)]
pub struct MemoryBudget {
    limit: Option<usize>,
    claims: &'static Claims,
    /// This run's part of those.
    claimed: AtomicU64,
}

impl MemoryBudget {
    pub fn new(limit: Option<usize>) -> Self {
        Self { limit, claims: &CLAIMS, claimed: AtomicU64::new(0) }
    }

    /// The limit, or a smaller amount that is at least `wanted`. By default it is half of the
    /// memory that is free and unclaimed, and then `wanted` is claimed if it fits.
    pub fn limit_for(&self, wanted: usize) -> usize {
        match self.limit {
            Some(limit) => limit,
            None if wanted <= SURELY_FREE => SURELY_FREE,
            None => self.claim(wanted, free_memory()),
        }
    }

    fn claim(&self, wanted: usize, free: u64) -> usize {
        let (own, mut limit, mut more) = (self.claimed.load(Relaxed), 0, 0);
        self.claims.update(|total| {
            let half = free.saturating_sub(MIB * total.saturating_sub(own)) / 2;
            limit = SURELY_FREE.max(usize::try_from(half).unwrap_or(usize::MAX));
            more = if wanted <= limit { (wanted as u64 / MIB).saturating_sub(own) } else { 0 };
            total + more
        });
        self.claimed.fetch_add(more, Relaxed);
        limit
    }

    /// Refuses `what` if it is past the limit.
    pub fn check(&self, bytes: f64, what: &str, remedies: &[Remedy]) -> Result<()> {
        check_against(self.limit_for(bytes as usize), bytes, what, remedies)
    }
}

impl Drop for MemoryBudget {
    fn drop(&mut self) {
        if let own @ 1.. = *self.claimed.get_mut() {
            self.claims.update(|total| total.saturating_sub(own));
        }
    }
}

/// Refuses `what` if it is past this limit. Raising the limit is always among the remedies.
pub fn check_against(limit: usize, bytes: f64, what: &str, remedies: &[Remedy]) -> Result<()> {
    if bytes <= limit as f64 {
        return Ok(());
    }
    let reason = format!("{what} would take {bytes:.1e} bytes, and the limit is {limit}");
    Err(Limit::new(Resource::Memory, reason)
        .needed(bytes)
        .allowed(limit as f64)
        .advise(&[remedies, &[Remedy::MoreMemory]].concat()))
}

/// Like `vec![0; length]`, which would abort the process if the system refused.
pub fn zeros<T: Zeroable>(length: usize) -> Result<Vec<T>> {
    bytemuck::allocation::try_zeroed_vec(length)
        .map_err(|()| refused(length as f64 * size_of::<T>() as f64, Remedy::Other("ask for less")))
}

/// Fails unless the system gives this many bytes, for work that takes them in many pieces. They are
/// never touched, so asking costs next to nothing.
pub fn ensure_room(bytes: usize) -> Result<()> {
    if bytes > SURELY_FREE {
        std::hint::black_box(zeros::<u8>(bytes)?);
    }
    Ok(())
}

/// The error for memory that the system does not give.
pub fn refused(bytes: f64, remedy: Remedy) -> Error {
    Limit::new(Resource::Memory, format!("the system does not give {bytes:.1e} more bytes"))
        .needed(bytes)
        .advise(&[remedy])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn runs_side_by_side_divide_the_free_memory() {
        static OWN: Claims = Claims(AtomicU64::new(0));
        const GIB: usize = 1 << 30;
        let budget = || MemoryBudget { limit: None, claims: &OWN, claimed: AtomicU64::new(0) };
        let (first, second, free) = (budget(), budget(), 8 << 30);
        // Neither a refusal nor a run's own claim takes anything from it.
        for wanted in [5 * GIB, GIB, 4 * GIB] {
            assert_eq!(first.claim(wanted, free), 4 * GIB);
        }
        assert_eq!(second.claim(3 * GIB, free), 2 * GIB);
        drop(first);
        assert_eq!(second.claim(3 * GIB, free), 4 * GIB);
    }

    #[test]
    fn more_than_the_system_has_is_an_error() {
        assert_eq!(zeros::<u32>(3), Ok(vec![0; 3]));
        for length in [1 << 58, usize::MAX] {
            assert!(matches!(zeros::<f64>(length), Err(Error::Limit(_))));
        }
    }
}
