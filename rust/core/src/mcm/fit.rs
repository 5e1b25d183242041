//! A component's table and scores from the observed cells of its variables.
//!
//! With gaps, the evidence is a product of predictions: the complete rows come first, and then
//! those with more and more gaps, each predicted from the rows before it and then shared among the
//! patterns that it may have. That is exact where the gaps are nested, and always a distribution
//! over the observed cells, so gaps cannot lend evidence to a dependence.

use foldhash::HashSet;

use super::columns::Columns;
use super::component::{Component, PatternIndex, for_completions, gap_shape};
use super::data::{GAP, MOST_STATES, most_likely};
use super::evidence::{Scores, Shape};
use super::score::Costs;
use crate::Run;
use crate::error::Result;

/// A pattern is shared among all its completions if it has at most this many, and all patterns
/// together at most the second number. Otherwise it is shared among those that other rows have.
const MOST_COMPLETIONS: f64 = 4096.0;
const MOST_COMPLETIONS_IN_ALL: f64 = 4e6;
const MOST_EM_STEPS: usize = 500;
/// EM ends when no count changes by more than this share of itself plus a half.
const EM_TOLERANCE: f64 = 1e-7;

/// A pattern with gaps.
struct Partial {
    weight: f64,
    gaps: Shape,
    matches: Vec<usize>,
}

pub struct Fit {
    component: Component,
    cardinalities: Vec<usize>,
    /// The counts of the complete rows.
    complete: Vec<f64>,
    partials: Vec<Partial>,
    log_evidence: f64,
}

impl Fit {
    pub fn new(columns: &Columns, variables: &[usize], costs: &Costs, run: &Run) -> Result<Self> {
        let mut fit = Self::summed_over(Shape::EMPTY, columns, variables, run)?;
        let shape = Shape::of(fit.cardinalities.iter().copied());
        let unmodelled = Scores::unmodelled(shape, fit.component.counts.iter().sum()).log_evidence;
        if costs.may_stay_unmodelled(shape) && unmodelled > fit.log_evidence + 1e-9
            || fit.cardinalities[0] > MOST_STATES
        {
            (fit.component.is_modelled, fit.log_evidence) = (false, unmodelled);
        }
        Ok(fit)
    }

    /// Under the prior that these variables have in a table with `others` that are never seen.
    pub fn summed_over(
        others: Shape,
        columns: &Columns,
        variables: &[usize],
        run: &Run,
    ) -> Result<Self> {
        let cardinalities = columns.cardinalities_of(variables);
        let (cells, weights) = columns.patterns(variables);
        let has_gaps = variables.iter().any(|&variable| columns.has_gaps[variable]);
        let (patterns, complete, partials) = match has_gaps {
            true => separate(&cells, &weights, &cardinalities, run)?,
            false => (cells, weights, Vec::new()),
        };
        let (mut counts, prior) = (complete.clone(), others.cells / 2.0);
        let seen = counts.iter().filter(|&&count| count > 0.0);
        let mut log_evidence: f64 = seen.map(|&count| others.log_rising(0.0, count)).sum();
        for partial in &partials {
            let seen = partial.seen(&counts);
            log_evidence += partial.gaps.join(others).log_rising(seen, partial.weight);
            let step = partial.step(seen, prior);
            partial.matches.iter().for_each(|&at| counts[at] += step * (counts[at] + prior));
        }
        let shape = Shape::of(cardinalities.iter().copied()).join(others);
        log_evidence -= shape.log_rising(0.0, counts.iter().sum());
        let component = Component::new(variables.to_vec(), patterns, counts)?;
        Ok(Self { component, cardinalities, complete, partials, log_evidence })
    }

    pub fn score(&self, costs: &Costs) -> f64 {
        self.log_evidence - costs.of(self.cardinalities.len())
    }

    /// About the nanoseconds that it took.
    pub fn work(&self, columns: &Columns) -> f64 {
        let of_partials = self.partials.iter().map(|partial| 400 + 40 * partial.matches.len());
        (columns.weights.len() * (3 + self.cardinalities.len()) + of_partials.sum::<usize>()) as f64
    }

