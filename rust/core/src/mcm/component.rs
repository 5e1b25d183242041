//! One component's table, and finding the patterns in it that agree with a row.

use foldhash::HashMap;

use super::data::GAP;
use super::evidence::Shape;
use crate::error::{Result, reject};

/// Some variables, with the patterns that they showed.
#[derive(Clone, Debug, PartialEq)]
pub struct Component {
    /// In rising order.
    pub variables: Vec<usize>,
    /// The rows with each pattern. A row with gaps is shared among the patterns that it may have.
    pub counts: Vec<f64>,
    /// If not, it is one variable whose states are equally likely, whatever the counts.
    pub is_modelled: bool,
    patterns: Vec<u8>,
}

impl Component {
    /// `patterns` holds the states of one pattern after another.
    pub fn new(variables: Vec<usize>, patterns: Vec<u8>, counts: Vec<f64>) -> Result<Self> {
        if variables.len().checked_mul(counts.len()) != Some(patterns.len()) {
            reject!("a component's patterns do not fit its variables and counts");
        }
        Ok(Self { variables, counts, is_modelled: true, patterns })
    }

    /// Each pattern, as the states of the variables, in the order of the counts.
    pub fn patterns(&self) -> impl ExactSizeIterator<Item = &[u8]> {
        self.patterns.chunks(self.variables.len().max(1))
    }

    pub(super) fn pattern(&self, number: usize) -> &[u8] {
        &self.patterns[number * self.variables.len()..][..self.variables.len()]
    }
}

/// Finds patterns by their states.
pub struct PatternIndex<'a> {
    pub cardinalities: Vec<usize>,
    patterns: Vec<&'a [u8]>,
    numbers: HashMap<&'a [u8], usize>,
}

impl<'a> PatternIndex<'a> {
    pub fn new(patterns: impl Iterator<Item = &'a [u8]>, cardinalities: Vec<usize>) -> Self {
        let patterns: Vec<_> = patterns.collect();
        Self { numbers: patterns.iter().copied().zip(0..).collect(), patterns, cardinalities }
    }

    #[inline]
    pub fn find(&self, pattern: &[u8]) -> Option<usize> {
        self.numbers.get(pattern).copied()
    }

    /// The patterns that agree with this one wherever it has no gap.
    pub fn matches(&self, partial: &[u8]) -> Vec<usize> {
        if gap_shape(partial, &self.cardinalities).cells < self.patterns.len() as f64 / 2.0 {
            let mut found = Vec::new();
            for_completions(partial, &self.cardinalities, |full| found.extend(self.find(full)));
            return found;
        }
        let agrees = |full: &[u8]| partial.iter().zip(full).all(|(&a, &b)| a == b || a == GAP);
        (0..self.patterns.len()).filter(|&number| agrees(self.patterns[number])).collect()
    }
}

/// The table of a pattern's gaps.
pub fn gap_shape(partial: &[u8], cardinalities: &[usize]) -> Shape {
    Shape::of(partial.iter().zip(cardinalities).filter(|pair| *pair.0 == GAP).map(|pair| *pair.1))
}

/// Visits each way to fill a pattern's gaps.
pub fn for_completions(partial: &[u8], cardinalities: &[usize], mut visit: impl FnMut(&[u8])) {
    let mut full: Vec<_> = partial.iter().map(|&own| if own == GAP { 0 } else { own }).collect();
    'completions: loop {
        visit(&full);
        for at in (0..full.len()).filter(|&at| partial[at] == GAP) {
            full[at] += 1;
            if usize::from(full[at]) < cardinalities[at].min(GAP.into()) {
                continue 'completions;
            }
            full[at] = 0;
        }
        return;
    }
}
