//! The prototypes, stored by column so that one row is scored against 512 of them at once.
//!
//! A row's overlap with a prototype follows from that of a typical row and from the columns in which
//! the two rows differ. Only those columns are read, however wide or dense the rows are.

use super::rows::{Data, Row};
use super::rule::{Demand, Match};
use crate::Run;
use crate::bits::{BitMatrix, Block, GROUP, PerCounter, Tally, count_shared, ones, ones_of};
use crate::error::{Error, Result, reject};
use crate::memory;

/// More candidates than this in a tile are scored as vectors before they are compared exactly.
const FEW: u32 = 6;
const DROPPED: f32 = -1.0;

pub struct Index {
    pub prototypes: BitMatrix,
    /// The ones in each prototype, or `None` once its cluster is dropped.
    pub sizes: Vec<Option<u32>>,
    tiles: Vec<Tile>,
    typical: Row,
    beta: f64,
}

struct Tile {
    /// Each column's bit of every prototype, inverted where the typical row has a one. Then zeros.
    columns: Vec<Block>,
    /// The planes of each prototype's overlap with the typical row.
    typical_overlaps: Vec<Block>,
    /// What turns an overlap into about its score times beta + 1.
    weights: Box<PerCounter<f32>>,
    /// No prototype here has fewer ones.
    least_size: u32,
}

/// A row as the index reads it.
#[derive(Default)]
pub struct Query {
    /// Where it differs from the typical row, filled up with the column of zeros.
    columns: Vec<u32>,
    n_groups: usize,
    /// The typical row's ones that it lacks, by which a count exceeds the overlap.
    n_lacked: u32,
    /// Its ones.
    pub size: u32,
}

