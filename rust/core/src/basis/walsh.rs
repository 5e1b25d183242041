//! Every operator's count at once, as the Walsh-Hadamard transform of the histogram of rows.
//!
//! A set is read as a number. Its high bits choose a *chunk*: their parity is folded into the sign
//! of each row, which leaves a histogram that fits in cache. The lowest four bits are the *lanes* of
//! a vector, transformed as rows are added, so that every later step works on whole vectors. The
//! bits between are the *slots*. They are transformed from the top down, and a range of slots is
//! dropped as soon as the sum of its magnitudes, which bounds every result in it, is too small.

use std::ops::{Add, Neg, Range, Sub};
use std::sync::Mutex;

use super::frame::Frame;
use super::gate::{Findings, Gate};
use super::rows::Rows;
use super::{Operator, cost};
use crate::Run;
use crate::error::{Error, Result};

const LANE_BITS: usize = 4;
const LANES: usize = 1 << LANE_BITS;
const MAX_VARIABLES: usize = 63;

/// Rows with even parity less rows with odd parity. No sum exceeds the number of rows.
trait Amplitude:
    Copy
    + Default
    + Ord
    + Send
    + Into<i64>
    + TryFrom<u64>
    + Add<Output = Self>
    + Sub<Output = Self>
    + Neg<Output = Self>
{
    fn magnitude(self) -> Self;
}

impl Amplitude for i32 {
    #[inline(always)]
    fn magnitude(self) -> Self {
        self.abs()
    }
}

impl Amplitude for i64 {
    #[inline(always)]
    fn magnitude(self) -> Self {
        self.abs()
    }
}

#[derive(Clone, Copy, Default)]
#[repr(align(64))]
struct Slot<A>([A; LANES]);

impl<A: Amplitude> Slot<A> {
    #[inline(always)]
    fn zip(mut self, other: Self, combine: impl Fn(A, A) -> A) -> Self {
        for (lane, other) in self.0.iter_mut().zip(other.0) {
            *lane = combine(*lane, other);
        }
        self
    }
}

/// A chunk has about as many slots as there are rows, so that adding the rows is not the main cost.
fn slot_bits(rows: &Rows, n_variables: usize) -> usize {
    let wanted = (rows.matrix.n_rows().ilog2() as usize).clamp(11, 19);
    // The tests must reach several chunks on tables small enough for brute force.
    let wanted = if cfg!(test) { wanted - 7 } else { wanted };
    wanted.min(n_variables.saturating_sub(LANE_BITS))
}

pub fn cost(rows: &Rows, n_variables: usize) -> f64 {
    let chunk_bits = LANE_BITS + slot_bits(rows, n_variables);
    (n_variables.saturating_sub(chunk_bits) as f64).exp2() * cost::walsh_chunk(rows, chunk_bits)
}

/// Offers `findings` every set of the frame's variables that `is_candidate` accepts. The variables
/// themselves must have been offered already.
pub fn transform(
    frame: &Frame,
    is_candidate: &(dyn Fn(Operator) -> bool + Sync),
    findings: &Mutex<Findings>,
    run: &Run,
) -> Result<()> {
    if frame.variables.len() > MAX_VARIABLES {
        let message = format!(
            "no search can cover all operators of over {MAX_VARIABLES} variables; use a low order"
        );
        return Err(Error::Limit(message));
    }
    let slot_bits = slot_bits(&frame.rows, frame.variables.len());
    let walsh = Walsh { frame, is_candidate, slot_bits, run };
    match i32::try_from(frame.rows.total) {
        Ok(_) => walsh.all_chunks::<i32>(findings),
        Err(_) => walsh.all_chunks::<i64>(findings),
    }
}

struct Walsh<'a> {
    frame: &'a Frame<'a>,
    is_candidate: &'a (dyn Fn(Operator) -> bool + Sync),
    slot_bits: usize,
    run: &'a Run,
}

