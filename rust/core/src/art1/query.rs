//! A row as the index reads it: the columns in which it differs from a typical row.

use super::rows::{CodedRows, Row};
use crate::bits::GROUP;

/// Listing writes past the last column: at most a word's 64 positions and a byte's 8.
const SPARE: usize = 72;
/// The positions of each byte's ones.
static ONES_OF_BYTE: [[u32; 8]; 256] = {
    let (mut table, mut cell) = ([[0; 8]; 256], 0usize);
    while cell < 256 * 8 {
        let (byte, bit) = (cell / 8, cell % 8);
        if byte >> bit & 1 == 1 {
            table[byte][(byte % (1 << bit)).count_ones() as usize] = bit as u32;
        }
        cell += 1;
    }
    table
};

pub struct RowQuery {
    pub row: Row,
    /// The ones of the coded row.
    pub size: u32,
    /// The tiles to read. The clusters past them are too few for that to pay.
    pub n_tiles: usize,
    /// The closest typical row.
    pub typical: usize,
    /// The ones that it adds to the typical row's, and those that it lacks.
    pub gained: Columns,
    pub lost: Columns,
}

impl RowQuery {
    pub fn new(data: &CodedRows) -> Self {
        let (gained, lost) = Default::default();
        Self { row: data.new_row(), size: 0, n_tiles: 0, typical: 0, gained, lost }
    }

    /// Lists the differences from a typical row, of which the plain rows have `distance`.
    #[inline(always)]
    pub fn list_differences(&mut self, data: &CodedRows, typical: &Row, distance: usize) {
        let Self { row, gained, lost, .. } = self;
        gained.set_to_difference(&row.plain, &typical.plain, distance);
        lost.set_to_difference(&typical.plain, &row.plain, distance);
        if data.complement {
            let (n_gained, n_lost) = (gained.length, lost.length);
            gained.append_shifted(&lost.buffer[..n_lost], data.n_columns as u32);
            lost.append_shifted(&gained.buffer[..n_gained], data.n_columns as u32);
        }
        // The last group is filled up with the column past the end, which is all zeros.
        for columns in [gained, lost] {
            columns.buffer[columns.length..][..GROUP].fill(data.width() as u32);
        }
    }
}

#[derive(Default)]
pub struct Columns {
    buffer: Vec<u32>,
    length: usize,
}

impl Columns {
    #[inline(always)]
    pub fn len(&self) -> usize {
        self.length
    }

    #[inline(always)]
    pub fn groups(&self) -> &[[u32; GROUP]] {
        &self.buffer.as_chunks().0[..self.length.div_ceil(GROUP)]
    }

    #[inline(always)]
    fn set_to_difference(&mut self, with: &[u64], without: &[u64], most: usize) {
        if self.buffer.len() < most + SPARE {
            self.buffer.resize(most + SPARE, 0);
        }
        let (buffer, mut end) = (&mut self.buffer[..], 0);
        let is_dense = most > 3 * with.len();
        // Both loops write more than they need, which spares most of the unpredictable branches.
        for ((with, without), first) in with.iter().zip(without).zip((0..).step_by(64)) {
            if is_dense {
                let (word, mut at) = (with & !without, 0);
                let buffer = &mut buffer[end..end + SPARE];
                for shift in [0, 8, 16, 24, 32, 40, 48, 56] {
                    let byte = (word >> shift) as u8;
                    let columns = ONES_OF_BYTE[usize::from(byte)].map(|bit| first + shift + bit);
                    buffer[at..at + 8].copy_from_slice(&columns);
                    at += byte.count_ones() as usize;
                }
                end += at;
                continue;
            }
            let (mut word, mut at) = (with & !without, end);
            end += word.count_ones() as usize;
            loop {
                for column in &mut buffer[at..at + 4] {
                    *column = first + word.trailing_zeros();
                    word &= word.wrapping_sub(1);
                }
                at += 4;
                if word == 0 {
                    break;
                }
            }
        }
        self.length = end;
    }

    #[inline(always)]
    fn append_shifted(&mut self, columns: &[u32], shift: u32) {
        for (place, column) in self.buffer[self.length..].iter_mut().zip(columns) {
            *place = column + shift;
        }
        self.length += columns.len();
    }
}
