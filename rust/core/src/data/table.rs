//! A table of codes, and numbering or replacing them column by column.

use foldhash::HashMap;

use super::cell::{number, show};
use crate::Run;
use crate::bits::BitMatrix;
use crate::error::{Result, reject};

const CELLS_PER_TASK: usize = 1 << 16;

/// Codes, row after row.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Cells {
    /// All are below 256.
    Narrow(Vec<u8>),
    /// Some are not.
    Wide(Vec<u32>),
}

impl Cells {
    #[inline]
    pub(super) fn extend(&mut self, row: &[u32]) {
        match self {
            Self::Wide(codes) => codes.extend_from_slice(row),
            Self::Narrow(codes) if row.iter().fold(0, |bits, code| bits | code) < 256 => {
                codes.extend(row.iter().map(|&code| code as u8));
            }
            Self::Narrow(codes) => {
                let widened = codes.iter().map(|&code| code.into());
                *self = Self::Wide(widened.chain(row.iter().copied()).collect());
            }
        }
    }

    pub(super) fn truncate(&mut self, length: usize) {
        match self {
            Self::Narrow(codes) => codes.truncate(length),
            Self::Wide(codes) => codes.truncate(length),
        }
    }
}

/// The cells of a file.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Table {
    /// Each cell's position among `texts`.
    pub cells: Cells,
    /// The distinct texts. The first ten are the digits, whether or not a cell holds them.
    pub texts: Vec<String>,
    /// The number of rows.
    pub n_rows: usize,
    /// The cells in a row.
    pub n_columns: usize,
    /// The column names, if there is a header.
    pub names: Option<Vec<String>>,
    /// The row and line number at which each run of rows on consecutive lines starts.
    pub line_runs: Vec<(usize, usize)>,
    /// What was left out or guessed, for the user to check.
    pub notes: Vec<String>,
}

impl Table {
    /// The text of a cell.
    ///
    /// # Panics
    /// If the table has no such cell.
    pub fn text(&self, row: usize, column: usize) -> &str {
        assert!(column < self.n_columns);
        let at = row * self.n_columns + column;
        &self.texts[match &self.cells {
            Cells::Narrow(codes) => codes[at].into(),
            Cells::Wide(codes) => codes[at] as usize,
        }]
    }

    /// The cells as bits, if they are all 0 and 1, or all -1 and +1.
    pub fn to_bits(&self, run: &Run) -> Result<BitMatrix> {
        let numbers: Vec<_> = self.texts.iter().map(|text| number(text).unwrap_or(2.0)).collect();
        let Cells::Narrow(codes) = &self.cells else {
            reject!("{} is one of too many values for binary data", show(&self.texts[255]));
        };
        let cells: Vec<_> = codes.iter().map(|&code| numbers[usize::from(code)] as f32).collect();
        BitMatrix::pack(&cells, self.n_columns, run)
    }
}

/// Numbers each column's distinct cells in order of first appearance. Returns those numbers, and
/// for each column the cell that each stands for.
pub fn factorize<T: Copy + Into<u32>>(
    cells: &[T],
    n_columns: usize,
    run: &Run,
) -> Result<(Cells, Vec<Vec<u32>>)> {
    let mut distinct = vec![Vec::new(); n_columns];
    // Small cells are found by position, cell after cell, so that few values fill little cache.
    let largest = cells.iter().fold(0, |largest, &cell| largest.max(cell.into())) as usize;
    let mut small = vec![u32::MAX; n_columns * (largest.min(255) + 1)];
    let mut large = HashMap::default();
    let (mut codes, mut numbers) = (Cells::Narrow(Vec::with_capacity(cells.len())), Vec::new());
    numbers.resize(n_columns, 0);
    for row in cells.chunks_exact(n_columns.max(1)) {
        run.check()?;
        for (column, (&cell, number)) in row.iter().zip(&mut numbers).enumerate() {
            let cell: u32 = cell.into();
            let known = match small.get_mut(cell as usize * n_columns + column) {
                Some(known) => known,
                None => large.entry((column, cell)).or_insert(u32::MAX),
            };
            if *known == u32::MAX {
                *known = distinct[column].len() as u32;
                distinct[column].push(cell);
            }
            *number = *known;
        }
        codes.extend(&numbers);
    }
    Ok((codes, distinct))
}

/// Replaces each code by the entry at that position in its column's list, or by the last entry if
/// the list ends before it.
pub fn recode<T: Copy + Into<u32> + Sync, New: Copy + Send + Sync>(
    codes: &[T],
    lists: &[&[New]],
    replaced: &mut [New],
    run: &Run,
) -> Result<()> {
    if lists.is_empty() || lists.iter().any(|list| list.is_empty()) {
        reject!("each column needs a list of replacements");
    }
    let entry = |list: &[New], code: T| list[(code.into() as usize).min(list.len() - 1)];
    let step = CELLS_PER_TASK.next_multiple_of(lists.len());
    run.for_each(
        codes.chunks(step).zip(replaced.chunks_mut(step)),
        codes.len() as f64,
        |(old, new)| {
            if let [list] = lists {
                new.iter_mut().zip(old).for_each(|(new, &code)| *new = entry(list, code));
                return Ok(());
            }
            for (old, new) in old.chunks(lists.len()).zip(new.chunks_mut(lists.len())) {
                for ((&code, new), list) in old.iter().zip(new).zip(lists) {
                    *new = entry(list, code);
                }
            }
            Ok(())
        },
    )
}