impl Walsh<'_> {
    fn all_chunks<A: Amplitude + Sync>(&self, findings: &Mutex<Findings>) -> Result<()> {
        let (rows, n_variables) = (&self.frame.rows, self.frame.variables.len());
        let chunk_bits = LANE_BITS + self.slot_bits;
        let starts =
            (0..1u64 << n_variables.saturating_sub(chunk_bits)).map(|chunk| chunk << chunk_bits);
        let patterns: Vec<_> =
            rows.planes.iter().map(|plane| lane_patterns::<A>(plane.weight)).collect();
        let new_state =
            || (Gate::new(findings, self.frame), vec![Slot::default(); 1 << self.slot_bits]);
        self.run.for_each_with(
            starts,
            cost(rows, n_variables),
            new_state,
            |(gate, slots), start| {
                self.run.simd().vectorize(
                    #[inline(always)]
                    |_| {
                        self.fill(slots, start, &patterns)?;
                        self.descend(slots, start, gate)
                    },
                )?;
                gate.synchronise();
                self.run.advance(cost::walsh_chunk(rows, chunk_bits));
                Ok(())
            },
        )?;
        Ok(())
    }

    /// Makes the histogram for the chunk whose first set is `start`.
    #[inline(always)]
    fn fill<A: Amplitude>(
        &self,
        slots: &mut [Slot<A>],
        start: u64,
        patterns: &[[Slot<A>; 2 * LANES]],
    ) -> Result<()> {
        slots.fill(Slot::default());
        let (rows, slot_mask) = (&self.frame.rows, slots.len() - 1);
        for (plane, patterns) in rows.planes.iter().zip(patterns) {
            for rows in rows.matrix.words()[plane.rows.clone()].chunks(1 << 16) {
                self.run.check()?;
                for &row in rows {
                    let sign = (row & start).count_ones() as usize % 2;
                    let slot = &mut slots[(row >> LANE_BITS) as usize & slot_mask];
                    *slot = slot.zip(patterns[row as usize % LANES * 2 + sign], A::add);
                }
            }
        }
        Ok(())
    }

    /// Transforms the histogram as far as needed, and offers the sets that are biased enough.
    #[inline(always)]
    fn descend<A: Amplitude>(
        &self,
        slots: &mut [Slot<A>],
        start: u64,
        gate: &mut Gate,
    ) -> Result<()> {
        let total = self.frame.rows.total as i64;
        let n_variables = self.frame.variables.len();
        let mut ranges = vec![Range { start: 0, end: slots.len() }];
        while let Some(range) = ranges.pop() {
            self.run.check()?;
            let first_set = start + (range.start * LANES) as u64;
            let last_set = start + (range.end * LANES - 1) as u64;
            let last_variable = (last_set.ilog2() as usize).min(n_variables - 1);
            let needed = total - 2 * gate.limit_up_to(last_variable) as i64;
            let slots = &mut slots[range.clone()];
            if bound(slots) < needed {
                continue;
            }
            let parts = match slots.len() {
                1 => {
                    for (bits, amplitude) in (first_set..1 << n_variables).zip(slots[0].0) {
                        let (set, amplitude) = (Operator::from_words(&[bits]), amplitude.into());
                        if amplitude.abs() >= needed && (self.is_candidate)(set) {
                            gate.offer(set, (total - amplitude) as u64 / 2);
                        }
                    }
                    continue;
                }
                2 => butterflies::<A, 2>(slots),
                4 => butterflies::<A, 4>(slots),
                _ => butterflies::<A, 8>(slots),
            };
            let length = range.len() / parts;
            ranges.extend(
                (0..parts)
                    .rev()
                    .map(|part| range.start + part * length..range.start + (part + 1) * length),
            );
        }
        Ok(())
    }
}

/// What a row adds to its slot, at twice its lane bits plus its sign.
fn lane_patterns<A: Amplitude>(weight: u64) -> [Slot<A>; 2 * LANES] {
    let weight =
        A::try_from(weight).unwrap_or_else(|_| unreachable!("no weight exceeds the total"));
    std::array::from_fn(|index| {
        let is_even = |lane: usize| (index & (2 * lane + 1)).count_ones().is_multiple_of(2);
        Slot(std::array::from_fn(|lane| if is_even(lane) { weight } else { -weight }))
    })
}

/// The largest magnitude that the transform of these slots can have.
#[inline(always)]
fn bound<A: Amplitude>(slots: &[Slot<A>]) -> i64 {
    let mut sums = Slot::<A>::default();
    for &slot in slots {
        sums = sums.zip(slot, |sum, lane| sum + lane.magnitude());
    }
    sums.0.into_iter().fold(A::default(), A::max).into()
}

/// Transforms the top bits of the slot index, which leaves `PARTS` independent ranges.
#[inline(always)]
fn butterflies<A: Amplitude, const PARTS: usize>(slots: &mut [Slot<A>]) -> usize {
    let length = slots.len() / PARTS;
    let mut parts = slots.chunks_exact_mut(length);
    let parts: [_; PARTS] =
        std::array::from_fn(|_| &mut parts.next().unwrap_or_default()[..length]);
    for index in 0..length {
        let mut values = [Slot::<A>::default(); PARTS];
        for part in 0..PARTS {
            values[part] = parts[part][index];
        }
        for distance in [1, 2, 4] {
            for low in 0..PARTS {
                if low & distance == 0 && low + distance < PARTS {
                    let (a, b) = (values[low], values[low + distance]);
                    (values[low], values[low + distance]) = (a.zip(b, A::add), a.zip(b, A::sub));
                }
            }
        }
        for part in 0..PARTS {
            parts[part][index] = values[part];
        }
    }
    PARTS
}
