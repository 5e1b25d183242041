//! All operators inside a block of variables that depend on each other, by one Walsh transform.

use std::sync::Mutex;

use rand::RngExt;

use crate::Run;
use crate::basis::pruning::Findings;
use crate::basis::rebased::RebasedData;
use crate::basis::{Operator, Shard, cost, rows, walsh};
use crate::bits::Tiles;
use crate::error::Result;
use crate::math::random::Rng;

const BLOCK_SIZES: std::ops::RangeInclusive<usize> = 18..=22;
const PER_PAIR: f64 = 60.0;

/// The mutual information of each pair of variables.
pub struct Dependence(Vec<Vec<f64>>);

impl Dependence {
    pub fn new<const L: usize>(rebased: &RebasedData<L>, tiles: &Tiles, run: &Run) -> Result<Self> {
        let (n, total) = (rebased.variables.len(), rebased.rows.total as f64);
        let entropy = |shares: &[f64]| -> f64 {
            shares
                .iter()
                .filter(|&&share| share > 0.0)
                .map(|&share| -share * libm::log(share))
                .sum()
        };
        let shares: Vec<_> =
            rebased.variables.iter().map(|each| each.minority as f64 / total).collect();
        let own: Vec<_> = shares.iter().map(|&p| entropy(&[p, 1.0 - p])).collect();
        let mut information = vec![vec![0.0; n]; n];
        for a in 0..n {
            let pairs: Vec<_> = (0..a).map(|b| Operator::<L>::single(a).with(b)).collect();
            for (b, n_differing) in rows::count(tiles, &pairs, run)?.into_iter().enumerate() {
                let (p, q) = (shares[a], shares[b]);
                let both = (p + q - n_differing as f64 / total) / 2.0;
                let joint = entropy(&[both, p - both, q - both, 1.0 - p - q + both]);
                information[a][b] = (own[a] + own[b] - joint).max(0.0);
                information[b][a] = information[a][b];
            }
        }
        Ok(Self(information))
    }

    pub fn cost<const L: usize>(rebased: &RebasedData<L>) -> f64 {
        let n_pairs = cost::binomial(rebased.variables.len(), 2);
        2.0 * cost::on_all_rows(&rebased.rows, n_pairs) + PER_PAIR * n_pairs
    }

    /// Grows a block from a random variable, each time by one that depends strongly on those in it.
    fn grow_block(&self, rng: &mut Rng) -> Vec<usize> {
        let mut outside: Vec<_> = (0..self.0.len())
            .map(|variable| (variable, 1e-12, rng.random_range(0.2..1.0)))
            .collect();
        let size = rng.random_range(BLOCK_SIZES).min(outside.len());
        let (mut block, mut next) = (Vec::new(), rng.random_range(0..outside.len()));
        while block.len() < size {
            let (joined, ..) = outside.swap_remove(next);
            block.push(joined);
            outside.iter_mut().for_each(|(variable, pull, _)| *pull += self.0[joined][*variable]);
            let key = |&at: &usize| -> f64 { outside[at].1 * outside[at].2 };
            next = (0..outside.len()).max_by(|a, b| key(a).total_cmp(&key(b))).unwrap_or(0);
        }
        block
    }
}

/// Offers every set of a random block's variables, and returns the cost.
pub fn transform<const L: usize>(
    rebased: &RebasedData<L>,
    dependence: &Dependence,
    rng: &mut Rng,
    findings: &Mutex<Findings<L>>,
    run: &Run,
) -> Result<f64> {
    let part = rebased.part(dependence.grow_block(rng), run)?;
    walsh::transform(&part, &|_| true, Shard::WHOLE, findings, run)?;
    Ok(walsh::cost(&part.rows, part.variables.len()) + cost::rewrite(&rebased.rows))
}
