//! Core errors as Python exceptions.

use bitlore::Error;
use pyo3::exceptions::PyKeyboardInterrupt;
use pyo3::{PyResult, import_exception};

import_exception!(bitlore._base.errors, ImpossibleEvidenceError);
import_exception!(bitlore._base.errors, InputError);
import_exception!(bitlore._base.errors, LimitError);
import_exception!(bitlore._base.errors, NotBinaryError);

pub trait OrRaise<T> {
    fn or_raise(self) -> PyResult<T>;
}

impl<T> OrRaise<T> for bitlore::Result<T> {
    fn or_raise(self) -> PyResult<T> {
        self.map_err(|error| match error {
            Error::Input(message) => InputError::new_err(message),
            Error::NotBinary { row, column } => NotBinaryError::new_err((row, column)),
            Error::Impossible(message) => ImpossibleEvidenceError::new_err(message),
            Error::Limit(message) => LimitError::new_err(message),
            Error::Cancelled => PyKeyboardInterrupt::new_err(()),
        })
    }
}
