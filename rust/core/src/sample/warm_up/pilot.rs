//! Judging from a short trial run whether draws are far enough apart.

pub const PILOT_DRAWS: usize = 128;
/// The correlation of successive draws, over all variables and in the slowest one.
const MEAN: Correlation = Correlation { aim: 0.13, accepted: 0.2 };
const WORST: Correlation = Correlation { aim: 0.5, accepted: 0.7 };
/// That of draws a few apart, where a slow mode shows behind a fast one.
const TAIL: Correlation = Correlation { aim: 0.002, accepted: 0.04 };
const TAIL_LAGS: std::ops::Range<usize> = 3..11;
/// A variable that differs less often than this between draws is too rare to judge alone.
const MIN_DISAGREEMENT: f64 = 0.1;

pub const MAX_GROWTH: f64 = 6.0;

/// Where a correlation is above `accepted`, draws are spaced so as to bring it down to `aim`.
struct Correlation {
    aim: f64,
    accepted: f64,
}

#[derive(Default)]
pub struct Traces(Vec<[u32; PILOT_DRAWS]>);

impl Traces {
    pub fn record(&mut self, draw: usize, values: impl Iterator<Item = u32>) {
        for (index, value) in values.enumerate() {
            if index == self.0.len() {
                self.0.push([0; PILOT_DRAWS]);
            }
            self.0[index][draw] = value;
        }
    }

    /// How many times further apart draws should be, from 1 up. `None` if nothing varied.
    pub fn wanted_growth(&self) -> Option<f64> {
        let (mut sums, mut worst) = ([0.0; 3], 0f64);
        for trace in &self.0 {
            let rates = [1..2, TAIL_LAGS, 1..PILOT_DRAWS].map(|lags| disagreement(trace, lags));
            sums.iter_mut().zip(rates).for_each(|(sum, rate)| *sum += rate);
            if rates[2] >= MIN_DISAGREEMENT {
                worst = worst.max(1.0 - rates[0] / rates[2]);
            }
        }
        let wishes =
            [(1.0 - sums[0] / sums[2], MEAN), (worst, WORST), (1.0 - sums[1] / sums[2], TAIL)]
                .into_iter()
                .filter(|(found, wanted)| *found > wanted.accepted)
                .map(|(found, wanted)| (wanted.aim.ln() / found.ln()).clamp(1.2, MAX_GROWTH));
        (sums[2] > 0.0).then(|| wishes.fold(1.0, f64::max))
    }
}

/// How often two entries differ that lie any of these lags apart.
fn disagreement(trace: &[u32], lags: std::ops::Range<usize>) -> f64 {
    let differing = |lag| trace.iter().zip(&trace[lag..]).filter(|(a, b)| a != b).count();
    let pairs: usize = lags.clone().map(|lag| trace.len() - lag).sum();
    lags.map(differing).sum::<usize>() as f64 / pairs as f64
}
