//! Weighted rows, arranged so that popcounts can add them up.

use std::borrow::Cow;
use std::hash::BuildHasher;
use std::ops::Range;

use foldhash::HashSet;

use super::linear::{check_columns, evaluate, identity};
use super::operator::by_width;
use super::prior::Ranking;
use super::{Operator, Prior, Scored};
use crate::Run;
use crate::bits::{BitMatrix, Block, Tiles, ones};
use crate::data::weighted::merge_equal_rows;
use crate::error::{Limit, Remedy, Resource, Result, reject};

/// Counts stay exact as floats up to here.
const MAX_TOTAL: u64 = 1 << 53;
/// The most cells in a tile, which then stays in the L2 cache.
const TILE_CELLS: usize = if cfg!(test) { 1 << 17 } else { 1 << 21 };
const ROWS_PER_CHECK: usize = 1 << 16;

/// Rows of a matrix that have the same weight, a power of two.
#[derive(Clone)]
pub struct Plane {
    pub weight: u64,
    pub rows: Range<usize>,
}

/// Data in which each row stands once for every set bit of its weight.
pub struct WeightedRows<'a> {
    pub matrix: Cow<'a, BitMatrix>,
    /// Heaviest first.
    pub planes: Vec<Plane>,
    /// The sum of the weights.
    pub total: u64,
    pub ranking: Ranking,
}

/// The result of [`score`].
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Counts {
    /// The operators with their counts, in the order given.
    pub elements: Vec<Scored>,
    /// For each of the data's columns, the rows on which it is 1.
    pub column_counts: Vec<u64>,
    /// The number of rows, weights included.
    pub total: u64,
}

/// Counts the given operators, with `weights` as in [`best_basis`](super::best_basis).
pub fn score(
    operators: &[Operator],
    data: &BitMatrix,
    weights: Option<&[u64]>,
    run: &Run,
) -> Result<Counts> {
    let rows = WeightedRows::new(data, weights, Prior::Uniform, run)?;
    operators.iter().try_for_each(|&operator| check_columns(operator, data.n_columns()))?;
    let mut elements = rows.score(&[operators, &identity(data.n_columns())].concat(), run)?;
    let column_counts = elements.drain(operators.len()..).map(|column| column.count).collect();
    Ok(Counts { elements, column_counts, total: rows.total })
}

impl<'a> WeightedRows<'a> {
    pub fn new(
        data: &'a BitMatrix,
        weights: Option<&[u64]>,
        prior: Prior,
        run: &Run,
    ) -> Result<Self> {
        Operator::check_width(data.n_columns())?;
        let total = total_weight(data.n_rows(), weights)?;
        let (matrix, planes) = by_width!(data.n_columns(), Self::arrange(data, weights, run))?;
        Ok(Self { matrix, planes, total, ranking: Ranking::new(prior, data.n_columns(), total) })
    }

    fn arrange<const L: usize>(
        data: &'a BitMatrix,
        weights: Option<&[u64]>,
        run: &Run,
    ) -> Result<(Cow<'a, BitMatrix>, Vec<Plane>)> {
        let weighted = data.rows().map(Operator::<L>::from_words).enumerate();
        let weighted = weighted.map(|(index, row)| (row, weights.map_or(1, |all| all[index])));
        if has_many_repeats::<L>(data, run)? {
            let (rows, weights) = merge_equal_rows(weighted, run)?;
            let merged = rows.iter().copied().zip(weights.iter().copied());
            Self::split_into_planes(merged, data.n_columns(), run)
        } else if weights.is_some() {
            Self::split_into_planes(weighted, data.n_columns(), run)
        } else {
            let planes = vec![Plane { weight: 1, rows: 0..data.n_rows() }];
            Ok((Cow::Borrowed(data), planes))
        }
    }

    fn split_into_planes<const L: usize>(
        weighted: impl Iterator<Item = (Operator<L>, u64)> + Clone,
        n_columns: usize,
        run: &Run,
    ) -> Result<(Cow<'a, BitMatrix>, Vec<Plane>)> {
        let mut sizes = [0; 64];
        for (index, (_, weight)) in weighted.clone().enumerate() {
            ones(weight).for_each(|bit| sizes[bit] += 1);
            check_at(index, run)?;
        }
        let (mut planes, mut next_row, mut end) = (Vec::new(), [0; 64], 0);
        for bit in (0..64).rev().filter(|&bit| sizes[bit] > 0) {
            next_row[bit] = end;
            end += sizes[bit];
            planes.push(Plane { weight: 1 << bit, rows: next_row[bit]..end });
        }
        let mut matrix = BitMatrix::zeros(end, n_columns)?;
        for (index, (row, weight)) in weighted.enumerate() {
            for bit in ones(weight) {
                row.write_words(matrix.row_mut(next_row[bit]));
                next_row[bit] += 1;
            }
            check_at(index, run)?;
        }
        Ok((Cow::Owned(matrix), planes))
    }

