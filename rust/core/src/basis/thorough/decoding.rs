//! Information-set decoding, which needs no trail of biased shorter operators to follow.
//!
//! A biased operator has its commoner value on most rows, so now and then it has it on all but one
//! of n chosen rows. It is then an element of the basis that is dual to those rows. Exchanging one
//! chosen row at a time gives a new such basis for n XORs on a small sample (Canteaut and Chabaud).

use std::sync::Mutex;

use rand::RngExt;

use crate::Run;
use crate::basis::linear::identity;
use crate::basis::pruning::{Findings, PruningBounds};
use crate::basis::rebased::RebasedData;
use crate::basis::{Operator, cost, rows};
use crate::bits::{BitMatrix, Block, Tiles};
use crate::error::Result;
use crate::math::random::Rng;

const PER_EXCHANGED_COLUMN: f64 = 3.0;
/// The chosen rows must leave enough of the sample to judge by.
pub const MOST_VARIABLES: usize = Block::BITS / 2;
/// A set is scored on all rows if its sample is this many standard deviations from fair.
const DEVIATIONS: f64 = 3.3;

/// Walks on one sample of rows until about `budget` is spent, and returns the cost.
pub fn walk<const L: usize>(
    rebased: &RebasedData<L>,
    tiles: &Tiles,
    budget: f64,
    rng: &mut Rng,
    findings: &Mutex<Findings<L>>,
    run: &Run,
) -> Result<f64> {
    let n = rebased.variables.len();
    let mut columns = sample(rebased, rng, run)?;
    let ones = |block: &Block| block.0.iter().map(|word| word.count_ones()).sum::<u32>();
    // To enter, a set must beat its last variable, and so should do it on the sample too.
    let n_free = (Block::BITS - n) as f64;
    let most = (n_free - DEVIATIONS * n_free.sqrt()) / 2.0;
    let limit = |column| (f64::from(ones(column)) * n_free / Block::BITS as f64).min(most) as u32;
    let limits: Vec<_> = columns.iter().map(limit).collect();
    let (mut sets, mut promising) = (identity::<L>(n), Vec::new());
    let mut seen = foldhash::HashSet::default();
    let step_cost = PER_EXCHANGED_COLUMN * (n * L.div_ceil(4)) as f64;
    let (mut spent, scoring_cost) = (0.0, cost::on_all_rows(&rebased.rows, 1.0));
    run.simd().vectorize(
        #[inline(always)]
        |_| {
            let mut changed = vec![0; n];
            while spent < budget {
                spent += step_cost;
                let row = rng.random_range(0..Block::BITS);
                let mut n_changed = 0;
                for (at, column) in columns.iter().enumerate() {
                    changed[n_changed] = at;
                    n_changed += (column.0[row / 64] >> (row % 64) & 1) as usize;
                }
                if n_changed < 2 {
                    continue;
                }
                changed.swap(0, rng.random_range(0..n_changed));
                let (pivot, pivot_set) = (columns[changed[0]], sets[changed[0]]);
                for &at in &changed[1..n_changed] {
                    columns[at] = columns[at].xor(&pivot);
                    sets[at] ^= pivot_set;
                    let sampled = ones(&columns[at]);
                    if sampled < most as u32
                        && sampled < limits[sets[at].end() - 1]
                        && seen.insert(sets[at])
                    {
                        promising.push(sets[at]);
                        spent += scoring_cost * sets[at].order() as f64 / 2.0;
                    }
                }
            }
        },
    );
    let mut bounds = PruningBounds::new(findings, rebased, 2);
    for (&set, count) in promising.iter().zip(rows::count(tiles, &promising, run)?) {
        bounds.offer(set, count);
    }
    bounds.synchronise();
    Ok(spent)
}

/// The rebased columns on rows drawn by weight. They are taken relative to one more row, since an
/// operator's commoner value may be 1.
fn sample<const L: usize>(
    rebased: &RebasedData<L>,
    rng: &mut Rng,
    run: &Run,
) -> Result<Vec<Block>> {
    let rows = &rebased.rows;
    let mut draw = || Operator::<L>::from_words(rows.row_at(rng.random_range(0..rows.total)));
    let mut matrix = BitMatrix::zeros(Block::BITS, rebased.variables.len())?;
    let origin = draw();
    (0..Block::BITS).for_each(|row| (draw() ^ origin).write_words(matrix.row_mut(row)));
    let columns = matrix.transpose(run)?;
    Ok(columns.words().as_chunks().0.iter().map(|&words| Block(words)).collect())
}
