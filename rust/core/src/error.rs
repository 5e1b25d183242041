//! Every way in which a call can fail.

/// The result of a call that can fail.
pub type Result<T> = std::result::Result<T, Error>;

/// Why a call failed. Each message is one line.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    /// The data or an argument is not valid.
    #[error("{0}")]
    Input(String),
    /// A cell breaks the rule that binary data is all 0 and 1, or all -1 and +1.
    #[error("row {row}, column {column}: binary data holds only 0 and 1, or only -1 and +1")]
    NotBinary {
        /// The cell's row, from 0.
        row: usize,
        /// The cell's column, from 0.
        column: usize,
    },
    /// The evidence has probability zero, or with no evidence, every assignment has.
    #[error("{0}")]
    Impossible(String),
    /// The job is past a limit. The message gives the cost, the limit and what to do instead.
    #[error("{0}")]
    Limit(String),
    /// [`Run::cancel`](crate::Run::cancel) was called.
    #[error("the run was cancelled")]
    Cancelled,
}

/// Returns [`Error::Input`] with a formatted message.
macro_rules! reject {
    ($($message:tt)*) => {
        return Err($crate::Error::Input(format!($($message)*)))
    };
}
pub(crate) use reject;
