//! Seeded inputs for the Rust benches.

use bitlore::Run;
use bitlore::basis::{BestBasis, Method, Options, best_basis};
use bitlore::bits::{BitMatrix, Block, Simd};
use rand::prelude::*;

pub fn one_thread(simd: Simd) -> Run {
    Run::new().and_then(|run| run.with_threads(1)).unwrap().with_simd(simd)
}

/// Rows in which each cell differs from the one before it with probability `flip`. At 1/2 they are
/// fair coins, the worst case: no variable is rare, and no bound prunes.
pub fn chain_cells(n_rows: usize, n_columns: usize, flip: f64) -> Vec<u8> {
    let mut rng = StdRng::seed_from_u64(1);
    let mut cell = 0;
    let next = |index| {
        cell = (if index % n_columns == 0 { 0 } else { cell }) ^ u8::from(rng.random_bool(flip));
        cell
    };
    (0..n_rows * n_columns).map(next).collect()
}

pub fn chain(n_rows: usize, n_columns: usize, flip: f64) -> BitMatrix {
    BitMatrix::pack(&chain_cells(n_rows, n_columns, flip), n_columns, &Run::new().unwrap()).unwrap()
}

/// Two vectors of 8 kB, which together stay in any L1 cache.
pub fn l1_vectors() -> [Vec<Block>; 2] {
    let mut rng = StdRng::seed_from_u64(2);
    [(); 2].map(|()| (0..128).map(|_| Block(rng.random())).collect())
}

pub fn search(data: &BitMatrix, method: Method, run: &Run) -> BestBasis {
    best_basis(data, None, Options::default().method(method), run).unwrap()
}

/// The operators up to order 4, times the rows.
pub fn order_4_work(data: &BitMatrix) -> u64 {
    let n = data.n_columns() as u64;
    let binomial = |k| (0..k).fold(1, |product, i| product * (n - i) / (i + 1));
    (1..=4).map(binomial).sum::<u64>() * data.n_rows() as u64
}
