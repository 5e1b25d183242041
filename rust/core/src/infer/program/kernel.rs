//! One contraction: each entry of the result is a sum of products of entries of two tables.
//! The pass back through the tree is the same contraction with the tables' parts exchanged.

use std::borrow::Cow;

use super::broadcast::{Axis, Broadcast, total};
use super::loops::{Access, Blocked, Loops};
use super::semiring::{Extent, Semiring};
use crate::Run;
use crate::error::Result;

const WORK_PER_TASK: usize = 1 << 16;

pub struct Contraction<'a> {
    pub loops: &'a Loops,
    /// Which tables of the loops are the result and the two inputs.
    pub parts: [usize; 3],
    pub inputs: [&'a [f64]; 2],
    /// What to multiply the result by, unless it holds logarithms.
    pub factor: f64,
}

impl Contraction<'_> {
    #[inline(always)]
    pub fn run<S: Semiring>(&self, result: &mut [f64], run: &Run) -> Result<Extent> {
        match self.loops {
            Loops::Listed(places) => {
                let ([out, x, y], [left, right]) =
                    (self.parts.map(|part| part.min(2)), self.inputs);
                result.fill(S::ZERO);
                for place in places {
                    let sum = &mut result[usize::from(place[out])];
                    *sum = S::plus(
                        *sum,
                        S::times(left[usize::from(place[x])], right[usize::from(place[y])]),
                    );
                }
                Ok(self.finish::<S>(result))
            }
            Loops::Blocked(blocked) => self.run_blocked::<S>(blocked, result, run),
        }
    }

    #[inline(always)]
    fn finish<S: Semiring>(&self, values: &mut [f64]) -> Extent {
        if S::IS_LOG { Extent::default() } else { Extent::scale(values, self.factor) }
    }

    #[inline(never)]
    fn run_blocked<S: Semiring>(
        &self,
        blocked: &Blocked,
        result: &mut [f64],
        run: &Run,
    ) -> Result<Extent> {
        let [out, x, y] = self.parts;
        let inputs = [(x, self.inputs[0]), (y, self.inputs[1])]
            .map(|(part, values)| Operand::new(values, &blocked.tables[part], blocked.block));
        let (mut kept, mut summed) = (Vec::new(), Vec::new());
        for axis in &blocked.outer {
            let strides = [inputs[0].stride(axis.strides[x]), inputs[1].stride(axis.strides[y]), 0];
            if axis.strides[out] > 0 { &mut kept } else { &mut summed }
                .push(Axis { size: axis.size, strides });
        }
        let access = &blocked.tables[out];
        let nest = LoopNest {
            contraction: self,
            block: blocked.block,
            inputs,
            kept,
            summed,
            piece: access.piece,
            broadcast: access.broadcast.as_ref(),
            run,
        };
        let run_pieces = |first, pieces: &mut [f64]| {
            run.simd().vectorize(
                #[inline(always)]
                |_| nest.run::<S>(first, pieces),
            )
        };
        if run.threads() == 1 || blocked.work < 8 * WORK_PER_TASK {
            return run_pieces(0, result);
        }
        let pieces_per_task = WORK_PER_TASK.div_ceil(blocked.work / (result.len() / access.piece));
        let tasks = result.chunks_mut(pieces_per_task * access.piece).enumerate();
        let extents = run.for_each_with(
            tasks,
            blocked.work as f64,
            Extent::default,
            |extent, (task, pieces)| {
                *extent = extent.join(run_pieces(task * pieces_per_task, pieces)?);
                Ok(())
            },
        )?;
        Ok(extents.into_iter().fold(Extent::default(), Extent::join))
    }
}

struct Operand<'a> {
    values: Cow<'a, [f64]>,
    piece: usize,
    /// Set if each piece must be expanded as it is read.
    broadcast: Option<&'a Broadcast>,
    /// How many times longer expanding has made the table.
    growth: usize,
}

impl<'a> Operand<'a> {
    fn new(values: &'a [f64], access: &'a Access, block: usize) -> Self {
        let (piece, broadcast) = (access.piece, access.broadcast.as_ref());
        let Some(broadcast) = broadcast.filter(|_| access.is_worth_expanding) else {
            return Self { values: values.into(), piece, broadcast, growth: 1 };
        };
        let mut expanded = vec![0.0; values.len() / piece * block];
        for (piece, block) in values.chunks_exact(piece).zip(expanded.chunks_exact_mut(block)) {
            broadcast.expand(piece, block);
        }
        Self { values: expanded.into(), piece: block, broadcast: None, growth: block / piece }
    }

    fn stride(&self, stride: usize) -> usize {
        stride * self.growth
    }

