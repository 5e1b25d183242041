//! The searches against the definition of the evidence, on plain rows.

use std::collections::BTreeMap;

use proptest::prelude::*;
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};

use super::sample::WeightedSample;
use super::*;
use crate::Run;
use crate::bits::BitMatrix;
use crate::testing::seeded;

#[derive(Debug)]
struct CategoricalTable {
    n: usize,
    n_states: usize,
    cells: Vec<u8>,
}

impl CategoricalTable {
    /// Each column is a noisy sum of up to two earlier ones.
    fn random(n: usize, n_states: usize, n_rows: usize, seed: u64) -> Self {
        let mut rng = StdRng::seed_from_u64(seed);
        let mut cells = vec![0; n * n_rows];
        for column in 0..n {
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
        Self { n, n_states, cells }
    }

    /// As the product of each row's probability given those before it, without any gamma function.
    fn log_evidence(&self, variables: &[usize]) -> f64 {
        let half_cells = (self.n_states as f64).powi(variables.len() as i32) / 2.0;
        let mut seen = BTreeMap::new();
        let terms = self.cells.chunks(self.n).enumerate().map(|(n_before, row)| {
            let count =
                seen.entry(variables.iter().map(|&at| row[at]).collect::<Vec<_>>()).or_insert(-0.5);
            *count += 1.0;
            (*count / (n_before as f64 + half_cells)).ln()
        });
        terms.sum()
    }

    fn total(&self, partition: &[Vec<usize>]) -> f64 {
        partition.iter().map(|variables| self.log_evidence(variables)).sum()
    }

    fn search(&self, method: Method) -> (Partition, f64) {
        let data =
            Data::Categorical { cells: &self.cells, n_columns: self.n, n_states: self.n_states };
        let on = |threads| {
            best_mcm(data, Options { method }, &Run::new().unwrap().with_threads(threads).unwrap())
                .unwrap()
        };
        let found = on(1);
        assert_eq!(found, on(3));
        let partition: Partition =
            found.components.iter().map(|each| each.variables.clone()).collect();
        assert!((found.log_evidence() - self.total(&partition)).abs() < 1e-6);
        (partition, found.log_evidence())
    }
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

fn tables(widths: impl Strategy<Value = usize>) -> impl Strategy<Value = CategoricalTable> {
    let n_states = prop_oneof![3 => Just(2), 1 => 3..6usize, 1 => Just(255)];
    (widths, n_states, 1..300usize, any::<u64>())
        .prop_map(|(n, n_states, n_rows, seed)| CategoricalTable::random(n, n_states, n_rows, seed))
}

proptest! {
    #![proptest_config(seeded(30))]

    #[test]
    fn the_exact_search_equals_enumeration(table in tables(1..8usize)) {
        let mut known = BTreeMap::new();
        let mut total = |partition: Partition| -> f64 {
            partition.into_iter().map(|own| *known.entry(own.clone()).or_insert_with(|| table.log_evidence(&own))).sum()
        };
        let best = all_partitions(table.n).into_iter().map(&mut total).fold(f64::MIN, f64::max);
        prop_assert!((table.search(Method::Exact).1 - best).abs() < 1e-6);
    }

    #[test]
    fn both_ways_score_every_subset(table in tables(1..7usize)) {
        let run = Run::new().unwrap();
        let sample = WeightedSample::of_cells(&table.cells, table.n, table.n_states, &run).unwrap();
        for is_summed in [false, table.n_states < 255] {
            let found = subsets::log_evidences_by(is_summed, &sample, &sample.evidence(), &run).unwrap();
            for (subset, found) in found.into_iter().enumerate().skip(1) {
                let variables: Vec<_> = (0..table.n).filter(|at| subset >> at & 1 == 1).collect();
                prop_assert!((found - table.log_evidence(&variables)).abs() < 1e-6);
            }
        }
    }

    #[test]
    fn searches_end_where_no_merge_or_move_gains(table in tables(21..25usize)) {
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
    fn a_changed_basis_has_the_evidence_that_it_claims(n in 2..30usize, seed: u64) {
        let (table, run) = (CategoricalTable::random(n, 2, 400, seed), Run::new().unwrap());
        prop_assume!(!(14..=20).contains(&n));
        let bits = BitMatrix::pack(&table.cells, n, &run).unwrap();
        let search = |variables| best_mcm(Data::Binary(&bits, variables), Options::default(), &run).unwrap();
        let basis = crate::basis::best_basis(&bits, None, Default::default(), &run).unwrap().basis().unwrap();
        let found = search(Variables::Auto);
        for other in [Variables::Original, Variables::Given(&basis)] {
            prop_assert!(found.log_evidence() >= search(other).log_evidence() - 1e-6);
        }
        let mut rewritten = CategoricalTable { cells: table.cells.clone(), ..table };
        if let Some(basis) = &found.basis {
            basis.transform(&bits, &run).unwrap().unpack_into(&mut rewritten.cells, &run).unwrap();
        }
        let partition: Partition = found.components.iter().map(|each| each.variables.clone()).collect();
        prop_assert!((found.log_evidence() - rewritten.total(&partition)).abs() < 1e-6);
    }
}

#[test]
fn groups_may_outgrow_every_table_and_label() {
    let (table, run) = (CategoricalTable::random(9, 255, 90_000, 5), Run::new().unwrap());
    let sample = WeightedSample::of_cells(&table.cells, 9, 255, &run).unwrap();
    let (first, second) = (sample.group(&[0, 1, 2, 3, 4, 5, 6]), sample.group(&[7, 8]));
    assert!(first.counts.len() > 1 << 16);
    let evidence = sample.evidence();
    let found = evidence.of(9, first.joint_cells(&second, &evidence, &mut Default::default()));
    assert!((found / table.log_evidence(&[0, 1, 2, 3, 4, 5, 6, 7, 8]) - 1.0).abs() < 1e-11);
}
