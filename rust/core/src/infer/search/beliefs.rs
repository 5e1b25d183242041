//! A junction tree whose cliques hold their own marginals. An observation spreads from clique to
//! clique only while it changes them by more than rounding, which in a long model is not far.

use rand::SeedableRng;

use crate::Run;
use crate::error::Result;
use crate::graph::{Problem, ReducedFactor};
use crate::infer::plan::{Elimination, Limits};
use crate::infer::tree::Role;
use crate::math::random::Rng;
use crate::math::strides::{axis, offsets, stride_of};

/// On shorter or wider problems, contracting anew at each step is as fast.
const MIN_VARIABLES: usize = 200;
const MAX_MEAN_ENTRIES: f64 = 1024.0;
/// A relative change below this is not passed on. It is not lost: later changes add to it.
const ROUNDING: f64 = 2e-15;
/// No product or ratio of two probabilities above this leaves a float's range.
const TINY: f64 = 1e-150;

/// What eliminating one variable joins. That variable varies fastest, and the rest is the separator.
#[derive(Default)]
struct Clique {
    n_states: usize,
    probabilities: Vec<f64>,
    parent: Option<usize>,
    children: Vec<usize>,
    /// The separator's distribution when this clique and its parent last agreed.
    separator: Vec<f64>,
    /// For each of the parent's entries, its entry in the separator.
    from_parent: Vec<usize>,
}

/// Methods give `None` where a probability grows too small for floats, or no mass is left.
pub struct Beliefs {
    /// One for each variable.
    cliques: Vec<Clique>,
    /// The total before any observation.
    pub log_mass: f64,
    /// The variables whose marginals have changed since the caller last took them from here.
    pub changed: Vec<usize>,
    scratch: Vec<f64>,
}

impl Beliefs {
    /// Whether the problem is long enough to try.
    pub fn may_pay(problem: &Problem) -> bool {
        problem.variables.len() >= MIN_VARIABLES
    }

    /// `None` also if the problem is too wide.
    pub fn new(problem: &Problem, limits: Limits, run: &Run) -> Result<Option<Self>> {
        let (sizes, n) = (problem.sizes(), problem.variables.len());
        let roles = vec![Role::Sum; n];
        let most_entries = MAX_MEAN_ENTRIES.min(n.max(MIN_VARIABLES) as f64) * n as f64;
        let mut elimination = Elimination::new(problem, &sizes, &roles, false, run)?;
        elimination.take_free_steps();
        if !elimination.finish(0.0, most_entries, &mut Rng::seed_from_u64(0), run)? {
            return Ok(None);
        }
        let order = elimination.order;
        let (scopes, homes) = scopes(problem, &order);
        let parent = |variable: usize| scopes[variable].iter().rev().nth(1).copied();
        let size = |variable: usize| scopes[variable].iter().map(|&v| sizes[v] as f64).product();
        let entries: f64 =
            (0..n).flat_map(|v| [Some(v), parent(v)]).flatten().map::<f64, _>(size).sum();
        let bytes = (16.0 * entries) as usize;
        if entries > 2.0 * most_entries || bytes > limits.memory_for(bytes, run) {
            return Ok(None);
        }

        // For each entry of a clique, the entry of a table over some of its variables.
        let projection = |variable: usize, scope: &[usize]| {
            let strides = problem.strides(scope);
            let axis = |&v: &usize| axis(sizes[v], stride_of(v, scope, &strides));
            offsets(&scopes[variable].iter().map(axis).collect::<Vec<_>>())
        };
        let mut cliques: Vec<_> = (0..n).map(|_| Clique::default()).collect();
        for (variable, scope) in scopes.iter().enumerate() {
            run.check()?;
            let (clique, length) = (&mut cliques[variable], size(variable) as usize);
            (clique.n_states, clique.parent) = (sizes[variable], parent(variable));
            clique.probabilities = vec![1.0; length];
            clique.separator = vec![1.0; length / clique.n_states];
            if let Some(parent) = clique.parent {
                clique.from_parent = projection(parent, &scope[..scope.len() - 1]);
                cliques[parent].children.push(variable);
            }
        }
        let log_mass = problem.log_constant;
        let beliefs = Self { cliques, log_mass, changed: (0..n).collect(), scratch: Vec::new() };
        let tables = problem.tables.iter().zip(homes);
        let tables = tables.map(|(table, home)| (table, home, projection(home, &table.scope)));
        Ok(beliefs.calibrated(tables, &order))
    }

