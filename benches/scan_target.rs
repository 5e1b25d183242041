//! The order-4 scan against a bare XOR-and-popcount loop over data in the L1 cache, on one thread.

mod inputs;

use std::hint::black_box;
use std::time::Instant;

use bitlore::basis::Method;
use bitlore::bits::{Block, Simd};
use inputs::{chain, l1_vectors, one_thread, order_4_work, search};

const TARGET: f64 = 1.25;
const REPEATS: usize = 50_000;

/// The best of five runs, in picoseconds for each unit of work.
fn picoseconds<T>(work: u64, job: impl Fn() -> T) -> f64 {
    let time = |_| {
        let start = Instant::now();
        black_box(job());
        start.elapsed()
    };
    (0..5).map(time).min().unwrap().as_secs_f64() * 1e12 / work as f64
}

/// The faster of the tuned kernel and a plain loop that the compiler vectorises.
fn bare_loop(simd: Simd) -> f64 {
    let [left, right] = l1_vectors();
    let work = (REPEATS * left.len() * Block::BITS) as u64;
    let tuned = picoseconds(work, || {
        simd.vectorize(
            #[inline(always)]
            |simd| {
                for _ in 0..REPEATS {
                    black_box(simd.xor_popcount(black_box(&left), &right));
                }
            },
        )
    });
    let [left, right] =
        [left, right].map(|blocks| blocks.iter().flat_map(|block| block.0).collect::<Vec<_>>());
    let plain = picoseconds(work, || {
        simd.vectorize(
            #[inline(always)]
            |_| {
                for _ in 0..REPEATS {
                    let mut sum = 0;
                    for (a, b) in black_box(&left).iter().zip(&right) {
                        sum += u64::from((a ^ b).count_ones());
                    }
                    black_box(sum);
                }
            },
        )
    });
    tuned.min(plain)
}

fn main() {
    println!(
        "121 variables, 60,000 rows; ps per operator and row; target: at most {TARGET} x bare"
    );
    for simd in Simd::available() {
        let (bare, run) = (bare_loop(simd), one_thread(simd));
        for (name, flip) in [("fair coins", 0.5), ("chain", 0.1)] {
            let data = chain(60_000, 121, flip);
            let scan = picoseconds(order_4_work(&data), || search(&data, Method::Fixed(4), &run));
            let (level, ratio) = (simd.name(), scan / bare);
            let verdict = if ratio <= TARGET { "met" } else { "MISSED" };
            println!(
                "{level:>8} {name:>10}: scan {scan:5.2}, bare {bare:5.2}, {ratio:.2} x, {verdict}"
            );
        }
    }
}
