//! Every operator's count at once, as the Walsh-Hadamard transform of the histogram of rows.
//!
//! A set's *amplitude* is its rows of even parity less its rows of odd parity. Read the set as a
//! number. Its high bits choose a *chunk*: their parity is folded into the sign of each row, which
//! leaves a histogram that fits in cache. The lowest four bits are the *lanes* of a vector,
//! transformed as rows are added, so that every later step works on whole vectors. The bits between
//! are the *slots*. They are transformed from the top down, and a range of slots is dropped as soon
//! as the sum of its magnitudes, which bounds every amplitude in it, is too small.

use std::ops::Range;
use std::sync::Mutex;

use super::pruning::{Findings, MAX_VARIABLES, PruningBounds};
use super::rebased::RebasedData;
use super::rows::WeightedRows;
use super::{Operator, Shard, cost};
use crate::Run;
use crate::bits::{I32Lanes, I64Lanes, LANES, Lanes, Simd};
use crate::error::{Limit, Remedy, Resource, Result};

const LANE_BITS: usize = LANES.ilog2() as usize;
/// Odd, so multiplying by it permutes the numbers below any power of two.
const SCATTER: u64 = 0x9e37_79b9_7f4a_7c15;

/// A chunk has more slots where there are more rows, so that adding them is not the main cost.
fn slot_bits(rows: &WeightedRows, n_variables: usize) -> usize {
    let wanted = (rows.matrix.n_rows().ilog2() as usize + 1).clamp(11, 18);
    // The tests must reach several chunks on tables small enough for brute force.
    let wanted = if cfg!(test) { wanted - 7 } else { wanted };
    wanted.min(n_variables.saturating_sub(LANE_BITS))
}

pub fn cost(rows: &WeightedRows, n_variables: usize) -> f64 {
    let chunk_bits = LANE_BITS + slot_bits(rows, n_variables);
    (n_variables.saturating_sub(chunk_bits) as f64).exp2() * cost::walsh_chunk(rows, chunk_bits)
}

/// Offers `findings` every set of the rebased variables that `is_candidate` accepts. The variables
/// themselves must have been offered already.
pub fn transform<const L: usize>(
    rebased: &RebasedData<L>,
    is_candidate: &(dyn Fn(Operator<L>) -> bool + Sync),
    shard: Shard,
    findings: &Mutex<Findings<L>>,
    run: &Run,
) -> Result<()> {
    if rebased.variables.len() > MAX_VARIABLES {
        let reason = format!("no search can cover all operators of over {MAX_VARIABLES} variables");
        return Err(Limit::new(Resource::Size, reason)
            .needed(rebased.variables.len() as f64)
            .allowed(MAX_VARIABLES as f64)
            .advise(&[Remedy::Other("use a low order")]));
    }
    let mut columns_up_to = vec![Operator::EMPTY];
    for (index, variable) in rebased.variables.iter().enumerate() {
        columns_up_to.push(columns_up_to[index].union(variable.operator));
    }
    let has_constant = rebased.variables.iter().any(|variable| variable.minority == 0);
    let walsh = Walsh { rebased, is_candidate, shard, columns_up_to, has_constant, run };
    // No sum of rows, whatever their signs, exceeds their total.
    match rebased.rows.total < i32::MAX as u64 {
        true => walsh.all_chunks::<I32Lanes>(findings),
        false => walsh.all_chunks::<I64Lanes>(findings),
    }
}

struct Walsh<'a, const L: usize> {
    rebased: &'a RebasedData<'a, L>,
    is_candidate: &'a (dyn Fn(Operator<L>) -> bool + Sync),
    shard: Shard,
    /// At index i, the data's columns that the first i variables involve.
    columns_up_to: Vec<Operator<L>>,
    has_constant: bool,
    run: &'a Run,
}

/// What a row adds to its slot, at twice its lane bits plus its sign.
type Patterns<Slot> = [Slot; 2 * LANES];

