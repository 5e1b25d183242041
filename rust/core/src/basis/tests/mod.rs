//! The searches against brute force, which shares no code with them.

mod table;

use proptest::prelude::*;
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};

use self::table::{Answer, BinaryTable};
use super::pass::Candidates;
use super::pruning::Findings;
use super::rows::WeightedRows;
use super::scan::PreviousPass;
use super::selection::Selection;
use super::*;
use crate::bits::BitMatrix;
use crate::run::lock;
use crate::testing::{every_run, seeded};
use crate::{Error, Run};

fn answer<const L: usize>(elements: &[Scored<L>]) -> Answer {
    let mask = |operator: Operator<L>| operator.columns().map(|column| 1 << column).sum();
    elements.iter().map(|element| (mask(element.operator), element.count)).collect()
}

fn tables(widths: impl Strategy<Value = usize>) -> impl Strategy<Value = BinaryTable> {
    let n_rows = prop_oneof![Just(1), 2..12usize, 12..40usize, 40..200usize, 500..1100usize];
    let priors = prop_oneof![Just(Prior::Uniform), Just(Prior::Sparse)];
    (widths, n_rows, any::<u64>(), priors).prop_map(|(n, n_rows, seed, prior)| BinaryTable {
        prior,
        ..BinaryTable::random(n, n_rows, seed)
    })
}

proptest! {
    #![proptest_config(seeded(200))]

    #[test]
    fn exhaustive_search_equals_brute_force(table in tables(1..13usize)) {
        let found = table.search(Method::Exhaustive);
        prop_assert_eq!(answer(&found.elements), table.fixed(&table.columns(), table.n));
        prop_assert!(found.is_optimal);
    }

    #[test]
    fn fixed_search_equals_brute_force(table in tables(1..13usize), order in 1..15usize) {
        let found = table.search(Method::Fixed(order));
        prop_assert_eq!(answer(&found.elements), table.fixed(&table.columns(), order));
        prop_assert_eq!(found.is_optimal, order >= table.n);
    }

    #[test]
    fn varying_search_equals_brute_force_in_every_pass(table in tables(1..22usize), order in 1..5usize) {
        let passes = table.search(Method::Varying(order)).passes;
        let passes: Vec<_> = passes.iter().map(|pass| answer(&pass.elements)).collect();
        prop_assert_eq!(passes, table.varying(order));
    }

    #[test]
    fn scan_and_transform_each_equal_brute_force(table in tables(1..13usize), order in 1..13usize) {
        let (bits, run) = (table.bits(), Run::new().unwrap());
        let rows = WeightedRows::new(&bits, table.weights.as_deref(), table.prior, &run).unwrap();
        let start = Selection::new(rows.score(&linear::identity::<1>(table.n), &run).unwrap()).unwrap();
        let candidates = Candidates::new(&rows, start.elements(), order);
        let findings = [(); 2].map(|()| Findings::new(start.clone(), 1, None));
        candidates.scan(&Default::default(), &findings[0], "", &run).unwrap();
        candidates.transform(&findings[1], "", &run).unwrap();
        let expected = table.fixed(&table.columns(), order);
        for findings in &findings {
            prop_assert_eq!(&answer(&scored::widen(lock(findings).selection.elements())), &expected);
        }
    }

    #[test]
    fn recalled_counts_equal_new_ones(table in tables(5..9usize), order in 4..6usize, changed in 0..5usize) {
        let (bits, run) = (table.bits(), Run::new().unwrap());
        let rows = WeightedRows::new(&bits, table.weights.as_deref(), table.prior, &run).unwrap();
        let scan = |operators: &[Operator<1>], previous: &PreviousPass<1>| {
            let start = Selection::new(rows.score(operators, &run).unwrap()).unwrap();
            let variables = start.elements().to_vec();
            let candidates = Candidates::new(&rows, &variables, order);
            let table = candidates.scan(previous, &Findings::new(start, 1, None), "", &run).unwrap();
            PreviousPass { variables, table }
        };
        let mut operators = linear::identity(table.n);
        let first = scan(&operators, &PreviousPass::default());
        operators[changed] ^= Operator::single((changed + 1) % table.n);
        prop_assert!(!first.table.is_empty());
        prop_assert_eq!(scan(&operators, &first).table, scan(&operators, &PreviousPass::default()).table);
    }

    #[test]
    fn a_trace_equals_brute_force(table in tables(1..10usize), order in 1..11usize, most in 1..80usize) {
        let (bits, run) = (table.bits(), Run::new().unwrap());
        let stages = trace(&bits, table.weights.as_deref(), &linear::identity(table.n), order, most, table.prior, &run).unwrap();
        prop_assert_eq!(stages.len(), order.min(table.n));
        let total = table.total();
        for (before, stage) in stages.iter().enumerate() {
            prop_assert_eq!(answer(&stage.elements), table.fixed(&table.columns(), before + 1));
            let cutoff = stages[before.saturating_sub(1)].elements[table.n - 1].minority;
            let mut expected = table.ranked(&table.columns(), before + 1);
            expected.retain(|&(_, count)| count.min(total - count) <= cutoff);
            let constants = table.ranked(&table.columns(), 1).into_iter().filter(|&(_, count)| count % total == 0);
            let constants: u128 = constants.map(|(mask, _)| mask).sum();
            expected.retain(|&(mask, _)| mask.count_ones() == 1 || mask & constants == 0);
            expected.truncate(most);
            prop_assert_eq!(answer(&stage.candidates), expected);
        }
    }
}

