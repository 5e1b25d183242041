//! Thread pools that keep working in a forked child.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

use rayon::{ThreadPool, ThreadPoolBuilder};

use crate::error::{Limit, Remedy, Resource, Result};

/// Pools by process id and size. A fork copies a pool without its threads, so the child must
/// neither use nor drop its parent's.
static POOLS: Mutex<BTreeMap<(u32, usize), Arc<Pool>>> = Mutex::new(BTreeMap::new());

/// The cores that this process may use: those of its affinity mask, within its cgroups' CPU quotas.
pub fn cores() -> usize {
    // Cached, since the look-up reads files; not in a `OnceLock`, which a fork can leave locked.
    // The high half is the process id, as a forked child may be given other cores.
    static CORES: AtomicU64 = AtomicU64::new(0);
    let process = u64::from(std::process::id());
    if CORES.load(Relaxed) >> 32 != process {
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        CORES.store(process << 32 | cores as u64, Relaxed);
    }
    CORES.load(Relaxed) as u32 as usize
}

/// More threads than this would only cost memory.
pub fn max_threads() -> usize {
    cores().max(64)
}

/// Threads that help the callers of all runs of one size.
pub struct Pool {
    pub threads: ThreadPool,
    idle: AtomicUsize,
}

/// The right to one idle thread, until dropped.
pub struct Reservation<'a>(&'a Pool);

impl Pool {
    pub fn shared(size: usize) -> Result<Arc<Self>> {
        // Never wait for the lock: its holder may be a thread that a fork left behind.
        let Ok(mut pools) = POOLS.try_lock() else {
            return Self::start(size);
        };
        let key = (std::process::id(), size);
        if let Some(pool) = pools.get(&key) {
            return Ok(pool.clone());
        }
        let pool = Self::start(size)?;
        pools.insert(key, pool.clone());
        Ok(pool)
    }

    fn start(size: usize) -> Result<Arc<Self>> {
        let threads = ThreadPoolBuilder::new()
            .num_threads(size)
            .thread_name(|index| format!("bitlore-{index}"))
            .build()
            .map_err(|error| {
                Limit::new(Resource::Threads, format!("cannot start threads ({error})"))
                    .needed(size as f64)
                    .advise(&[Remedy::Other("ask for fewer")])
            })?;
        Ok(Arc::new(Self { threads, idle: AtomicUsize::new(size) }))
    }

    /// Work is only given to idle threads, or a short call would queue behind a long one.
    pub fn reserve(&self) -> Option<Reservation<'_>> {
        self.idle.fetch_update(Relaxed, Relaxed, |idle| idle.checked_sub(1)).ok()?;
        Some(Reservation(self))
    }
}

impl Drop for Reservation<'_> {
    fn drop(&mut self) {
        self.0.idle.fetch_add(1, Relaxed);
    }
}
