//! Setting a block of variables in turn, always the one with the fewest allowed states.
//!
//! The order depends on the partial assignment and on the block's own order alone, which is what
//! keeps the block moves exact.

use rand::seq::SliceRandom;

use super::model::UNSET;
use super::partial::PartialAssignment;
use crate::math::random::Rng;

const DONE: u64 = u64::MAX;

pub struct Backtracker {
    block: Vec<u32>,
    /// Each variable's place in the block, or `UNSET`.
    places: Vec<u32>,
    /// A tournament tree whose root is the least key. A key is a count of allowed states in its
    /// high half, and a place in its low half.
    tree: Vec<u64>,
    /// Old keys, and for each variable that was set, how many there were before.
    trail: Vec<u64>,
    marks: Vec<usize>,
}

/// What a search does at its nodes.
pub trait Visitor {
    /// May reorder a variable's options, of which the last is tried first. False ends the search.
    fn branch(
        &mut self,
        partial: &PartialAssignment,
        variable: usize,
        options: &mut [(u32, f64)],
    ) -> bool;
    /// Sees a completion and its log weight. False ends the search, and leaves the assignment so.
    fn complete(&mut self, partial: &PartialAssignment, log_weight: f64) -> bool;
}

#[derive(Clone, Copy, PartialEq)]
pub enum Ending {
    Exhausted,
    AtBranch,
    AtCompletion,
}

impl Backtracker {
    pub fn new(n: usize) -> Self {
        let (tree, trail, marks) = Default::default();
        Self { block: Vec::new(), places: vec![UNSET; n], tree, trail, marks }
    }

    pub fn block(&self) -> &[u32] {
        &self.block
    }

    /// A variable's place in the block, or a number past its end.
    #[inline]
    pub fn place(&self, variable: u32) -> usize {
        self.places[variable as usize] as usize
    }

    /// Makes the block all variables, in a random order.
    pub fn choose_all(&mut self, rng: &mut Rng) {
        let mut order: Vec<_> = (0..self.places.len()).collect();
        order.shuffle(rng);
        self.clear();
        order.into_iter().for_each(|variable| self.add(variable));
    }

    /// Starts a new block.
    pub fn clear(&mut self) {
        self.block.drain(..).for_each(|variable| self.places[variable as usize] = UNSET);
    }

    /// Adds a variable, unless the block has it.
    #[inline]
    pub fn add(&mut self, variable: usize) {
        if self.places[variable] == UNSET {
            self.places[variable] = self.block.len() as u32;
            self.block.push(variable as u32);
        }
    }

    /// Unsets the block, and finds its first variable.
    pub fn open(&mut self, partial: &mut PartialAssignment) {
        self.empty(partial);
        let size = self.block.len();
        self.tree.clear();
        self.tree.resize(size.max(1), DONE);
        let keys =
            (0..).zip(&self.block).map(|(place, &at)| key(partial.count(at as usize), place));
        self.tree.extend(keys);
        for node in (1..size).rev() {
            self.tree[node] = self.tree[2 * node].min(self.tree[2 * node + 1]);
        }
        self.trail.clear();
        self.marks.clear();
        partial.spend(20 + 10 * size as u64);
    }

    pub fn empty(&self, partial: &mut PartialAssignment) {
        for &variable in &self.block {
            if partial.values[variable as usize] != UNSET {
                partial.unset(variable as usize);
            }
        }
    }

    /// Closes the block with these values, in its order.
    pub fn fill(&self, partial: &mut PartialAssignment, values: &[u32]) {
        self.empty(partial);
        self.block.iter().zip(values).for_each(|(&at, &value)| partial.set(at as usize, value));
    }

    /// The next variable and its place.
    #[inline]
    pub fn next(&self) -> Option<(usize, usize)> {
        let place = *self.tree.get(1).filter(|&&key| key != DONE)? as u32 as usize;
        Some((self.block[place] as usize, place))
    }

    pub fn assign(&mut self, partial: &mut PartialAssignment, variable: usize, value: u32) {
        partial.set(variable, value);
        let mark = self.trail.len();
        self.marks.push(mark);
        self.replace(self.places[variable], DONE);
        let (node, links) = (&partial.model.nodes[variable], &partial.model.links);
        if node.reach >= self.block.len() {
            (0..self.block.len()).for_each(|place| self.recount(partial, self.block[place]));
        } else {
            let closing =
                node.parities.iter().filter(|&&parity| partial.residuals[parity].unset == 1);
            for scope in
                closing.map(|&at| links.parities[at].0).chain(node.hard_scopes.iter().copied())
            {
                links.scopes[scope].iter().for_each(|&other| self.recount(partial, other));
            }
        }
        partial
            .spend((10 + node.reach.min(self.block.len()) + 12 * (self.trail.len() - mark)) as u64);
    }

    /// Takes back the last assignment, which was to this variable.
    fn retract(&mut self, partial: &mut PartialAssignment, variable: usize) {
        partial.unset(variable);
        let mark = self.marks.pop().unwrap_or(0);
        while self.trail.len() > mark
            && let Some(key) = self.trail.pop()
        {
            self.write(key as u32, key);
        }
    }

    #[inline]
    fn recount(&mut self, partial: &PartialAssignment, variable: u32) {
        let place = self.places[variable as usize];
        if place != UNSET && partial.values[variable as usize] == UNSET {
            self.replace(place, key(partial.count(variable as usize), place));
        }
    }

    #[inline]
    fn replace(&mut self, place: u32, key: u64) {
        let old = self.tree[self.block.len() + place as usize];
        if old != key {
            self.trail.push(old);
            self.write(place, key);
        }
    }

    #[inline]
    fn write(&mut self, place: u32, mut key: u64) {
        let mut node = self.block.len() + place as usize;
        while node > 0 && self.tree[node] != key {
            self.tree[node] = key;
            key = key.min(self.tree[node ^ 1]);
            node /= 2;
        }
    }

    /// Goes depth-first through the completions of an open block.
    pub fn search(
        &mut self,
        partial: &mut PartialAssignment,
        visitor: &mut impl Visitor,
    ) -> Ending {
        // For each variable on the way: where its untried options start, and the weight before it.
        let (mut path, mut options, mut log_weight) = (Vec::new(), Vec::new(), 0.0);
        loop {
            if let Some((variable, _)) = self.next() {
                let start = options.len();
                partial.list(variable, &mut options);
                if !visitor.branch(partial, variable, &mut options[start..]) {
                    return Ending::AtBranch;
                }
                path.push((variable, start, log_weight));
            } else if !visitor.complete(partial, log_weight) {
                return Ending::AtCompletion;
            }
            loop {
                let Some(&(variable, start, before)) = path.last() else {
                    return Ending::Exhausted;
                };
                if partial.values[variable] != UNSET {
                    self.retract(partial, variable);
                }
                if options.len() > start
                    && let Some((value, gain)) = options.pop()
                {
                    self.assign(partial, variable, value);
                    log_weight = before + gain;
                    break;
                }
                path.pop();
            }
        }
    }
}

#[inline]
fn key(count: u32, place: u32) -> u64 {
    u64::from(count) << 32 | u64::from(place)
}
