//! Finding a row's best match in the index.
//!
//! A row's overlap with a prototype follows from that of a typical row and from the columns in which
//! the two rows differ. Only those columns are read, however wide or dense the rows are.

use super::{Index, PrototypeTile};
use crate::art1::query::RowQuery;
use crate::art1::rows::CodedRows;
use crate::art1::rule::{Match, Requirement};
use crate::bits::{Block, GROUP, Simd, Tally, count_shared, ones_of};

/// More candidates than this in a tile are scored as vectors before they are compared exactly.
const FEW: u32 = 6;
/// Few prototypes share this many of a sparse row's first columns by chance.
const CLEAR_MARGIN: usize = 6;

impl Index {
    /// Considers these clusters for a row's best match, one by one.
    #[inline(always)]
    pub fn compare(
        &self,
        clusters: impl Iterator<Item = usize>,
        row: &[u64],
        requirement: &mut Requirement,
    ) {
        match *row {
            // Short rows stay in registers.
            [a] => self.compare_words(clusters, &[a], requirement),
            [a, b] => self.compare_words(clusters, &[a, b], requirement),
            [a, b, c] => self.compare_words(clusters, &[a, b, c], requirement),
            [a, b, c, d] => self.compare_words(clusters, &[a, b, c, d], requirement),
            _ => self.compare_words(clusters, row, requirement),
        }
    }

    #[inline(always)]
    fn compare_words(
        &self,
        clusters: impl Iterator<Item = usize>,
        row: &[u64],
        requirement: &mut Requirement,
    ) {
        let mut best = *requirement;
        for cluster in clusters {
            let overlap =
                count_shared(&self.prototypes.words()[cluster * row.len()..][..row.len()], row);
            if let Some(size) = self.sizes[cluster] {
                best.consider(Match { cluster: cluster as u32, overlap, size }, self.beta);
            }
        }
        *requirement = best;
    }

    /// Reads a row into a query.
    #[inline(always)]
    pub fn prepare(&self, data: &CodedRows, row: usize, query: &mut RowQuery) {
        query.size = data.read(row, &mut query.row);
        query.n_tiles = 0;
        if self.direct_cost(self.sizes.len()) <= tile_cost(1) {
            return;
        }
        let (typical, distance) = self.typical.nearest(&query.row);
        let n_groups = (distance as usize).div_ceil(GROUP) << usize::from(data.complement);
        let in_last_tile = (self.sizes.len() - 1) % Block::BITS + 1;
        let is_last_direct = self.direct_cost(in_last_tile) <= tile_cost(n_groups);
        (query.typical, query.n_tiles) = (typical, self.tiles.len() - usize::from(is_last_direct));
        if query.n_tiles > 0 {
            query.list_differences(data, &self.typical.rows[typical], distance as usize);
        }
    }

    /// Finds each query's best match among all clusters. Rows that come together share
    /// each tile while it is in the cache.
    #[inline(always)]
    pub fn search(
        &self,
        queries: &[RowQuery],
        requirements: &mut [Requirement],
        tally: &mut Tally,
        simd: Simd,
    ) {
        for (query, requirement) in
            queries.iter().zip(&mut *requirements).filter(|(query, _)| query.size > 0)
        {
            let first = (query.n_tiles * Block::BITS).min(self.sizes.len());
            self.compare(first..self.sizes.len(), &query.row.coded, requirement);
        }
        for (number, tile) in self.tiles.iter().enumerate() {
            for (query, requirement) in queries.iter().zip(&mut *requirements) {
                if number < query.n_tiles && query.size > 0 {
                    self.search_tile(tile, number * Block::BITS, query, requirement, tally, simd);
                }
            }
        }
    }

    #[inline(always)]
    fn search_tile(
        &self,
        tile: &PrototypeTile,
        first: usize,
        query: &RowQuery,
        requirement: &mut Requirement,
        tally: &mut Tally,
        simd: Simd,
    ) {
        // To score as much, a prototype needs this overlap, both if it is the smallest and if it has
        // no other ones. The bounds are lowered a little for rounding.
        let (overlap, size) =
            (f64::from(requirement.best.overlap), f64::from(requirement.best.size));
        let if_smallest = (self.beta + f64::from(tile.least_size)) / (self.beta + size);
        let if_contained = self.beta / (self.beta + (size - overlap));
        let needed = (overlap * if_smallest.max(if_contained) * (1.0 - 1e-12)).ceil() as u32;
        let least = requirement.least_overlap.max(needed);
        if least > query.size {
            return;
        }
        let start = &tile.typical_overlaps[query.typical][..Tally::planes_for(query.size)];
        let (gained, lost) = (query.gained.groups(), query.lost.groups());
        // A sparse row with a good match rules most tiles out by its first few columns.
        let may_miss = query.gained.len().saturating_sub(least as usize);
        let n_first = (may_miss + CLEAR_MARGIN).div_ceil(GROUP);
        if lost.is_empty() && 2 * n_first <= gained.len() {
            tally.count(start, &tile.columns, &gained[..n_first], lost, simd);
            let n_unread = query.gained.len() - n_first * GROUP;
            if tally.at_least(least - n_unread as u32, simd) == Block::default() {
                return;
            }
        }
        tally.count(start, &tile.columns, gained, lost, simd);
        let mut candidates = tally.at_least(least, simd);
        let mut most = usize::MAX;
        if candidates.0.iter().map(|word| word.count_ones()).sum::<u32>() > FEW {
            let (leaders, product) = tally.leaders(least, &tile.weights);
            if f64::from(product) * (1.0 + 1e-5) < overlap * self.weight_of(requirement.best.size) {
                return;
            }
            // Scores of zero all tie, so the first wins.
            (candidates, most) = (leaders, if product == 0.0 { 1 } else { most });
        }
        for slot in ones_of(&candidates.0).take(most) {
            if let Some(&Some(size)) = self.sizes.get(first + slot) {
                let overlap = tally.get(slot);
                requirement
                    .consider(Match { cluster: (first + slot) as u32, overlap, size }, self.beta);
            }
        }
    }

    /// About the nanoseconds that one such query takes.
    pub fn cost(&self, query: &RowQuery) -> f64 {
        let n_direct = self.sizes.len().saturating_sub(query.n_tiles * Block::BITS);
        let n_groups = query.gained.groups().len() + query.lost.groups().len();
        (query.n_tiles * tile_cost(n_groups) + self.direct_cost(n_direct + 8)) as f64
    }

    /// About the nanoseconds that [`Self::compare`] takes.
    #[inline(always)]
    pub fn direct_cost(&self, n_clusters: usize) -> usize {
        n_clusters * (self.prototypes.words_per_row() + 3) / 3
    }

    /// The bytes that a query reads from.
    pub fn bytes(&self) -> usize {
        self.tiles.len() * self.prototypes.n_columns() * size_of::<Block>()
    }
}

#[inline(always)]
fn tile_cost(n_groups: usize) -> usize {
    18 * n_groups + 80
}
