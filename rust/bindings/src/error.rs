//! Core errors as Python exceptions.

use bitlore::{Choice, Error, Remedy};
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
            Error::Ambiguous { cause, choice } => InputError::new_err(cause + &option(choice)),
            Error::NotBinary { row, column } => NotBinaryError::new_err((row, column)),
            Error::Impossible(message) => ImpossibleEvidenceError::new_err(message),
            Error::Limit(limit) => LimitError::new_err(limit.describe(advice)),
            Error::Cancelled => PyKeyboardInterrupt::new_err(()),
            other => InputError::new_err(other.to_string()),
        })
    }
}

/// A remedy in terms of the Python arguments and the command's flags.
fn advice(remedy: Remedy) -> &'static str {
    match remedy {
        Remedy::MoreTime => "raise max_hours (--max-hours)",
        Remedy::MoreMemory => "raise memory_limit (see bitlore.memory_limit, or --memory-limit)",
        Remedy::LessMemory => "lower memory_limit (--memory-limit)",
        Remedy::Sample => "estimate the answer with bitlore.sample (bitlore sample)",
        Remedy::KeepConstraints => "bitlore.sample and save take them as they are",
        Remedy::InitialState => "pass a valid state as initial",
        Remedy::AutoMethod => "use method=\"auto\" (--method auto)",
        Remedy::FitInParts => "give the rows to partial_fit in parts",
        other => other.advice(),
    }
}

/// The argument and the flag that settle an ambiguous file.
fn option(choice: Choice) -> String {
    match choice {
        Choice::Header => "; pass header=True (--header) or header=False (--no-header)".into(),
        Choice::Separator => "; say which it is with sep (--sep)".into(),
        Choice::SkipRow(row) => format!(
            "; leave the second out with skip_rows=[{row}] (--skip-rows {row},) or keep it as a \
             row with skip_rows=0"
        ),
        _ => String::new(),
    }
}
