//! Every query against enumeration, which shares no code with it.

use proptest::prelude::*;
use rand::rngs::StdRng;
use rand::seq::SliceRandom;
use rand::{RngExt, SeedableRng};

use super::*;
use crate::graph::{Evidence, FactorGraph};
use crate::testing::{every_run, seeded};
use crate::{Error, Run};

#[derive(Debug)]
struct Case {
    graph: FactorGraph,
    evidence: Evidence,
    query: Vec<usize>,
    memory_limit: Option<usize>,
}

fn log_sum(logs: impl Iterator<Item = f64> + Clone) -> f64 {
    let top = logs.clone().fold(f64::NEG_INFINITY, f64::max);
    if top.is_finite() { top + logs.map(|log| (log - top).exp()).sum::<f64>().ln() } else { top }
}

fn is_close(a: f64, b: f64) -> bool {
    a == b || (a - b).abs() <= 1e-9 * a.abs().max(1.0)
}

impl Case {
    /// Zeros, extreme scales, one-state and lone variables, and empty and repeated scopes.
    fn random(most_assignments: usize, seed: u64) -> Self {
        let rng = &mut StdRng::seed_from_u64(seed);
        let mut sizes = Vec::new();
        while sizes.iter().product::<usize>() * 5 <= most_assignments && sizes.len() < 16 {
            sizes.push([1, 2, 2, 2, 2, 3, 3, 5][rng.random_range(0..8)]);
        }
        let (n, mut graph) = (sizes.len(), FactorGraph::new(sizes.clone()).unwrap());
        let spread = [1.0, 1.0, 5.0, 200.0, 2000.0][rng.random_range(0..5)];
        let zeros = [0.0, 0.0, 0.1, 0.4][rng.random_range(0..4)];
        let is_bayesian = rng.random_bool(0.25);
        for index in 0..if is_bayesian { n } else { rng.random_range(0..=2 * n) } {
            let pool = if is_bayesian { index } else { n };
            let length = rng.random_range(0..=pool.min(4));
            let mut scope: Vec<_> = (0..length).map(|_| rng.random_range(0..pool)).collect();
            scope.extend(is_bayesian.then_some(index));
            let is_log = !is_bayesian && (spread > 700.0 || rng.random_bool(0.3));
            let mut log = |_| {
                if rng.random_bool(zeros) {
                    f64::NEG_INFINITY
                } else {
                    spread * rng.random_range(-1.0..1.0f64)
                }
            };
            let logs = (0..scope.iter().map(|&variable| sizes[variable]).product()).map(&mut log);
            let mut values: Vec<_> =
                logs.map(|log| if is_log { log } else { log.min(700.0).exp() }).collect();
            for row in values.chunks_mut(sizes[index % n]).filter(|_| is_bayesian) {
                let sum = row.iter().sum::<f64>().max(f64::MIN_POSITIVE);
                row.iter_mut().for_each(|value| *value /= sum);
            }
            graph.add_factor(&scope, &values, is_log).unwrap();
        }
        let mut query: Vec<_> = (0..n).filter(|_| rng.random_bool(0.45)).collect();
        query.shuffle(rng);
        let memory_limit = rng.random_bool(0.4).then(|| rng.random_range(3000..20_000));
        Self { evidence: random_evidence(&sizes, 0.1, rng), graph, query, memory_limit }
    }

    fn engine(&self) -> Inference {
        Inference::new(self.graph.clone(), Options::default().memory_limit(self.memory_limit))
            .unwrap()
    }

    /// Every assignment with its log weight under the evidence.
    fn enumerate(&self, evidence: &Evidence) -> Enumeration {
        let sizes = self.graph.cardinalities();
        let mut rows = vec![Vec::new()];
        for &size in sizes {
            rows = rows
                .iter()
                .flat_map(|row| (0..size).map(move |state| [&row[..], &[state]].concat()))
                .collect();
        }
        rows.retain(|row| evidence.states.iter().all(|&(variable, state)| row[variable] == state));
        let log_weight = |row: &[usize]| {
            let factors = self.graph.factors().iter().map(|factor| {
                let value = factor.values
                    [factor.scope.iter().fold(0, |index, &v| index * sizes[v] + row[v])];
                if factor.is_log { value } else { value.ln() }
            });
            factors.chain(evidence.likelihoods.iter().map(|(v, values)| values[row[*v]].ln())).sum()
        };
        Enumeration(rows.into_iter().map(|row| (log_weight(&row), row)).collect(), sizes.to_vec())
    }
}

