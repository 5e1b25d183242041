//! Running a program on one slice, and telling whether the result can be trusted.

use std::f64::consts::LN_2;

use super::kernel::Contraction;
use super::leaf::Leaf;
use super::memory::Memory;
use super::semiring::{Extent, FLOOR, LogSum, Max, Semiring, Sum, power_of_two};
use super::{Goal, Instruction, ONE, Program};
use crate::Run;
use crate::error::Result;

/// The natural log of the largest share of the total that raised entries may be responsible for.
const LOG_TOLERANCE: f64 = -36.0;

#[derive(Clone, Copy, PartialEq)]
pub enum Domain {
    /// Fast, but a table's entries must lie within [`FLOOR`] of its largest to be exact.
    Weights,
    /// Always exact, but slow where there are sums.
    Logs,
}

impl Domain {
    /// Turns entries of this domain into weights, up to a common factor.
    pub fn convert_to_weights(self, entries: &mut [f64]) {
        if self == Self::Logs {
            let largest = entries.iter().copied().fold(f64::NEG_INFINITY, f64::max);
            entries.iter_mut().for_each(|entry| *entry = (*entry - largest).exp());
        }
    }
}

/// The memory of one thread.
pub struct Workspace {
    memory: Memory,
    scales: Vec<Scale>,
}

/// A table's true weights are its entries times exp(`log`).
#[derive(Clone, Copy, Default)]
struct Scale {
    log: f64,
    extent: Extent,
}

/// What is in a workspace after a run.
pub struct Sweep<'a> {
    pub program: &'a Program,
    pub domain: Domain,
    /// The total of the root's table.
    pub log_mass: f64,
    workspace: &'a Workspace,
}

impl Program {
    pub fn workspace(&self) -> Result<Workspace> {
        Ok(Workspace {
            memory: Memory::new(self.n_entries)?,
            scales: vec![Scale::default(); self.slots.len()],
        })
    }

    /// `observed` is empty, or has a state or `None` for each variable that is not sliced.
    pub fn run<'a>(
        &'a self,
        slice: usize,
        observed: &[Option<usize>],
        domain: Domain,
        workspace: &'a mut Workspace,
        run: &Run,
    ) -> Result<Sweep<'a>> {
        let states = self.slice_states(slice);
        let mut interpreter = Interpreter {
            program: self,
            entries: workspace.memory.entries_mut(),
            scales: &mut workspace.scales,
            states: &states,
            observed,
            run,
        };
        let log_mass = match domain {
            Domain::Weights => interpreter.run::<Sum, Max<false>>()?,
            Domain::Logs => interpreter.run::<LogSum, Max<true>>()?,
        };
        Ok(Sweep { program: self, domain, log_mass, workspace })
    }
}

impl Sweep<'_> {
    pub fn table(&self, slot: usize) -> &[f64] {
        &self.workspace.memory.entries()[self.program.slots[slot].range.clone()]
    }

    /// Writes a table, scaled to add up to 1.
    #[inline]
    pub fn normalise(&self, slot: usize, probabilities: &mut [f64]) {
        probabilities.copy_from_slice(self.table(slot));
        self.domain.convert_to_weights(probabilities);
        let total: f64 = probabilities.iter().sum();
        probabilities.iter_mut().for_each(|value| *value /= total);
    }

    /// Whether no entry was raised. A mass of zero is always exact.
    pub fn is_exact(&self) -> bool {
        self.log_mass == f64::NEG_INFINITY
            || !self.workspace.scales.iter().any(|scale| scale.extent.was_raised)
    }

    /// Whether what was raised is lost in rounding. A raised entry adds at most the floor times its
    /// derivative to the total, so only a pass back can tell.
    pub fn is_accurate(&self) -> bool {
        let (program, scales) = (self.program, &self.workspace.scales);
        let is_harmless = |slot: usize, log_partner: f64| {
            let log_error = || {
                (FLOOR * program.slots[slot].range.len() as f64).ln()
                    + scales[slot].log
                    + log_partner
            };
            !scales[slot].extent.was_raised || log_error() < self.log_mass + LOG_TOLERANCE
        };
        let log_largest =
            |slot: usize| scales[slot].log + f64::from(scales[slot].extent.exponent() + 1) * LN_2;
        program.goal == Goal::Marginals
            && program
                .pairs
                .iter()
                .all(|&[a, b]| is_harmless(a, log_largest(b)) && is_harmless(b, log_largest(a)))
            && program.marginals.iter().flatten().all(|&slot| is_harmless(slot, 0.0))
    }
}

