//! Checking tables of numbers and packing them into bits, and back.

use std::sync::atomic::{AtomicU8, Ordering::Relaxed};

use super::lanes::low_bits;
use super::{BitMatrix, Simd};
use crate::Run;
use crate::error::{Error, Result, reject};

// What a cell holds, as flags. The lowest is the bit that it packs to.
const ONE: u8 = 1;
const ZERO: u8 = 2;
const MINUS_ONE: u8 = 4;
const LOW_BITS: u64 = 0x0101_0101_0101_0101;
const CELLS_PER_STEP: usize = 1 << 13;

/// A number type that binary data comes in.
pub trait Cell: Copy + Sync {
    /// Whether the value is 1, whether it is 0, and whether it is -1.
    fn is_one_zero_minus_one(self) -> [bool; 3];
}

macro_rules! impl_cell {
    ($($number:ty),*) => {$(
        impl Cell for $number {
            #[inline(always)]
            fn is_one_zero_minus_one(self) -> [bool; 3] {
                let signed = <$number>::MIN != 0 as $number;
                [self == 1 as $number, self == 0 as $number, signed && self == -1i8 as $number]
            }
        }
    )*};
}
impl_cell!(u8, u16, u32, u64, i8, i16, i32, i64, f32, f64);

impl Cell for bool {
    #[inline(always)]
    fn is_one_zero_minus_one(self) -> [bool; 3] {
        [self, !self, false]
    }
}

/// A cell's flag. Any other value counts as both 0 and -1, which valid data never mixes.
#[inline(always)]
fn classify(cell: impl Cell) -> u8 {
    match cell.is_one_zero_minus_one() {
        [true, _, _] => ONE,
        [_, true, _] => ZERO,
        [_, _, true] => MINUS_ONE,
        _ => ZERO | MINUS_ONE,
    }
}

fn is_binary(flags_seen: u8) -> bool {
    flags_seen & (ZERO | MINUS_ONE) != ZERO | MINUS_ONE
}

impl BitMatrix {
    /// Packs cells that are stored row after row. They must be all 0 and 1, or all -1 and +1.
    pub fn pack<T: Cell>(cells: &[T], n_columns: usize, run: &Run) -> Result<Self> {
        pack_lines(cells, n_columns, run)?
            .ok_or_else(|| first_fault(cells.iter().copied(), n_columns))
    }

    /// Like [`Self::pack`], for cells that are stored column after column.
    pub fn pack_columns<T: Cell>(cells: &[T], n_rows: usize, run: &Run) -> Result<Self> {
        if let Some(columns) = pack_lines(cells, n_rows, run)? {
            return columns.transpose(run);
        }
        let by_row = (0..n_rows).flat_map(|row| cells[row..].iter().step_by(n_rows).copied());
        Err(first_fault(by_row, cells.len() / n_rows))
    }

    /// Writes one byte, 0 or 1, for each cell, row after row.
    pub fn unpack_into(&self, cells: &mut [u8], run: &Run) -> Result<()> {
        let n_columns = self.n_columns();
        if cells.len() != self.n_rows() * n_columns {
            reject!("{} cells cannot hold {} rows of {n_columns}", cells.len(), self.n_rows());
        }
        let rows_per_task = (1usize << 20).div_ceil(n_columns);
        let cost = 0.5 * cells.len() as f64;
        let words = self.words().chunks(rows_per_task * self.words_per_row());
        let tasks = cells.chunks_mut(rows_per_task * n_columns).zip(words);
        run.for_each(tasks, cost, |(cells, words)| {
            for (row, words) in words.chunks_exact(self.words_per_row()).enumerate() {
                for column in (0..n_columns).step_by(8) {
                    let bytes = spread((words[column / 64] >> (column % 64)) as u8);
                    // What spills into the next row is overwritten in its turn.
                    let rest = &mut cells[row * n_columns + column..];
                    match rest.first_chunk_mut() {
                        Some(eight) => *eight = bytes,
                        None => rest.copy_from_slice(&bytes[..rest.len()]),
                    }
                }
            }
            Ok(())
        })
    }
}

