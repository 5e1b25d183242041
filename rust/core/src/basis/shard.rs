//! Dealing out the tasks of a pass.

/// One of several parts of a pass's candidates.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Shard {
    /// From 0.
    pub index: usize,
    /// The number of parts.
    pub count: usize,
}

impl Shard {
    pub(super) const WHOLE: Self = Self { index: 0, count: 1 };

    /// Whether it takes this one of a series of tasks. They are dealt back and forth, which evens out
    /// a steady rise or fall in their sizes.
    pub(super) fn takes(self, task: usize) -> bool {
        let turn = task % (2 * self.count);
        turn.min(2 * self.count - 1 - turn) == self.index
    }
}
