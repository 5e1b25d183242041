//! The best basis among the candidates seen so far, in bounded memory.

use std::collections::BTreeSet;

use super::linear::invert;
use super::scored::operators_of;
use super::{Operator, Scored};
use crate::error::Result;

/// A basis into which candidates are folded one at a time. The result does not depend on their
/// order: a candidate that closes a circuit replaces the circuit's weakest member, or is dropped.
#[derive(Clone)]
pub struct Selection<const L: usize> {
    /// Best first.
    elements: Vec<Scored<L>>,
    /// Each column of the data as a set of positions in `elements`.
    columns: Vec<Operator<L>>,
}

impl<const L: usize> Selection<L> {
    pub fn new(mut elements: Vec<Scored<L>>) -> Result<Self> {
        elements.sort_unstable();
        let columns = invert(&operators_of(&elements))?;
        Ok(Self { elements, columns })
    }

    pub fn elements(&self) -> &[Scored<L>] {
        &self.elements
    }

    /// The positions of the elements whose XOR is this operator. The last is the one to beat.
    #[inline(always)]
    pub fn coordinates(&self, operator: Operator<L>) -> Operator<L> {
        operator.substitute(&self.columns)
    }

    /// Returns whether the candidate entered.
    pub fn offer(&mut self, candidate: Scored<L>) -> bool {
        let coordinates = self.coordinates(candidate.operator);
        let weakest = coordinates.end() - 1;
        if candidate >= self.elements[weakest] {
            return false;
        }
        let position = self.elements.partition_point(|element| *element < candidate);
        self.elements[position..=weakest].rotate_right(1);
        self.elements[position] = candidate;
        // The element that left is the XOR of the candidate and the rest of its circuit.
        let rest = coordinates ^ Operator::single(weakest);
        for column in &mut self.columns {
            if column.contains(weakest) {
                *column ^= rest;
            }
            *column = column.move_column_down(weakest, position);
        }
        true
    }
}

/// The most biased candidates, whether or not they enter the basis.
pub struct Shortlist<const L: usize> {
    pub kept: BTreeSet<Scored<L>>,
    /// No candidate with a larger minority is wanted.
    pub cutoff: u64,
    pub capacity: usize,
    /// The constant columns. Joining one to an operator only repeats that operator.
    pub constants: Operator<L>,
}

impl<const L: usize> Shortlist<L> {
    pub fn offer(&mut self, candidate: Scored<L>) {
        let is_repeat =
            candidate.operator.order() > 1 && !(candidate.operator & self.constants).is_empty();
        if candidate.minority <= self.cutoff && !is_repeat {
            self.kept.insert(Scored { loss: 0, ..candidate });
        }
        if self.kept.len() > self.capacity
            && let Some(dropped) = self.kept.pop_last()
        {
            self.cutoff = dropped.minority;
        }
    }
}
