//! Judging from a short trial run whether draws are far enough apart.

pub const PILOT_DRAWS: usize = 128;
/// The correlations that are aimed at and that are accepted: of successive draws, over all variables
/// and in the slowest one, and of draws a few apart, where a slow mode shows behind a fast one.
const MEAN: (f64, f64) = (0.13, 0.2);
const WORST: (f64, f64) = (0.5, 0.7);
const TAIL: (f64, f64) = (0.002, 0.04);
const TAIL_LAGS: std::ops::Range<usize> = 3..11;
/// A variable that differs less often than this between draws is too rare to judge alone.
const MIN_DISAGREEMENT: f64 = 0.1;

/// How many times further apart draws should be, if at all, given each variable's trace.
pub fn wanted_growth(traces: &[[u32; PILOT_DRAWS]]) -> Option<f64> {
    let (mut sums, mut worst) = ([0.0; 3], 0f64);
    for trace in traces {
        let rates = [1..2, TAIL_LAGS, 1..PILOT_DRAWS].map(|lags| disagreement(trace, lags));
        sums.iter_mut().zip(rates).for_each(|(sum, rate)| *sum += rate);
        if rates[2] >= MIN_DISAGREEMENT {
            worst = worst.max(1.0 - rates[0] / rates[2]);
        }
    }
    let correlation = |near: f64| if sums[2] > 0.0 { 1.0 - near / sums[2] } else { 0.99 };
    [(correlation(sums[0]), MEAN), (worst, WORST), (correlation(sums[1]), TAIL)]
        .into_iter()
        .filter(|&(found, (_, accepted))| found > accepted)
        .map(|(found, (aim, _))| (aim.ln() / found.ln()).clamp(1.2, 6.0))
        .reduce(f64::max)
}

/// How often two entries differ that lie any of these lags apart.
fn disagreement(trace: &[u32], lags: std::ops::Range<usize>) -> f64 {
    let differing = |lag| trace.iter().zip(&trace[lag..]).filter(|(a, b)| a != b).count();
    let pairs: usize = lags.clone().map(|lag| trace.len() - lag).sum();
    lags.map(differing).sum::<usize>() as f64 / pairs as f64
}
