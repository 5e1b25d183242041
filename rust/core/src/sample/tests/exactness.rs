//! Starts drawn from the target must still follow it after a few moves of any one kind. Each start
//! is independent of the others, so a chi-square test applies.

use std::collections::BTreeSet;
use std::sync::Arc;

use rand::SeedableRng;

use super::{Law, add_random_table, brute_force, chi_square, log_weight};
use crate::Run;
use crate::csp::{CompiledModel, PartialAssignment, UNSET};
use crate::graph::{Evidence, FactorGraph};
use crate::math::random::{AliasTable, Rng, below};
use crate::sample::moves::{
    ArchiveBridges, Arm, Bridges, FactoredKernel, FunctionKernel, Kernel, Move, MovePlans,
    Proposal, Walker,
};
use crate::sample::oracle::Function;
use crate::sample::warm_up::Chain;

const REPLICATES: usize = 12_000;
const LIMIT: f64 = 4.0;

/// Constraints of both kinds, on unequal domains, among hard and soft tables.
fn constrained(rng: &mut Rng) -> FactorGraph {
    let mut graph = FactorGraph::new(vec![2, 3, 4, 2, 2, 3, 2]).unwrap();
    graph.add_all_different(&[1, 2, 5], Some(&[0, -1, 0])).unwrap();
    graph.add_parity(&[0, 3, 4, 6], true).unwrap();
    for (scope, zeros) in
        [(&[0, 1][..], 0.0), (&[2, 3], 0.2), (&[1, 5], 0.0), (&[4, 5, 6], 0.15), (&[2], 0.0)]
    {
        add_random_table(&mut graph, scope, zeros, rng);
    }
    graph
}

/// Tables alone, too dense for the smallest blocks to take every variable.
fn dense(rng: &mut Rng) -> FactorGraph {
    let mut graph = FactorGraph::new(vec![3, 3, 2, 4, 3]).unwrap();
    for (a, b) in (0..5).flat_map(|a| (0..a).map(move |b| (a, b))) {
        add_random_table(&mut graph, &[a, b], 0.1, rng);
    }
    add_random_table(&mut graph, &[2, 0, 3], 0.1, rng);
    graph.add_all_different(&[0, 1], None).unwrap();
    graph
}

/// States on both sides of a word's end, with and without weights.
fn wide(rng: &mut Rng) -> FactorGraph {
    let mut graph = FactorGraph::new(vec![70, 67, 3]).unwrap();
    graph.add_all_different(&[0, 1, 2], Some(&[0, 2, 63])).unwrap();
    let near_the_end =
        |size: usize| (0..size).map(|state| f64::from(state >= 60)).collect::<Vec<_>>();
    graph.add_factor(&[0], &near_the_end(70), false).unwrap();
    graph.add_factor(&[1], &near_the_end(67), false).unwrap();
    add_random_table(&mut graph, &[1, 2], 0.1, rng);
    graph
}

fn targets() -> impl Iterator<Item = (FactorGraph, Law)> {
    let rng = &mut Rng::seed_from_u64(3);
    [constrained(rng), dense(rng), wide(rng)].into_iter().map(|graph| {
        let law = brute_force(&graph, |_| true).0;
        (graph, law)
    })
}

/// The statistic after `go` has taken each start somewhere, and whether it often left.
fn test(law: &Law, rng: &mut Rng, mut go: impl FnMut(&[u32], &mut Rng) -> Vec<u32>) -> (f64, bool) {
    let states: Vec<_> = law.keys().collect();
    let choice = AliasTable::new(&law.values().map(|p| p.ln()).collect::<Vec<_>>());
    let mut moved = 0;
    let ends = (0..REPLICATES).map(|_| {
        let start = states[choice.draw(rng)];
        let end = go(start, rng);
        moved += usize::from(end != *start);
        end
    });
    (chi_square(law, ends), moved > REPLICATES / 10)
}

/// Tests each arm, and returns the kinds that moved.
fn test_arms<K: Kernel>(kernel: &mut K, law: &Law, place: impl Fn(&mut K, &[u32])) -> Vec<Move> {
    let rng = &mut Rng::seed_from_u64(1);
    let mut arms = kernel.arms();
    arms.retain(|arm| arm.size > 0 || arm.kind == Move::Eliminate);
    arms.extend([Move::Mixture, Move::Hub].map(|kind| Arm { kind, size: 0 }));
    arms.retain(|&arm| {
        let (statistic, has_moved) = test(law, rng, |start, rng| {
            place(kernel, start);
            (0..3).for_each(|_| _ = kernel.apply(arm, rng));
            kernel.state().to_vec()
        });
        assert!(statistic < LIMIT, "{arm:?}: {statistic}");
        has_moved
    });
    arms.into_iter().map(|arm| arm.kind).collect()
}

