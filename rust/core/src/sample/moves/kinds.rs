//! The kinds of move, by the names that users see.

use std::str::FromStr;

use crate::error::{Error, Result, reject};

/// A way from one valid state to the next.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Move {
    /// An independent draw from a target that was listed or eliminated whole.
    Exact,
    /// One variable, redrawn given the others. Graphs only.
    Gibbs,
    /// An excursion through partial assignments. Graphs only.
    Bridge,
    /// A block, set again from its tightest variable on. Graphs only.
    Regrow,
    /// A small block, redrawn from all its completions. Graphs only.
    Enumerate,
    /// A large block of low width, redrawn by variable elimination. Graphs only.
    Eliminate,
    /// Two states exchanged throughout a cluster of neighbours. Graphs only.
    Cluster,
    /// Bits flipped together so that every parity holds. Graphs only.
    Flip,
    /// A block, proposed from the marginals of warm-up. Functions only.
    Refill,
    /// Two variables exchange their states.
    Swap,
    /// A whole state, proposed from the modes that warm-up found.
    Mixture,
    /// A jump between the best states that warm-up found.
    Hub,
}

impl Move {
    /// Every kind.
    pub const ALL: [Self; 12] = [
        Self::Exact,
        Self::Gibbs,
        Self::Bridge,
        Self::Regrow,
        Self::Enumerate,
        Self::Eliminate,
        Self::Cluster,
        Self::Flip,
        Self::Refill,
        Self::Swap,
        Self::Mixture,
        Self::Hub,
    ];

    /// The variant's name in lower case.
    pub fn name(self) -> String {
        format!("{self:?}").to_lowercase()
    }
}

impl FromStr for Move {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        match Self::ALL.into_iter().find(|kind| kind.name() == name) {
            Some(kind) => Ok(kind),
            None => {
                reject!("there is no move {name:?}; the moves are {:?}", Self::ALL.map(Self::name))
            }
        }
    }
}

/// How often a kind of move was made after warm-up.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Usage {
    /// All attempts.
    pub tried: u64,
    /// Those that changed the state.
    pub changed: u64,
}

/// A kind of move at one size: a depth, a number of variables, or a class of blocks.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Arm {
    pub kind: Move,
    pub size: usize,
}

impl Arm {
    pub fn at_sizes(kind: Move, sizes: impl IntoIterator<Item = usize>) -> Vec<Self> {
        sizes.into_iter().map(|size| Self { kind, size }).collect()
    }
}

/// The sizes that lie below `n`, and then `n` itself if it is at most `largest`.
pub fn sizes_up_to(n: usize, sizes: &[usize], largest: usize) -> Vec<usize> {
    sizes.iter().copied().filter(|&size| size < n).chain((n <= largest).then_some(n)).collect()
}
