//! The rows to cluster, read one at a time so that neither sparse rows nor complements are stored.

use crate::bits::{BitMatrix, SparseBits, count_shared};
use crate::error::{Limit, Remedy, Resource, Result};

/// Counts and labels are 32-bit integers.
const LIMIT: usize = 1 << 30;

/// Binary rows in either form.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Rows<'a> {
    /// Packed.
    Packed(&'a BitMatrix),
    /// By the positions of their ones.
    Sparse(SparseBits<'a>),
}

impl<'a> From<&'a BitMatrix> for Rows<'a> {
    fn from(matrix: &'a BitMatrix) -> Self {
        Self::Packed(matrix)
    }
}

/// The rows as ART1 sees them: under complement coding, each is followed by its complement.
#[derive(Clone, Copy)]
pub struct CodedRows<'a> {
    rows: Rows<'a>,
    pub n_rows: usize,
    pub n_columns: usize,
    pub complement: bool,
}

/// Buffers for one row.
#[derive(Clone)]
pub struct Row {
    pub plain: Vec<u64>,
    /// Followed by its complement, if the data is coded so.
    pub coded: Vec<u64>,
}

impl<'a> CodedRows<'a> {
    pub fn new(rows: Rows<'a>, complement: bool) -> Result<Self> {
        let (n_rows, n_columns) = match rows {
            Rows::Packed(rows) => (rows.n_rows(), rows.n_columns()),
            Rows::Sparse(rows) => (rows.n_rows(), rows.n_columns()),
        };
        if n_rows.max(n_columns) >= LIMIT {
            let reason = format!(
                "the data has {n_rows} rows and {n_columns} columns, and ART1 takes fewer than 2^30 \
                 of each"
            );
            return Err(Limit::new(Resource::Size, reason)
                .needed(n_rows.max(n_columns) as f64)
                .allowed((LIMIT - 1) as f64)
                .advise(&[Remedy::Other("drop unused columns"), Remedy::FitInParts]));
        }
        Ok(Self { rows, n_rows, n_columns, complement })
    }

    /// The bits of a coded row.
    #[inline(always)]
    pub fn width(&self) -> usize {
        self.n_columns << usize::from(self.complement)
    }

    pub fn new_row(&self) -> Row {
        Row {
            plain: vec![0; self.n_columns.div_ceil(64)],
            coded: vec![0; self.width().div_ceil(64)],
        }
    }

    /// Reads a row, and returns the ones in its coded form.
    #[inline(always)]
    pub fn read(&self, index: usize, row: &mut Row) -> u32 {
        match self.rows {
            Rows::Packed(rows) => copy(rows.row(index), &mut row.plain),
            Rows::Sparse(rows) => rows.pack_row(index, &mut row.plain),
        }
        self.code(row);
        if self.complement { self.n_columns as u32 } else { count_shared(&row.plain, &row.plain) }
    }

    /// Writes the coded form of a plain row.
    #[inline(always)]
    pub fn code(&self, Row { plain, coded }: &mut Row) {
        copy(plain, coded);
        if !self.complement {
            return;
        }
        let (first, shift) = (self.n_columns / 64, self.n_columns % 64);
        let mut carry = if shift == 0 { 0 } else { plain[first] };
        let mut words = plain.iter();
        for coded in &mut coded[first..] {
            let shifted = u128::from(!words.next().unwrap_or(&0)) << shift;
            (*coded, carry) = (carry | shifted as u64, (shifted >> 64) as u64);
        }
        let last = coded.len() - 1;
        coded[last] &= u64::MAX >> (64 * coded.len() - self.width());
    }
}

/// Copies short rows without a call.
#[inline(always)]
fn copy(from: &[u64], to: &mut [u64]) {
    match *from {
        [a] => to[0] = a,
        [a, b] => to[..2].copy_from_slice(&[a, b]),
        _ => to[..from.len()].copy_from_slice(from),
    }
}