/// Packs each `length` cells into a row, or returns `None` if they are not binary.
fn pack_lines<T: Cell>(cells: &[T], length: usize, run: &Run) -> Result<Option<BitMatrix>> {
    let mut matrix = BitMatrix::zeros(cells.len() / length.max(1), length)?;
    if !cells.len().is_multiple_of(length) {
        reject!("{} cells do not make whole lines of {length}", cells.len());
    }
    let width = matrix.words_per_row();
    let flags_seen = AtomicU8::new(0);
    matrix.fill(1, run, |first_line, words| {
        // First pack the cells as one stream, so that short lines vectorise as well as long ones.
        let cells = &cells[first_line * length..][..words.len() / width * length];
        let mut stream = Vec::with_capacity(cells.len() / 64 + 2);
        for cells in cells.chunks(CELLS_PER_STEP) {
            run.check()?;
            let seen = run.simd().vectorize(
                #[inline(always)]
                |simd| pack_stream(cells, &mut stream, simd),
            );
            if seen & !flags_seen.load(Relaxed) != 0 {
                flags_seen.fetch_or(seen, Relaxed);
            }
        }
        stream.push(0);
        for (line, words) in words.chunks_exact_mut(width).enumerate() {
            for (word, start) in words.iter_mut().zip((line * length..).step_by(64)) {
                let pair =
                    u128::from(stream[start / 64 + 1]) << 64 | u128::from(stream[start / 64]);
                *word = (pair >> (start % 64)) as u64;
            }
            words[width - 1] &= u64::MAX >> (64 * width - length);
        }
        Ok(())
    })?;
    Ok(is_binary(flags_seen.into_inner()).then_some(matrix))
}

/// Appends a word for each 64 cells, and returns the flags seen.
#[inline(always)]
fn pack_stream<T: Cell>(cells: &[T], stream: &mut Vec<u64>, simd: Simd) -> u8 {
    let mut flags = [0; CELLS_PER_STEP];
    let mut seen = 0;
    for (flag, &cell) in flags.iter_mut().zip(cells) {
        *flag = classify(cell);
        seen |= *flag;
    }
    for flags in &flags.as_chunks::<64>().0[..cells.len().div_ceil(64)] {
        stream.push(low_bits(flags, simd));
    }
    seen
}

/// Each bit of a byte as a byte of its own.
#[inline(always)]
pub fn spread(bits: u8) -> [u8; 8] {
    let one_in_each_byte = (u64::from(bits) * LOW_BITS) & 0x8040_2010_0804_0201;
    ((one_in_each_byte + 0x7f * LOW_BITS) >> 7 & LOW_BITS).to_le_bytes()
}

/// The first cell, in reading order, at which the data stops being binary.
fn first_fault<T: Cell>(mut cells: impl Iterator<Item = T>, n_columns: usize) -> Error {
    let mut seen = 0;
    let fault = cells.position(|cell| {
        seen |= classify(cell);
        !is_binary(seen)
    });
    let index = fault.unwrap_or_default();
    Error::NotBinary { row: index / n_columns, column: index % n_columns }
}

#[cfg(test)]
mod tests {
    use rand::prelude::*;

    use super::*;
    use crate::testing::every_run;

    #[test]
    fn packing_keeps_every_cell_in_either_order() {
        let mut rng = StdRng::seed_from_u64(2);
        let shapes = [(1, 1), (3, 7), (513, 64), (70, 65), (9000, 9), (2, 9000), (600, 1100)];
        for (n_rows, n_columns) in shapes {
            let cells: Vec<u8> = (0..n_rows * n_columns).map(|_| rng.random_range(0..2)).collect();
            let cell = |row, column| cells[row * n_columns + column];
            let positions = (0..n_columns).flat_map(|j| (0..n_rows).map(move |i| (i, j)));
            let spins: Vec<f32> =
                positions.clone().map(|(i, j)| 2.0 * f32::from(cell(i, j)) - 1.0).collect();
            let ones = positions.filter(|&(i, j)| cell(i, j) == 1);
            let expected = BitMatrix::from_ones(n_rows, n_columns, ones).unwrap();
            for run in every_run() {
                assert_eq!(BitMatrix::pack(&cells, n_columns, &run).unwrap(), expected);
                assert_eq!(BitMatrix::pack_columns(&spins, n_rows, &run).unwrap(), expected);
                let mut unpacked = vec![9; cells.len()];
                expected.unpack_into(&mut unpacked, &run).unwrap();
                assert_eq!(unpacked, cells);
            }
        }
    }

    #[test]
    fn the_first_bad_cell_is_named() {
        let run = Run::new().unwrap();
        let at = |row, column| Err(Error::NotBinary { row, column });
        assert_eq!(BitMatrix::pack(&[0u8, 1, 1, 255], 2, &run), at(1, 1));
        assert_eq!(BitMatrix::pack(&[1, 257, 0, 2], 2, &run), at(0, 1));
        assert_eq!(BitMatrix::pack(&[1.0, 0.0, f64::NAN, 0.5], 2, &run), at(1, 0));
        assert_eq!(BitMatrix::pack(&[-1i8, 1, 0, 1], 2, &run), at(1, 0));
        assert_eq!(BitMatrix::pack_columns(&[0, 7, 1, 1, 7, 1], 2, &run), at(0, 2));
    }
}
