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
        let (row, typical, n_columns) = (&row.plain, &typical.plain, data.n_columns as u32);
        if data.complement {
            // Wherever they differ, the row gains a column or its complement, and loses the other.
            gained.list(row, typical, |row, typical| row ^ typical, n_columns, distance);
            lost.list_opposites(gained, n_columns);
        } else {
            gained.list(row, typical, |row, typical| row & !typical, 0, distance);
            lost.list(row, typical, |row, typical| typical & !row, 0, distance);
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
    pub fn as_slice(&self) -> &[u32] {
        &self.buffer[..self.length]
    }

    #[inline(always)]
    pub fn list_differing(&mut self, left: &[u64], right: &[u64]) {
        let distance: u32 = left.iter().zip(right).map(|(a, b)| (a ^ b).count_ones()).sum();
        self.list(left, right, |a, b| a ^ b, 0, distance as usize);
    }

    /// Lists the columns that `differ` marks, of which there are at most `most`. Those in which
    /// `typical` has a one are listed `shift` further on.
    #[inline(always)]
    fn list(
        &mut self,
        row: &[u64],
        typical: &[u64],
        differ: impl Fn(u64, u64) -> u64,
        shift: u32,
        most: usize,
    ) {
        let (buffer, mut end) = (self.room_for(most), 0);
        let is_dense = most > 3 * row.len();
        // Both loops write more than they need, which spares most of the unpredictable branches.
        for ((&row, &typical), first) in row.iter().zip(typical).zip((0..).step_by(64)) {
            let (mut word, buffer, mut at) = (differ(row, typical), &mut buffer[end..][..SPARE], 0);
            end += word.count_ones() as usize;
            if is_dense {
                for start in [0, 8, 16, 24, 32, 40, 48, 56] {
                    let (byte, typical) = ((word >> start) as u8, (typical >> start) as u32);
                    let columns = ONES_OF_BYTE[usize::from(byte)].map(
                        #[inline(always)]
                        |bit| first + start + bit + ((typical >> bit & 1).wrapping_neg() & shift),
                    );
                    buffer[at..at + 8].copy_from_slice(&columns);
                    at += byte.count_ones() as usize;
                }
                continue;
            }
            for columns in buffer.as_chunks_mut::<4>().0 {
                for column in columns {
                    let bit = word.trailing_zeros();
                    *column = first + bit + (typical.wrapping_shr(bit) as u32 & 1) * shift;
                    word &= word.wrapping_sub(1);
                }
                if word == 0 {
                    break;
                }
            }
        }
        self.length = end;
    }

    /// Lists the complement's column for each of the others, and the other way round.
    #[inline(always)]
    fn list_opposites(&mut self, others: &Self, n_columns: u32) {
        let opposites = self.room_for(others.length).as_chunks_mut::<GROUP>().0;
        for (opposites, group) in opposites.iter_mut().zip(others.groups()) {
            // Keeps the compiler from vectorising across groups, with gathers and scatters.
            std::hint::black_box(());
            *opposites = group.map(
                #[inline(always)]
                |column| (column + n_columns).min(column.wrapping_sub(n_columns)),
            );
        }
        self.length = others.length;
    }

    #[inline(always)]
    fn room_for(&mut self, length: usize) -> &mut [u32] {
        if self.buffer.len() < length + SPARE {
            self.buffer.resize(length + SPARE, 0);
        }
        &mut self.buffer
    }
}
