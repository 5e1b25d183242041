//! Criterion benches of the sampler, on one thread.

use std::time::Duration;

use bitlore::Run;
use bitlore::graph::{Evidence, FactorGraph};
use bitlore::sample::{BridgingChain, Options, Target, diagnose, sample};
use criterion::{Criterion, SamplingMode, Throughput};

fn queens(n: usize) -> Target {
    let (mut graph, rows) = (FactorGraph::new(vec![n; n]).unwrap(), Vec::from_iter(0..n));
    for slope in [-1, 0, 1] {
        let offsets: Vec<_> = (0..n as i32).map(|row| slope * row).collect();
        graph.add_all_different(&rows, Some(&offsets)).unwrap();
    }
    Target::graph(&graph, &Evidence::default()).unwrap()
}

/// Four colours on a torus with 32 columns, which is too wide to eliminate whole.
fn colouring(n: usize) -> Target {
    let mut graph = FactorGraph::new(vec![4; n]).unwrap();
    for (node, step) in (0..n).flat_map(|node| [(node, 1), (node, 32)]) {
        graph.add_all_different(&[node, (node + step) % n], None).unwrap();
    }
    Target::graph(&graph, &Evidence::default()).unwrap()
}

fn parity(n: usize) -> Target {
    let log_prob = |x: &[u32]| match x.iter().sum::<u32>() {
        ones if ones % 2 == 0 => 0.3 * f64::from(ones),
        _ => f64::NEG_INFINITY,
    };
    Target::function(vec![2; n], log_prob).unwrap()
}

fn main() {
    let criterion = &mut Criterion::default()
        .sample_size(10)
        .warm_up_time(Duration::from_millis(300))
        .measurement_time(Duration::from_secs(2))
        .configure_from_args();
    let run = Run::new().unwrap().with_threads(1).unwrap();
    let options = Options::default().chains(1);

    let mut group = criterion.benchmark_group("sample_with_warm_up");
    group.throughput(Throughput::Elements(options.draws as u64)).sampling_mode(SamplingMode::Flat);
    for (name, target) in [
        ("listed_function", parity(8)),
        ("function", parity(40)),
        ("listed_queens_8", queens(8)),
        ("queens_30", queens(30)),
        ("colouring_1024", colouring(1024)),
    ] {
        group.bench_function(name, |bencher| {
            bencher.iter(|| sample(&target, &options, &run).unwrap())
        });
    }
    group.finish();

    // A step is local, so these should take the same time until the model leaves the cache.
    let mut group = criterion.benchmark_group("bridge_step");
    for n in [100, 1000, 10_000] {
        let mut chain = BridgingChain::new(&colouring(n), None, 0, &run).unwrap();
        group.bench_function(format!("colouring_{n}"), |bencher| bencher.iter(|| chain.step()));
    }
    group.finish();

    let states = sample(&queens(8), &Options::default(), &run).unwrap().states;
    criterion.bench_function("diagnose", |bencher| {
        bencher.iter(|| diagnose(states.view(), false, &run))
    });
    criterion.final_summary();
}
