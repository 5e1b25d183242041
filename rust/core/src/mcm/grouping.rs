//! The rows grouped by their pattern on some variables, and the joint counts of two such groupings.
//!
//! Joint counts read one grouping's lists against the other's labels. The largest group is never
//! listed, since its counts are what the others leave. The work therefore follows the rows that
//! differ from the usual, whatever the number of variables or of possible patterns.

use foldhash::{HashMap, HashMapExt};

use super::evidence::Shape;
use super::score::ScoreTerms;

/// Labels are renumbered through a table of up to this size, or of so many entries for each row.
/// Otherwise they are hashed.
const SMALL_TABLE: usize = 1 << 18;
const TABLE_PER_ROW: usize = 8;

/// Each row's group, in the narrowest type that holds it.
#[derive(Clone)]
enum Labels {
    Byte(Vec<u8>),
    Short(Vec<u16>),
    Word(Vec<u32>),
}

macro_rules! with_labels {
    ($labels:expr, |$slice:ident| $work:expr) => {
        match $labels {
            Labels::Byte($slice) => $work,
            Labels::Short($slice) => $work,
            Labels::Word($slice) => $work,
        }
    };
}

trait Label: Copy + Into<u32> {
    #[inline(always)]
    fn index(self) -> usize {
        self.into() as usize
    }
}
impl<T: Copy + Into<u32>> Label for T {}

#[derive(Clone)]
pub struct Grouping {
    labels: Labels,
    pub shape: Shape,
    /// The weight of each group. Only a single variable has empty groups.
    pub counts: Vec<u32>,
    /// The rows and their weights, group by group, without the group that has the most rows.
    listed: Vec<(u32, u32)>,
    ends: Vec<usize>,
}

/// One thread's buffers for joint counts.
#[derive(Default)]
pub struct JointScratch {
    joint: Vec<u32>,
    rest: Vec<u32>,
}

impl Grouping {
    pub fn of_states(states: Vec<u8>, n_states: usize, weights: &[u32]) -> Self {
        Self::new(Labels::Byte(states), Shape::of([n_states]), n_states, weights)
    }

    fn new(labels: Labels, shape: Shape, n_groups: usize, weights: &[u32]) -> Self {
        let (counts, listed, ends) =
            with_labels!(&labels, |labels| list(labels, n_groups, weights));
        Self { labels, shape, counts, listed, ends }
    }

    /// A key for each row's pattern on all of these.
    pub fn keys<'a>(factors: impl Iterator<Item = &'a Self>, weights: &[u32]) -> PatternKeys {
        let mut keys = PatternKeys::new(weights.len());
        for factor in factors {
            with_labels!(&factor.labels, |labels| keys
                .refine(labels.iter().map(|label| label.index() as u32), factor.counts.len()));
        }
        keys
    }

    /// The grouping by all of these at once, numbered in order of first appearance.
    pub fn product<'a>(factors: impl Iterator<Item = &'a Self> + Clone, weights: &[u32]) -> Self {
        let shape = factors.clone().map(|factor| factor.shape).fold(Shape::EMPTY, Shape::join);
        let (keys, n_groups) = Self::keys(factors, weights).numbered();
        let labels = match n_groups {
            ..=0x100 => Labels::Byte(keys.iter().map(|&key| key as u8).collect()),
            0x101..=0x1_0000 => Labels::Short(keys.iter().map(|&key| key as u16).collect()),
            _ => Labels::Word(keys),
        };
        Self::new(labels, shape, n_groups, weights)
    }

    /// A single variable's state in each row.
    pub fn states(&self) -> &[u8] {
        match &self.labels {
            Labels::Byte(states) => states,
            _ => unreachable!("a variable has at most 255 states"),
        }
    }

    /// The first row of each group of a product.
    pub fn first_rows(&self) -> Vec<usize> {
        let mut rows = Vec::new();
        with_labels!(&self.labels, |labels| for (row, label) in labels.iter().enumerate() {
            if label.index() == rows.len() {
                rows.push(row);
            }
        });
        rows
    }

    /// About the nanoseconds of [`Self::joint_score`].
    pub fn joint_cost(&self, other: &Self) -> f64 {
        self.cost_against(other).min(other.cost_against(self)) as f64
    }

    fn cost_against(&self, labelled: &Self) -> usize {
        let (n_listed, n_labels) = (self.listed.len(), labelled.counts.len());
        let reading = if n_labels == 2 { n_listed / 2 } else { n_listed };
        reading
            + (self.counts.len() * n_labels).min(2 * n_listed)
            + 8 * self.counts.len()
            + n_labels
    }

    /// The score of these variables as one component.
    pub fn score(&self, terms: &ScoreTerms) -> f64 {
        terms.of(self.shape, terms.cells(&self.counts))
    }

    /// The score of the two groupings' variables as one component.
    pub fn joint_score(&self, other: &Self, terms: &ScoreTerms, scratch: &mut JointScratch) -> f64 {
        let is_cheaper = self.cost_against(other) <= other.cost_against(self);
        let (listed, labelled) = if is_cheaper { (self, other) } else { (other, self) };
        scratch.rest.clone_from(&labelled.counts);
        scratch.joint.resize(scratch.joint.len().max(scratch.rest.len()), 0);
        let cells = with_labels!(&labelled.labels, |labels| listed.cross(labels, terms, scratch));
        terms.of(self.shape.join(other.shape), cells)
    }

    /// The weight in each of these groups of the rows that a binary variable lists.
    pub fn count_listed(&self, variable: &Self, counts: &mut Vec<u32>) {
        counts.clear();
        counts.resize(self.counts.len(), 0);
        with_labels!(&self.labels, |labels| tally(&variable.listed, labels, counts));
    }

    fn cross(
        &self,
        labels: &[impl Label],
        terms: &ScoreTerms,
        JointScratch { joint, rest }: &mut JointScratch,
    ) -> f64 {
        let (joint, mut cells, mut start) = (&mut joint[..rest.len()], 0.0, 0);
        for (&end, &weight) in self.ends.iter().zip(&self.counts) {
            let rows = &self.listed[std::mem::replace(&mut start, end)..end];
            if let [zeros, ones] = joint
                && !rows.is_empty()
            {
                // Sums in a register, where counters in memory would wait for each other.
                *ones = rows
                    .iter()
                    .map(|&(row, weight)| weight * labels[row as usize].index() as u32)
                    .sum();
                *zeros = weight - *ones;
            } else {
                tally(rows, labels, joint);
            }
            if joint.len() <= 2 * rows.len() {
                cells += terms.cells(joint);
                rest.iter_mut()
                    .zip(&mut *joint)
                    .for_each(|(rest, count)| *rest -= std::mem::take(count));
            } else {
                for &(row, _) in rows {
                    let label = labels[row as usize].index();
                    let count = std::mem::take(&mut joint[label]);
                    cells += terms.cell(count);
                    rest[label] -= count;
                }
            }
        }
        cells + terms.cells(rest)
    }
}

