//! The searches against the definition of the evidence, on plain rows.

use std::collections::BTreeMap;

use proptest::collection::vec;
use proptest::prelude::*;
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};

use super::columns::Columns;
use super::partition::Partition;
use super::sample::WeightedSample;
use super::score::{Costs, ScoreTerms};
use super::*;
use crate::Run;
use crate::basis::{Prior, choice_cost};
use crate::bits::BitMatrix;
use crate::testing::seeded;

#[derive(Debug)]
struct CategoricalTable {
    n: usize,
    cardinalities: Vec<usize>,
    cells: Vec<u8>,
    prior: Prior,
}

impl CategoricalTable {
    /// Each column is a noisy sum of up to two earlier ones.
    fn random(cardinalities: Vec<usize>, n_rows: usize, prior: Prior, seed: u64) -> Self {
        let mut rng = StdRng::seed_from_u64(seed);
        let n = cardinalities.len();
        let mut cells = vec![0; n * n_rows];
        for (column, &n_states) in cardinalities.iter().enumerate() {
            let sources: Vec<_> = (0..rng.random_range(0..=2.min(column)))
                .map(|_| rng.random_range(0..column))
                .collect();
            let noise = [0.0, 0.1, 0.3, 0.6, 1.0][rng.random_range(0..5)];
            for row in cells.chunks_mut(n) {
                let sum: usize = sources.iter().map(|&source| usize::from(row[source])).sum();
                row[column] = if rng.random_bool(noise) {
                    rng.random_range(0..n_states)
                } else {
                    sum % n_states
                } as u8;
            }
        }
        Self { n, cardinalities, cells, prior }
    }

    fn data(&self) -> Data<'_> {
        Data {
            cells: Cells::States(&self.cells),
            cardinalities: &self.cardinalities,
            weights: None,
        }
    }

    fn sample(&self, run: &Run) -> (Columns, WeightedSample, ScoreTerms) {
        let (columns, all) = (Columns::new(self.data(), run).unwrap(), Vec::from_iter(0..self.n));
        let (weights, unit) = columns.whole_weights();
        let sample = WeightedSample::of_columns(&columns, &all, &weights, run).unwrap();
        (columns, sample, ScoreTerms::new(&Costs::new(self.prior, self.n), &weights, unit))
    }

    /// As the product of each row's probability given those before it, without any gamma function.
    fn score(&self, variables: &[usize]) -> f64 {
        let half_cells =
            variables.iter().map(|&at| self.cardinalities[at] as f64).product::<f64>() / 2.0;
        let mut seen = BTreeMap::new();
        let terms = self.cells.chunks(self.n).enumerate().map(|(n_before, row)| {
            let count =
                seen.entry(variables.iter().map(|&at| row[at]).collect::<Vec<_>>()).or_insert(-0.5);
            *count += 1.0;
            (*count / (n_before as f64 + half_cells)).ln()
        });
        let (evidence, n_rows) = (terms.sum(), (self.cells.len() / self.n) as f64);
        match (self.prior, variables.len()) {
            (Prior::Uniform, _) => evidence,
            (Prior::Sparse, 1) => f64::max(evidence, -n_rows * (2.0 * half_cells).ln()),
            (Prior::Sparse, size) => evidence - choice_cost(self.n, size),
        }
    }

    fn total(&self, partition: &[Vec<usize>]) -> f64 {
        partition.iter().map(|variables| self.score(variables)).sum()
    }

    fn search(&self, method: Method) -> (Partition, f64) {
        let options = Options::default().variables(Variables::Original).method(method).effort(0.5);
        let on = |threads| {
            let run = Run::new().unwrap().with_threads(threads).unwrap();
            best_mcm(self.data(), options.prior(self.prior), &run).unwrap()
        };
        let found = on(1);
        assert_eq!(found, on(3));
        let partition: Partition =
            found.components.iter().map(|each| each.variables.clone()).collect();
        assert!((posterior(&found) - self.total(&partition)).abs() < 1e-6);
        (partition, posterior(&found))
    }
}

fn posterior(model: &Mcm) -> f64 {
    model.log_evidence() + model.log_prior
}

fn all_partitions(n: usize) -> Vec<Partition> {
    (0..n).fold(vec![Vec::new()], |partitions, variable| {
        let extended = partitions.iter().flat_map(|partition| {
            (0..=partition.len()).map(move |at| {
                let mut partition = partition.clone();
                partition.resize(partition.len().max(at + 1), Vec::new());
                partition[at].push(variable);
                partition
            })
        });
        extended.collect()
    })
}

fn priors() -> impl Strategy<Value = Prior> {
    prop_oneof![Just(Prior::Uniform), Just(Prior::Sparse)]
}

fn tables(widths: std::ops::Range<usize>) -> impl Strategy<Value = CategoricalTable> {
    let mixed = prop_oneof![2 => Just(2), 4 => 3..6usize, 1 => Just(255)];
    let cardinalities = prop_oneof![vec(Just(2), widths.clone()), vec(mixed, widths)];
    (cardinalities, 1..200usize, priors(), any::<u64>()).prop_map(
        |(cardinalities, n_rows, prior, seed)| {
            CategoricalTable::random(cardinalities, n_rows, prior, seed)
        },
    )
}

