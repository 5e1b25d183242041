use proptest::prelude::*;
use rand::prelude::*;
use rand::rngs::StdRng;

use super::*;
use crate::Run;
use crate::bits::{BitMatrix, SparseBits};
use crate::testing::{every_run, seeded};

/// The rule as it is published, in whole numbers: vigilance and beta are given in tenths.
#[derive(Clone, Debug)]
struct Naive {
    vigilance: usize,
    beta: usize,
    options: Options,
    prototypes: Vec<Vec<bool>>,
    classes: Vec<u32>,
}

fn count(bits: &[bool]) -> usize {
    bits.iter().filter(|&&bit| bit).count()
}

fn and(left: &[bool], right: &[bool]) -> Vec<bool> {
    left.iter().zip(right).map(|(left, right)| left & right).collect()
}

impl Naive {
    fn new(vigilance: usize, beta: usize, complement: bool, uncommitted_test: bool) -> Self {
        let options = Options {
            vigilance: vigilance as f64 / 10.0,
            beta: beta as f64 / 10.0,
            max_passes: 4,
            min_fluctuation: 0.0,
            complement,
            uncommitted_test,
        };
        Self { vigilance, beta, options, prototypes: Vec::new(), classes: Vec::new() }
    }

    fn coded(&self, row: &[bool]) -> Vec<bool> {
        row.iter()
            .copied()
            .chain(row.iter().filter(|_| self.options.complement).map(|bit| !bit))
            .collect()
    }

    fn choose(&self, row: &[bool], class: Option<u32>, tests: bool) -> Option<usize> {
        let size = count(row);
        let fraction =
            |prototype: &[bool]| (count(&and(row, prototype)), self.beta + 10 * count(prototype));
        let mut ranked: Vec<_> = self.prototypes.iter().map(|w| fraction(w)).enumerate().collect();
        ranked.sort_by(|(_, a), (_, b)| (b.0 * a.1).cmp(&(a.0 * b.1)));
        let (mut raised, mut only_equal) = (0, false);
        for (cluster, (overlap, divisor)) in ranked.into_iter().filter(|_| size > 0) {
            let is_equal = self.prototypes[cluster] == row;
            let beats_uncommitted = overlap * (self.beta + 10 * row.len()) >= size * divisor;
            let passes = 10 * overlap >= self.vigilance * size
                && (beats_uncommitted || !self.options.uncommitted_test)
                && (overlap >= raised || only_equal && is_equal);
            if !tests || passes && class.is_none_or(|class| class == self.classes[cluster]) {
                return Some(cluster);
            }
            if passes {
                (raised, only_equal) = (overlap + 1, is_equal);
            }
        }
        None
    }

    /// Leaves the prototypes of the best pass, and returns its labels and every pass's moves.
    fn fit(&mut self, rows: &[Vec<bool>], classes: Option<&[u32]>) -> (Vec<i32>, Vec<usize>) {
        let rows: Vec<_> = rows.iter().map(|row| self.coded(row)).collect();
        let (mut labels, mut moves, mut best) = (vec![-1; rows.len()], Vec::new(), None);
        while moves.len() < self.options.max_passes && moves.last() != Some(&0) {
            let mut moved = 0;
            for (at, row) in rows.iter().enumerate().filter(|(_, row)| count(row) > 0) {
                let class = classes.map(|classes| classes[at]);
                let cluster = self.choose(row, class, true).unwrap_or_else(|| {
                    self.prototypes.push(row.clone());
                    self.classes.push(class.unwrap_or(0));
                    self.prototypes.len() - 1
                });
                let left = std::mem::replace(&mut labels[at], cluster as i32);
                self.prototypes[cluster] = and(&self.prototypes[cluster], row);
                moved += usize::from(left != cluster as i32);
                if left >= 0 && left != cluster as i32 {
                    let staying = rows.iter().zip(&labels).filter(|&(_, &label)| label == left);
                    match staying.map(|(row, _)| row.clone()).reduce(|a, b| and(&a, &b)) {
                        Some(prototype) => self.prototypes[left as usize] = prototype,
                        None => {
                            self.prototypes.remove(left as usize);
                            self.classes.remove(left as usize);
                            labels
                                .iter_mut()
                                .filter(|label| **label > left)
                                .for_each(|label| *label -= 1);
                        }
                    }
                }
            }
            if moves.iter().all(|&earlier| moved < earlier) {
                best = Some((self.prototypes.clone(), labels.clone()));
            }
            moves.push(moved);
        }
        (self.prototypes, labels) = best.unwrap();
        (labels, moves)
    }
}

fn pack(rows: &[Vec<bool>], width: usize) -> BitMatrix {
    BitMatrix::pack(&rows.concat(), width, &Run::new().unwrap()).unwrap()
}

/// Copies of a few random rows, with some bits flipped.
fn noisy_rows(
    rng: &mut StdRng,
    n_rows: usize,
    width: usize,
    n_kinds: usize,
    density: f64,
    noise: f64,
) -> Vec<Vec<bool>> {
    let kinds: Vec<Vec<_>> =
        (0..n_kinds).map(|_| (0..width).map(|_| rng.random_bool(density)).collect()).collect();
    let mut row =
        |_| kinds.choose(rng).unwrap().iter().map(|bit| bit ^ rng.random_bool(noise)).collect();
    (0..n_rows).map(&mut row).collect()
}