    /// The table by EM, and its scores.
    pub fn finish(mut self, run: &Run) -> Result<(Component, Scores)> {
        let counts = &mut self.component.counts;
        for _ in 0..if self.partials.is_empty() { 0 } else { MOST_EM_STEPS } {
            run.check()?;
            let old = std::mem::replace(counts, self.complete.clone());
            for partial in &self.partials {
                let step = partial.step(partial.seen(&old), 0.5);
                partial.matches.iter().for_each(|&at| counts[at] += step * (old[at] + 0.5));
            }
            if old.iter().zip(&*counts).all(|(a, b)| (a - b).abs() <= EM_TOLERANCE * (a + 0.5)) {
                break;
            }
        }
        let total: f64 = counts.iter().sum();
        if !self.component.is_modelled {
            return Ok((self.component, Scores::unmodelled(Shape::of(self.cardinalities), total)));
        }
        let mut scores = Scores::new(counts, &self.cardinalities);
        if !self.partials.is_empty() {
            let complete = self.complete.iter().copied().zip(counts.iter().copied());
            let partial = self.partials.iter().map(|each| (each.weight, each.seen(counts)));
            let seen = complete.chain(partial).filter(|&(weight, _)| weight > 0.0);
            let terms = seen.map(|(weight, seen)| weight * (seen / total).ln());
            (scores.log_likelihood, scores.log_evidence) = (terms.sum(), self.log_evidence);
        }
        Ok((self.component, scores))
    }
}

impl Partial {
    fn seen(&self, counts: &[f64]) -> f64 {
        self.matches.iter().map(|&at| counts[at]).sum()
    }

    /// The weight that it gives to each unit of its matches' mass.
    fn step(&self, seen: f64, prior: f64) -> f64 {
        self.weight / (seen + prior * self.matches.len() as f64)
    }
}

/// The full patterns that the rows may have, the complete rows with each, and the other patterns.
fn separate(
    cells: &[u8],
    weights: &[f64],
    cardinalities: &[usize],
    run: &Run,
) -> Result<(Vec<u8>, Vec<f64>, Vec<Partial>)> {
    let size = cardinalities.len();
    let (mut patterns, mut complete, mut partials) = (Vec::new(), Vec::new(), Vec::new());
    let mut shown = vec![[0.0; MOST_STATES + 1]; size];
    for (pattern, &weight) in cells.chunks(size).zip(weights) {
        shown.iter_mut().zip(pattern).for_each(|(own, &state)| own[usize::from(state)] += weight);
        match pattern.iter().filter(|&&state| state == GAP).count() {
            0 => {
                patterns.extend(pattern);
                complete.push(weight);
            }
            n_gaps if n_gaps < size => partials.push((n_gaps, pattern, weight)),
            _ => {}
        }
    }
    let gaps = |pattern: &[u8]| pattern.iter().map(|&state| state == GAP).collect::<Vec<_>>();
    partials.sort_by_cached_key(|&(n_gaps, pattern, _)| (n_gaps, gaps(pattern), pattern));

    let most = MOST_COMPLETIONS.min(MOST_COMPLETIONS_IN_ALL / partials.len() as f64);
    let seen = PatternIndex::new(patterns.chunks(size), cardinalities.to_vec());
    let (mut added, mut is_added) = (Vec::new(), HashSet::default());
    let mut add = |full: &[u8]| {
        if seen.find(full).is_none() && !is_added.contains(full) {
            is_added.insert(full.to_vec());
            added.extend_from_slice(full);
        }
    };
    for &(_, pattern, _) in &partials {
        run.check()?;
        if gap_shape(pattern, cardinalities).cells <= most {
            for_completions(pattern, cardinalities, &mut add);
        } else if seen.matches(pattern).is_empty() {
            let usual = |at: usize| most_likely(&shown[at][..cardinalities[at]]);
            let state = |at| if pattern[at] == GAP { usual(at) } else { pattern[at] };
            add(&(0..size).map(state).collect::<Vec<_>>());
        }
    }
    patterns.extend(added);
    complete.resize(patterns.len() / size, 0.0);

    let index = PatternIndex::new(patterns.chunks(size), cardinalities.to_vec());
    let partial = |(_, pattern, weight)| {
        run.check()?;
        let gaps = gap_shape(pattern, cardinalities);
        Ok(Partial { weight, gaps, matches: index.matches(pattern) })
    };
    let partials = partials.into_iter().map(partial).collect::<Result<_>>()?;
    Ok((patterns, complete, partials))
}
