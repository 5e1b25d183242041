//! Samples one small problem as a Rust closure, for `sampler.py`, which describes the output.
//!
//! Arguments: the problem, the number of replicates, and the draws in each.

use std::time::Instant;

use bitlore::Run;
use bitlore::sample::{Options, Target, sample};

/// The same numbers as `SplitMix.fields` in `sampler_problems.py`.
fn fields(count: usize) -> Vec<f64> {
    let field = |index: u64| {
        let mut z = 0x9E37_79B9_7F4A_7C15u64.wrapping_mul(index).wrapping_add(2012);
        z = (z ^ z >> 30).wrapping_mul(0xBF58_476D_1CE4_E5B9);
        z = (z ^ z >> 27).wrapping_mul(0x94D0_49BB_1331_11EB);
        2.0 * ((z ^ z >> 31) >> 11) as f64 / (1u64 << 53) as f64 - 1.0
    };
    (1..=count as u64).map(field).collect()
}

fn only_if(is_valid: bool, log_prob: f64) -> f64 {
    if is_valid { log_prob } else { f64::NEG_INFINITY }
}

fn target(name: &str) -> bitlore::Result<Target> {
    let family = name.trim_end_matches(char::is_numeric);
    let n = name[family.len()..].parse().unwrap_or(0);
    let fields = fields(n * n);
    match family {
        "toy" => Target::function(vec![2; 2], |x: &[u32]| only_if(x[0] != x[1], 0.0)),
        "main" => Target::function(vec![25; 3], |x: &[u32]| {
            [(0, 1), (0, 2), (1, 2)].iter().map(|&(a, b)| -5.0 * f64::from(x[a] != x[b])).sum()
        }),
        "parity" => Target::function(vec![2; n], move |x: &[u32]| {
            let terms = x.iter().zip(&fields).map(|(&bit, field)| f64::from(bit) * field);
            only_if(x.iter().sum::<u32>() % 2 == 0, terms.sum())
        }),
        "perm" => Target::function(vec![n; n], move |x: &[u32]| {
            let used = x.iter().fold(0u64, |used, value| used | 1 << value);
            let terms = x.iter().zip(fields.chunks(n)).map(|(&value, row)| row[value as usize]);
            only_if(used.count_ones() as usize == n, terms.sum())
        }),
        "ferro" => Target::function(vec![2; n], move |x: &[u32]| {
            let (ones, n) = (f64::from(x.iter().sum::<u32>()), n as f64);
            (ones * 3f64.ln() - 8.0 * ones * (n - ones)) / n
        }),
        _ => Err(bitlore::Error::Input(format!("there is no problem {name}"))),
    }
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let [_, name, replicates, draws] = &std::env::args().collect::<Vec<_>>()[..] else {
        return Err("expected PROBLEM REPLICATES DRAWS".into());
    };
    let (target, run, draws) = (target(name)?, Run::new()?.with_threads(1)?, draws.parse()?);
    let (n, q) = (target.cardinalities().len(), target.cardinalities()[0]);
    for seed in 0..replicates.parse()? {
        let timed = |draws| {
            let (options, start) =
                (Options::default().draws(draws).chains(1).seed(seed), Instant::now());
            sample(&target, &options, &run).map(|samples| (start.elapsed().as_secs_f64(), samples))
        };
        let ((warm_up, _), (whole, samples)) = (timed(1)?, timed(draws)?);
        let mut counts = vec![0.0; n * q];
        for (variable, &value) in (0..n).cycle().zip(&samples.states) {
            counts[variable * q + value as usize] += 1.0;
        }
        let shares: String =
            counts.iter().map(|count| format!(" {}", count / draws as f64)).collect();
        println!("{warm_up} {}{shares}", whole - warm_up);
    }
    Ok(())
}
