//! A small program run on several sets of evidence at once, one in each lane of a vector.
//!
//! Tables are not scaled here. A lane in which any entry leaves a safe range gives no answer, and
//! its set takes the ordinary way.

use super::loops::Loops;
use super::semiring::FLOOR;
use super::{Instruction, Program};
use crate::Run;

pub const LANES: usize = 8;
/// With more products than this, the ordinary loops vectorise well enough on their own.
const MAX_WORK: usize = 1 << 17;

type Entry = [f64; LANES];

pub struct LaneProgram<'a> {
    program: &'a Program,
    /// For each step, the entries of the two factors of each product, grouped by the sum it is in.
    products: Vec<Vec<[u32; 2]>>,
    log_scale: f64,
}

/// The memory of one thread, and then the results of a run.
pub struct LaneSweep {
    entries: Vec<Entry>,
    /// The lanes in which some entry has left the safe range.
    is_unsafe: [bool; LANES],
}

impl<'a> LaneProgram<'a> {
    /// `None` if the program is too large, is cut to save memory, or has a table that spans too much.
    pub fn new(program: &'a Program) -> Option<Self> {
        if program.loops.iter().map(Loops::work).sum::<usize>() > MAX_WORK
            || !program.sliced.is_empty()
            || program.steps[program.n_forward..]
                .iter()
                .any(|step| matches!(step, Instruction::Load(_)))
        {
            return None;
        }
        let (mut products, mut log_scale) = (Vec::new(), 0.0);
        for step in &program.steps {
            products.push(match step {
                Instruction::Load(leaf) => {
                    log_scale += Some(leaf.weights())
                        .filter(|weights| !weights.extent.was_raised)?
                        .log_scale;
                    Vec::new()
                }
                Instruction::Contract { loops, parts, slots, .. } => {
                    let mut places = program.loops[*loops].places();
                    places.sort_by_key(|place| place[parts[0]]);
                    let entry = |place: &[usize; 3], table: usize| {
                        (program.slots[slots[table]].range.start + place[parts[table]]) as u32
                    };
                    places.iter().map(|place| [entry(place, 1), entry(place, 2)]).collect()
                }
            });
        }
        Some(Self { program, products, log_scale })
    }

    pub fn sweep(&self) -> LaneSweep {
        LaneSweep { entries: vec![[1.0; LANES]; self.program.n_entries], is_unsafe: [false; LANES] }
    }

    /// `observed` has, for each variable, each lane's state or `None`.
    pub fn run(&self, observed: &[[Option<u32>; LANES]], sweep: &mut LaneSweep, run: &Run) {
        let entries = &mut sweep.entries[..];
        let (least, largest) = run.simd().vectorize(
            #[inline(always)]
            |_| {
                let (mut least, mut largest) = ([1.0; LANES], [1.0; LANES]);
                for (step, products) in self.program.steps.iter().zip(&self.products) {
                    match step {
                        Instruction::Load(leaf) => {
                            let table = &mut entries[self.program.slots[leaf.slot].range.clone()];
                            table
                                .iter_mut()
                                .zip(&*leaf.weights().values)
                                .for_each(|(entry, &value)| *entry = [value; LANES]);
                            for &(variable, stride, size) in &leaf.hosted {
                                for (index, run) in table.chunks_exact_mut(stride).enumerate() {
                                    let state = (index % size) as u32;
                                    let mask = by_lane(|lane| {
                                        f64::from(
                                            observed[variable][lane].unwrap_or(state) == state,
                                        )
                                    });
                                    run.iter_mut().for_each(|entry| {
                                        *entry = by_lane(|lane| entry[lane] * mask[lane])
                                    });
                                }
                            }
                        }
                        Instruction::Contract { slots, .. } => {
                            let result = self.program.slots[slots[0]].range.clone();
                            let sums = products.chunks_exact(products.len() / result.len());
                            for (place, terms) in result.zip(sums) {
                                let mut sum = [0.0; LANES];
                                for &[left, right] in terms {
                                    let (left, right) =
                                        (&entries[left as usize], &entries[right as usize]);
                                    sum = by_lane(|lane| sum[lane] + left[lane] * right[lane]);
                                }
                                entries[place] = sum;
                                least = by_lane(|lane| {
                                    if (sum[lane] > 0.0) & (sum[lane] < least[lane]) {
                                        sum[lane]
                                    } else {
                                        least[lane]
                                    }
                                });
                                largest = by_lane(|lane| {
                                    if sum[lane] > largest[lane] {
                                        sum[lane]
                                    } else {
                                        largest[lane]
                                    }
                                });
                            }
                        }
                    }
                }
                (least, largest)
            },
        );
        sweep.is_unsafe =
            std::array::from_fn(|lane| least[lane] < FLOOR || largest[lane] > 1.0 / FLOOR);
    }

    /// One lane's log total, with each variable's probabilities in turn if the program has them.
    pub fn read(&self, sweep: &LaneSweep, lane: usize, probabilities: &mut [f64]) -> Option<f64> {
        let table = |slot: usize| &sweep.entries[self.program.slots[slot].range.clone()];
        let total = table(self.program.root)[0][lane];
        let mut rest = probabilities;
        for masses in self.program.marginals.iter().flatten().map(|&slot| table(slot)) {
            let (marginal, sum) = (
                rest.split_off_mut(..masses.len())?,
                masses.iter().map(|mass| mass[lane]).sum::<f64>(),
            );
            marginal.iter_mut().zip(masses).for_each(|(p, mass)| *p = mass[lane] / sum);
        }
        (!sweep.is_unsafe[lane]).then(|| total.ln() + self.log_scale)
    }
}

#[inline(always)]
fn by_lane(value: impl Fn(usize) -> f64) -> Entry {
    let mut entry = [0.0; LANES];
    for (lane, entry) in entry.iter_mut().enumerate() {
        *entry = value(lane);
    }
    entry
}
