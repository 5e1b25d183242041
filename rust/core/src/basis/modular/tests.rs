//! The searches against brute force, which shares no code with them.

use proptest::prelude::*;
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};

use super::*;
use crate::basis::choice_cost;
use crate::testing::{every_run, seeded};

#[derive(Debug)]
struct Table {
    q: usize,
    rows: Vec<Vec<u8>>,
    weights: Vec<u64>,
    prior: Prior,
}

impl Table {
    /// Columns that are constant, fair, or noisy sums of earlier ones.
    fn random(n: usize, q: usize, prior: Prior, seed: u64) -> Self {
        let mut rng = StdRng::seed_from_u64(seed);
        let mut rows = vec![Vec::new(); [1, 4, 30, 90, 700][rng.random_range(0..5)]];
        for column in 0..n {
            let form: Vec<_> = (0..column).map(|_| rng.random_range(0..q) as u8).collect();
            let noise = [0.0, 0.2, 0.5, 1.0][rng.random_range(0..4)];
            for row in &mut rows {
                let is_noise = rng.random_bool(noise);
                row.push(if is_noise { rng.random_range(0..q) } else { dot(&form, row) % q } as u8);
            }
        }
        let most = [1, 1, 9, 1 << 30][rng.random_range(0..4)];
        let weights = rows.iter().map(|_| rng.random_range(1..=most)).collect();
        Self { q, rows, weights, prior }
    }

    fn loss(&self, form: &[u8]) -> f64 {
        let (q, mut counts) = (self.q as f64, vec![0.0; self.q]);
        for (row, &weight) in self.rows.iter().zip(&self.weights) {
            counts[dot(form, row) % self.q] += weight as f64;
        }
        let total: f64 = counts.iter().sum();
        let order = form.iter().filter(|&&a| a > 0).count();
        let naming = choice_cost(form.len(), order) + (order - 1) as f64 * (q - 1.0).ln();
        let cost = (naming * (naming + 2.0 * (q - 2.0))).sqrt();
        let entropy: f64 = counts.iter().map(|c| c * (total / c.max(1.0)).ln()).sum();
        entropy + if self.prior == Prior::Sparse { cost } else { 0.0 }
    }

    /// The least loss of a basis among the sums of up to `max_order` variables.
    fn least_loss(&self, variables: &[Vec<u8>], max_order: usize) -> f64 {
        let (n, q) = (variables.len(), self.q);
        let add = |a: &[u8], b: &[u8], times: usize| -> Vec<u8> {
            a.iter().zip(b).map(|(&a, &b)| ((a as usize + times * b as usize) % q) as u8).collect()
        };
        let mut sums = vec![(vec![0; n], 0)];
        for variable in variables {
            for (sum, order) in sums.clone().iter().filter(|(_, order)| *order < max_order) {
                sums.extend((1..q).map(|times| (add(sum, variable, times), order + 1)));
            }
        }
        let mut ranked: Vec<_> =
            sums[1..].iter().map(|(form, _)| (self.loss(form), form)).collect();
        ranked.sort_by(|a, b| a.0.total_cmp(&b.0));
        let (mut span, mut least) = (std::collections::BTreeSet::from([vec![0; n]]), 0.0);
        for (loss, form) in ranked {
            if !span.contains(form) {
                span = span.iter().flat_map(|old| (0..q).map(|k| add(old, form, k))).collect();
                least += loss;
            }
        }
        least
    }

    /// The result, once it is seen to be the same for every thread count and vector level.
    fn search(&self, method: Method) -> Basis {
        let (cells, n) = (self.rows.concat(), self.rows[0].len());
        let options = Options::default().method(method).prior(self.prior);
        let on = |run| best_basis(&cells, n, self.q, Some(&self.weights), options, &run).unwrap();
        let mut results: Vec<_> = every_run().into_iter().map(on).collect();
        results.dedup();
        assert_eq!(results.len(), 1);
        results.remove(0).basis
    }

    fn is_best(&self, basis: &Basis, variables: &[Vec<u8>], max_order: usize) -> bool {
        let found: f64 = basis.forms().iter().map(|form| self.loss(form)).sum();
        (found - self.least_loss(variables, max_order)).abs() <= 1e-12 * found
    }
}

fn dot(form: &[u8], row: &[u8]) -> usize {
    form.iter().zip(row).map(|(&a, &b)| a as usize * b as usize).sum()
}

fn tables() -> impl Strategy<Value = Table> {
    let shapes = prop::sample::select(&[(1, 3), (6, 2), (3, 3), (5, 3), (4, 5), (3, 7), (2, 23)]);
    let priors = prop_oneof![Just(Prior::Uniform), Just(Prior::Sparse)];
    (shapes, priors, any::<u64>())
        .prop_map(|((n, q), prior, seed)| Table::random(n, q, prior, seed))
}

proptest! {
    #![proptest_config(seeded(80))]

    #[test]
    fn a_fixed_search_equals_brute_force(table in tables(), order in 1..7usize) {
        let columns = identity(table.rows[0].len());
        prop_assert!(table.is_best(&table.search(Method::Fixed(order)), &columns, order));
    }

    #[test]
    fn a_varying_search_ends_where_no_pass_gains_and_can_be_undone(table in tables()) {
        let (basis, run) = (table.search(Method::Varying(2)), Run::new().unwrap());
        prop_assert!(table.is_best(&basis, basis.forms(), 2));
        let values = basis.transform(&table.rows.concat(), &run).unwrap();
        let expected = table.rows.iter().flat_map(|row| basis.forms().iter().map(|form| (dot(form, row) % table.q) as u8));
        prop_assert_eq!(&values, &expected.collect::<Vec<_>>());
        prop_assert_eq!(basis.inverse().transform(&values, &run).unwrap(), table.rows.concat());
    }
}