#[inline(always)]
fn tally(rows: &[(u32, u32)], labels: &[impl Label], counts: &mut [u32]) {
    for &(row, weight) in rows {
        counts[labels[row as usize].index()] += weight;
    }
}

/// Each group's weight, and the lists with their ends.
fn list(
    labels: &[impl Label],
    n_groups: usize,
    weights: &[u32],
) -> (Vec<u32>, Vec<(u32, u32)>, Vec<usize>) {
    // Weight and rows in one word, in four copies so that equal labels need not wait for each other.
    let mut sums = vec![[0u64; 4]; n_groups];
    for (row, (label, &weight)) in labels.iter().zip(weights).enumerate() {
        sums[label.index()][row % 4] += 1 << 32 | u64::from(weight);
    }
    let sums: Vec<u64> = sums.iter().map(|copies| copies.iter().sum()).collect();
    let largest = (0..n_groups).max_by_key(|&group| sums[group]).unwrap_or(0);
    let n_listed = labels.len() - (sums[largest] >> 32) as usize;

    let (mut others, mut length) = (vec![(0, 0); n_listed + 1], 0);
    for (row, (label, &weight)) in labels.iter().zip(weights).enumerate() {
        others[length] = (row as u32, weight);
        length += usize::from(label.index() != largest);
    }
    others.pop();
    let sizes =
        (0..n_groups).map(|group| if group == largest { 0 } else { (sums[group] >> 32) as usize });
    let mut ends: Vec<_> =
        sizes.scan(0, |end, size| Some(std::mem::replace(end, *end + size))).collect();
    let counts = sums.iter().map(|&sum| sum as u32).collect();
    if n_groups == 2 {
        return (counts, others, vec![ends[1], n_listed]);
    }
    let mut listed = vec![(0, 0); n_listed];
    for (row, weight) in others {
        let end = &mut ends[labels[row as usize].index()];
        listed[*end] = (row, weight);
        *end += 1;
    }
    (counts, listed, ends)
}

/// A number for each row, which two rows share if they agree on the variables so far.
pub struct PatternKeys {
    keys: Vec<u32>,
    n_keys: usize,
}

impl PatternKeys {
    pub fn new(n_rows: usize) -> Self {
        Self { keys: vec![0; n_rows], n_keys: 1 }
    }

    /// Takes in one more label for each row, which is below `size`.
    pub fn refine(&mut self, labels: impl Iterator<Item = u32>, size: usize) {
        let largest = (TABLE_PER_ROW * self.keys.len()).clamp(SMALL_TABLE, u32::MAX as usize);
        if self.n_keys * size > largest {
            self.renumber();
        }
        let pairs = self.keys.iter_mut().zip(labels);
        if self.n_keys * size > largest {
            let mut numbers = HashMap::with_capacity(self.n_keys.max(size));
            for (key, label) in pairs {
                let next = numbers.len() as u32;
                *key = *numbers.entry((*key, label)).or_insert(next);
            }
            self.n_keys = numbers.len();
        } else {
            pairs.for_each(|(key, label)| *key = *key * size as u32 + label);
            self.n_keys *= size;
        }
    }

    /// The keys from 0 up in order of first appearance, and how many there are.
    pub fn numbered(mut self) -> (Vec<u32>, usize) {
        self.renumber();
        (self.keys, self.n_keys)
    }

    fn renumber(&mut self) {
        let (mut numbers, mut n_seen) = (vec![u32::MAX; self.n_keys], 0);
        for key in &mut self.keys {
            let number = &mut numbers[*key as usize];
            if *number == u32::MAX {
                (*number, n_seen) = (n_seen, n_seen + 1);
            }
            *key = *number;
        }
        self.n_keys = n_seen as usize;
    }
}
