//! ART1 from Rust, on generated rows.
#![allow(missing_docs)]

use bitlore::Run;
use bitlore::art1::{Options, fit, predict};
use bitlore::bits::BitMatrix;
use criterion::{Criterion, Throughput, criterion_group, criterion_main};
use rand::prelude::*;

/// Copies of some random rows, with one bit in 200 flipped.
fn noisy_copies(n_rows: usize, width: usize, n_kinds: usize, density: f64, run: &Run) -> BitMatrix {
    let mut rng = StdRng::seed_from_u64(0);
    let kinds: Vec<bool> = (0..n_kinds * width).map(|_| rng.random_bool(density)).collect();
    let mut cells = Vec::new();
    for _ in 0..n_rows {
        let kind = &kinds[rng.random_range(0..n_kinds) * width..][..width];
        cells.extend(kind.iter().map(|bit| bit ^ rng.random_bool(0.005)));
    }
    BitMatrix::pack(&cells, width, run).unwrap()
}

fn art1(criterion: &mut Criterion) {
    let run = Run::new().unwrap();
    let mut group = criterion.benchmark_group("art1");
    group.sample_size(10);
    for (name, n_rows, width, n_kinds, density, complement) in [
        ("small", 2_000, 100, 10, 0.2, false),
        ("dense", 20_000, 1_024, 1_000, 0.4, true),
        ("sparse", 100_000, 2_048, 3_000, 0.02, false),
    ] {
        let rows = noisy_copies(n_rows, width, n_kinds, density, &run);
        let options = Options::default().vigilance(0.6).max_passes(1).complement(complement);
        let fitted = || fit((&rows).into(), None, options, &run).unwrap();
        let prototypes = fitted().network.prototypes;
        group.throughput(Throughput::Elements(n_rows as u64));
        group.bench_function(format!("{name}/fit"), |bencher| bencher.iter(fitted));
        group.bench_function(format!("{name}/predict"), |bencher| {
            bencher.iter(|| predict(prototypes.clone(), (&rows).into(), options, false, &run));
        });
    }
    group.finish();
}

criterion_group!(benches, art1);
criterion_main!(benches);
