//! Improving a partition of columns with gaps, by the score of the observed cells alone.

use foldhash::{HashMap, HashSet};

use super::columns::Columns;
use super::evidence::Shape;
use super::fit::Fit;
use super::pairs::Pair;
use super::partition::{Partition, sorted};
use super::score::{Costs, tolerance};
use crate::Run;
use crate::error::Result;

/// No more columns are joined after about this many nanoseconds of work, times the effort.
const MOST_WORK: f64 = 3e9;
/// Columns are not joined into a table with more cells than this for each row.
const MOST_CELLS_PER_ROW: f64 = 4.0;
const CHANGES_PER_BATCH: usize = 64;

/// Some components give way to others.
struct Change {
    old: Vec<usize>,
    new: Partition,
    /// The two sets of columns that it brings together, if any.
    joined: Option<[Vec<usize>; 2]>,
}

pub struct ObservedSearch<'a> {
    columns: &'a Columns,
    costs: &'a Costs,
    scores: HashMap<Vec<usize>, f64>,
    spent: f64,
    budget: f64,
    run: &'a Run,
}

impl<'a> ObservedSearch<'a> {
    pub fn new(columns: &'a Columns, costs: &'a Costs, effort: f64, run: &'a Run) -> Self {
        let budget = MOST_WORK * effort.max(1.0);
        Self { columns, costs, scores: HashMap::default(), spent: 0.0, budget, run }
    }

    /// Splits components, takes the `proposed` ones and joins close pairs, while any of that gains.
    pub fn improve(
        mut self,
        start: Partition,
        proposed: Partition,
        pairs: &[Pair],
    ) -> Result<Partition> {
        self.run.begin("summing out gaps", self.budget);
        let (mut partition, mut proposed) = (sorted(start), sorted(proposed));
        proposed.retain(|own| own.len() > 1);
        loop {
            let mut gains = Vec::new();
            let mut changes = splits(&partition);
            let n_splits = changes.len();
            changes.extend(self.joins(&partition, &proposed, pairs));
            self.learn(partition.iter())?;
            for (number, batch) in changes.chunks(CHANGES_PER_BATCH).enumerate() {
                if self.spent > self.budget && number * CHANGES_PER_BATCH >= n_splits {
                    break;
                }
                self.learn(batch.iter().flat_map(|change| &change.new))?;
                gains.extend(batch.iter().map(|change| (self.gain(change, &partition), change)));
            }
            let least = tolerance(self.columns.total());
            gains.retain(|&(gain, _)| gain > least);
            gains.sort_by(|a, b| b.0.total_cmp(&a.0));
            let (mut old, mut new) = (HashSet::default(), Partition::new());
            for (_, change) in gains {
                if change.old.iter().all(|at| !old.contains(at)) && self.is_dependence(change)? {
                    old.extend(change.old.iter().copied());
                    new.extend(change.new.iter().cloned());
                }
            }
            if old.is_empty() {
                return Ok(partition);
            }
            let kept = partition.into_iter().enumerate().filter(|(at, _)| !old.contains(at));
            partition = kept.map(|(_, own)| own).chain(new).collect();
        }
    }

    fn shape(&self, columns: &[usize]) -> Shape {
        Shape::of(self.columns.cardinalities_of(columns))
    }

    /// The proposed components, and the ways to bring each close pair together.
    fn joins(&self, partition: &Partition, proposed: &Partition, pairs: &[Pair]) -> Vec<Change> {
        let mut owners = vec![0; self.columns.len()];
        for (at, own) in partition.iter().enumerate() {
            own.iter().for_each(|&column| owners[column] = at);
        }
        let most_cells = MOST_CELLS_PER_ROW * self.columns.total();
        let change = |columns: Vec<usize>| {
            let old = columns.iter().map(|&column| owners[column]).collect();
            (self.shape(&columns).cells <= most_cells).then(|| gather(partition, old, columns))
        };
        let mut changes: Vec<_> = proposed.iter().cloned().filter_map(change).collect();
        for pair in pairs.iter().filter(|pair| owners[pair.earlier] != owners[pair.later]) {
            let sides = |column: usize| {
                let mut sides = vec![vec![column], partition[owners[column]].clone()];
                sides.dedup();
                sides
            };
            for first in sides(pair.earlier) {
                for second in sides(pair.later) {
                    let joined = Some([first.clone(), second.clone()]);
                    let found = change([&first[..], &second].concat());
                    changes.extend(found.map(|change| Change { joined, ..change }));
                }
            }
        }
        changes
    }

    /// Scores the sets of columns that are new.
    fn learn<'b>(&mut self, sets: impl Iterator<Item = &'b Vec<usize>>) -> Result<()> {
        let mut unknown: Vec<_> = sets.filter(|&own| !self.scores.contains_key(own)).collect();
        unknown.sort_unstable();
        unknown.dedup();
        let mut found = vec![(0.0, 0.0); unknown.len()];
        let cost = (10 * unknown.len() * self.columns.weights.len()) as f64;
        self.run.for_each(found.iter_mut().zip(&unknown), cost, |(found, own)| {
            let fit = Fit::new(self.columns, own, self.costs, self.run)?;
            *found = (fit.score(self.costs), fit.work(self.columns));
            Ok(())
        })?;
        for (own, (score, work)) in unknown.into_iter().zip(found) {
            self.scores.insert(own.clone(), score);
            self.spent += work;
            self.run.advance(work);
        }
        Ok(())
    }

    fn gain(&self, change: &Change, partition: &Partition) -> f64 {
        let before: f64 = change.old.iter().map(|&at| self.scores[&partition[at]]).sum();
        change.new.iter().map(|own| self.scores[own]).sum::<f64>() - before
    }

    /// A joint table gives each side a smoother prior than it has alone. Sides that are seldom
    /// seen together could gain from that alone, so they must also beat being apart under it.
    fn is_dependence(&self, change: &Change) -> Result<bool> {
        let Some([first, second]) = &change.joined else { return Ok(true) };
        let apart = |own: &[usize], other: &[usize]| {
            let fit = Fit::summed_over(self.shape(other), self.columns, own, self.run);
            fit.map(|fit| fit.score(self.costs))
        };
        let mut both = [&first[..], second].concat();
        both.sort_unstable();
        Ok(self.scores[&both] > apart(first, second)? + apart(second, first)?)
    }
}

/// Each component taken apart, and without each of its columns.
fn splits(partition: &Partition) -> Vec<Change> {
    let mut changes = Vec::new();
    for (at, own) in partition.iter().enumerate().filter(|(_, own)| own.len() > 1) {
        let new = own.iter().map(|&column| vec![column]).collect();
        changes.push(Change { old: vec![at], new, joined: None });
        changes.extend(own.iter().map(|&column| gather(partition, vec![at], vec![column])));
    }
    changes
}

/// These columns leave the `old` components to form a new one.
fn gather(partition: &Partition, mut old: Vec<usize>, columns: Vec<usize>) -> Change {
    old.sort_unstable();
    old.dedup();
    let rest = |&at: &usize| partition[at].iter().copied().filter(|c| !columns.contains(c));
    let mut new: Partition = old.iter().map(|at| rest(at).collect()).collect();
    new.retain(|own| !own.is_empty());
    new.push(columns);
    Change { old, new: sorted(new), joined: None }
}
