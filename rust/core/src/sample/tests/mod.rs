//! Small targets whose every state can be weighed without the sampler's code.

mod exactness;
mod runs;

use std::collections::BTreeMap;

use rand::seq::SliceRandom;
use rand::{RngExt, SeedableRng};

use crate::graph::{Constraint, FactorGraph};
use crate::math::random::Rng;

/// Each valid state's probability.
type Law = BTreeMap<Vec<u32>, f64>;

fn log_weight(graph: &FactorGraph, state: &[u32]) -> f64 {
    let holds = |constraint: &Constraint| match constraint {
        Constraint::Parity { scope, is_odd } => {
            scope.iter().map(|&at| state[at]).sum::<u32>() % 2 == u32::from(*is_odd)
        }
        Constraint::AllDifferent { scope, offsets } => {
            let sum = |place: usize| i64::from(state[scope[place]]) + i64::from(offsets[place]);
            (0..scope.len()).all(|a| (0..a).all(|b| sum(a) != sum(b)))
        }
    };
    let logs = graph.factors().iter().map(|factor| {
        let sizes = graph.cardinalities();
        let entry =
            factor.scope.iter().fold(0, |entry, &at| entry * sizes[at] + state[at] as usize);
        if factor.is_log { factor.values[entry] } else { factor.values[entry].ln() }
    });
    if graph.constraints().iter().all(holds) { logs.sum() } else { f64::NEG_INFINITY }
}

/// The law of the states that pass a test, and the log of their mass.
fn brute_force(graph: &FactorGraph, passes: impl Fn(&[u32]) -> bool) -> (Law, f64) {
    let mut states = vec![Vec::new()];
    for &size in graph.cardinalities() {
        let longer =
            |state: Vec<u32>| (0..size as u32).map(move |value| [&state[..], &[value]].concat());
        states = states.into_iter().flat_map(longer).collect();
    }
    let weighed = states.into_iter().map(|state| (log_weight(graph, &state).exp(), state));
    let valid: Vec<_> = weighed.filter(|(weight, state)| *weight > 0.0 && passes(state)).collect();
    let total: f64 = valid.iter().map(|entry| entry.0).sum();
    (valid.into_iter().map(|(weight, state)| (state, weight / total)).collect(), total.ln())
}

/// Pearson's statistic in standard deviations above its mean, with rare states pooled.
fn chi_square(law: &Law, states: impl Iterator<Item = Vec<u32>>) -> f64 {
    let mut counts = BTreeMap::<_, f64>::new();
    for state in states {
        assert!(law.contains_key(&state), "{state:?} is forbidden");
        *counts.entry(state).or_default() += 1.0;
    }
    let total: f64 = counts.values().sum();
    let (mut statistic, mut cells, mut expected, mut seen) = (0.0, 0f64, 0.0, 0.0);
    for (state, p) in law {
        (expected, seen) = (expected + p * total, seen + counts.get(state).unwrap_or(&0.0));
        if expected >= 20.0 {
            statistic += (seen - expected).powi(2) / expected;
            (cells, expected, seen) = (cells + 1.0, 0.0, 0.0);
        }
    }
    (statistic - cells) / (2.0 * cells).sqrt()
}

/// Uneven weights, of which about this share is zero.
fn add_random_table(graph: &mut FactorGraph, scope: &[usize], zeros: f64, rng: &mut Rng) {
    let weight = |_| if rng.random_bool(zeros) { 0.0 } else { rng.random_range(-1.0..1f64).exp() };
    let table: Vec<_> = (0..graph.table_size(scope).unwrap()).map(weight).collect();
    graph.add_factor(scope, &table, false).unwrap();
}

fn random_graph(seed: u64) -> FactorGraph {
    let rng = &mut Rng::seed_from_u64(seed);
    let sizes: Vec<_> =
        (0..rng.random_range(1..9)).map(|_| [1, 2, 2, 2, 3, 5][rng.random_range(0..6)]).collect();
    let mut graph = FactorGraph::new(sizes.clone()).unwrap();
    let scope = |most: usize, largest: usize, rng: &mut Rng| {
        let mut all: Vec<_> = (0..sizes.len()).filter(|&at| sizes[at] <= largest).collect();
        all.shuffle(rng);
        all.truncate(rng.random_range(0..=most));
        all
    };
    for _ in 0..rng.random_range(0..6) {
        add_random_table(&mut graph, &scope(3, 5, rng), 0.1, rng);
    }
    for _ in 0..rng.random_range(0..3) {
        graph.add_parity(&scope(8, 2, rng), rng.random()).unwrap();
        let scope = scope(5, 5, rng);
        let offsets: Vec<_> =
            scope.iter().map(|_| [0, 0, 1, -2, 3, i32::MAX][rng.random_range(0..6)]).collect();
        graph.add_all_different(&scope, Some(&offsets)).unwrap();
    }
    graph
}