impl<const L: usize> Walsh<'_, L> {
    fn all_chunks<Slot: Lanes>(&self, findings: &Mutex<Findings<L>>) -> Result<()> {
        let (rows, n_variables) = (&self.rebased.rows, self.rebased.variables.len());
        let slot_bits = slot_bits(rows, n_variables);
        let chunk_bits = LANE_BITS + slot_bits;
        // A scattered order meets every variable early, which makes the limits tight.
        let n_chunks = 1u64 << n_variables.saturating_sub(chunk_bits);
        let chunks = (self.shard.index as u64..n_chunks).step_by(self.shard.count);
        let starts = chunks.map(|i| (i.wrapping_mul(SCATTER) % n_chunks) << chunk_bits);
        let patterns: Vec<_> = rows.planes.iter().map(|plane| patterns(plane.weight)).collect();
        let new_state = || {
            (PruningBounds::new(findings, self.rebased, 2), vec![Slot::default(); 1 << slot_bits])
        };
        self.run.for_each_with(starts, cost(rows, n_variables), new_state, |state, start| {
            let (bounds, slots) = state;
            self.run.simd().vectorize(
                #[inline(always)]
                |simd| {
                    self.fill(slots, start, &patterns, simd)?;
                    self.descend(slots, start, bounds, simd)
                },
            )?;
            bounds.synchronise();
            self.run.advance(cost::walsh_chunk(rows, chunk_bits));
            Ok(())
        })?;
        Ok(())
    }

    /// Makes the histogram for the chunk whose first set is `start`.
    #[inline(always)]
    fn fill<Slot: Lanes>(
        &self,
        slots: &mut [Slot],
        start: u64,
        patterns: &[Patterns<Slot>],
        simd: Simd,
    ) -> Result<()> {
        slots.fill(Slot::default());
        let (rows, slot_mask) = (&self.rebased.rows, slots.len() - 1);
        for (plane, patterns) in rows.planes.iter().zip(patterns) {
            for rows in rows.matrix.words()[plane.rows.clone()].chunks(1 << 16) {
                self.run.check()?;
                for &row in rows {
                    let sign = (row & start).count_ones() as usize % 2;
                    let slot = &mut slots[(row >> LANE_BITS) as usize & slot_mask];
                    *slot = slot.add(patterns[row as usize % LANES * 2 + sign], simd);
                }
            }
        }
        Ok(())
    }

    /// The least magnitude of interest among the sets that differ from `first` in their low bits.
    #[inline(always)]
    fn amplitude_needed(&self, first: u64, low_bits: usize, bounds: &PruningBounds<L>) -> i64 {
        let RebasedData { rows, variables, .. } = self.rebased;
        let (first, low_bits) =
            (Operator::<L>::from_words(&[first]), low_bits.min(variables.len()));
        // A constant variable doubles the ties, so copied columns or few rows make billions.
        let order = match self.has_constant {
            true => self.rebased.operator(first).without(self.columns_up_to[low_bits]).order(),
            false => 0,
        };
        let limit = bounds.limit_up_to(first.end().max(low_bits) - 1, order);
        // The cap keeps it within a lane, and still out of reach.
        (rows.total as i64 - 2 * (limit as i64 - 1)).min(rows.total as i64 + 1)
    }

    /// Transforms the histogram as far as needed, and offers the sets that are biased enough.
    #[inline(always)]
    fn descend<Slot: Lanes>(
        &self,
        slots: &mut [Slot],
        start: u64,
        bounds: &mut PruningBounds<L>,
        simd: Simd,
    ) -> Result<()> {
        let total = self.rebased.rows.total as i64;
        let n_variables = self.rebased.variables.len();
        let mut ranges = vec![Range { start: 0, end: slots.len() }];
        while let Some(range) = ranges.pop() {
            self.run.check()?;
            let first_set = start + (range.start * LANES) as u64;
            let needed =
                self.amplitude_needed(first_set, LANE_BITS + range.len().ilog2() as usize, bounds);
            let too_small = Slot::from_fn(|_| needed - 1);
            match &mut slots[range.clone()] {
                [slot] => {
                    for (lane, bits) in (0..LANES).zip(first_set..1 << n_variables) {
                        let (set, amplitude) = (Operator::from_words(&[bits]), slot.lane(lane));
                        if amplitude.abs() >= needed && (self.is_candidate)(set) {
                            bounds.offer(set, (total - amplitude) as u64 / 2);
                        }
                    }
                }
                // An odd bit goes first, so that the many small ranges all split in four.
                slots if slots.len().ilog2() % 2 == 1 => {
                    keep_promising(range, split_in_two(slots, simd), too_small, &mut ranges, simd)
                }
                slots => {
                    keep_promising(range, split_in_four(slots, simd), too_small, &mut ranges, simd)
                }
            }
        }
        Ok(())
    }
}

