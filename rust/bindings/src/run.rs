//! Running a core call without the GIL, while watching for Ctrl-C and reporting progress.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant};

use bitlore::Run;
use pyo3::prelude::*;

use crate::error::OrRaise;

const POLL_INTERVAL: Duration = Duration::from_millis(50);
/// A job that reads fewer cells than this, once each, ends before anyone could interrupt it.
const QUICK_CELLS: usize = 1 << 20;

/// The thread count, memory limit and progress callback for some calls.
#[pyclass(frozen, module = "bitlore._core")]
pub struct Runner {
    n_threads: Option<usize>,
    on_progress: Option<Py<PyAny>>,
    memory_limit: Option<usize>,
}

#[pymethods]
impl Runner {
    #[new]
    fn new(
        n_threads: Option<usize>,
        on_progress: Option<Py<PyAny>>,
        memory_limit: Option<usize>,
    ) -> Self {
        Self { n_threads, on_progress, memory_limit }
    }

    fn n_threads(&self) -> PyResult<usize> {
        Ok(self.new_run()?.threads())
    }

    fn memory_limit(&self) -> PyResult<usize> {
        Ok(self.new_run()?.memory_limit())
    }
}

impl Runner {
    /// Runs a job on a thread of its own, so that this one can answer to Python.
    pub fn call<T: Send>(
        &self,
        py: Python,
        job: impl FnOnce(&Run) -> bitlore::Result<T> + Send,
    ) -> PyResult<T> {
        self.call_sized(py, usize::MAX, job)
    }

    /// Like [`Self::call`] for a job whose time follows `cells`, which spares small ones the thread.
    pub fn call_sized<T: Send>(
        &self,
        py: Python,
        cells: usize,
        job: impl FnOnce(&Run) -> bitlore::Result<T> + Send,
    ) -> PyResult<T> {
        let mut outcome = None;
        self.execute(py, cells, Box::new(|run| outcome = Some(job(run))))?;
        outcome.expect("the job has ended").or_raise()
    }

    /// Not generic, so that the code for threads and channels is compiled only once.
    fn execute(
        &self,
        py: Python,
        cells: usize,
        job: Box<dyn FnOnce(&Run) + Send + '_>,
    ) -> PyResult<()> {
        let run = &self.new_run()?;
        py.detach(|| {
            if cells < QUICK_CELLS {
                job(run);
                return Ok(());
            }
            std::thread::scope(|scope| {
                let (sender, receiver) = mpsc::channel();
                let worker = std::thread::Builder::new().spawn_scoped(scope, move || {
                    job(run);
                    sender.send(()).is_ok()
                })?;
                loop {
                    match receiver.recv_timeout(POLL_INTERVAL) {
                        Ok(()) => return Ok(()),
                        Err(RecvTimeoutError::Timeout) => {
                            Python::attach(|py| self.poll(py, run))
                                .inspect_err(|_| run.cancel())?;
                        }
                        Err(RecvTimeoutError::Disconnected) => std::panic::resume_unwind(
                            worker.join().expect_err("no result was sent"),
                        ),
                    }
                }
            })
        })
    }

    fn new_run(&self) -> PyResult<Run> {
        let mut run = Run::new().or_raise()?;
        if let Some(bytes) = self.memory_limit {
            run = run.with_memory_limit(bytes);
        }
        match self.n_threads {
            Some(threads) => run.with_threads(threads).or_raise(),
            None => Ok(run),
        }
    }

    fn poll(&self, py: Python, run: &Run) -> PyResult<()> {
        py.check_signals()?;
        let progress = run.progress();
        if let Some(callback) = self.on_progress.as_ref().filter(|_| !progress.stage.is_empty()) {
            callback.call1(py, (progress.stage, progress.fraction))?;
        }
        Ok(())
    }
}

/// A run for a job that keeps the caller's thread and the GIL, and so has to poll by itself.
pub struct Watch {
    pub run: Run,
    runner: Py<Runner>,
    started: Instant,
    /// The intervals that had passed at the last report.
    reported: AtomicU64,
}

impl Watch {
    pub fn new(runner: &Bound<Runner>) -> PyResult<Self> {
        let (run, runner) = (runner.get().new_run()?, runner.clone().unbind());
        Ok(Self { run, runner, started: Instant::now(), reported: AtomicU64::new(0) })
    }

    /// Cheap enough to follow every call into Python.
    pub fn poll(&self, py: Python) -> PyResult<()> {
        let intervals = self.started.elapsed().div_duration_f64(POLL_INTERVAL) as u64;
        if self.reported.swap(intervals, Relaxed) == intervals {
            return Ok(());
        }
        // Other Python threads get a turn even if the job runs no bytecode.
        py.detach(std::thread::yield_now);
        self.runner.get().poll(py, &self.run)
    }
}
