//! Every way in which a call can fail.

/// The result of a call that can fail.
pub type Result<T> = std::result::Result<T, Error>;

/// Why a call failed. Each message is one line.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The data or an argument is not valid.
    #[error("{0}")]
    Input(String),
    /// A file can be read in more than one way.
    #[error("{cause}")]
    Ambiguous {
        /// What is unclear.
        cause: String,
        /// The option that settles it.
        choice: Choice,
    },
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
    /// The job is past a limit.
    #[error(transparent)]
    Limit(#[from] Limit),
    /// [`Run::cancel`](crate::Run::cancel) was called.
    #[error("the run was cancelled")]
    Cancelled,
}

/// What the caller must say about an ambiguous file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Choice {
    /// Whether it has a header.
    Header,
    /// What separates its cells.
    Separator,
    /// Whether to skip this row of the file, counted from 0.
    SkipRow(usize),
}

/// A limit that a job is past, and what to do instead.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("{}", self.describe(Remedy::advice))]
#[non_exhaustive]
pub struct Limit {
    /// What there is too little of.
    pub resource: Resource,
    /// How much of it the job needs at least, where that is known.
    pub needed: Option<f64>,
    /// How much of it is allowed, where that is known.
    pub allowed: Option<f64>,
    /// Ways around the limit.
    pub remedies: Vec<Remedy>,
    reason: String,
}

/// What a [`Limit`] counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Resource {
    /// Estimated seconds on one core.
    Time,
    /// Bytes.
    Memory,
    /// Rows, variables, states or other parts of the job.
    Size,
    /// Steps of a search that may never succeed.
    Steps,
    /// Threads.
    Threads,
}

/// A way around a [`Limit`]. A front end can word each in terms of its own options.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Remedy {
    /// Raise the time limit.
    MoreTime,
    /// Raise the memory limit.
    MoreMemory,
    /// Lower the memory limit to what the system can give.
    LessMemory,
    /// Estimate the answer from samples.
    Sample,
    /// Use the constraints as they are, not as tables.
    KeepConstraints,
    /// Give the sampler a valid state to start from.
    InitialState,
    /// Let the size of the data choose the search.
    AutoMethod,
    /// Learn from the rows in parts.
    FitInParts,
    /// A change to the job itself, which reads the same in every front end.
    Other(&'static str),
}

impl Remedy {
    /// The remedy as an instruction.
    pub fn advice(self) -> &'static str {
        match self {
            Self::MoreTime => "raise the time limit",
            Self::MoreMemory => "raise the memory limit",
            Self::LessMemory => "lower the memory limit",
            Self::Sample => "estimate the answer by sampling",
            Self::KeepConstraints => "the sampler takes them as they are",
            Self::InitialState => "start from a valid state",
            Self::AutoMethod => "use the automatic method",
            Self::FitInParts => "learn from the rows in parts",
            Self::Other(advice) => advice,
        }
    }
}

impl Limit {
    pub(crate) fn new(resource: Resource, reason: impl Into<String>) -> Self {
        Self { resource, needed: None, allowed: None, remedies: Vec::new(), reason: reason.into() }
    }

    pub(crate) fn needed(self, amount: f64) -> Self {
        Self { needed: Some(amount), ..self }
    }

    pub(crate) fn allowed(self, amount: f64) -> Self {
        Self { allowed: Some(amount), ..self }
    }

    /// The error, with these ways around it.
    pub(crate) fn advise(self, remedies: &[Remedy]) -> Error {
        Self { remedies: remedies.to_vec(), ..self }.into()
    }

    /// The reason and the remedies in one line, each remedy as `advice` words it.
    pub fn describe(&self, advice: impl Fn(Remedy) -> &'static str) -> String {
        let remedies: Vec<_> = self.remedies.iter().copied().map(advice).collect();
        match remedies.as_slice() {
            [] => self.reason.clone(),
            [only] => format!("{}; {only}", self.reason),
            [others @ .., last] => format!("{}; {}, or {last}", self.reason, others.join(", ")),
        }
    }
}

/// Returns [`Error::Input`] with a formatted message.
macro_rules! reject {
    ($($message:tt)*) => {
        return Err($crate::Error::Input(format!($($message)*)))
    };
}
pub(crate) use reject;