    /// The block at this offset, or its one value.
    #[inline(always)]
    fn read<'b>(&'b self, offset: usize, buffer: &'b mut Buffer) -> &'b [f64] {
        let piece = &self.values[offset..][..self.piece];
        let Some(broadcast) = self.broadcast else { return piece };
        if buffer.offset.replace(offset) != Some(offset) {
            broadcast.expand(piece, &mut buffer.values);
        }
        &buffer.values
    }
}

/// An expanded piece, and where it came from.
struct Buffer {
    values: Vec<f64>,
    offset: Option<usize>,
}

struct LoopNest<'a> {
    contraction: &'a Contraction<'a>,
    block: usize,
    inputs: [Operand<'a>; 2],
    /// The outer variables that the result has, and those that it lacks, with the inputs' strides.
    kept: Vec<Axis>,
    summed: Vec<Axis>,
    piece: usize,
    broadcast: Option<&'a Broadcast>,
    run: &'a Run,
}

impl LoopNest<'_> {
    /// Computes some pieces of the result, from piece number `first` on.
    #[inline(always)]
    fn run<S: Semiring>(&self, first: usize, result: &mut [f64]) -> Result<Extent> {
        let [mut left_buffer, mut right_buffer] = self.inputs.each_ref().map(|input| Buffer {
            values: vec![0.0; input.broadcast.map_or(0, |_| self.block)],
            offset: None,
        });
        let is_direct = self.piece == self.block;
        let mut block_sums = vec![0.0; if is_direct { 0 } else { self.block }];
        let (mut kept, mut summed) =
            (Odometer::at(&self.kept, first), Odometer::at(&self.summed, 0));
        let mut extent = Extent::default();
        for pieces in result.chunks_mut(self.piece * 512usize.div_ceil(self.piece)) {
            for piece in pieces.chunks_exact_mut(self.piece) {
                let sums = if is_direct { &mut *piece } else { &mut block_sums };
                let mut is_first = true;
                loop {
                    let left =
                        self.inputs[0].read(kept.offsets[0] + summed.offsets[0], &mut left_buffer);
                    let right =
                        self.inputs[1].read(kept.offsets[1] + summed.offsets[1], &mut right_buffer);
                    match std::mem::take(&mut is_first) {
                        true => multiply::<S>(sums, left, right, |_, product| product),
                        false => multiply::<S>(sums, left, right, S::plus),
                    }
                    self.run.check()?;
                    if !summed.advance() {
                        break;
                    }
                }
                match self.broadcast {
                    Some(broadcast) => broadcast.reduce::<S>(&block_sums, piece),
                    None if is_direct => {}
                    None => piece[0] = total::<S>(&block_sums),
                }
                kept.advance();
            }
            extent = extent.join(self.contraction.finish::<S>(pieces));
        }
        Ok(extent)
    }
}

/// Each input is a block or a single value.
#[inline(always)]
fn multiply<S: Semiring>(
    sums: &mut [f64],
    left: &[f64],
    right: &[f64],
    add: impl Fn(f64, f64) -> f64,
) {
    match (left, right) {
        (&[a], &[b]) => {
            for sum in sums {
                *sum = add(*sum, S::times(a, b));
            }
        }
        (&[single], block) | (block, &[single]) => {
            for (sum, &value) in sums.iter_mut().zip(block) {
                *sum = add(*sum, S::times(value, single));
            }
        }
        _ => {
            for (sum, (&a, &b)) in sums.iter_mut().zip(left.iter().zip(right)) {
                *sum = add(*sum, S::times(a, b));
            }
        }
    }
}

/// Steps through the states of some variables, keeping the offsets into both inputs.
struct Odometer<'a> {
    axes: &'a [Axis],
    digits: Vec<usize>,
    offsets: [usize; 2],
}

impl<'a> Odometer<'a> {
    fn at(axes: &'a [Axis], mut position: usize) -> Self {
        let mut odometer = Self { axes, digits: vec![0; axes.len()], offsets: [0; 2] };
        for (axis, digit) in axes.iter().zip(&mut odometer.digits).rev() {
            (*digit, position) = (position % axis.size, position / axis.size);
            odometer.offsets =
                [0, 1].map(|input| odometer.offsets[input] + *digit * axis.strides[input]);
        }
        odometer
    }

    /// Returns false when it comes round to the start.
    #[inline(always)]
    fn advance(&mut self) -> bool {
        let [left, right] = &mut self.offsets;
        for (axis, digit) in self.axes.iter().zip(&mut self.digits).rev() {
            if *digit + 1 < axis.size {
                (*digit, *left, *right) =
                    (*digit + 1, *left + axis.strides[0], *right + axis.strides[1]);
                return true;
            }
            (*left, *right) = (*left - *digit * axis.strides[0], *right - *digit * axis.strides[1]);
            *digit = 0;
        }
        false
    }
}