struct Interpreter<'a> {
    program: &'a Program,
    entries: &'a mut [f64],
    scales: &'a mut [Scale],
    /// Of the sliced variables.
    states: &'a [usize],
    observed: &'a [Option<usize>],
    run: &'a Run,
}

impl Interpreter<'_> {
    /// Returns the log of the root's total.
    fn run<S: Semiring, M: Semiring>(&mut self) -> Result<f64> {
        let Program { steps, n_forward, slots, root, .. } = self.program;
        self.entries[0] = if S::IS_LOG { 0.0 } else { 1.0 };
        self.scales.fill(Scale::default());
        self.scales[ONE].extent = Extent::of(&[1.0]);
        if !self.run_steps::<S, M>(&steps[..*n_forward])? {
            return Ok(f64::NEG_INFINITY);
        }
        let total = self.entries[slots[*root].range.clone()]
            .iter()
            .fold(S::ZERO, |sum, &value| S::plus(sum, value));
        let log_mass = if S::IS_LOG { total } else { total.ln() + self.scales[*root].log };
        if log_mass > f64::NEG_INFINITY {
            self.run_steps::<S, M>(&steps[*n_forward..])?;
        }
        Ok(log_mass)
    }

    /// Returns false at a table of zeros.
    fn run_steps<S: Semiring, M: Semiring>(&mut self, steps: &[Instruction]) -> Result<bool> {
        for step in steps {
            let slot = match *step {
                Instruction::Load(ref leaf) => self.load::<S>(leaf),
                Instruction::Contract { loops, parts, slots, is_max: false } => {
                    self.contract::<S>(loops, parts, slots)?
                }
                Instruction::Contract { loops, parts, slots, is_max: true } => {
                    self.contract::<M>(loops, parts, slots)?
                }
            };
            if !S::IS_LOG && self.scales[slot].extent.is_zero() {
                return Ok(false);
            }
        }
        Ok(true)
    }

    #[inline(always)]
    fn load<S: Semiring>(&mut self, leaf: &Leaf) -> usize {
        let entries = &mut self.entries[self.program.slots[leaf.slot].range.clone()];
        let first: usize =
            leaf.sliced.iter().map(|&(place, stride)| self.states[place] * stride).sum();
        let values = &leaf.values[first..][..entries.len()];
        if S::IS_LOG {
            entries
                .iter_mut()
                .zip(values)
                .for_each(|(entry, &value)| *entry = if leaf.is_log { value } else { value.ln() });
        } else {
            entries.copy_from_slice(&leaf.weights().values[first..][..values.len()]);
        }
        for &(variable, stride, size) in leaf.hosted.iter().filter(|_| !self.observed.is_empty()) {
            if let Some(state) = self.observed[variable] {
                for block in entries.chunks_exact_mut(stride * size) {
                    block[..state * stride].fill(S::ZERO);
                    block[(state + 1) * stride..].fill(S::ZERO);
                }
            }
        }
        if !S::IS_LOG {
            let weights = leaf.weights();
            let is_whole = leaf.sliced.is_empty()
                && leaf
                    .hosted
                    .iter()
                    .all(|hosted| self.observed.get(hosted.0).is_none_or(Option::is_none));
            let mut extent = if is_whole { weights.extent } else { Extent::of(entries) };
            extent.was_raised = weights.extent.was_raised;
            self.scales[leaf.slot] = Scale { log: weights.log_scale, extent };
        }
        leaf.slot
    }

    #[inline(always)]
    fn contract<S: Semiring>(
        &mut self,
        loops: usize,
        parts: [usize; 3],
        slots: [usize; 3],
    ) -> Result<usize> {
        let [result, left, right] = slots.map(|slot| self.program.slots[slot].range.clone());
        let (before, rest) = self.entries.split_at_mut(result.start);
        let (target, after) = rest.split_at_mut(result.len());
        let (before, after) = (&*before, &*after);
        let input = |range: std::ops::Range<usize>| match range.start < result.start {
            true => &before[range],
            false => &after[range.start - result.end..range.end - result.end],
        };
        // Scale so that the largest possible product is near 1.
        let (x, y) = (self.scales[slots[1]], self.scales[slots[2]]);
        let exponent = if S::IS_LOG { 0 } else { x.extent.exponent() + y.extent.exponent() };
        let loops = &self.program.loops[loops];
        let contraction = Contraction {
            loops,
            parts,
            inputs: [input(left), input(right)],
            factor: power_of_two(-exponent),
        };
        let extent = contraction.run::<S>(target, self.run)?;
        self.scales[slots[0]] = Scale { log: x.log + y.log + f64::from(exponent) * LN_2, extent };
        if loops.work() >= 1 << 14 {
            self.run.advance(loops.work() as f64);
        }
        Ok(slots[0])
    }
}
