//! Helpers that the tests of several modules share.

use proptest::test_runner::{Config, RngSeed};

use crate::Run;
use crate::bits::Simd;

/// Each vector level on one thread, and the fastest on three.
pub fn every_run() -> Vec<Run> {
    let on = |threads| Run::new().unwrap().with_threads(threads).unwrap();
    Simd::available().into_iter().map(|simd| on(1).with_simd(simd)).chain([on(3)]).collect()
}

/// A property test that draws the same cases every time: so many, unless PROPTEST_CASES is set.
pub fn seeded(cases: u32) -> Config {
    let cases =
        std::env::var("PROPTEST_CASES").ok().and_then(|set| set.parse().ok()).unwrap_or(cases);
    Config { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}
