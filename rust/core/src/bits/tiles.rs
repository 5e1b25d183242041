//! Chosen rows of a matrix, stored by column in pieces that stay in cache.

use super::transpose::transpose_words;
use super::{BitMatrix, Block, Simd};

/// A list of tiles, whose memory is reused after [`Self::clear`].
#[derive(Default)]
pub struct Tiles {
    /// The first `len` are in use.
    tiles: Vec<Tile>,
    len: usize,
}

/// The columns of some rows that all have one weight.
#[derive(Clone, Default)]
pub struct Tile {
    blocks: Vec<Block>,
    first_column: usize,
    pub n_rows: usize,
    pub weight: u64,
}

impl Tiles {
    pub fn clear(&mut self) {
        self.len = 0;
    }

    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    pub fn iter(&self) -> std::slice::Iter<'_, Tile> {
        self.tiles[..self.len].iter()
    }

    pub fn n_bytes(&self) -> usize {
        self.iter().map(|tile| size_of_val(&tile.blocks[..])).sum()
    }

    /// A copy without the memory that is kept for reuse.
    pub fn compact_copy(&self) -> Self {
        Self { tiles: self.iter().cloned().collect(), len: self.len }
    }

    /// Adds a tile of these rows, with the columns from `first_column` on.
    pub fn push(
        &mut self,
        matrix: &BitMatrix,
        rows: &[usize],
        first_column: usize,
        weight: u64,
        simd: Simd,
    ) {
        if self.len == self.tiles.len() {
            self.tiles.push(Tile::default());
        }
        let tile = &mut self.tiles[self.len];
        self.len += 1;
        (tile.first_column, tile.n_rows, tile.weight) = (first_column, rows.len(), weight);
        let height = tile.height();
        tile.blocks.resize(height * (matrix.n_columns() - first_column), Block::default());
        let tile = &mut tile.blocks[..];
        let (words, width) = (matrix.words(), matrix.words_per_row());
        simd.vectorize(
            #[inline(always)]
            |_| {
                let mut blocks = [Block::default(); 64];
                for (block, rows) in rows.chunks(Block::BITS).enumerate() {
                    for word in first_column / 64..width {
                        transpose_words(
                            rows.iter().map(|row| words[row * width + word]),
                            &mut blocks,
                        );
                        for column in
                            first_column.max(64 * word)..matrix.n_columns().min(64 * word + 64)
                        {
                            tile[(column - first_column) * height + block] = blocks[column % 64];
                        }
                    }
                }
            },
        );
    }
}

impl Tile {
    /// The blocks in a column.
    #[inline(always)]
    pub fn height(&self) -> usize {
        self.n_rows.div_ceil(Block::BITS)
    }

    /// A column's bits in row order, then zeros.
    #[inline(always)]
    pub fn column(&self, column: usize) -> &[Block] {
        &self.blocks[(column - self.first_column) * self.height()..][..self.height()]
    }

    /// The XOR of some columns. It is written to `scratch` unless there is just one.
    #[inline(always)]
    pub fn xor_of<'a>(
        &'a self,
        mut columns: impl Iterator<Item = usize>,
        scratch: &'a mut Vec<Block>,
    ) -> &'a [Block] {
        if scratch.len() < self.height() {
            scratch.resize(self.height(), Block::default());
        }
        let result = &mut scratch[..self.height()];
        let Some(first) = columns.next() else {
            result.fill(Block::default());
            return result;
        };
        let Some(second) = columns.next() else {
            return self.column(first);
        };
        for (block, (a, b)) in
            result.iter_mut().zip(self.column(first).iter().zip(self.column(second)))
        {
            *block = a.xor(b);
        }
        for column in columns {
            for (block, other) in result.iter_mut().zip(self.column(column)) {
                *block = block.xor(other);
            }
        }
        result
    }
}
