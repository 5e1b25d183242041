//! What a cluster keeps of its members, so that its prototype can be rebuilt when one leaves.

use super::rows::{CodedRows, Row};

/// A rebuild reads at most this many members, in a list of at most that many. A cluster that needs
/// more counts its members' zeros from then on, so that no rebuild grows with it.
const MOST_READ: usize = 64;
const MOST_LISTED: usize = 1024;

#[derive(Clone)]
pub enum Members {
    Listed(Vec<u32>),
    /// How many members lack each bit: a row of words for each binary digit, the lowest first.
    Counted {
        n_members: usize,
        digits: Vec<u64>,
    },
}

impl Members {
    #[inline(always)]
    pub fn join(&mut self, index: usize, row: &[u64]) {
        match self {
            Self::Listed(members) => members.push(index as u32),
            Self::Counted { n_members, digits } => {
                *n_members += 1;
                let n_words = row.len() * (n_members.ilog2() as usize + 1);
                digits.resize(digits.len().max(n_words), 0);
                count_zeros(digits, row, 0);
            }
        }
    }

    /// Takes a row out, and writes the AND of those that stay. Returns whether any do.
    #[inline(always)]
    pub fn leave(
        &mut self,
        index: usize,
        row: &[u64],
        data: &CodedRows,
        other: &mut Row,
        prototype: &mut [u64],
    ) -> bool {
        match self {
            Self::Listed(members) => {
                members.retain(|&member| member as usize != index);
                // Only a bit that this row lacks can come back, and few members usually rule all out.
                let mut regained: Vec<_> = row.iter().map(|word| !word).collect();
                let is_ruled_out = members.iter().take(MOST_READ).any(|&member| {
                    data.read(member as usize, other);
                    regained.iter_mut().zip(&other.coded).for_each(|(word, other)| *word &= other);
                    regained.iter().fold(0, |any, word| any | word) == 0
                });
                if members.len() <= if is_ruled_out { MOST_LISTED } else { MOST_READ } {
                    prototype
                        .iter_mut()
                        .zip(regained)
                        .for_each(|(word, regained)| *word |= regained);
                    return !members.is_empty();
                }
                let mut counted = Self::Counted { n_members: 0, digits: Vec::new() };
                for &member in members.iter() {
                    data.read(member as usize, other);
                    counted.join(member as usize, &other.coded);
                }
                *self = counted;
            }
            Self::Counted { n_members, digits } => {
                *n_members -= 1;
                count_zeros(digits, row, u64::MAX);
            }
        }
        let Self::Counted { n_members, digits } = self else {
            unreachable!("it was counted above")
        };
        prototype.fill(u64::MAX);
        for digit in digits.chunks_exact(row.len()) {
            prototype.iter_mut().zip(digit).for_each(|(word, digit)| *word &= !digit);
        }
        *n_members > 0
    }
}

/// Adds one to the count of each bit that the row lacks, or subtracts it if `borrows` is all ones.
#[inline(always)]
fn count_zeros(digits: &mut [u64], row: &[u64], borrows: u64) {
    const STEP: usize = 32;
    for (words, first) in row.chunks(STEP).zip((0..).step_by(STEP)) {
        let mut carries = [0; STEP];
        carries.iter_mut().zip(words).for_each(|(carry, word)| *carry = !word);
        for digit in digits.chunks_exact_mut(row.len()) {
            for (digit, carry) in digit[first..].iter_mut().zip(&mut carries) {
                (*digit, *carry) = (*digit ^ *carry, (*digit ^ borrows) & *carry);
            }
        }
    }
}
