//! Threads, progress and cancellation for long calls.

mod memory;
mod pool;
mod system;
mod time_limit;

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

pub(crate) use self::memory::{
    MemoryBudget, SURELY_FREE, check_against, ensure_room, refused, zeros,
};
use self::pool::Pool;
pub(crate) use self::time_limit::TimeLimit;
use crate::bits::Simd;
use crate::error::{Error, Result, reject};

/// Waking threads costs more than it saves on a job shorter than this many nanoseconds.
const MIN_PARALLEL_COST: f64 = 300e3;

/// Works through a queue of tasks until it is empty.
type Drain<'a> = dyn Fn(&mut dyn FnMut()) + Sync + 'a;

/// How far a call has come.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Progress {
    /// What the call is doing, such as "pass 2, order 4".
    pub stage: String,
    /// The share of this stage that is done, from 0 to 1.
    pub fraction: f64,
}

/// The threads, memory and vector level of a call, and the means to watch or stop it from another
/// thread. Threads and vector level change no result.
///
/// ```
/// use bitlore::basis::{Options, best_basis};
/// use bitlore::{Error, Run, bits::BitMatrix};
///
/// let run = Run::new()?.with_threads(2)?;
/// let data = BitMatrix::pack(&[0u8, 1, 1, 0], 2, &run)?;
/// run.cancel();
/// assert_eq!(best_basis(&data, None, Options::default(), &run), Err(Error::Cancelled));
/// # Ok::<(), Error>(())
/// ```
#[derive(Debug)]
pub struct Run {
    threads: usize,
    simd: Simd,
    is_muted: bool,
    memory: Arc<MemoryBudget>,
    shared: Arc<Shared>,
}

#[derive(Debug, Default)]
struct Shared {
    cancelled: AtomicBool,
    /// The stage's name and its total cost.
    stage: Mutex<(String, f64)>,
    cost_done: AtomicU64,
}

impl Run {
    /// Uses every core, and the vector level that [`Simd::from_environment`] gives.
    pub fn new() -> Result<Self> {
        Ok(Self {
            threads: pool::cores(),
            simd: Simd::from_environment()?,
            is_muted: false,
            memory: Arc::new(MemoryBudget::new(None)),
            shared: Arc::default(),
        })
    }

    /// Uses at most this many threads.
    pub fn with_threads(self, threads: usize) -> Result<Self> {
        if threads == 0 {
            reject!("the number of threads must be at least 1");
        }
        let threads = threads.min(pool::max_threads());
        Ok(Self { threads, ..self })
    }

    /// Uses this vector level.
    pub fn with_simd(self, simd: Simd) -> Self {
        Self { simd, ..self }
    }

    /// Lets a call take this many bytes for its tables or its result. By default, that is half of
    /// the memory that the process can still get and that no other run has claimed.
    pub fn with_memory_limit(self, bytes: usize) -> Self {
        Self { memory: Arc::new(MemoryBudget::new(Some(bytes))), ..self }
    }

    /// The bytes that a call may take now.
    pub fn memory_limit(&self) -> usize {
        self.memory.limit_for(usize::MAX)
    }

    /// The most threads that a call uses.
    pub fn threads(&self) -> usize {
        self.threads
    }

    /// The vector level that kernels use.
    pub fn simd(&self) -> Simd {
        self.simd
    }

    /// Makes every call on this run return [`Error::Cancelled`] within milliseconds.
    pub fn cancel(&self) {
        self.shared.cancelled.store(true, Relaxed);
    }

    /// The current stage and how much of it is done.
    pub fn progress(&self) -> Progress {
        let (stage, cost) = &*lock(&self.shared.stage);
        Progress {
            stage: stage.clone(),
            fraction: (self.shared.cost_done.load(Relaxed) as f64 / cost.max(1.0)).min(1.0),
        }
    }

    /// This run on fewer threads. With one, work stays on the thread that starts it.
    pub(crate) fn narrowed(&self, threads: usize) -> Self {
        Self { threads: self.threads.min(threads), ..self.linked() }
    }

    /// This run for the steps of a larger job, which reports its own progress.
    pub(crate) fn muted(&self) -> Self {
        Self { is_muted: true, ..self.linked() }
    }

    fn linked(&self) -> Self {
        Self { memory: self.memory.clone(), shared: self.shared.clone(), ..*self }
    }

    pub(crate) fn memory(&self) -> &Arc<MemoryBudget> {
        &self.memory
    }

    #[inline]
    pub(crate) fn check(&self) -> Result<()> {
        match self.shared.cancelled.load(Relaxed) {
            true => Err(Error::Cancelled),
            false => Ok(()),
        }
    }

    /// Starts a stage, whose calls to [`Self::advance`] will add up to about `cost`.
    pub(crate) fn begin(&self, stage: impl Into<String>, cost: f64) {
        if self.is_muted {
            return;
        }
        let mut current = lock(&self.shared.stage);
        *current = (stage.into(), cost);
        self.shared.cost_done.store(0, Relaxed);
    }