fn random_evidence(sizes: &[usize], virtual_share: f64, rng: &mut StdRng) -> Evidence {
    let mut evidence = Evidence::default();
    for (variable, &size) in sizes.iter().enumerate() {
        if rng.random_bool(0.12) {
            evidence.states.push((variable, rng.random_range(0..size)));
        } else if rng.random_bool(virtual_share) {
            evidence
                .likelihoods
                .push((variable, (0..size).map(|_| rng.random_range(0..5).into()).collect()));
        }
    }
    evidence
}

struct Enumeration(Vec<(f64, Vec<usize>)>, Vec<usize>);

impl Enumeration {
    fn log_mass(&self, states: &[(usize, usize)]) -> f64 {
        let agreeing =
            self.0.iter().filter(|(_, row)| states.iter().all(|&(v, state)| row[v] == state));
        log_sum(agreeing.map(|entry| entry.0))
    }

    fn log_table(&self, variables: &[usize]) -> Vec<f64> {
        let mut cells = vec![Vec::new(); variables.iter().map(|&v| self.1[v]).product()];
        for (log, row) in &self.0 {
            cells[variables.iter().fold(0, |index, &v| index * self.1[v] + row[v])].push(*log);
        }
        cells.iter().map(|logs| log_sum(logs.iter().copied())).collect()
    }

    fn joint(&self, variables: &[usize]) -> Vec<f64> {
        let total = self.log_mass(&[]);
        self.log_table(variables).into_iter().map(|log| (log - total).exp()).collect()
    }

    fn marginals(&self) -> Vec<f64> {
        (0..self.1.len()).flat_map(|variable| self.joint(&[variable])).collect()
    }

    fn best(&self, variables: &[usize]) -> f64 {
        self.log_table(variables).into_iter().fold(f64::NEG_INFINITY, f64::max)
    }
}

fn are_close(found: &[f64], expected: &[f64]) -> bool {
    found.len() == expected.len()
        && found
            .iter()
            .zip(expected)
            .all(|(&a, &b)| is_close(a, b) && (b == 0.0 || a > 0.0 || b < 1e-300))
}

fn cases() -> impl Strategy<Value = Case> {
    (prop_oneof![Just(5), Just(60), Just(2000), Just(20_000)], any::<u64>())
        .prop_map(|(most, seed)| Case::random(most, seed))
}

/// The answer, unless the case's tiny memory limit cannot be kept.
macro_rules! unless_limited {
    ($case:expr, $result:expr) => {
        match $result {
            Err(Error::Limit(_)) if $case.memory_limit.is_some() => return Ok(()),
            result => result.unwrap(),
        }
    };
}

