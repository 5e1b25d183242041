//! A tree turned into a flat list of steps on one stretch of memory.

mod broadcast;
mod compile;
mod execute;
mod kernel;
mod lanes;
mod leaf;
mod loops;
mod memory;
mod semiring;

use std::ops::Range;

pub use self::execute::{Domain, Sweep, Workspace};
pub use self::lanes::{LANES, LaneProgram};
use self::leaf::Leaf;
use self::loops::Loops;

/// What a program leaves behind, beside the root's table.
#[derive(Clone, Copy, PartialEq)]
pub enum Goal {
    Root,
    /// Every table on the way, to choose states from.
    Choices,
    /// Each variable's marginal, by one pass back.
    Marginals,
}

/// A table in memory.
pub struct Slot {
    pub range: Range<usize>,
    /// Slowest first. Empty for the slots of the pass back, which nobody reads by variable.
    pub scope: Vec<usize>,
}

/// The slot of the constant 1, so that a sum over one table is a contraction with it.
const ONE: usize = 0;

enum Instruction {
    Load(Leaf),
    Contract { loops: usize, parts: [usize; 3], slots: [usize; 3], is_max: bool },
}

/// A step of the pass forward that takes variables away.
pub struct Choice {
    pub result: usize,
    pub inputs: [usize; 2],
    pub is_max: bool,
}

pub struct Program {
    pub goal: Goal,
    pub slots: Vec<Slot>,
    /// The sliced variables and their sizes.
    pub sliced: Vec<(usize, usize)>,
    pub root: usize,
    /// The slot of each variable's marginal, unless it is sliced.
    pub marginals: Vec<Option<usize>>,
    /// In the order made.
    pub choices: Vec<Choice>,
    steps: Vec<Instruction>,
    /// The steps from here on are the pass back.
    n_forward: usize,
    loops: Vec<Loops>,
    /// Tables with their derivatives.
    pairs: Vec<[usize; 2]>,
    n_entries: usize,
}

impl Program {
    pub fn peak_memory(&self) -> usize {
        self.n_entries.saturating_mul(size_of::<f64>())
    }

    /// The state of each sliced variable in one slice.
    pub fn slice_states(&self, mut slice: usize) -> Vec<usize> {
        let mut next = |&(_, size): &(usize, usize)| {
            let state = slice % size;
            slice /= size;
            state
        };
        self.sliced.iter().map(&mut next).collect()
    }
}
