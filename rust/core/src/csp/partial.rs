//! A partial assignment that breaks no constraint, and what each unset variable may become.
//!
//! Its weight is the product of the factors whose variables are all set.

use std::cell::Cell;
use std::sync::Arc;

use super::links::{Pair, VariableLinks};
use super::model::{CompiledModel, UNSET};
use crate::bits::ones;
use crate::math::random::{Categorical, Rng, below};

/// What a parity constraint still asks of its unset variables.
#[derive(Clone, Copy)]
pub struct ParityResidual {
    pub unset: u32,
    /// The parity that the unset variables must make up.
    pub odd: u32,
}

pub struct PartialAssignment {
    pub model: Arc<CompiledModel>,
    /// Only variables that are in no global constraint may be written directly.
    pub values: Vec<u32>,
    /// For each all-different, a bit for each sum of state and offset, set while a variable has it.
    taken: Vec<u64>,
    pub residuals: Vec<ParityResidual>,
    /// What `weigh` found: the allowed states of a flat variable and their number, or else options.
    allowed: Vec<u64>,
    n_allowed: u32,
    options: Categorical,
    undo: Vec<u32>,
    work: Cell<u64>,
}

impl PartialAssignment {
    /// With every variable unset.
    pub fn new(model: &Arc<CompiledModel>) -> Self {
        let links = &model.links;
        let residual = |&(scope, is_odd): &(usize, bool)| ParityResidual {
            unset: links.scopes[scope].len() as u32,
            odd: is_odd.into(),
        };
        Self {
            model: model.clone(),
            values: vec![UNSET; model.sizes.len()],
            taken: vec![0; links.n_bits / 64 + 2],
            residuals: links.parities.iter().map(residual).collect(),
            allowed: vec![0; model.nodes.iter().map(|node| node.words).max().unwrap_or(0)],
            n_allowed: 0,
            options: Categorical::default(),
            undo: Vec::new(),
            work: Cell::new(0),
        }
    }

    /// About the nanoseconds spent so far.
    #[inline]
    pub fn work(&self) -> u64 {
        self.work.get()
    }

    #[inline]
    pub fn spend(&self, work: u64) {
        self.work.set(self.work.get() + work);
    }

    pub fn clear(&mut self) {
        for variable in 0..self.values.len() {
            if self.values[variable] != UNSET {
                self.unset(variable);
            }
        }
    }

    /// Takes on a full state. Returns false, part of the way, if that is forbidden.
    pub fn load(&mut self, state: &[u32]) -> bool {
        self.clear();
        state.iter().enumerate().all(|(variable, &value)| self.try_set(variable, value).is_some())
    }

    pub fn log_prob(&self) -> f64 {
        self.model.log_prob(|variable| self.values[variable])
    }

    /// Those of the `wanted` states, in one word of an unset variable's, that break nothing.
    #[inline(always)]
    fn allowed_among(&self, node: &VariableLinks, word: usize, wanted: u64) -> u64 {
        let masks = &self.model.links.masks;
        let mut bits = wanted & masks[node.domain + word];
        for &window in &node.windows {
            let pair = &self.taken[window / 64 + word..][..2];
            bits &= !((u128::from(pair[1]) << 64 | u128::from(pair[0])) >> (window % 64)) as u64;
        }
        for residual in node.parities.iter().map(|&parity| self.residuals[parity]) {
            bits &= if residual.unset == 1 { 1 << residual.odd } else { 3 };
        }
        for pairs in node.hard_pairs.chunks(8) {
            if bits == 0 {
                break;
            }
            pairs.iter().for_each(|pair| bits &= masks[self.row(pair, node.words) + word]);
        }
        for &(table, stride) in &node.hard_tables {
            if let Some(logs) = self.line(table, stride) {
                let forbidden =
                    ones(bits).filter(|bit| logs[(64 * word + bit) * stride].is_infinite());
                forbidden.for_each(|bit| bits ^= 1 << bit);
            }
        }
        bits
    }

    #[inline(always)]
    fn row(&self, pair: &Pair, length: usize) -> usize {
        pair.row(self.values[pair.other as usize], length)
    }

    /// A table from the first entry of the variable with this stride on, if all others are set.
    #[inline]
    pub fn line(&self, table: usize, own_stride: usize) -> Option<&[f64]> {
        let table = &self.model.tables[table];
        let mut others = table.scope.iter().filter(|member| member.1 != own_stride);
        let first = others.try_fold(0, |first, &(variable, stride)| {
            (self.values[variable] != UNSET)
                .then(|| first + self.values[variable] as usize * stride)
        })?;
        Some(&self.model.weights[table.weights].logs[first..])
    }

    /// The log of what setting an unset variable to an allowed state multiplies the weight by.
    #[inline(always)]
    fn gain(&self, variable: usize, value: usize) -> f64 {
        let node = &self.model.nodes[variable];
        if let Some(log) = node.flat {
            return log;
        }
        self.spend(node.soft_cost);
        let mut log = self.model.fields[self.model.starts[variable] + value];
        for pair in &node.soft_pairs {
            log += self.model.links.rows[self.row(pair, node.size) + value];
        }
        for &(table, stride) in &node.soft_tables {
            log += self.line(table, stride).map_or(0.0, |logs| logs[value * stride]);
        }
        log
    }