    pub(crate) fn advance(&self, cost: f64) {
        if !self.is_muted {
            self.shared.cost_done.fetch_add(cost as u64, Relaxed);
        }
    }

    /// Hands the tasks out in order, each to the next free thread, and stops at the first error.
    /// `cost` estimates all of them together, in nanoseconds on one core.
    pub(crate) fn for_each<Task>(
        &self,
        tasks: impl Iterator<Item = Task> + Send,
        cost: f64,
        work: impl Fn(Task) -> Result<()> + Sync,
    ) -> Result<()> {
        self.for_each_with(tasks, cost, || (), |(), task| work(task))?;
        Ok(())
    }

    /// Like [`Self::for_each`], with a state for each thread that gets a task. Returns the states.
    pub(crate) fn for_each_with<Task, State: Send>(
        &self,
        tasks: impl Iterator<Item = Task> + Send,
        cost: f64,
        new_state: impl Fn() -> State + Sync,
        work: impl Fn(&mut State, Task) -> Result<()> + Sync,
    ) -> Result<Vec<State>> {
        let most_tasks = tasks.size_hint().1.unwrap_or(usize::MAX);
        let queue = Mutex::new(Some(tasks));
        let next_task = || lock(&queue).as_mut()?.next();
        let outcomes = Mutex::new(Vec::new());
        self.share(most_tasks, cost, &|before_task: &mut dyn FnMut()| {
            let mut state = None;
            let outcome = std::iter::from_fn(next_task).try_for_each(|task| {
                self.check()?;
                before_task();
                work(state.get_or_insert_with(&new_state), task)
            });
            *lock(&queue) = None;
            lock(&outcomes).extend(outcome.map(|()| state).transpose());
        })?;
        lock(&outcomes).drain(..).collect()
    }

    /// Calls `drain` on this thread, and on more where that pays. `drain` must call its argument
    /// before each task. It is not generic, so that the pool's code is compiled only once.
    fn share(&self, most_tasks: usize, cost: f64, drain: &Drain) -> Result<()> {
        let mut helpers_wanted = self.threads.min(most_tasks).saturating_sub(1);
        if helpers_wanted == 0 || cost < MIN_PARALLEL_COST {
            drain(&mut || {});
        } else {
            // The caller works too, and is joined by threads as other calls let go of them.
            let pool = Pool::shared(self.threads - 1)?;
            pool.threads.in_place_scope(|scope| {
                drain(&mut || {
                    while helpers_wanted > 0
                        && let Some(reservation) = pool.reserve()
                    {
                        helpers_wanted -= 1;
                        scope.spawn(|_| {
                            drain(&mut || {});
                            drop(reservation);
                        });
                    }
                });
            });
        }
        Ok(())
    }
}

/// Locks without a second panic: the one that poisoned the mutex is already on its way up.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_task_runs_once() {
        for threads in [1, 2, 7] {
            let run = Run::new().unwrap().with_threads(threads).unwrap();
            let record = |seen: &mut Vec<u32>, task| {
                seen.push(task);
                Ok(())
            };
            let mut seen = run.for_each_with(0..999, 1e9, Vec::new, record).unwrap().concat();
            seen.sort_unstable();
            assert_eq!(seen, (0..999).collect::<Vec<_>>());
        }
    }

    #[test]
    fn an_error_or_a_cancel_ends_an_endless_queue() {
        let run = Run::new().unwrap().with_threads(3).unwrap();
        let failed = run.for_each(0u64.., 1e9, |task| match task {
            50 => reject!("broken"),
            _ => Ok(()),
        });
        assert_eq!(failed, Err(Error::Input("broken".into())));

        let cancelled = run.for_each(0u64.., 1e9, |_| {
            run.cancel();
            Ok(())
        });
        assert_eq!(cancelled, Err(Error::Cancelled));
    }

    #[test]
    fn a_call_does_not_wait_for_threads_that_another_holds() {
        let long = Run::new().unwrap().with_threads(2).unwrap();
        let short = Run::new().unwrap().with_threads(2).unwrap();
        let started = AtomicU64::new(0);
        std::thread::scope(|scope| {
            scope.spawn(|| {
                long.for_each(0u64.., 1e9, |_| {
                    started.fetch_add(1, Relaxed);
                    Ok(())
                })
            });
            while started.load(Relaxed) < 10_000 {
                std::thread::yield_now();
            }
            assert_eq!(short.for_each(0..9, 1e9, |_| Ok(())), Ok(()));
            long.cancel();
        });
    }

    #[test]
    fn progress_restarts_with_each_stage() {
        let run = Run::new().unwrap();
        run.begin("first", 400.0);
        run.advance(100.0);
        assert_eq!(run.progress().fraction, 0.25);
        run.begin("second", 10.0);
        let stage = "second".to_string();
        assert_eq!(run.progress(), Progress { stage, fraction: 0.0 });
    }
}