proptest! {
    #![proptest_config(seeded(12))]

    #[test]
    fn the_exact_search_equals_enumeration(table in tables(1..8usize)) {
        let mut known = BTreeMap::new();
        let mut total = |partition: Partition| -> f64 {
            partition.into_iter().map(|own| *known.entry(own.clone()).or_insert_with(|| table.score(&own))).sum()
        };
        let best = all_partitions(table.n).into_iter().map(&mut total).fold(f64::MIN, f64::max);
        prop_assert!((table.search(Method::Exact).1 - best).abs() < 1e-6);
    }

    #[test]
    fn both_ways_score_every_subset(table in tables(1..7usize)) {
        let run = Run::new().unwrap();
        let (_, sample, terms) = table.sample(&run);
        for is_summed in [false, !table.cardinalities.contains(&255)] {
            let found = subsets::scores_by(is_summed, &sample, &terms, &run).unwrap();
            for (subset, found) in found.into_iter().enumerate().skip(1) {
                let variables: Vec<_> = (0..table.n).filter(|at| subset >> at & 1 == 1).collect();
                prop_assert!((found - table.score(&variables)).abs() < 1e-6);
            }
        }
    }

    #[test]
    fn searches_end_where_no_merge_or_move_gains(table in tables(21..23usize)) {
        let (greedy, auto) = (table.search(Method::Greedy), table.search(Method::Auto));
        prop_assert!(auto.1 >= greedy.1 - 1e-6);
        let gain = |before: [&[usize]; 2], after: [Vec<usize>; 2]| {
            let after: Partition = after.into_iter().filter(|own| !own.is_empty()).collect();
            table.total(&after) - table.total(&before.map(Vec::from))
        };
        for (at, first) in greedy.0.iter().enumerate() {
            for second in &greedy.0[..at] {
                prop_assert!(gain([first, second], [[&first[..], second].concat(), vec![]]) < 1e-5);
            }
        }
        let (from, others) = auto.0.split_first().unwrap();
        for (to, &moved) in others.iter().flat_map(|to| from.iter().map(move |moved| (to, moved))) {
            let rest = from.iter().copied().filter(|&variable| variable != moved).collect();
            prop_assert!(gain([from, to], [rest, [&to[..], &[moved]].concat()]) < 1e-5);
        }
    }

    #[test]
    fn every_pair_has_the_gain_of_its_table(table in tables(2..7usize), is_sparse: bool) {
        // Rows of zeros make the overlaps cheaper to count from lists.
        let zeros = (0..2000 * usize::from(is_sparse)).flat_map(|row| {
            let state = |at| if at == row % table.n { row % table.cardinalities[at] } else { 0 };
            Vec::from_iter((0..table.n).map(|at| state(at) as u8))
        });
        let table = CategoricalTable { cells: table.cells.iter().copied().chain(zeros).collect(), ..table };
        let run = Run::new().unwrap();
        let (columns, sample, terms) = table.sample(&run);
        let found = pairs::closest(&columns, &sample.weights, &terms, table.n, &run).unwrap();
        prop_assert_eq!(found.len(), table.n * (table.n - 1) / 2);
        for pairs::Pair { earlier, later, gain } in found {
            let apart = table.total(&[vec![earlier], vec![later]]);
            prop_assert!((gain - table.score(&[earlier, later]) + apart).abs() < 1e-6);
        }
    }

    #[test]
    fn a_changed_basis_has_the_score_that_it_claims(n in 2..24usize, prior in priors(), seed: u64) {
        prop_assume!(!(14..=20).contains(&n));
        let (table, run) = (CategoricalTable::random(vec![2; n], 400, prior, seed), Run::new().unwrap());
        let bits = BitMatrix::pack(&table.cells, n, &run).unwrap();
        let data = Data { cells: Cells::Bits(&bits), ..table.data() };
        let options = Options::default().prior(prior).effort(0.0);
        let search = |variables| best_mcm(data, options.variables(variables), &run).unwrap();
        let of_basis = crate::basis::Options::default().prior(prior);
        let basis = crate::basis::best_basis(&bits, None, of_basis, &run).unwrap().basis().unwrap();
        let found = search(Variables::Auto);
        for other in [Variables::Original, Variables::Given(&basis)] {
            prop_assert!(posterior(&found) >= posterior(&search(other)) - 1e-6);
        }
        let mut rewritten = CategoricalTable { cells: table.cells.clone(), ..table };
        if let Some(basis) = &found.basis {
            basis.transform(&bits, &run).unwrap().unpack_into(&mut rewritten.cells, &run).unwrap();
        }
        let partition: Partition = found.components.iter().map(|each| each.variables.clone()).collect();
        let cost = Costs::new(prior, n).of_basis(found.basis.as_ref());
        prop_assert!((posterior(&found) + cost - rewritten.total(&partition)).abs() < 1e-6);
    }
}

#[test]
fn groups_may_outgrow_every_table_and_label() {
    let table = CategoricalTable::random(vec![255; 9], 90_000, Prior::Uniform, 5);
    let (_, sample, terms) = table.sample(&Run::new().unwrap());
    let (first, second) = (sample.group(&[0, 1, 2, 3, 4, 5, 6]), sample.group(&[7, 8]));
    assert!(first.counts.len() > 1 << 16);
    let found = first.joint_score(&second, &terms, &mut Default::default());
    assert!((found / table.score(&[0, 1, 2, 3, 4, 5, 6, 7, 8]) - 1.0).abs() < 1e-11);
}