    /// The number of states that an unset variable may take.
    #[inline]
    pub fn count(&self, variable: usize) -> u32 {
        let node = &self.model.nodes[variable];
        self.spend(node.hard_cost * node.words as u64);
        (0..node.words).map(|word| self.allowed_among(node, word, !0).count_ones()).sum()
    }

    /// Appends those states, each with its log weight.
    #[inline]
    pub fn list(&self, variable: usize, options: &mut Vec<(u32, f64)>) {
        let node = &self.model.nodes[variable];
        let before = options.len();
        for word in 0..node.words {
            for value in ones(self.allowed_among(node, word, !0)).map(|bit| 64 * word + bit) {
                options.push((value as u32, self.gain(variable, value)));
            }
        }
        self.spend(node.hard_cost * node.words as u64 + 6 * (options.len() - before) as u64);
    }

    /// Sets a variable if that is allowed, and returns the log of the gain in weight.
    #[inline(always)]
    pub fn try_set(&mut self, variable: usize, value: u32) -> Option<f64> {
        let (node, state) = (&self.model.nodes[variable], value as usize);
        self.spend(node.hard_cost.div_ceil(2));
        (self.allowed_among(node, state / 64, 1 << (state % 64)) != 0).then(|| {
            let gain = self.gain(variable, state);
            self.set(variable, value);
            gain
        })
    }

    /// Changes a full state, if the result is valid and `accepts` the log of its gain in weight.
    #[inline]
    pub fn change(&mut self, changes: &[(u32, u32)], accepts: impl FnOnce(f64) -> bool) -> bool {
        let mut log_gain = 0.0;
        self.undo.clear();
        for variable in changes.iter().map(|change| change.0 as usize) {
            let old = self.values[variable];
            self.undo.push(old);
            self.unset(variable);
            log_gain -= self.gain(variable, old as usize);
        }
        let mut n_set = 0;
        while let Some(gain) =
            changes.get(n_set).and_then(|new| self.try_set(new.0 as usize, new.1))
        {
            (log_gain, n_set) = (log_gain + gain, n_set + 1);
        }
        if n_set == changes.len() && accepts(log_gain) {
            return true;
        }
        changes[..n_set].iter().for_each(|change| self.unset(change.0 as usize));
        (0..changes.len()).for_each(|at| self.set(changes[at].0 as usize, self.undo[at]));
        false
    }

    /// Enters a value into the constraints, or takes it out again. `unset_change` wraps.
    #[inline(always)]
    fn toggle(&mut self, variable: usize, value: u32, unset_change: u32) {
        let node = &self.model.nodes[variable];
        for bit in node.windows.iter().map(|window| window + value as usize) {
            self.taken[bit / 64] ^= 1 << (bit % 64);
        }
        for &parity in &node.parities {
            let residual = &mut self.residuals[parity];
            *residual = ParityResidual {
                unset: residual.unset.wrapping_add(unset_change),
                odd: residual.odd ^ value,
            };
        }
        self.spend(3 + (node.windows.len() + node.parities.len()) as u64);
    }

    /// Sets an unset variable to a state that must be allowed.
    #[inline(always)]
    pub fn set(&mut self, variable: usize, value: u32) {
        self.values[variable] = value;
        self.toggle(variable, value, u32::MAX);
    }

    #[inline(always)]
    pub fn unset(&mut self, variable: usize) {
        let value = std::mem::replace(&mut self.values[variable], UNSET);
        self.toggle(variable, value, 1);
    }

    /// The log of the total gain in weight over an unset variable's allowed states.
    #[inline]
    pub fn weigh(&mut self, variable: usize) -> f64 {
        let node = &self.model.nodes[variable];
        self.spend(25);
        let Some(log) = node.flat else {
            let mut options = std::mem::take(&mut self.options);
            options.entries.clear();
            self.list(variable, &mut options.entries);
            self.options = options;
            return self.options.total();
        };
        self.spend(node.hard_cost * node.words as u64);
        self.n_allowed = 0;
        for word in 0..node.words {
            self.allowed[word] = self.allowed_among(node, word, !0);
            self.n_allowed += self.allowed[word].count_ones();
        }
        match self.n_allowed {
            0 => f64::NEG_INFINITY,
            1 => log,
            count => log + f64::from(count).ln(),
        }
    }

    /// One of those states by its weight. The last call was to `weigh`, with a finite result.
    #[inline]
    pub fn draw(&mut self, variable: usize, rng: &mut Rng) -> u32 {
        if self.model.nodes[variable].flat.is_none() {
            return self.options.draw(rng);
        }
        let (mut rank, mut word) = (below(rng, self.n_allowed as usize), 0);
        while let Some(later) = rank.checked_sub(self.allowed[word].count_ones() as usize) {
            (rank, word) = (later, word + 1);
        }
        (64 * word + ones(self.allowed[word]).nth(rank).unwrap_or(0)) as u32
    }
}
