//! A change that a move proposes, for the Metropolis-Hastings test to accept or refuse.

/// New states for some variables, each different from the present one.
#[derive(Default)]
pub struct Proposal {
    pub changes: Vec<(u32, u32)>,
    /// The log of the chance of proposing the way back, over that of proposing this.
    pub log_correction: f64,
}

impl Proposal {
    #[inline]
    pub fn clear(&mut self) {
        self.changes.clear();
        self.log_correction = 0.0;
    }

    /// Proposes nothing if either variable lacks the other's state.
    #[inline]
    pub fn swap(&mut self, state: &[u32], sizes: &[usize], first: usize, second: usize) {
        self.clear();
        let (a, b) = (state[first], state[second]);
        if a != b && (a as usize) < sizes[second] && (b as usize) < sizes[first] {
            self.changes.extend([(first as u32, b), (second as u32, a)]);
        }
    }

    pub fn replace(&mut self, old: &[u32], new: &[u32]) {
        self.clear();
        let changed = (0..).zip(new.iter().copied()).zip(old).filter(|((_, new), old)| new != *old);
        self.changes.extend(changed.map(|pair| pair.0));
    }
}