#[test]
fn widths_at_the_ends_of_words_equal_brute_force() {
    for (seed, (n, order)) in
        [(1, 3), (63, 3), (64, 3), (65, 3), (127, 2), (128, 2)].into_iter().enumerate()
    {
        let table = BinaryTable::random(n, 70, seed as u64);
        let found = table.search(Method::Varying(order));
        assert_eq!(answer(&found.elements), table.varying(order).pop().unwrap(), "n = {n}");

        let (basis, run) = (found.basis().unwrap(), Run::new().unwrap());
        let rewritten = basis.transform(&table.bits(), &run).unwrap();
        for (column, (mask, _)) in answer(&found.elements).into_iter().enumerate() {
            for (row, bits) in table.rows.iter().enumerate() {
                assert_eq!(rewritten.get(row, column), (bits & mask).count_ones() % 2 == 1);
            }
        }
        assert_eq!(basis.inverse().transform(&rewritten, &run).unwrap(), table.bits());
    }
    let table = BinaryTable::random(128, 40, 9);
    assert_eq!(answer(&table.search(Method::Fixed(3)).elements), table.fixed(&table.columns(), 3));
}

#[test]
fn many_rows_equal_brute_force_whether_or_not_they_repeat() {
    for (seed, n) in [5, 9, 12, 30, 34].into_iter().enumerate() {
        let table = BinaryTable::random(n, 40_000, seed as u64);
        let found = table.search(Method::Fixed(3));
        assert_eq!(answer(&found.elements), table.fixed(&table.columns(), 3), "n = {n}");
    }
}

#[test]
fn constant_columns_cost_a_high_order_search_nothing() {
    let narrow = BinaryTable::random(10, 60, 3);
    let wide = BinaryTable {
        n: 100,
        rows: narrow.rows.clone(),
        weights: narrow.weights.clone(),
        ..narrow
    };
    for (method, order) in [(Method::Exhaustive, 10), (Method::Fixed(7), 7)] {
        let mut found = answer(&wide.search(method).elements);
        found.retain(|&(mask, _)| mask < 1 << 10);
        assert_eq!(found, narrow.fixed(&narrow.columns(), order));
    }
}

