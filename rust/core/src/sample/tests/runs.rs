//! Whole runs against brute force.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use proptest::prelude::*;

use super::{brute_force, chi_square, log_weight, random_graph};
use crate::csp::UNSET;
use crate::graph::{Evidence, FactorGraph};
use crate::infer::{self, Inference};
use crate::sample::Options;
use crate::sample::driver::{Samples, sample, sample_into};
use crate::sample::moves::Move;
use crate::sample::stepping::BridgingChain;
use crate::sample::target::Target;
use crate::testing::seeded;
use crate::{Error, Run};

fn by_chains(draws: usize, chains: usize) -> Options {
    Options::default().draws(draws).chains(chains).moves(Move::ALL[1..].into())
}

fn on_threads(threads: usize) -> Run {
    Run::new().unwrap().with_threads(threads).unwrap()
}

/// Its bits must have even parity, and each prefers 1 a little more than the last.
fn tilted_parity(state: &[u32]) -> f64 {
    let tilt = (0..).zip(state).map(|(at, &bit)| 0.05 * f64::from(at * bit)).sum();
    if state.iter().sum::<u32>() % 2 == 0 { tilt } else { f64::NEG_INFINITY }
}

proptest! {
    #![proptest_config(seeded(120))]

    #[test]
    fn draws_are_valid_and_weighed_rightly(seed: u64, is_observed: bool) {
        let (graph, run) = (random_graph(seed), on_threads(1));
        let evidence = Evidence::observing(is_observed.then_some((0, 0)));
        let (law, log_mass) = brute_force(&graph, |state| !is_observed || state[0] == 0);
        let engine = Inference::new(graph.clone(), infer::Options::default()).unwrap();
        let total = engine.log_partition(&evidence, &run).unwrap();
        prop_assert!(total == log_mass || (total - log_mass).abs() < 1e-9);

        for options in [Options::default(), by_chains(300, 1)] {
            let drawn = Target::graph(&graph, &evidence).and_then(|target| sample(&target, &options, &run));
            if law.is_empty() {
                prop_assert!(matches!(drawn, Err(Error::Impossible(_))));
                continue;
            }
            let samples = drawn.unwrap();
            let rows = samples.states.as_slice().unwrap().chunks(graph.cardinalities().len());
            for (state, log_prob) in rows.clone().zip(&samples.log_probs) {
                prop_assert!(law.contains_key(state));
                prop_assert!((log_prob - log_weight(&graph, state)).abs() < 1e-9);
            }
            let is_exact = samples.moves.contains_key(&Move::Exact);
            let tolerance = if is_exact { 1e-9 } else { 0.3 };
            prop_assert!(samples.log_partitions.iter().all(|log| (log - log_mass).abs() < tolerance));
            prop_assert!(!is_exact || chi_square(&law, rows.map(Vec::from)) < 6.0);
        }
    }
}

#[test]
fn a_chain_depends_on_the_seed_and_its_index_alone() {
    let mut graph = FactorGraph::new(vec![12; 12]).unwrap();
    graph.add_all_different(&(0..12).collect::<Vec<_>>(), None).unwrap();
    let mut long_parity = FactorGraph::new(vec![2; 40]).unwrap();
    long_parity.add_parity(&(0..40).collect::<Vec<_>>(), true).unwrap();
    let nothing = &Evidence::default();
    for (target, options) in [
        (Target::graph(&graph, nothing), by_chains(50, 3)),
        (Target::graph(&long_parity, nothing), Options::default().chains(3)),
        (Target::function(vec![2; 18], tilted_parity), by_chains(50, 3)),
    ] {
        let target = target.unwrap();
        let draw =
            |options: Options, threads| sample(&target, &options, &on_threads(threads)).unwrap();
        let all = draw(options.clone(), 1);
        assert_eq!(draw(options.clone(), 3), all);
        let (first, others) = all.states.as_slice().unwrap().split_at(all.states.len() / 3);
        assert_eq!(draw(options.clone().chains(1), 2).states.as_slice().unwrap(), first);
        assert!(!others.starts_with(first));
        assert_ne!(draw(options.seed(1), 2).states, all.states);
    }
}

#[test]
fn a_cancelled_run_keeps_the_first_draws_of_every_chain() {
    let (run, calls) = (Arc::new(on_threads(1)), Arc::new(AtomicUsize::new(0)));
    let (watched, counted) = (run.clone(), calls.clone());
    let log_prob = move |state: &[u32]| {
        if counted.fetch_add(1, Relaxed) == 1_500_000 {
            watched.cancel();
        }
        tilted_parity(state)
    };
    let (target, mut kept) = (Target::function(vec![2; 18], log_prob).unwrap(), Samples::default());
    assert_eq!(
        sample_into(&target, &by_chains(300_000, 2), &mut kept, &run),
        Err(Error::Cancelled)
    );
    assert!(kept.states.dim().1 > 0 && calls.load(Relaxed) < 1_500_100);
    let again = sample(&target, &by_chains(kept.states.dim().1, 2), &on_threads(1)).unwrap();
    assert_eq!((kept.states, kept.log_probs), (again.states, again.log_probs));
}

#[test]
fn a_walks_visits_to_full_states_follow_the_target() {
    let is_rich = |graph: &FactorGraph| (20..60).contains(&brute_force(graph, |_| true).0.len());
    for graph in (0..).map(random_graph).filter(is_rich).take(3) {
        let (law, copy) = (brute_force(&graph, |_| true).0, graph.clone());
        let function =
            Target::function(graph.cardinalities().into(), move |x: &[u32]| log_weight(&copy, x));
        for target in [Target::graph(&graph, &Evidence::default()), function] {
            let mut chain = BridgingChain::new(&target.unwrap(), None, 0, &on_threads(1)).unwrap();
            // An odd spacing, as the walk can be periodic, and a long one, for independence.
            let visits = (0..6000).filter_map(|_| {
                (0..61).for_each(|_| _ = chain.step().unwrap());
                (!chain.state().contains(&UNSET)).then(|| chain.state().to_vec())
            });
            let visits: Vec<_> = visits.collect();
            assert!(visits.len() > 300 && chi_square(&law, visits.into_iter()) < 4.0);
        }
    }
}
