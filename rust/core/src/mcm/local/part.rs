//! A component during the local search, with its score after each small change.

use std::hash::BuildHasher;

use foldhash::quality::FixedState;
use foldhash::{HashMap, HashMapExt};

use crate::mcm::grouping::{Grouping, JointScratch};
use crate::mcm::sample::WeightedSample;
use crate::mcm::score::ScoreTerms;

pub struct LocalPart {
    pub variables: Vec<usize>,
    pub grouping: Grouping,
    pub score: f64,
    /// The score without each of its variables.
    pub without: Vec<f64>,
    /// For each of its variables, the pairs of patterns that differ only there. Binary data only.
    twins: Vec<Vec<[u32; 2]>>,
    /// For each variable of the data, once it has been tried.
    pub trials: Vec<Option<Trial>>,
    /// What each variable of the data gained by joining, here or in the part that this came from.
    pub affinities: Vec<f64>,
    /// Whether it has been split and joined with its neighbours in vain.
    pub is_settled: bool,
}

/// A part's score after changes that involve one variable from outside.
#[derive(Clone)]
pub struct Trial {
    /// With that variable added.
    pub with: f64,
    /// With it in place of each own variable, and with it XORed into each. Empty if not tried.
    pub in_place: Vec<[f64; 2]>,
}

/// One thread's buffers for [`LocalPart::trial`].
#[derive(Default)]
pub struct ProbeScratch {
    scratch: JointScratch,
    ones: Vec<u32>,
    cells: Vec<f64>,
}

impl LocalPart {
    pub fn new(
        variables: Vec<usize>,
        affinities: Vec<f64>,
        sample: &WeightedSample,
        terms: &ScoreTerms,
    ) -> Self {
        let grouping = sample.group(&variables);
        let (counts, size) = (&grouping.counts, variables.len());
        let patterns = sample.patterns(&variables, &grouping);
        // A pattern's key is a random linear function of its states, from which one is quickly taken
        // out. Two of 128 bits do not collide.
        let hash =
            |seed, position: usize| u128::from(FixedState::with_seed(seed).hash_one(position));
        let factors: Vec<_> =
            (0..size).map(|position| hash(1, position) << 64 | hash(2, position) | 1).collect();
        let mut keys = vec![0u128; counts.len()];
        for (states, factor) in patterns.chunks(counts.len()).zip(&factors) {
            keys.iter_mut().zip(states).for_each(|(key, &state)| {
                *key = key.wrapping_add(factor.wrapping_mul(state.into()))
            });
        }
        let (mut without, mut twins, is_binary) = (Vec::new(), Vec::new(), sample.is_binary());
        let mut firsts = HashMap::with_capacity(counts.len());
        for ((states, factor), own) in patterns.chunks(counts.len()).zip(&factors).zip(&variables) {
            let (mut merged, mut pairs) = (vec![0; counts.len()], Vec::new());
            firsts.clear();
            for (pattern, (key, &state)) in (0..).zip(keys.iter().zip(states)) {
                let first = *firsts
                    .entry(key.wrapping_sub(factor.wrapping_mul(state.into())))
                    .or_insert(pattern);
                merged[first as usize] += counts[pattern as usize];
                if first != pattern && is_binary {
                    pairs.push([first, pattern]);
                }
            }
            let others = sample.shape(variables.iter().copied().filter(|other| other != own));
            without.push(terms.of(others, terms.cells(&merged)));
            twins.extend(is_binary.then_some(pairs));
        }
        let score = grouping.score(terms);
        let trials = vec![None; sample.variables.len()];
        Self { variables, grouping, score, without, twins, trials, affinities, is_settled: false }
    }

    /// About the nanoseconds that [`Self::new`] took.
    pub fn cost(&self, sample: &WeightedSample) -> f64 {
        ((self.variables.len() / 2 + 6) * sample.weights.len()
            + 25 * self.variables.len() * self.grouping.counts.len()) as f64
    }

    pub fn can_swap(&self) -> bool {
        !self.twins.is_empty()
    }

    pub fn trial_cost(&self, variable: &Grouping, is_in_place: bool) -> f64 {
        let n_twins = if is_in_place { self.twins.iter().map(Vec::len).sum() } else { 0 };
        self.grouping.joint_cost(variable) + 3.0 * n_twins as f64
    }

    pub fn trial(
        &self,
        variable: &Grouping,
        is_in_place: bool,
        terms: &ScoreTerms,
        ProbeScratch { scratch, ones, cells }: &mut ProbeScratch,
    ) -> Trial {
        let (shape, counts) = (self.grouping.shape, &self.grouping.counts);
        if !self.can_swap() {
            let with = self.grouping.joint_score(variable, terms, scratch);
            return Trial { with, in_place: Vec::new() };
        }
        // Which of the variable's states counts as one does not matter to any score.
        self.grouping.count_listed(variable, ones);
        cells.clear();
        cells.extend(
            ones.iter()
                .zip(counts)
                .map(|(&ones, count)| terms.cell(ones) + terms.cell(count - ones)),
        );
        let all_cells: f64 = cells.iter().sum();
        let in_place = |twins: &Vec<[u32; 2]>| {
            // Both changes merge the four cells of two twins into two, and leave the others alone.
            let (mut swapped, mut xored) = (all_cells, all_cells);
            for &[a, b] in twins {
                let [a, b] = [a as usize, b as usize];
                let (total, before) = (counts[a] + counts[b], cells[a] + cells[b]);
                let change = |ones: u32| terms.cell(ones) + terms.cell(total - ones) - before;
                swapped += change(ones[a] + ones[b]);
                xored += change(ones[a] + counts[b] - ones[b]);
            }
            [terms.of(shape, swapped), terms.of(shape, xored)]
        };
        Trial {
            with: terms.of(shape.join(variable.shape), all_cells),
            in_place: self.twins.iter().filter(|_| is_in_place).map(in_place).collect(),
        }
    }
}
