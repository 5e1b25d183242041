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
/// After this many steps for each variable, nearly every one has had its row chosen.
const MIN_STEPS_PER_VARIABLE: f64 = 12.0;
/// A set is scored on all rows if its sample is this many standard deviations from fair.
const DEVIATIONS: f64 = 3.3;

/// The blocks of rows in a sample. The chosen rows must leave at least half of it to judge by.
/// The clamp makes it a constant for narrow operators.
#[inline(always)]
fn sample_blocks<const L: usize>(n: usize) -> usize {
    (2 * n).div_ceil(Block::BITS).clamp(1, L)
}

fn step_cost<const L: usize>(n: usize) -> f64 {
    PER_EXCHANGED_COLUMN * (n * (sample_blocks::<L>(n) + usize::from(L > 1))) as f64
}

/// The least work in which a walk among `n` variables comes upon the constant operators.
pub fn min_work<const L: usize>(n: usize) -> f64 {
    MIN_STEPS_PER_VARIABLE * n as f64 * step_cost::<L>(n)
}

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
    let n_rows = sample_blocks::<L>(n) * Block::BITS;
    let mut columns = sample(rebased, n_rows, rng, run)?;
    let blocks_of = |at: usize| at * sample_blocks::<L>(n)..(at + 1) * sample_blocks::<L>(n);
    // To enter, a set must beat its last variable, and so should do it on the sample too.
    let n_free = (n_rows - n) as f64;
    let most = (n_free - DEVIATIONS * n_free.sqrt()) / 2.0;
    let limit = |column| (f64::from(ones(column)) * n_free / n_rows as f64).min(most) as u32;
    let limits: Vec<_> = columns.chunks(sample_blocks::<L>(n)).map(limit).collect();
    let (mut sets, mut promising) = (identity::<L>(n), Vec::new());
    let mut seen = foldhash::HashSet::default();
    let (mut spent, scoring_cost) = (0.0, cost::on_all_rows(&rebased.rows, 1.0));
    run.simd().vectorize(
        #[inline(always)]
        |_| {
            let (mut changed, mut pivot) = (vec![0; n], columns[blocks_of(0)].to_vec());
            while spent < budget {
                spent += step_cost::<L>(n);
                let row = rng.random_range(0..n_rows);
                let (block, word) = (row / Block::BITS, row % Block::BITS / 64);
                let mut n_changed = 0;
                for (at, column) in columns.chunks_exact(sample_blocks::<L>(n)).enumerate() {
                    changed[n_changed] = at;
                    n_changed += (column[block].0[word] >> (row % 64) & 1) as usize;
                }
                if n_changed < 2 {
                    continue;
                }
                changed.swap(0, rng.random_range(0..n_changed));
                pivot.copy_from_slice(&columns[blocks_of(changed[0])]);
                let pivot_set = sets[changed[0]];
                for &at in &changed[1..n_changed] {
                    let column = &mut columns[blocks_of(at)];
                    for (own, other) in column.iter_mut().zip(&pivot[blocks_of(0)]) {
                        *own = own.xor(other);
                    }
                    sets[at] ^= pivot_set;
                    let sampled = ones(column);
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

#[inline(always)]
fn ones(column: &[Block]) -> u32 {
    column.iter().map(|block| block.0.iter().map(|word| word.count_ones()).sum::<u32>()).sum()
}

/// The rebased columns on rows drawn by weight. They are taken relative to one more row, since an
/// operator's commoner value may be 1.
fn sample<const L: usize>(
    rebased: &RebasedData<L>,
    n_rows: usize,
    rng: &mut Rng,
    run: &Run,
) -> Result<Vec<Block>> {
    let rows = &rebased.rows;
    let mut draw = || Operator::<L>::from_words(rows.row_at(rng.random_range(0..rows.total)));
    let mut matrix = BitMatrix::zeros(n_rows, rebased.variables.len())?;
    let origin = draw();
    (0..n_rows).for_each(|row| (draw() ^ origin).write_words(matrix.row_mut(row)));
    let columns = matrix.transpose(run)?;
    Ok(columns.words().as_chunks().0.iter().map(|&words| Block(words)).collect())
}
