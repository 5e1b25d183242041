//! Chosen rows of a matrix, stored by column in pieces that stay in cache.

use super::transpose::transpose_words;
use super::{BitMatrix, Block, Simd};

/// A list of tiles, whose memory is reused after [`Self::clear`].
#[derive(Default)]
pub struct Tiles {
    blocks: Vec<Block>,
    shapes: Vec<Shape>,
}

#[derive(Clone, Copy)]
struct Shape {
    start: usize,
    end: usize,
    first_column: usize,
    n_rows: usize,
    weight: u64,
}

/// The columns of some rows that all have one weight.
#[derive(Clone, Copy)]
pub struct Tile<'a> {
    blocks: &'a [Block],
    first_column: usize,
    pub n_rows: usize,
    pub weight: u64,
}

impl Tiles {
    pub fn clear(&mut self) {
        self.shapes.clear();
    }

    pub fn is_empty(&self) -> bool {
        self.shapes.is_empty()
    }

    pub fn n_bytes(&self) -> usize {
        self.n_blocks() * size_of::<Block>()
    }

    /// A copy without the memory that is kept for reuse.
    pub fn compact_copy(&self) -> Self {
        Self { blocks: self.blocks[..self.n_blocks()].to_vec(), shapes: self.shapes.clone() }
    }

    fn n_blocks(&self) -> usize {
        self.shapes.last().map_or(0, |shape| shape.end)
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
        let height = rows.len().div_ceil(Block::BITS);
        let start = self.n_blocks();
        let end = start + height * (matrix.n_columns() - first_column);
        if self.blocks.len() < end {
            self.blocks.resize(end, Block::default());
        }
        self.shapes.push(Shape { start, end, first_column, n_rows: rows.len(), weight });
        let tile = &mut self.blocks[start..end];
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

    pub fn iter(&self) -> impl ExactSizeIterator<Item = Tile<'_>> {
        self.shapes.iter().map(|&Shape { start, end, first_column, n_rows, weight }| Tile {
            blocks: &self.blocks[start..end],
            first_column,
            n_rows,
            weight,
        })
    }
}

impl<'a> Tile<'a> {
    /// The blocks in a column.
    #[inline(always)]
    pub fn height(&self) -> usize {
        self.n_rows.div_ceil(Block::BITS)
    }

    /// A column's bits in row order, then zeros.
    #[inline(always)]
    pub fn column(&self, column: usize) -> &'a [Block] {
        &self.blocks[(column - self.first_column) * self.height()..][..self.height()]
    }

    /// The XOR of some columns. It is written to `scratch` unless there is just one.
    #[inline(always)]
    pub fn xor_of<'s>(
        &self,
        mut columns: impl Iterator<Item = usize>,
        scratch: &'s mut Vec<Block>,
    ) -> &'s [Block]
    where
        'a: 's,
    {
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
