//! Calling back into Python from the core.

use std::sync::{Arc, Mutex, PoisonError};

use bitlore::Error;
use pyo3::prelude::*;

/// The exception that ended a call, kept whole while the core unwinds.
#[derive(Clone, Default)]
pub struct Failure(Arc<Mutex<Option<PyErr>>>);

impl Failure {
    pub fn catch<T>(&self, job: impl FnOnce(Python) -> PyResult<T>) -> bitlore::Result<T> {
        Python::attach(job).map_err(|error| {
            *self.0.lock().unwrap_or_else(PoisonError::into_inner) = Some(error);
            Error::Cancelled
        })
    }

    /// The exception that was caught, if there was one, and otherwise the outcome.
    pub fn or<T>(&self, outcome: PyResult<T>) -> PyResult<T> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).take().map_or(outcome, Err)
    }
}
