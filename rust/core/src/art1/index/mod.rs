//! The prototypes, stored by column so that one row is scored against 512 of them at once.

mod search;

use std::sync::Arc;

use super::query::Columns;
use super::rows::CodedRows;
use super::typical::{Typical, typical_rows};
use crate::Run;
use crate::bits::{BitMatrix, Block, PerCounter, Tally, count_shared};
use crate::error::{Remedy, Result, reject};
use crate::run::MemoryBudget;

const DROPPED: f32 = -1.0;

pub struct Index {
    pub prototypes: BitMatrix,
    /// The ones in each prototype, or `None` once its cluster is dropped.
    pub sizes: Vec<Option<u32>>,
    tiles: Vec<PrototypeTile>,
    typical: Typical,
    /// A buffer for the columns in which a prototype changes.
    flipped: Columns,
    beta: f64,
    memory: Arc<MemoryBudget>,
}

struct PrototypeTile {
    /// Each column's bit of every prototype, and then a column of zeros.
    columns: Vec<Block>,
    /// For each typical row, the planes of its overlaps with the prototypes.
    typical_overlaps: Vec<Vec<Block>>,
    /// What turns an overlap into about its score times beta + 1.
    weights: Box<PerCounter<f32>>,
    /// No prototype here has fewer ones.
    least_size: u32,
}

impl Index {
    pub fn new(prototypes: BitMatrix, data: &CodedRows, beta: f64, run: &Run) -> Result<Self> {
        if prototypes.n_columns() != data.width() {
            reject!(
                "the prototypes have {} bits, but the coded rows {}",
                prototypes.n_columns(),
                data.width()
            );
        }
        let n_clusters = prototypes.n_rows();
        let memory = run.memory().clone();
        check_memory(&memory, n_clusters.max(1), n_clusters.max(1), data.width())?;
        let typical = run.simd().vectorize(
            #[inline(always)]
            |_| typical_rows(data),
        );
        let sizes = vec![None; n_clusters];
        let mut index = Self {
            prototypes,
            sizes,
            tiles: Vec::new(),
            typical,
            flipped: Columns::default(),
            beta,
            memory,
        };
        if n_clusters == 0 {
            return Ok(index);
        }
        let by_column = index.prototypes.transpose(run)?;
        for first_word in (0..by_column.words_per_row()).step_by(8) {
            let mut tile = index.empty_tile();
            for (block, column) in tile.columns.iter_mut().zip(by_column.rows()) {
                block
                    .0
                    .iter_mut()
                    .zip(&column[first_word..])
                    .for_each(|(word, bits)| *word = *bits);
            }
            index.tiles.push(tile);
        }
        run.simd().vectorize(
            #[inline(always)]
            |_| (0..n_clusters).for_each(|cluster| index.measure(cluster)),
        );
        Ok(index)
    }

    fn empty_tile(&self) -> PrototypeTile {
        let width = self.prototypes.n_columns();
        let columns = vec![Block::default(); width + 1];
        let planes = vec![Block::default(); Tally::planes_for(width as u32)];
        let typical_overlaps = vec![planes; self.typical.rows.len()];
        PrototypeTile {
            columns,
            typical_overlaps,
            weights: Box::new([[DROPPED; 16]; 32]),
            least_size: u32::MAX,
        }
    }

    /// Opens a cluster, and returns it.
    #[inline(always)]
    pub fn push(&mut self, prototype: &[u64]) -> Result<usize> {
        let cluster = self.sizes.len();
        if cluster.is_multiple_of(Block::BITS) {
            check_memory(&self.memory, cluster + 1, cluster.max(1), self.prototypes.n_columns())?;
            self.tiles.push(self.empty_tile());
        }
        self.sizes.push(None);
        self.prototypes.push_row(&vec![0; prototype.len()]);
        self.set(cluster, prototype);
        Ok(cluster)
    }

    #[inline(always)]
    pub fn set(&mut self, cluster: usize, prototype: &[u64]) {
        let old = self.prototypes.row_mut(cluster);
        self.flipped.list_differing(old, prototype);
        old.copy_from_slice(prototype);
        let columns = &mut self.tiles[cluster / Block::BITS].columns[..];
        for &column in self.flipped.as_slice() {
            columns[column as usize].flip(cluster % Block::BITS);
        }
        self.measure(cluster);
    }

    /// Takes a cluster out of the competition. The others keep their numbers.
    pub fn drop_cluster(&mut self, cluster: usize) {
        self.sizes[cluster] = None;
        *self.weight(cluster) = DROPPED;
    }

    #[inline(always)]
    fn measure(&mut self, cluster: usize) {
        let prototype = self.prototypes.row(cluster);
        let size = count_shared(prototype, prototype);
        let tile = &mut self.tiles[cluster / Block::BITS];
        for (planes, overlap) in
            tile.typical_overlaps.iter_mut().zip(self.typical.overlaps(prototype))
        {
            Tally::store(planes, cluster % Block::BITS, overlap as u32);
        }
        tile.least_size = tile.least_size.min(size);
        self.sizes[cluster] = Some(size);
        *self.weight(cluster) = self.weight_of(size) as f32;
    }

    #[inline(always)]
    fn weight(&mut self, cluster: usize) -> &mut f32 {
        &mut self.tiles[cluster / Block::BITS].weights[cluster % 32][cluster % Block::BITS / 32]
    }

    /// Scaled so that no beta takes it out of the range of an `f32`.
    #[inline(always)]
    fn weight_of(&self, size: u32) -> f64 {
        (self.beta + 1.0) / (self.beta + f64::from(size.max(1)))
    }
}

/// Refuses to go on unless there is memory for `n_new` more clusters.
fn check_memory(
    memory: &MemoryBudget,
    n_clusters: usize,
    n_new: usize,
    width: usize,
) -> Result<()> {
    // By column, by row, and by row for the best pass.
    let wanted = (n_new.next_multiple_of(Block::BITS) + 2 * n_new).saturating_mul(width / 8);
    let what = format!("{n_clusters} or more clusters of {width} bits");
    let remedies = [Remedy::Other("lower the vigilance"), Remedy::Other("drop unused columns")];
    memory.check(wanted as f64, &what, &remedies)
}
