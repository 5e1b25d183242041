//! Orders 0 to 2, which are too few to repay gathering a pivot's rows.

use super::context::Scan;
use crate::basis::cost::{self, binomial};
use crate::basis::pruning::PruningBounds;
use crate::bits::{Simd, Tile};
use crate::error::Result;

impl<const L: usize> Scan<'_, L> {
    /// Scores the base and the sets of up to two more variables. Returns the table of order 2.
    pub(super) fn score_low_orders(&self, max_order: usize) -> Result<Vec<u64>> {
        let width = if max_order == 0 { 0 } else { self.width };
        // Each prefix is followed by every variable from `first` on.
        let singles = std::iter::once((self.base, 0));
        let pairs = (0..width).map(|variable| (self.base.with(variable), variable + 1));
        let prefixes: Vec<_> = singles.chain(pairs.filter(|_| max_order >= 2)).collect();
        let n_pairs = if max_order >= 2 { binomial(width, 2) as usize } else { 0 };
        let n_sets = 1 + width + n_pairs;

        let add_tile = |counts: &mut Vec<u64>, tile: &Tile, simd: Simd| {
            simd.vectorize(
                #[inline(always)]
                |simd| {
                    let (mut zeros, mut scratch) = (Vec::new(), Vec::new());
                    let zeros = tile.xor_of(std::iter::empty(), &mut zeros);
                    let base = tile.xor_of(self.base.columns(), &mut scratch);
                    counts[0] += tile.weight * simd.xor_popcount(base, zeros);
                    let mut counts = counts[1..].iter_mut();
                    for &(prefix, first) in &prefixes {
                        let prefix = tile.xor_of(prefix.columns(), &mut scratch);
                        for (last, count) in (first..width).zip(&mut counts) {
                            *count += tile.weight * simd.xor_popcount(prefix, tile.column(last));
                        }
                    }
                },
            );
        };
        let cost = cost::on_all_rows(&self.rebased.rows, n_sets as f64);
        let partial_counts = self.run.for_each_with(
            self.tiles.iter(),
            cost,
            || vec![0; n_sets],
            |counts, tile| {
                add_tile(counts, tile, self.run.simd());
                Ok(())
            },
        )?;
        let mut counts: Vec<u64> =
            (0..n_sets).map(|set| partial_counts.iter().map(|counts| counts[set]).sum()).collect();

        let longer = prefixes
            .iter()
            .flat_map(|&(prefix, first)| (first..width).map(move |last| prefix.with(last)));
        let mut bounds = PruningBounds::new(self.findings, self.rebased, self.base.order().max(2));
        for (set, &count) in std::iter::once(self.base).chain(longer).zip(&counts) {
            bounds.offer(set, count);
        }
        bounds.synchronise();
        Ok(counts.split_off(1 + width))
    }
}
