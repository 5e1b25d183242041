//! A table of bits, packed row by row.

use super::Block;
use super::transpose::transpose_words;
use crate::Run;
use crate::error::{Result, reject};
use crate::run::zeros;

/// Words in one task of a job that streams over a matrix.
const WORDS_PER_TASK: usize = 1 << 13;

/// Rows of bits, with at least one column. Column j is bit j % 64 of word j / 64, and a row's spare
/// bits are zero.
///
/// ```
/// use bitlore::{Run, bits::BitMatrix};
///
/// let bits = BitMatrix::pack(&[1.0, -1.0, 1.0, -1.0, -1.0, 1.0], 3, &Run::new()?)?;
/// assert_eq!((bits.n_rows(), bits.row(0)), (2, &[0b101][..]));
/// # Ok::<(), bitlore::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct BitMatrix {
    n_columns: usize,
    words: Vec<u64>,
}

impl BitMatrix {
    /// A matrix without ones.
    pub fn zeros(n_rows: usize, n_columns: usize) -> Result<Self> {
        if n_columns == 0 {
            reject!("the data has no columns");
        }
        let words = zeros(n_rows.saturating_mul(n_columns.div_ceil(64)))?;
        Ok(Self { n_columns, words })
    }

    /// A matrix with ones at these (row, column) positions.
    pub fn from_ones(
        n_rows: usize,
        n_columns: usize,
        positions: impl IntoIterator<Item = (usize, usize)>,
    ) -> Result<Self> {
        let mut matrix = Self::zeros(n_rows, n_columns)?;
        for (row, column) in positions {
            if row >= n_rows || column >= n_columns {
                reject!("row {row}, column {column} is outside a {n_rows} by {n_columns} table");
            }
            matrix.row_mut(row)[column / 64] |= 1 << (column % 64);
        }
        Ok(matrix)
    }

    /// A matrix from its [`Self::words`].
    pub fn from_words(words: Vec<u64>, n_columns: usize) -> Result<Self> {
        let matrix = Self { words, ..Self::zeros(0, n_columns)? };
        let width = matrix.words_per_row();
        let spare = !(u64::MAX >> (64 * width - n_columns));
        let is_whole = matrix.words.len().is_multiple_of(width);
        if !is_whole || matrix.rows().any(|row| row[width - 1] & spare != 0) {
            reject!("{} words are not rows of {n_columns} bits", matrix.words.len());
        }
        Ok(matrix)
    }

    /// The words of all rows, one row after another.
    pub fn words(&self) -> &[u64] {
        &self.words
    }

    /// The number of rows.
    pub fn n_rows(&self) -> usize {
        self.words.len() / self.words_per_row()
    }

    /// The number of columns.
    pub fn n_columns(&self) -> usize {
        self.n_columns
    }

    /// The words of one row.
    #[inline(always)]
    pub fn row(&self, row: usize) -> &[u64] {
        &self.words[row * self.words_per_row()..][..self.words_per_row()]
    }

    /// The words of each row.
    pub fn rows(&self) -> std::slice::ChunksExact<'_, u64> {
        self.words.chunks_exact(self.words_per_row())
    }

    /// The bit in one cell.
    pub fn get(&self, row: usize, column: usize) -> bool {
        self.row(row)[column / 64] >> (column % 64) & 1 == 1
    }

    /// The matrix with rows and columns exchanged.
    pub fn transpose(&self, run: &Run) -> Result<Self> {
        let n_rows = self.n_rows();
        let mut result = Self::zeros(self.n_columns, n_rows)?;
        let width = result.words_per_row();
        result.fill(64, run, |first_column, columns| {
            let mut blocks = [Block::default(); 64];
            for start in (0..n_rows).step_by(Block::BITS) {
                let rows = start..n_rows.min(start + Block::BITS);
                let length = rows.len().div_ceil(64);
                for (word, columns) in (first_column / 64..).zip(columns.chunks_mut(64 * width)) {
                    let words = rows.clone().map(|row| self.row(row)[word]);
                    run.simd().vectorize(
                        #[inline(always)]
                        |_| transpose_words(words, &mut blocks),
                    );
                    for (column, block) in columns.chunks_exact_mut(width).zip(&blocks) {
                        column[start / 64..][..length].copy_from_slice(&block.0[..length]);
                    }
                }
                run.check()?;
            }
            Ok(())
        })?;
        Ok(result)
    }

    #[inline(always)]
    pub(crate) fn words_per_row(&self) -> usize {
        self.n_columns.div_ceil(64)
    }

    pub(crate) fn push_row(&mut self, row: &[u64]) {
        assert_eq!(row.len(), self.words_per_row());
        self.words.extend_from_slice(row);
    }

    pub(crate) fn row_mut(&mut self, row: usize) -> &mut [u64] {
        let width = self.words_per_row();
        &mut self.words[row * width..][..width]
    }

    /// Writes the matrix in parallel. `write` gets a first row, which is a multiple of `alignment`,
    /// and the words of some rows from there on.
    pub(crate) fn fill(
        &mut self,
        alignment: usize,
        run: &Run,
        write: impl Fn(usize, &mut [u64]) -> Result<()> + Sync,
    ) -> Result<()> {
        let width = self.words_per_row();
        let rows_per_task = WORDS_PER_TASK.div_ceil(width).next_multiple_of(alignment);
        let cost = 8.0 * self.words.len() as f64;
        let tasks = self.words.chunks_mut(rows_per_task * width).enumerate();
        run.for_each(tasks, cost, |(task, words)| write(task * rows_per_task, words))
    }
}
