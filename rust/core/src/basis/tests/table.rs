//! Random tables, and their best bases by brute force.

use super::*;

/// Operators as masks, with column j as bit j, and their counts.
pub type Answer = Vec<(u128, u64)>;

#[derive(Debug)]
pub struct BinaryTable {
    pub n: usize,
    pub rows: Vec<u128>,
    pub weights: Option<Vec<u64>>,
    pub prior: Prior,
}

impl BinaryTable {
    /// Columns that are constant, copied, noisy parities of others, sparse or dense.
    pub fn random(n: usize, n_rows: usize, seed: u64) -> Self {
        let mut rng = StdRng::seed_from_u64(seed);
        let mut rows = vec![0u128; n_rows];
        for column in 0..n {
            let n_sources =
                if column == 0 { 0 } else { [0, 0, 1, 1, 2, 3, 5][rng.random_range(0..7)] };
            let sources =
                (0..n_sources).fold(0u128, |mask, _| mask ^ 1 << rng.random_range(0..column));
            let noise = [0.0, 1.0, 0.03, 0.1, 0.2, 0.5, 0.5, 0.9][rng.random_range(0..8)];
            for row in &mut rows {
                let bit = ((*row & sources).count_ones() % 2 == 1) ^ rng.random_bool(noise);
                *row |= u128::from(bit) << column;
            }
        }
        let most = [0, 0, 3, 1000, 1 << 36][rng.random_range(0..5)];
        let mut weight = |row| rng.random_range(u64::from(row == 0)..=most);
        Self {
            n,
            rows,
            weights: (most > 0).then(|| (0..n_rows).map(&mut weight).collect()),
            prior: Prior::Uniform,
        }
    }

    pub fn bits(&self) -> BitMatrix {
        let cells =
            (0..self.rows.len()).flat_map(|row| (0..self.n).map(move |column| (row, column)));
        let ones = cells.filter(|&(row, column)| self.rows[row] >> column & 1 == 1);
        BitMatrix::from_ones(self.rows.len(), self.n, ones).unwrap()
    }

    pub fn weight(&self, row: usize) -> u64 {
        self.weights.as_ref().map_or(1, |weights| weights[row])
    }

    pub fn total(&self) -> u64 {
        (0..self.rows.len()).map(|row| self.weight(row)).sum()
    }

    /// An operator's entropy over all rows, and what the prior adds to it.
    pub fn loss(&self, (mask, count): (u128, u64)) -> f64 {
        let (n, k, total) = (self.n as f64, mask.count_ones() as usize, self.total() as f64);
        let sets: f64 = (0..k.min(self.n / 2)).map(|i| (n - i as f64) / (i + 1) as f64).product();
        let is_free = k == 1 || self.prior == Prior::Uniform;
        let cost = if is_free { 0.0 } else { (sets * (k * (k - 1)) as f64).ln() + 3.0 };
        let p = (count as f64).min(total - count as f64) / total;
        cost - total * (p * p.max(1e-300).ln() + (1.0 - p) * (-p).ln_1p())
    }

    pub fn columns(&self) -> Vec<u128> {
        (0..self.n).map(|column| 1 << column).collect()
    }

    /// Every XOR of one to `max_order` variables, most biased first.
    pub fn ranked(&self, variables: &[u128], max_order: usize) -> Answer {
        let mut masks = vec![(0, 0)];
        for variable in variables {
            let extendable = masks.iter().filter(|(_, order)| *order < max_order);
            let longer: Vec<_> =
                extendable.map(|(mask, order)| (mask ^ variable, order + 1)).collect();
            masks.extend(longer);
        }
        let rows = 0..self.rows.len();
        let count = |mask: u128| {
            rows.clone()
                .map(|row| self.weight(row) * u64::from((self.rows[row] & mask).count_ones() % 2))
                .sum()
        };
        let total = self.total();
        let mut ranked: Answer = masks[1..].iter().map(|&(mask, _)| (mask, count(mask))).collect();
        ranked.sort_by_key(|&(mask, count)| {
            (count.min(total - count), mask.count_ones(), mask.reverse_bits())
        });
        ranked
    }

    pub fn fixed(&self, variables: &[u128], max_order: usize) -> Answer {
        self.best_among(self.ranked(variables, max_order))
    }

    /// Of candidates that score alike, the earlier is taken.
    pub fn best_among(&self, ranked: Answer) -> Answer {
        let mut echelon: Vec<u128> = Vec::new();
        let mut places: Vec<_> = (0..ranked.len()).collect();
        let total = self.total();
        places.sort_by_cached_key(|&place| match (self.prior, ranked[place].1) {
            (Prior::Uniform, count) => count.min(total - count),
            (Prior::Sparse, _) => self.loss(ranked[place]).to_bits(),
        });
        places.retain(|&place| {
            let mask = ranked[place].0;
            let reduced = echelon.iter().fold(mask, |mask, row| mask.min(mask ^ row));
            echelon.extend((reduced != 0).then_some(reduced));
            reduced != 0
        });
        places.sort_unstable();
        places.into_iter().map(|place| ranked[place]).collect()
    }

    /// The basis after each pass.
    pub fn varying(&self, max_order: usize) -> Vec<Answer> {
        let mut passes = Vec::new();
        let mut variables = self.columns();
        loop {
            let found = self.fixed(&variables, max_order);
            let stays = found.iter().all(|(mask, _)| variables.contains(mask));
            variables = found.iter().map(|&(mask, _)| mask).collect();
            passes.push(found);
            if stays {
                return passes;
            }
        }
    }

    /// The result, once it is seen to be the same for every thread count and vector level.
    pub fn search(&self, method: Method) -> BestBasis {
        let (bits, search) = (self.bits(), Options::default().method(method).prior(self.prior));
        let on = |run| best_basis(&bits, self.weights.as_deref(), search, &run).unwrap();
        let mut results: Vec<_> = every_run().into_iter().map(on).collect();
        results.dedup();
        assert_eq!(results.len(), 1);
        results.remove(0)
    }
}