#[test]
fn auto_is_never_worse_than_either_varying_search() {
    for seed in 0..6 {
        let table = BinaryTable::random(27 + seed, 150, seed as u64);
        let auto = table.search(Method::Auto(None));
        assert_eq!((auto.method, auto.is_optimal), (Method::Varying(4), false));
        for order in [3, 4] {
            let varying = table.search(Method::Varying(order));
            assert!(
                auto.elements.iter().zip(&varying.elements).all(|(ours, theirs)| ours <= theirs)
            );
        }
    }
}

#[test]
fn under_the_sparse_prior_pooled_searches_miss_no_short_operator() {
    for (seed, n_rows) in [60, 60, 60, 12, 25].into_iter().enumerate() {
        let table = BinaryTable::random(27 + seed, n_rows, seed as u64);
        let weights = table.weights.filter(|_| n_rows == 60);
        let table = BinaryTable { prior: Prior::Sparse, weights, ..table };
        let loss = |basis: Answer| basis.into_iter().map(|each| table.loss(each)).sum::<f64>();
        let least =
            loss(table.varying(3).pop().unwrap()).min(loss(table.fixed(&table.columns(), 4)));
        for method in [Method::Auto(None), Method::Thorough { effort: 0.01, seed: 7 }] {
            assert!(loss(answer(&table.search(method).elements)) <= least * (1.0 + 1e-12));
        }
    }
}

proptest! {
    #![proptest_config(seeded(24))]

    #[test]
    fn a_reduced_search_scores_as_brute_force_does(table in tables(1..9usize), seed: u64) {
        // The columns are copies of the table's, or under the uniform prior any of their parities.
        let mut rng = StdRng::seed_from_u64(seed);
        let mut masks = table.columns();
        let are_copies = table.prior == Prior::Sparse || rng.random();
        masks.resize_with(96, || match are_copies {
            true => 1 << rng.random_range(0..table.n),
            false => rng.random_range(0..1 << table.n),
        });
        let widen = |row: &u128| (0..96).map(|at| u128::from((row & masks[at]).count_ones() % 2) << at).sum();
        let wide = BinaryTable { n: 96, rows: table.rows.iter().map(widen).collect(), weights: table.weights.clone(), ..table };
        let found = wide.search(Method::Auto(None));
        prop_assert!((found.is_optimal || !are_copies) && found.basis().is_ok());
        prop_assert_eq!(&found.passes.last().unwrap().elements, &found.elements);

        let mut candidates = wide.ranked(&table.columns(), table.n);
        candidates.extend(wide.ranked(&wide.columns(), 2));
        let own_parity = |at: usize| (1 << at ^ masks[at], 0);
        candidates.extend((table.n..96).map(own_parity));
        let (found, expected) = (answer(&found.elements), wide.best_among(candidates));
        let losses = |basis: &Answer| basis.iter().map(|&each| wide.loss(each)).sum::<f64>();
        prop_assert!((losses(&found) - losses(&expected)).abs() <= 1e-12 * losses(&found));
    }
}

#[test]
fn hopeless_and_invalid_searches_are_refused() {
    let (bits, run) = (BinaryTable::random(100, 50, 1).bits(), Run::new().unwrap());
    let refusal = |method, max_hours, weights: Option<&[u64]>| {
        best_basis(&bits, weights, Options::default().method(method).max_hours(max_hours), &run)
            .unwrap_err()
    };
    for method in [Method::Exhaustive, Method::Fixed(12), Method::Varying(usize::MAX)] {
        assert!(
            matches!(refusal(method, 24.0, None), Error::Limit(limit) if limit.remedies.contains(&crate::Remedy::MoreTime) && limit.needed > limit.allowed)
        );
    }
    assert!(matches!(refusal(Method::Exhaustive, f64::INFINITY, None), Error::Limit(_)));
    assert!(matches!(refusal(Method::Fixed(2), 24.0, Some(&[u64::MAX; 50])), Error::Limit(_)));
    assert!(matches!(refusal(Method::Fixed(0), 24.0, None), Error::Input(_)));
    assert!(matches!(refusal(Method::Fixed(2), f64::NAN, None), Error::Input(_)));
    assert!(matches!(refusal(Method::Fixed(2), 24.0, Some(&[0; 50])), Error::Input(_)));
    assert!(matches!(refusal(Method::Fixed(2), 24.0, Some(&[1; 49])), Error::Input(_)));
}