proptest! {
    #![proptest_config(seeded(400))]

    #[test]
    fn sums_equal_enumeration(case in cases()) {
        let (engine, truth, run) = (case.engine(), case.enumerate(&case.evidence), Run::new().unwrap());
        let log_partition = unless_limited!(case, engine.log_partition(&case.evidence, &run));
        prop_assert!(is_close(log_partition, truth.log_mass(&[])));
        if log_partition == f64::NEG_INFINITY {
            let is_impossible = |error: Error| matches!(error, Error::Impossible(_) | Error::Limit(_));
            prop_assert!(is_impossible(engine.marginals(&case.evidence, &run).unwrap_err()));
            prop_assert!(is_impossible(engine.map(&case.evidence, &run).unwrap_err()));
            prop_assert!(is_impossible(engine.mmap(&case.query, &case.evidence, &run).unwrap_err()));
            prop_assert!(is_impossible(engine.explain(&case.evidence, None, None, &run).unwrap_err()));
            prop_assert!(is_impossible(engine.sample(3, &case.evidence, 0, &run).unwrap_err()));
            return Ok(());
        }
        let marginals = unless_limited!(case, engine.marginals(&case.evidence, &run));
        prop_assert!(is_close(marginals.log_partition, log_partition));
        prop_assert!(are_close(&marginals.probabilities, &truth.marginals()));
        let peak = engine.cost(&case.evidence, &run).unwrap().peak_memory;
        prop_assert!(case.memory_limit.is_none_or(|limit| peak <= limit));
        for run in every_run() {
            prop_assert_eq!(&case.engine().marginals(&case.evidence, &run).unwrap(), &marginals);
        }
        let joint = unless_limited!(case, engine.joint(&case.query, &case.evidence, &run));
        prop_assert!(joint.shape().iter().eq(case.query.iter().map(|&v| &truth.1[v])));
        prop_assert!(are_close(joint.as_slice().unwrap(), &truth.joint(&case.query)));
    }

    #[test]
    fn maxima_equal_enumeration(case in cases()) {
        let (engine, truth, run) = (case.engine(), case.enumerate(&case.evidence), Run::new().unwrap());
        prop_assume!(truth.log_mass(&[]).is_finite());
        let everything: Vec<_> = (0..truth.1.len()).collect();
        let map = unless_limited!(case, engine.map(&case.evidence, &run));
        let mmap = unless_limited!(case, engine.mmap(&case.query, &case.evidence, &run));
        let searched = unless_limited!(case, engine.mmap_by_search(&case.query, &case.evidence, &run));
        for (best, mut query) in [(map, everything), (mmap, case.query.clone()), (searched, case.query.clone())] {
            prop_assert!(is_close(best.log_value, truth.best(&query)));
            prop_assert!(is_close(best.log_value, truth.log_mass(&best.states)));
            query.retain(|variable| case.evidence.states.iter().all(|observed| observed.0 != *variable));
            query.sort_unstable();
            prop_assert_eq!(best.states.iter().map(|state| state.0).collect::<Vec<_>>(), query);
        }
    }

    #[test]
    fn an_explanation_follows_its_rule(case in cases(), threshold in proptest::option::of(0.0..1.0), is_local: bool) {
        let mut truth = case.enumerate(&case.evidence);
        prop_assume!(truth.log_mass(&[]).is_finite());
        let found = unless_limited!(case, case.engine().explain(&case.evidence, Some(&case.query), threshold, &Run::new().unwrap()));
        let local = || case.engine().explain_locally(&case.evidence, &case.query, threshold, &Run::new().unwrap()).unwrap();
        let found = is_local.then(local).flatten().unwrap_or(found);
        let explained: Vec<_> = found.steps.iter().map(|step| step.variable).collect();
        let best = truth.best(&explained);
        let mut open = case.query.clone();
        open.retain(|variable| case.evidence.states.iter().all(|observed| observed.0 != *variable));
        let entropy = |truth: &Enumeration, v: usize| {
            truth.joint(&[v]).iter().filter(|&&p| p > 0.0 && p < 1.0).map(|p| -p * p.log(truth.1[v].max(2) as f64)).sum::<f64>()
        };
        for step in &found.steps {
            prop_assert!(open.contains(&step.variable) && threshold.is_none_or(|threshold| step.entropy < threshold));
            prop_assert!(is_close(step.entropy, entropy(&truth, step.variable)));
            prop_assert!(open.iter().all(|&other| entropy(&truth, other) >= step.entropy - 1e-9));
            let marginal = truth.joint(&[step.variable]);
            prop_assert!(marginal.iter().all(|&p| p <= marginal[step.state] + 1e-9));
            truth.0.retain(|(_, row)| row[step.variable] == step.state);
            open.retain(|&other| other != step.variable);
        }
        prop_assert!(open.iter().all(|&left| threshold.is_some_and(|threshold| entropy(&truth, left) >= threshold - 1e-9)));
        prop_assert!(is_close(found.log_value, truth.log_mass(&[])));
        prop_assert!(!found.is_optimal || is_close(found.log_value, best));
    }

    #[test]
    fn draws_follow_the_joint_distribution(case in cases()) {
        const N: usize = 5000;
        let truth = case.enumerate(&case.evidence);
        prop_assume!(truth.log_mass(&[]).is_finite());
        let on = |threads| case.engine().sample(N, &case.evidence, 7, &Run::new().unwrap().with_threads(threads).unwrap());
        let draws = unless_limited!(case, on(1));
        prop_assert_eq!(&on(3).unwrap(), &draws);
        let rows = || draws.as_slice().unwrap().chunks(truth.1.len());
        let possible: foldhash::HashSet<Vec<u32>> =
            truth.0.iter().filter(|entry| entry.0.is_finite()).map(|entry| entry.1.iter().map(|&state| state as u32).collect()).collect();
        prop_assert!(rows().all(|row| possible.contains(row)));
        let variables = &case.query[..case.query.len().min(3)];
        let mut counts = vec![0.0; truth.joint(variables).len()];
        rows().for_each(|row| counts[variables.iter().fold(0, |index, &v| index * truth.1[v] + row[v] as usize)] += 1.0);
        for (count, p) in counts.into_iter().zip(truth.joint(variables)) {
            prop_assert!((count - N as f64 * p).abs() <= 5.0 * (N as f64 * p * (1.0 - p).abs()).sqrt() + 4.0);
        }
    }
}

