//! Collecting the rows on which a pivot is 1.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use crate::Run;
use crate::basis::rows::WeightedRows;
use crate::bits::{Block, Tiles};
use crate::error::Result;

/// Up to this many, heavy rows are repeated among the lighter ones: a tile of their own costs more.
const MAX_REPEATED_ROWS: u64 = 2 * Block::BITS as u64;
/// Rows that have been gathered are kept for later orders, up to this many bytes.
const MAX_KEPT_BYTES: usize = if cfg!(test) { 1 << 12 } else { 1 << 27 };

/// Gathers each pivot's rows on demand, and keeps them while they fit.
pub struct PivotRows<'a> {
    rows: &'a WeightedRows<'a>,
    /// The same rows by column.
    tiles: &'a Tiles,
    kept: Vec<OnceLock<Tiles>>,
    bytes_left: AtomicUsize,
    run: &'a Run,
}

impl<'a> PivotRows<'a> {
    pub fn new(
        rows: &'a WeightedRows<'a>,
        tiles: &'a Tiles,
        max_order: usize,
        run: &'a Run,
    ) -> Self {
        // Orders below 3 gather nothing, so only from order 4 on is anything used twice.
        let bytes_left = AtomicUsize::new(if max_order > 3 { MAX_KEPT_BYTES } else { 0 });
        let kept = (0..rows.matrix.n_columns()).map(|_| OnceLock::new()).collect();
        Self { rows, tiles, kept, bytes_left, run }
    }

    /// The rows on which the pivot is 1, with the variables after it. `own` must be empty, or hold
    /// them from an earlier call.
    #[inline(always)]
    pub fn get<'t>(&'t self, pivot: usize, own: &'t mut Tiles) -> Result<&'t Tiles> {
        if let Some(tiles) = self.kept[pivot].get() {
            return Ok(tiles);
        }
        if own.is_empty() {
            self.gather(pivot, own)?;
            let reserve = |left: usize| left.checked_sub(own.n_bytes());
            if self.bytes_left.fetch_update(Relaxed, Relaxed, reserve).is_ok() {
                self.kept[pivot].get_or_init(|| own.compact_copy());
            }
        }
        Ok(own)
    }

    #[inline(always)]
    fn gather(&self, pivot: usize, gathered: &mut Tiles) -> Result<()> {
        let (matrix, tile_rows) = (&*self.rows.matrix, self.rows.tile_rows());
        let mut store = |rows: &[usize], weight| {
            for rows in rows.chunks(tile_rows) {
                gathered.push(matrix, rows, pivot + 1, weight, self.run.simd());
            }
        };
        let (mut rows, mut weight, mut first_row) = (Vec::new(), 0, 0);
        for tile in self.tiles.iter() {
            self.run.check()?;
            if tile.weight != weight && !rows.is_empty() {
                let copies = weight / tile.weight;
                if copies <= MAX_REPEATED_ROWS / rows.len() as u64 {
                    rows = rows.repeat(copies as usize);
                } else {
                    store(&rows, weight);
                    rows.clear();
                }
            }
            weight = tile.weight;
            append_positions(tile.column(pivot), first_row, &mut rows);
            first_row += tile.n_rows;
            let in_whole_tiles = rows.len() / tile_rows * tile_rows;
            store(&rows[..in_whole_tiles], weight);
            rows.drain(..in_whole_tiles);
        }
        store(&rows, weight);
        Ok(())
    }
}

/// Appends the position of each one in `bits`, counted from `first`.
#[inline(always)]
fn append_positions(bits: &[Block], first: usize, positions: &mut Vec<usize>) {
    const STEP: usize = 8;
    let mut length = positions.len();
    let n_ones: u32 = bits.iter().flat_map(|block| block.0).map(u64::count_ones).sum();
    positions.resize(length + n_ones as usize + STEP, 0);
    for (mut word, first) in bits.iter().flat_map(|block| block.0).zip((first..).step_by(64)) {
        // Whole steps are easier to predict than single bits. Their excess is overwritten later.
        let mut next = length;
        length += word.count_ones() as usize;
        while word != 0 {
            for position in &mut positions[next..next + STEP] {
                *position = first + word.trailing_zeros() as usize;
                word &= word.wrapping_sub(1);
            }
            next += STEP;
        }
    }
    positions.truncate(length);
}
