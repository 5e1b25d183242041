//! A table of bits, given by where its ones are.

use super::BitMatrix;
use crate::Run;
use crate::error::{Result, reject};

/// Compressed sparse rows, as SciPy holds them: row i has ones in `columns[starts[i]..starts[i + 1]]`.
#[derive(Clone, Copy, Debug)]
pub struct SparseBits<'a> {
    starts: &'a [usize],
    columns: &'a [u32],
    n_columns: usize,
}

impl<'a> SparseBits<'a> {
    /// Checks that the rows fit together and that every one is inside the table.
    pub fn new(starts: &'a [usize], columns: &'a [u32], n_columns: usize) -> Result<Self> {
        let is_valid = starts.is_sorted()
            && starts.last().is_some_and(|&end| end <= columns.len())
            && columns.iter().copied().max().map_or(0, |column| column as usize) < n_columns;
        if !is_valid {
            reject!("the indices of the sparse matrix do not fit its {n_columns} columns");
        }
        Ok(Self { starts, columns, n_columns })
    }

    /// The number of rows.
    pub fn n_rows(&self) -> usize {
        self.starts.len() - 1
    }

    /// The number of columns.
    pub fn n_columns(&self) -> usize {
        self.n_columns
    }

    /// The columns of one row's ones.
    #[inline(always)]
    pub(crate) fn row(&self, row: usize) -> &'a [u32] {
        &self.columns[self.starts[row]..self.starts[row + 1]]
    }

    /// The same table, packed.
    pub fn pack(&self, run: &Run) -> Result<BitMatrix> {
        let mut matrix = BitMatrix::zeros(self.n_rows(), self.n_columns)?;
        let width = matrix.words_per_row();
        matrix.fill(1, run, |first_row, words| {
            for (row, words) in (first_row..).zip(words.chunks_exact_mut(width)) {
                self.pack_row(row, words);
            }
            Ok(())
        })?;
        Ok(matrix)
    }

    #[inline(always)]
    pub(crate) fn pack_row(&self, row: usize, words: &mut [u64]) {
        words.fill(0);
        for &column in self.row(row) {
            words[column as usize / 64] |= 1 << (column % 64);
        }
    }
}