    /// The same rows with one column for each operator, and those in `negated` flipped.
    pub fn rewrite<const L: usize>(
        &self,
        operators: &[Operator<L>],
        negated: Operator<L>,
        run: &Run,
    ) -> Result<Self> {
        let matrix = Cow::Owned(evaluate(operators, negated, &self.matrix, run)?);
        Ok(Self {
            matrix,
            planes: self.planes.clone(),
            total: self.total,
            ranking: self.ranking.clone(),
        })
    }

    /// The row that holds this unit of the total weight.
    pub fn row_at(&self, mut unit: u64) -> &[u64] {
        for Plane { weight, rows } in &self.planes {
            match unit.checked_sub(weight * rows.len() as u64) {
                Some(rest) => unit = rest,
                None => return self.matrix.row(rows.start + (unit / weight) as usize),
            }
        }
        self.matrix.row(0)
    }

    /// The most rows in a tile.
    #[inline(always)]
    pub fn tile_rows(&self) -> usize {
        (TILE_CELLS / self.matrix.n_columns().next_power_of_two().max(128)).max(Block::BITS)
    }

    /// All rows by column, in order.
    pub fn tiles(&self, run: &Run) -> Result<Tiles> {
        let (mut tiles, mut indices) = (Tiles::default(), Vec::new());
        for Plane { weight, rows } in &self.planes {
            for start in rows.clone().step_by(self.tile_rows()) {
                run.check()?;
                indices.clear();
                indices.extend(start..rows.end.min(start + self.tile_rows()));
                tiles.push(&self.matrix, &indices, 0, *weight, run.simd());
            }
        }
        Ok(tiles)
    }

    pub fn score<const L: usize>(
        &self,
        operators: &[Operator<L>],
        run: &Run,
    ) -> Result<Vec<Scored<L>>> {
        let counts = count(&self.tiles(run)?, operators, run)?;
        let scored = operators.iter().zip(counts);
        Ok(scored.map(|(&operator, count)| self.ranking.scored(operator, count)).collect())
    }
}

/// The weight of the rows on which each operator is 1.
pub fn count<const L: usize>(
    tiles: &Tiles,
    operators: &[Operator<L>],
    run: &Run,
) -> Result<Vec<u64>> {
    let mut counts = vec![0; operators.len()];
    let (mut zeros, mut scratch) = (Vec::new(), Vec::new());
    for tile in tiles.iter() {
        run.check()?;
        let zeros = tile.xor_of(std::iter::empty(), &mut zeros);
        run.simd().vectorize(
            #[inline(always)]
            |simd| {
                for (count, operator) in counts.iter_mut().zip(operators) {
                    let values = tile.xor_of(operator.columns(), &mut scratch);
                    *count += tile.weight * simd.xor_popcount(values, zeros);
                }
            },
        );
    }
    Ok(counts)
}

pub fn total_weight(n_rows: usize, weights: Option<&[u64]>) -> Result<u64> {
    if n_rows == 0 {
        reject!("the data has no rows");
    }
    let Some(weights) = weights else {
        return Ok(n_rows as u64);
    };
    if weights.len() != n_rows {
        reject!("there are {} weights for {n_rows} rows", weights.len());
    }
    match weights.iter().fold(0u64, |sum, &weight| sum.saturating_add(weight)) {
        0 => reject!("every weight is 0"),
        total @ 1..=MAX_TOTAL => Ok(total),
        _ => Err(Limit::new(Resource::Size, "the weights add up to more than 2^53")
            .allowed(MAX_TOTAL as f64)
            .advise(&[Remedy::Other("scale them down")])),
    }
}

/// Whether merging equal rows would remove at least half of them. It samples by hash, which keeps
/// or drops all copies of a row together, so the distinct rows are estimated without bias.
fn has_many_repeats<const L: usize>(data: &BitMatrix, run: &Run) -> Result<bool> {
    const SAMPLE_SIZE: usize = 512;
    let stride = data.n_rows() / SAMPLE_SIZE;
    if stride < 8 {
        return Ok(false);
    }
    let hasher = foldhash::quality::FixedState::default();
    let largest_sampled = u64::MAX / stride as u64;
    let mut sample = HashSet::default();
    for (index, row) in data.rows().map(Operator::<L>::from_words).enumerate() {
        if hasher.hash_one(row) <= largest_sampled {
            sample.insert(row);
        }
        check_at(index, run)?;
    }
    Ok(sample.len() <= SAMPLE_SIZE / 2)
}

#[inline(always)]
fn check_at(index: usize, run: &Run) -> Result<()> {
    if index.is_multiple_of(ROWS_PER_CHECK) { run.check() } else { Ok(()) }
}
