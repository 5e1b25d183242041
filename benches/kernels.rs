//! Criterion benches of each kernel at each vector level, on one thread.

mod inputs;

use std::hint::black_box;
use std::time::Duration;

use bitlore::Run;
use bitlore::basis::Method;
use bitlore::bits::{BitMatrix, Block, Simd};
use bitlore::data::{self, read_table};
use bitlore::graph::{Evidence, FactorGraph};
use bitlore::infer::{self, Inference};
use criterion::{Criterion, SamplingMode, Throughput};
use inputs::{chain, chain_cells, l1_vectors, one_thread, order_4_work, search};

fn at_each_level<T>(criterion: &mut Criterion, name: &str, elements: u64, job: impl Fn(&Run) -> T) {
    let mut group = criterion.benchmark_group(name);
    group.throughput(Throughput::Elements(elements)).sampling_mode(SamplingMode::Flat);
    for simd in Simd::available() {
        let run = one_thread(simd);
        group.bench_function(simd.name(), |bencher| bencher.iter(|| job(&run)));
    }
}

/// A square of binary variables in which neighbours tend to agree.
fn grid(side: usize) -> FactorGraph {
    let mut graph = FactorGraph::new(vec![2; side * side]).unwrap();
    for (line, step) in (0..side).flat_map(|line| (1..side).map(move |step| (line, step))) {
        let (across, down) = (line * side + step, step * side + line);
        for scope in [[across - 1, across], [down - side, down]] {
            graph.add_factor(&scope, &[2.0, 1.0, 1.0, 2.5], false).unwrap();
        }
    }
    graph
}

fn main() {
    let criterion = &mut Criterion::default()
        .sample_size(10)
        .warm_up_time(Duration::from_millis(300))
        .measurement_time(Duration::from_secs(2))
        .configure_from_args();

    let [left, right] = l1_vectors();
    at_each_level(criterion, "xor_popcount", (left.len() * Block::BITS) as u64, |run| {
        run.simd().vectorize(
            #[inline(always)]
            |simd| simd.xor_popcount(black_box(&left), &right),
        )
    });

    let cells = chain_cells(100_000, 50, 0.5);
    let n_cells = cells.len() as u64;
    at_each_level(criterion, "pack", n_cells, |run| BitMatrix::pack(&cells, 50, run));
    let bits = chain(100_000, 50, 0.5);
    at_each_level(criterion, "transpose", n_cells, |run| bits.transpose(run));

    for (name, flip) in [("scan_order_4_coins", 0.5), ("scan_order_4_chain", 0.1)] {
        let data = chain(20_000, 80, flip);
        at_each_level(criterion, name, order_4_work(&data), |run| {
            search(&data, Method::Fixed(4), run)
        });
    }
    for (name, flip) in [("exhaustive_coins", 0.5), ("exhaustive_chain", 0.1)] {
        let data = chain(20_000, 26, flip);
        at_each_level(criterion, name, 1 << 26, |run| search(&data, Method::Exhaustive, run));
    }

    for side in [8, 18] {
        let (graph, nothing) = (grid(side), Evidence::default());
        let engine = || Inference::new(graph.clone(), infer::Options::default()).unwrap();
        let planned = engine();
        let work = planned.cost(&nothing, &Run::new().unwrap()).unwrap().work as u64;
        at_each_level(criterion, &format!("marginals_grid_{side}"), work, |run| {
            engine().marginals(&nothing, run).unwrap()
        });
        at_each_level(criterion, &format!("marginals_grid_{side}_planned"), work, |run| {
            planned.marginals(&nothing, run).unwrap()
        });
    }

    let run = one_thread(Simd::available()[0]);
    let mut group = criterion.benchmark_group("read_table");
    group.throughput(Throughput::Elements(n_cells));
    for (name, symbols, separator) in [
        ("digits", ["0", "1"], ""),
        ("csv", ["0", "1"], ","),
        ("spins", ["-1", "1"], " "),
        ("words", ["no", "yes"], ","),
    ] {
        let line = |row: &[u8]| {
            row.iter().map(|&cell| symbols[usize::from(cell)]).collect::<Vec<_>>().join(separator)
        };
        let text = cells.chunks(50).map(line).collect::<Vec<_>>().join("\n");
        group.bench_function(name, |bencher| {
            bencher.iter(|| read_table(text.as_bytes(), data::Options::default(), &run).unwrap())
        });
    }
    group.finish();
    criterion.final_summary();
}