proptest! {
    #![proptest_config(seeded(60))]

    #[test]
    fn a_batch_and_a_reused_engine_equal_enumeration(seed in any::<u64>(), virtual_share in prop_oneof![Just(0.0), Just(0.1)]) {
        let (case, rng) = (Case { memory_limit: None, ..Case::random(1500, seed) }, &mut StdRng::seed_from_u64(seed));
        let sets: Vec<_> = (0..20).map(|_| random_evidence(case.graph.cardinalities(), virtual_share, rng)).collect();
        let (engine, run) = (case.engine(), Run::new().unwrap());
        let (batch, totals) = (engine.batch(&sets, true, &run).unwrap(), engine.batch(&sets, false, &run).unwrap());
        for (index, (evidence, row)) in sets.iter().zip(batch.probabilities.as_slice().unwrap().chunks(engine.n_states())).enumerate() {
            let truth = case.enumerate(evidence);
            let found = [batch.log_partitions[index], totals.log_partitions[index], engine.log_partition(evidence, &run).unwrap()];
            prop_assert!(found.iter().all(|&log| is_close(log, truth.log_mass(&[]))));
            if found[0].is_finite() {
                prop_assert!(are_close(row, &truth.marginals()));
                prop_assert!((0..truth.1.len()).all(|v| are_close(&batch.marginal(index, v).to_vec(), &truth.joint(&[v]))));
                prop_assert!(are_close(&engine.marginals(evidence, &run).unwrap().probabilities, row));
            }
        }
    }
}

/// A chain on which the state that dominates is lost both forward and back, if lost entries are
/// simply dropped, with a wide clique to make the model too large for logarithms by default.
#[test]
fn a_state_that_underflows_from_both_ends_still_wins() {
    let mut graph = FactorGraph::new(vec![2; 60]).unwrap();
    for variable in 0..40 {
        let favour = if (10..30).contains(&variable) { 120.0 } else { -100.0 };
        graph.add_factor(&[variable], &[0.0, favour], true).unwrap();
        graph.add_factor(&[variable, variable + 1], &[1.0, 0.0, 0.0, 1.0], false).unwrap();
    }
    let clique: Vec<_> = (40..58).collect();
    let values: Vec<_> =
        (0..1u32 << 18).map(|index| f64::from(1 + index.count_ones() % 2)).collect();
    graph.add_factor(&clique, &values, false).unwrap();
    let (engine, run) = (Inference::new(graph, Options::default()).unwrap(), Run::new().unwrap());
    let expected = 400.0 + (1.5 * f64::from(1 << 17) * 4.0).ln();
    assert!(is_close(engine.log_partition(&Evidence::default(), &run).unwrap(), expected));
    assert!(is_close(engine.marginals(&Evidence::default(), &run).unwrap().probabilities[1], 1.0));
}