    fn calibrated<'a>(
        mut self,
        tables: impl Iterator<Item = (&'a ReducedFactor, usize, Vec<usize>)>,
        order: &[usize],
    ) -> Option<Self> {
        for (table, home, entries) in tables {
            let logs = table.values.iter().map(|&value| table.log(value));
            let top = logs.clone().fold(f64::NEG_INFINITY, f64::max);
            if logs.clone().any(|log| log.is_finite() && log - top < TINY.ln()) {
                return None;
            }
            let weights: Vec<_> = logs.map(|log| (log - top).exp()).collect();
            let factors = entries.into_iter().map(|entry| weights[entry]);
            self.log_mass += top + scale(&mut self.cliques[home].probabilities, factors)?.ln();
        }
        for &variable in order {
            let ones = std::iter::repeat(1.0);
            self.log_mass += scale(&mut self.cliques[variable].probabilities, ones)?.ln();
            if let Some(parent) = self.cliques[variable].parent {
                self.compare(variable, parent);
                self.log_mass += self.absorb(variable, parent)?.ln();
            }
        }
        for &variable in order.iter().rev() {
            if let Some(parent) = self.cliques[variable].parent {
                self.compare(parent, variable);
                self.absorb(parent, variable)?;
            }
        }
        Some(self)
    }

    pub fn marginal(&self, variable: usize, marginal: &mut Vec<f64>) {
        let Clique { n_states, probabilities, .. } = &self.cliques[variable];
        let sum = |state| probabilities[state..].iter().step_by(*n_states).sum::<f64>();
        marginal.clear();
        marginal.extend((0..*n_states).map(sum));
    }

    pub fn observe(&mut self, variable: usize, state: usize) -> Option<()> {
        let clique = &mut self.cliques[variable];
        let is_kept = (0..clique.n_states).map(|other| f64::from(other == state));
        scale(&mut clique.probabilities, is_kept.cycle())?;
        let mut stack = vec![(variable, variable)];
        while let Some((previous, from)) = stack.pop() {
            self.changed.push(from);
            for place in 0..=self.cliques[from].children.len() {
                let Clique { children, parent, .. } = &self.cliques[from];
                if let Some(to) = children.get(place).copied().or(*parent)
                    && to != previous
                    && self.compare(from, to)
                {
                    self.absorb(from, to)?;
                    stack.push((from, to));
                }
            }
        }
        Some(())
    }

    /// Leaves in `scratch` the distribution that a clique gives its separator with a neighbour, and
    /// says whether that is news to the neighbour.
    fn compare(&mut self, from: usize, to: usize) -> bool {
        let (source, new) = (&self.cliques[from], &mut self.scratch);
        new.clear();
        let old = if source.parent == Some(to) {
            let rows = source.probabilities.chunks_exact(source.n_states);
            new.extend(rows.map(|row| row.iter().sum::<f64>()));
            &source.separator
        } else {
            let child = &self.cliques[to];
            new.resize(child.separator.len(), 0.0);
            child.from_parent.iter().zip(&source.probabilities).for_each(|(&at, p)| new[at] += p);
            &child.separator
        };
        new.iter().zip(old).any(|(new, old)| (new - old).abs() > ROUNDING * old)
    }

    /// Brings the neighbour in line with what [`Self::compare`] found. Returns its total before it
    /// was normalised.
    fn absorb(&mut self, from: usize, to: usize) -> Option<f64> {
        let [source, target] = self.cliques.get_disjoint_mut([from, to]).expect("they differ");
        let is_up = source.parent == Some(to);
        let separator = if is_up { &mut source.separator } else { &mut target.separator };
        for (new, old) in self.scratch.iter_mut().zip(separator) {
            (*new, *old) = (if *old > 0.0 { *new / *old } else { 0.0 }, *new);
        }
        let ratios = &self.scratch;
        if is_up {
            scale(&mut target.probabilities, source.from_parent.iter().map(|&at| ratios[at]))
        } else {
            let each = ratios.iter().flat_map(|&ratio| std::iter::repeat_n(ratio, target.n_states));
            scale(&mut target.probabilities, each)
        }
    }
}

/// Each variable's clique, with the variables that go last first, and the clique of each table.
fn scopes(problem: &Problem, order: &[usize]) -> (Vec<Vec<usize>>, Vec<usize>) {
    let mut ranks = vec![0; order.len()];
    order.iter().enumerate().for_each(|(rank, &variable)| ranks[variable] = rank);
    let mut scopes: Vec<_> = (0..order.len()).map(|variable| vec![variable]).collect();
    let home = |table: &ReducedFactor| {
        let first = *table.scope.iter().min_by_key(|&&v| ranks[v]).expect("no scope is empty");
        scopes[first].extend(&table.scope);
        first
    };
    let homes = problem.tables.iter().map(home).collect();
    for &variable in order {
        let mut scope = std::mem::take(&mut scopes[variable]);
        scope.sort_unstable_by_key(|&other| std::cmp::Reverse(ranks[other]));
        scope.dedup();
        if let [separator @ .., parent, _] = &scope[..] {
            scopes[*parent].extend(separator);
        }
        scopes[variable] = scope;
    }
    (scopes, homes)
}

/// Multiplies and normalises, and returns the total in between.
fn scale(probabilities: &mut [f64], factors: impl Iterator<Item = f64>) -> Option<f64> {
    let mut total = 0.0;
    for (p, factor) in probabilities.iter_mut().zip(factors) {
        *p *= factor;
        total += *p;
    }
    let (inverse, mut is_sound) = (1.0 / total, total > 0.0);
    for p in probabilities {
        is_sound &= *p == 0.0 || *p >= TINY * total;
        *p *= inverse;
    }
    is_sound.then_some(total)
}