fn patterns<Slot: Lanes>(weight: u64) -> Patterns<Slot> {
    std::array::from_fn(|index| {
        Slot::from_fn(|lane| match (index & (2 * lane + 1)).count_ones() % 2 {
            0 => weight as i64,
            _ => -(weight as i64),
        })
    })
}

/// Adds to `ranges` the parts of `whole` whose bound is above `too_small` in some lane.
#[inline(always)]
fn keep_promising<Slot: Lanes, const PARTS: usize>(
    whole: Range<usize>,
    bounds: [Slot; PARTS],
    too_small: Slot,
    ranges: &mut Vec<Range<usize>>,
    simd: Simd,
) {
    let length = whole.len() / PARTS;
    for part in (0..PARTS).rev() {
        if too_small.subtract(bounds[part], simd).any_negative(simd) {
            ranges.push(whole.start + part * length..whole.start + (part + 1) * length);
        }
    }
}

/// Transforms the top bit of the slot index, which leaves two independent halves. Returns the sum
/// of magnitudes in each.
#[inline(always)]
fn split_in_two<Slot: Lanes>(slots: &mut [Slot], simd: Simd) -> [Slot; 2] {
    let mut bounds = [Slot::default(); 2];
    let (low, high) = slots.split_at_mut(slots.len() / 2);
    for (a, b) in low.iter_mut().zip(high) {
        (*a, *b) = butterfly(*a, *b, simd);
        bounds = [bounds[0].add_magnitude(*a, simd), bounds[1].add_magnitude(*b, simd)];
    }
    bounds
}

/// The same for the top two bits, in one sweep over memory.
#[inline(always)]
fn split_in_four<Slot: Lanes>(slots: &mut [Slot], simd: Simd) -> [Slot; 4] {
    let mut bounds = [Slot::default(); 4];
    let quarter = slots.len() / 4;
    let (low, high) = slots.split_at_mut(2 * quarter);
    let ((a, b), (c, d)) = (low.split_at_mut(quarter), high.split_at_mut(quarter));
    for ((a, b), (c, d)) in a.iter_mut().zip(b).zip(c.iter_mut().zip(d)) {
        let (low, high) = (butterfly(*a, *b, simd), butterfly(*c, *d, simd));
        let (even, odd) = (butterfly(low.0, high.0, simd), butterfly(low.1, high.1, simd));
        (*a, *b, *c, *d) = (even.0, odd.0, even.1, odd.1);
        // As a loop, this is vectorised across the bounds, with gathers and scatters.
        bounds = [
            bounds[0].add_magnitude(even.0, simd),
            bounds[1].add_magnitude(odd.0, simd),
            bounds[2].add_magnitude(even.1, simd),
            bounds[3].add_magnitude(odd.1, simd),
        ];
    }
    bounds
}

#[inline(always)]
fn butterfly<Slot: Lanes>(a: Slot, b: Slot, simd: Simd) -> (Slot, Slot) {
    (a.add(b, simd), a.subtract(b, simd))
}