fn test_tuned_mix<K: Kernel>(kernel: K, law: &Law, place: impl Fn(&mut K, &[u32])) {
    let (run, rng) = (Run::new().unwrap(), &mut Rng::seed_from_u64(2));
    let mut chain = Chain::new(kernel, &Move::ALL, Rng::from_rng(rng), &run).unwrap();
    let (statistic, has_moved) = test(law, rng, |start, _| {
        place(&mut chain.kernel, start);
        chain.advance(5, &run).unwrap();
        chain.kernel.state().to_vec()
    });
    assert!(statistic < LIMIT && has_moved, "{statistic}");
}

fn model_of(graph: &FactorGraph) -> Arc<CompiledModel> {
    let model = CompiledModel::new(graph, &Evidence::default()).unwrap();
    assert_eq!(model.sizes, graph.cardinalities());
    Arc::new(model)
}

fn function_of(graph: FactorGraph) -> Arc<Function> {
    let sizes = graph.cardinalities().to_vec();
    Arc::new(Function::new(sizes, move |state: &[u32]| log_weight(&graph, state)))
}

#[test]
fn every_move_on_a_graph_and_their_mix_keep_the_target_with_wrong_level_weights() {
    let (run, rng) = (Run::new().unwrap(), &mut Rng::seed_from_u64(0));
    let mut tested = BTreeSet::from([Move::Exact, Move::Refill]);
    for (graph, law) in targets() {
        let model = model_of(&graph);
        let plans = MovePlans::new(&model, &run).unwrap();
        let mut kernel = FactoredKernel::new(&model, &plans, None, rng, &run).unwrap();
        kernel.walker.spoil(rng);
        let place =
            |kernel: &mut FactoredKernel, state: &[u32]| assert!(kernel.partial.load(state));
        tested.extend(test_arms(&mut kernel, &law, place));
        test_tuned_mix(kernel, &law, place);
    }
    assert_eq!(tested, BTreeSet::from(Move::ALL));
}

#[test]
fn every_move_on_a_function_and_their_mix_keep_the_target() {
    let (run, rng) = (Run::new().unwrap(), &mut Rng::seed_from_u64(0));
    let mut tested = BTreeSet::new();
    for (graph, law) in targets().take(2) {
        let mut kernel = FunctionKernel::new(&function_of(graph), None, rng, &run).unwrap();
        tested.extend(test_arms(&mut kernel, &law, FunctionKernel::place));
        test_tuned_mix(kernel, &law, FunctionKernel::place);
    }
    assert_eq!(tested, BTreeSet::from([Move::Refill, Move::Swap, Move::Mixture, Move::Hub]));
}

#[test]
fn bridges_over_an_archive_keep_the_target() {
    let (run, rng) = (Run::new().unwrap(), &mut Rng::seed_from_u64(0));
    let (graph, law) = targets().next().unwrap();
    let mut bridges = ArchiveBridges::new(&function_of(graph), None, rng, &run).unwrap();
    let mut walker = Walker::new(7);
    walker.spoil(rng);
    let (statistic, has_moved) = test(&law, rng, |start, rng| {
        for (variable, &value) in start.iter().enumerate() {
            bridges.unset(variable);
            bridges.set(variable, value);
        }
        walker.excursion(&mut bridges, 7, rng);
        assert!(!bridges.state().contains(&UNSET));
        bridges.state().to_vec()
    });
    assert!(statistic < LIMIT && has_moved, "{statistic}");
}

#[test]
fn the_test_fails_a_move_without_its_acceptance_step() {
    let (graph, law) = targets().nth(1).unwrap();
    let (mut partial, mut proposal) =
        (PartialAssignment::new(&model_of(&graph)), Proposal::default());
    let (statistic, _) = test(&law, &mut Rng::seed_from_u64(0), |start, rng| {
        partial.load(start);
        proposal.swap(start, graph.cardinalities(), below(rng, 5), below(rng, 5));
        partial.change(&proposal.changes, |_| true);
        partial.values.clone()
    });
    assert!(statistic > 10.0 * LIMIT, "{statistic}");
}