fn check(mut naive: Naive, rows: &[Vec<bool>], classes: Option<&[u32]>) -> Fit {
    let (options, width) = (naive.options, rows[0].len());
    let (labels, moves) = naive.fit(rows, classes);
    let unseen: Vec<Vec<_>> = rows
        .iter()
        .take(100)
        .map(|row| row.iter().cycle().skip(1).take(width).copied().collect())
        .collect();
    let unseen = [&unseen, &rows[..rows.len().min(100)]].concat();
    let predicted = [false, true].map(|reject| {
        let label =
            |row: &Vec<_>| naive.choose(&naive.coded(row), None, reject).map_or(-1, |at| at as i32);
        unseen.iter().map(label).collect::<Vec<_>>()
    });

    let packed = pack(rows, width);
    let columns: Vec<_> =
        rows.iter().flat_map(|row| (0..width as u32).filter(|&at| row[at as usize])).collect();
    let mut starts = vec![0];
    rows.iter().for_each(|row| starts.push(starts[starts.len() - 1] + count(row)));
    let sparse = SparseBits::new(&starts, &columns, width).unwrap();
    let run = Run::new().unwrap();
    assert_eq!(sparse.pack(&run).unwrap(), packed);
    let found = fit(Rows::Sparse(sparse), classes, options, &run).unwrap();
    assert_eq!(found.labels, labels);
    assert_eq!(found.history.iter().map(|pass| pass.moved).collect::<Vec<_>>(), moves);
    assert_eq!(
        found.network.prototypes,
        pack(&naive.prototypes, width << usize::from(options.complement))
    );
    for run in every_run() {
        assert_eq!(fit((&packed).into(), classes, options, &run).unwrap(), found);
        for (reject, expected) in [false, true].into_iter().zip(&predicted) {
            let prototypes = found.network.prototypes.clone();
            let labels = predict(prototypes, (&pack(&unseen, width)).into(), options, reject, &run);
            assert_eq!(&labels.unwrap(), expected);
        }
    }
    found
}

proptest! {
    #![proptest_config(seeded(300))]

    #[test]
    fn labels_follow_the_naive_rule(
        seed: u64,
        (n_rows, width) in (1..200usize, prop_oneof![1..12usize, 60..70usize, 127..130usize]),
        (vigilance, beta) in (0..=10usize, prop_oneof![Just(1), Just(10), Just(25), Just(5000)]),
        (complement, uncommitted_test, tracks) in any::<(bool, bool, bool)>(),
        (density, noise) in (0.0..1.0, 0.0..0.2),
    ) {
        let rng = &mut StdRng::seed_from_u64(seed);
        let rows = noisy_rows(rng, n_rows, width, 3, density, noise * noise * 5.0);
        let classes: Vec<u32> = (0..n_rows).map(|_| rng.random_range(0..3)).collect();
        let classes = tracks.then_some(&classes[..]);
        let naive = Naive::new(vigilance, beta, complement, uncommitted_test);
        let options = naive.options;
        check(naive, &rows, classes);

        let run = Run::new().unwrap();
        let whole = partial_fit(None, (&pack(&rows, width)).into(), classes, options, &run).unwrap();
        let (mut network, mut labels, step) = (None, Vec::new(), 1 + n_rows / 4);
        for (part, first) in rows.chunks(step).zip((0..).step_by(step)) {
            let classes = classes.map(|classes| &classes[first..first + part.len()]);
            let found = partial_fit(network, (&pack(part, width)).into(), classes, options, &run).unwrap();
            labels.extend(found.labels);
            network = Some(found.network);
        }
        prop_assert_eq!((network.unwrap(), labels), (whole.network, whole.labels));
    }
}

#[test]
fn many_clusters_in_parallel_blocks_follow_the_rule() {
    let rows = noisy_rows(&mut StdRng::seed_from_u64(1), 2000, 400, 1500, 0.5, 0.06);
    let mut naive = Naive::new(7, 10, true, false);
    naive.options.max_passes = 2;
    assert!(check(naive, &rows, None).network.prototypes.n_rows() > 1024);
}

#[test]
fn large_clusters_are_rebuilt_from_counts() {
    let rows = noisy_rows(&mut StdRng::seed_from_u64(2), 1500, 70, 2, 0.5, 0.004);
    let found = check(Naive::new(6, 10, false, true), &rows, None);
    let n_clusters = found.network.prototypes.n_rows();
    assert!(found.history[1].moved > 200 && n_clusters < 20, "{:?}", found.history);
}

#[test]
fn overlaps_may_pass_16_bits() {
    let rows = noisy_rows(&mut StdRng::seed_from_u64(3), 12, 80_000, 9, 0.97, 0.001);
    check(Naive::new(10, 10, false, true), &rows, None);
}

#[test]
fn a_sweep_gives_each_fit_in_order() {
    let rows = pack(&noisy_rows(&mut StdRng::seed_from_u64(4), 300, 40, 5, 0.4, 0.05), 40);
    let options = [0.2, 0.9, 0.5].map(|vigilance| Options { vigilance, ..Options::default() });
    let run = Run::new().unwrap();
    let one_by_one = options.map(|options| fit((&rows).into(), None, options, &run).unwrap());
    assert_eq!(fit_each((&rows).into(), None, &options, &run).unwrap(), one_by_one);
}