/// A narrow table's columns, spread over a wide one whose other columns are zero.
#[test]
fn wide_operators_give_what_narrow_ones_do() {
    let run = Run::new().unwrap();
    for (seed, width) in [129, 256, 257, 700, 1024].into_iter().enumerate() {
        let table = BinaryTable::random(24, 300, seed as u64);
        let place = |column: usize| column * (width - 1) / 23;
        let narrow = table.bits();
        let cells = (0..300).flat_map(|row| (0..24).map(move |column| (row, column)));
        let ones = cells.filter(|&(row, column)| narrow.get(row, column));
        let wide =
            BitMatrix::from_ones(300, width, ones.map(|(row, at)| (row, place(at)))).unwrap();
        let method = Method::Varying(if width < 300 { 3 } else { 2 });
        let search = Options::default().method(method);
        let found = best_basis(&wide, table.weights.as_deref(), search, &run).unwrap();
        let narrowed = |element: &Scored| {
            let own = |column| (0..24).find(|&at| place(at) == column).map(|at| 1u128 << at);
            Some((element.operator.columns().map(own).sum::<Option<_>>()?, element.count))
        };
        let kept: Answer = found.elements.iter().filter_map(narrowed).collect();
        assert_eq!(kept, answer(&table.search(method).elements), "{width} columns");
        let basis = found.basis().unwrap();
        let rewritten = basis.transform(&wide, &run).unwrap();
        assert_eq!(basis.inverse().transform(&rewritten, &run).unwrap(), wide);
    }
}

#[test]
fn a_thorough_search_is_repeatable_and_never_worse_than_a_varying_one() {
    for seed in 0..4 {
        let table = BinaryTable::random(34 + 3 * seed, 400, seed as u64);
        let thorough = table.search(Method::Thorough { effort: 0.02, seed: 7 });
        let operators = scored::operators_of(&thorough.elements);
        let recounted =
            score(&operators, &table.bits(), table.weights.as_deref(), &Run::new().unwrap());
        assert_eq!(recounted.unwrap().elements, thorough.elements);
        for order in [3, 4] {
            let varying = table.search(Method::Varying(order));
            assert!(
                thorough
                    .elements
                    .iter()
                    .zip(&varying.elements)
                    .all(|(ours, theirs)| ours <= theirs)
            );
        }
    }
}

/// Runs the shards at once, and gives their results last first.
struct InProcess<'a>(&'a BinaryTable, usize, std::sync::Mutex<Vec<Vec<Operator>>>);

impl Shards for InProcess<'_> {
    fn count(&self) -> usize {
        self.1
    }

    fn start(&self, job: &Job) -> crate::Result<()> {
        for index in 0..self.1 {
            let shard = Shard { index, count: self.1 };
            let found =
                score_shard(&self.0.bits(), self.0.weights.as_deref(), job, shard, &Run::new()?)?;
            lock(&self.2).push(found);
        }
        Ok(())
    }

    fn poll(&self) -> crate::Result<Option<Vec<Operator>>> {
        Ok(lock(&self.2).pop())
    }
}

proptest! {
    #![proptest_config(seeded(100))]

    #[test]
    fn shards_give_the_result_of_one_process(table in tables(1..17usize), order in 3..9usize, count in 1..6usize) {
        let (bits, weights, run) = (table.bits(), table.weights.as_deref(), Run::new().unwrap());
        for method in [Method::Exhaustive, Method::Varying(order)] {
            let (search, shards) = (Options::default().method(method).prior(table.prior), InProcess(&table, count, Default::default()));
            let sharded = best_basis_in_shards(&bits, weights, search, Some(&shards), &run);
            prop_assert_eq!(sharded, best_basis(&bits, weights, search, &run));
        }
    }
}