impl Index {
    pub fn new(prototypes: BitMatrix, data: &Data, beta: f64, run: &Run) -> Result<Self> {
        if prototypes.n_columns() != data.width() {
            reject!(
                "the prototypes have {} bits, but the coded rows {}",
                prototypes.n_columns(),
                data.width()
            );
        }
        let n_clusters = prototypes.n_rows();
        check_memory(n_clusters.max(1), n_clusters.max(1), data.width())?;
        let typical = data.typical_row();
        let sizes = vec![None; n_clusters];
        let mut index = Self { prototypes, sizes, tiles: Vec::new(), typical, beta };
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
                    .for_each(|(word, bits)| *word ^= bits);
            }
            index.tiles.push(tile);
        }
        run.simd().vectorize(
            #[inline(always)]
            |_| (0..n_clusters).for_each(|cluster| index.measure(cluster, 0)),
        );
        Ok(index)
    }

    fn empty_tile(&self) -> Tile {
        let width = self.prototypes.n_columns();
        let mut columns = vec![Block::default(); width + 1];
        ones_of(&self.typical.coded).for_each(|column| columns[column] = Block([u64::MAX; 8]));
        let typical_overlaps = vec![Block::default(); Tally::planes_for(width as u32)];
        Tile {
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
            check_memory(cluster + 1, cluster.max(1), self.prototypes.n_columns())?;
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
        let old_overlap = count_shared(old, &self.typical.coded);
        let columns = self.tiles[cluster / Block::BITS].columns.chunks_mut(64);
        for ((old, &new), columns) in old.iter_mut().zip(prototype).zip(columns) {
            ones(*old ^ new).for_each(|column| columns[column].flip(cluster % Block::BITS));
            *old = new;
        }
        self.measure(cluster, old_overlap);
    }

    /// Takes a cluster out of the competition. The others keep their numbers.
    pub fn drop_cluster(&mut self, cluster: usize) {
        self.sizes[cluster] = None;
        *self.weight(cluster) = DROPPED;
    }

    #[inline(always)]
    fn measure(&mut self, cluster: usize, old_typical_overlap: u32) {
        let prototype = self.prototypes.row(cluster);
        let size = count_shared(prototype, prototype);
        let changed = old_typical_overlap ^ count_shared(prototype, &self.typical.coded);
        let tile = &mut self.tiles[cluster / Block::BITS];
        ones(changed.into())
            .for_each(|plane| tile.typical_overlaps[plane].flip(cluster % Block::BITS));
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

    /// One cluster's match with a coded row.
    #[inline(always)]
    pub fn compare(&self, cluster: usize, row: &[u64]) -> Option<Match> {
        let overlap = count_shared(self.prototypes.row(cluster), row);
        Some(Match { cluster: cluster as u32, overlap, size: self.sizes[cluster]? })
    }

    #[inline(always)]
    pub fn prepare(&self, data: &Data, row: &[u64], query: &mut Query) {
        let typical = &self.typical.plain;
        let (mut n_differing, mut n_lacked, mut size) = (0, 0, 0);
        for (&word, &typical) in row.iter().zip(typical) {
            n_differing += (word ^ typical).count_ones();
            n_lacked += (!word & typical).count_ones();
            size += word.count_ones();
        }
        let n_columns = (n_differing as usize) << usize::from(data.complement);
        let columns = &mut query.columns;
        columns.resize(columns.len().max(n_columns + GROUP), 0);
        let mut end = 0;
        for ((&word, &typical), first) in row.iter().zip(typical).zip((0..).step_by(64)) {
            let (mut differing, mut at) = (word ^ typical, end);
            end += differing.count_ones() as usize;
            // Four at a time, needed or not, which spares most of the unpredictable branches.
            loop {
                for column in &mut columns[at..at + 4] {
                    *column = first + differing.trailing_zeros();
                    differing &= differing.wrapping_sub(1);
                }
                at += 4;
                if differing == 0 {
                    break;
                }
            }
        }
        if data.complement {
            let (plain, complements) = columns.split_at_mut(end);
            for (complement, column) in complements.iter_mut().zip(plain) {
                *complement = *column + data.n_columns as u32;
            }
            (n_lacked, size) = (n_differing, data.n_columns as u32);
        }
        columns[n_columns..][..GROUP].fill(data.width() as u32);
        (query.n_groups, query.n_lacked, query.size) = (n_columns.div_ceil(GROUP), n_lacked, size);
    }

    /// Brings each demand's best match up to date with every cluster. Rows that come together share
    /// each tile while it is in the cache.
    #[inline(always)]
    pub fn search(&self, queries: &[Query], demands: &mut [Demand], tally: &mut Tally) {
        for (tile, first) in self.tiles.iter().zip((0..).step_by(Block::BITS)) {
            for (query, demand) in queries.iter().zip(&mut *demands) {
                self.search_tile(tile, first, query, demand, tally);
            }
        }
    }

    #[inline(always)]
    fn search_tile(
        &self,
        tile: &Tile,
        first: usize,
        query: &Query,
        demand: &mut Demand,
        tally: &mut Tally,
    ) {
        // To score as much, a prototype needs this overlap, both if it is the smallest and if it has
        // no other ones. The bounds are lowered a little for rounding.
        let (overlap, size) = (f64::from(demand.best.overlap), f64::from(demand.best.size));
        let if_smallest = (self.beta + f64::from(tile.least_size)) / (self.beta + size);
        let if_contained = self.beta / (self.beta + (size - overlap));
        let needed = (overlap * if_smallest.max(if_contained) * (1.0 - 1e-12)).ceil() as u32;
        let least = demand.least_overlap.max(needed);
        if least > query.size || query.size == 0 {
            return;
        }
        let chosen = &query.columns.as_chunks().0[..query.n_groups];
        tally.add(&tile.typical_overlaps, &tile.columns, chosen);
        let mut candidates = tally.at_least(least + query.n_lacked);
        let mut most = usize::MAX;
        if candidates.0.iter().map(|word| word.count_ones()).sum::<u32>() > FEW {
            let (leaders, product) =
                tally.leaders(query.n_lacked, least + query.n_lacked, &tile.weights);
            if f64::from(product) * (1.0 + 1e-5) < overlap * self.weight_of(demand.best.size) {
                return;
            }
            // Scores of zero all tie, so the first wins.
            (candidates, most) = (leaders, if product == 0.0 { 1 } else { most });
        }
        for slot in ones_of(&candidates.0).take(most) {
            if let Some(&Some(size)) = self.sizes.get(first + slot) {
                let overlap = tally.get(slot) - query.n_lacked;
                demand.consider(Match { cluster: (first + slot) as u32, overlap, size }, self.beta);
            }
        }
    }

    /// About the nanoseconds that one such query takes.
    pub fn cost(&self, query: &Query) -> f64 {
        let per_tile = 14 * query.n_groups + 40;
        (self.tiles.len() * per_tile + 4 * query.n_groups + 3 * self.typical.plain.len()) as f64
    }

    /// The bytes that a query reads from.
    pub fn bytes(&self) -> usize {
        self.tiles.len() * self.prototypes.n_columns() * size_of::<Block>()
    }
}

/// Refuses to go on unless there is room for `n_new` more clusters.
fn check_memory(n_clusters: usize, n_new: usize, width: usize) -> Result<()> {
    // By column, by row, and by row for the best pass.
    let wanted = (n_new.next_multiple_of(Block::BITS) + 2 * n_new).saturating_mul(width / 8);
    let spare = memory::spare_for(wanted);
    if wanted > spare {
        return Err(Error::Limit(format!(
            "{n_clusters} or more clusters of {width} bits need {} MB, and the limit is half of the \
             free memory, {} MB; lower the vigilance, or drop unused columns",
            wanted >> 20,
            spare >> 20
        )));
    }
    Ok(())
}
