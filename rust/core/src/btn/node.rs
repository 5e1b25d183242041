//! One node's work: its samples are taken a tile at a time, small enough to stay in the cache.

use std::ops::Range;

use bytemuck::{cast_slice, cast_slice_mut};
use pulp::Simd;

use super::kernel::{SampleTile, outer_product};
use super::lanes::{Aligned, Pack, Packs, vectorized};
use super::layer::{MAX_PARENTS, Node, Operands};
use super::squares;
use crate::error::Result;

/// A tile's right side should hold about this many values, half of a small first-level cache.
const TILE_VALUES: usize = 4096;
const TILE_SAMPLES: Range<usize> = 128..512;

pub struct Gradients<'a> {
    pub output: &'a [f32],
    pub weights: &'a mut [f32],
    /// All `None` if they are not wanted. A parent that is read twice has only its first place.
    pub parents: [Option<&'a mut [f32]>; MAX_PARENTS],
}

/// One thread's buffers.
pub struct NodeScratch<'a, S: Simd> {
    simd: S,
    operands: Operands<'a>,
    table: Aligned<f32>,
    sides: [Side<S>; 2],
    output: Aligned<Pack<S>>,
    scratch: Aligned<Pack<S>>,
    d_parents: Aligned<Pack<S>>,
}

/// Up to two parents, and their outer product.
struct Side<S: Simd> {
    factors: Aligned<Pack<S>>,
    product: Aligned<Pack<S>>,
    d_product: Aligned<Pack<S>>,
}

impl<'a, S: Simd> NodeScratch<'a, S> {
    pub fn new(simd: S, operands: Operands<'a>) -> Self {
        let side = || Side {
            factors: Aligned::default(),
            product: Aligned::default(),
            d_product: Aligned::default(),
        };
        let (table, output, scratch, d_parents) = Default::default();
        Self { simd, operands, table, sides: [side(), side()], output, scratch, d_parents }
    }

    pub fn forward(&mut self, node: &Node, weights: &[f32], output: &mut [f32]) -> Result<()> {
        let Self { simd, operands, .. } = *self;
        let n_out = operands.layer.states_out;
        let table = table_of(simd, operands, weights, &mut self.table);
        for samples in tiles(operands, node) {
            operands.run.check()?;
            let width = samples.len().div_ceil(S::SAMPLES);
            load_sides(simd, operands, node, &samples, &mut self.sides);
            let [left, right] = self.sides.each_ref().map(|side| &side.product[..]);
            let sums = self.output.zeros(n_out * width);
            vectorized(
                simd,
                #[inline(always)]
                || SampleTile { simd, width, n_out, left, right }.add_output(table, sums),
            );
            store::<S>(&self.output, &samples, operands.n_samples, output);
        }
        Ok(())
    }

    pub fn backward(&mut self, node: &Node, weights: &[f32], mut d: Gradients) -> Result<()> {
        let Self { simd, operands, .. } = *self;
        let n_out = operands.layer.states_out;
        let table =
            d.parents[0].is_some().then(|| table_of(simd, operands, weights, &mut self.table));
        d.weights.fill(0.0);
        for samples in tiles(operands, node) {
            operands.run.check()?;
            let width = samples.len().div_ceil(S::SAMPLES);
            load_sides(simd, operands, node, &samples, &mut self.sides);
            load::<S>(d.output, &samples, operands.n_samples, self.output.sized(n_out * width));
            let [left, right] = &mut self.sides;
            let tile =
                SampleTile { simd, width, n_out, left: &left.product, right: &right.product };
            vectorized(
                simd,
                #[inline(always)]
                || tile.add_table_gradient(&self.output, &mut self.scratch, d.weights),
            );
            let Some(table) = table else { continue };
            let d_left = left.d_product.zeros(tile.left.len());
            let d_right = right.d_product.zeros(tile.right.len());
            vectorized(
                simd,
                #[inline(always)]
                || tile.add_side_gradients(table, &self.output, d_left, d_right),
            );
            let len = operands.layer.states_in * width;
            let d_parents = self.d_parents.zeros(node.parents.len() * len);
            vectorized(
                simd,
                #[inline(always)]
                || share_among_parents(simd, node, &self.sides, width, d_parents),
            );
            for (rows, gradient) in d_parents.chunks_exact(len).zip(&mut d.parents) {
                if let Some(gradient) = gradient {
                    store::<S>(rows, &samples, operands.n_samples, gradient);
                }
            }
        }
        if let Some(length) = operands.layer.squared_fibre {
            vectorized(
                simd,
                #[inline(always)]
                || squares::pull_back(simd, length, weights, d.weights),
            );
        }
        Ok(())
    }
}

fn table_of<'a>(
    simd: impl Simd,
    operands: Operands,
    weights: &'a [f32],
    buffer: &'a mut Aligned<f32>,
) -> &'a [f32] {
    let Some(length) = operands.layer.squared_fibre else { return weights };
    let table = buffer.sized(weights.len());
    vectorized(
        simd,
        #[inline(always)]
        || squares::square(simd, length, weights, table),
    );
    table
}

fn halves(node: &Node) -> [&[usize]; 2] {
    node.parents.split_at(node.parents.len() / 2).into()
}

fn tiles(operands: Operands, node: &Node) -> impl Iterator<Item = Range<usize>> + use<> {
    let n_right = operands.layer.states_in.pow(halves(node)[1].len() as u32);
    let size = (TILE_VALUES / n_right).next_power_of_two();
    let (size, end) = (size.clamp(TILE_SAMPLES.start, TILE_SAMPLES.end), operands.n_samples);
    (0..end).step_by(size).map(move |start| start..end.min(start + size))
}

fn load_sides<S: Simd>(
    simd: S,
    operands: Operands,
    node: &Node,
    samples: &Range<usize>,
    sides: &mut [Side<S>; 2],
) {
    let (n_states, width) = (operands.layer.states_in, samples.len().div_ceil(S::SAMPLES));
    let load_parent = |parent: usize, rows: &mut [Pack<S>]| {
        let len = n_states * operands.n_samples;
        load::<S>(&operands.inputs[parent * len..][..len], samples, operands.n_samples, rows);
    };
    for (side, parents) in sides.iter_mut().zip(halves(node)) {
        let product = side.product.sized(n_states.pow(parents.len() as u32) * width);
        match *parents {
            [] => product.fill(simd.splat(1.0)),
            [only] => load_parent(only, product),
            [first, second, ..] => {
                let (a, b) =
                    side.factors.sized(2 * n_states * width).split_at_mut(n_states * width);
                load_parent(first, a);
                load_parent(second, b);
                vectorized(
                    simd,
                    #[inline(always)]
                    || outer_product(simd, a, b, width, product),
                );
            }
        }
    }
}

/// Adds each side's gradient to those of its parents, each at the first place that reads it.
#[inline(always)]
fn share_among_parents<S: Simd>(
    simd: S,
    node: &Node,
    sides: &[Side<S>; 2],
    width: usize,
    d_parents: &mut [Pack<S>],
) {
    let len = d_parents.len() / node.parents.len();
    let start = |parent| len * node.parents.iter().take_while(|&&other| other != parent).count();
    for (side, parents) in sides.iter().zip(halves(node)) {
        match *parents {
            [] => {}
            [only] => {
                for (sum, &term) in d_parents[start(only)..].iter_mut().zip(&*side.d_product) {
                    *sum = simd.plus(*sum, term);
                }
            }
            [first, second, ..] => {
                let (a, b) = side.factors.split_at(len);
                let (d_a, d_b, mut rest) = (start(first), start(second), &side.d_product[..]);
                for i in (0..len).step_by(width) {
                    for j in (0..len).step_by(width) {
                        let row = rest.split_off(..width).expect("there is a row for each pair");
                        for (pack, &term) in row.iter().enumerate() {
                            simd.add_product(&mut d_parents[d_a + i + pack], term, b[j + pack]);
                            simd.add_product(&mut d_parents[d_b + j + pack], term, a[i + pack]);
                        }
                    }
                }
            }
        }
    }
}

/// Whether a tile is laid out as the batch is.
fn is_whole<S: Simd>(samples: &Range<usize>, n_samples: usize) -> bool {
    samples.len() == n_samples && n_samples.is_multiple_of(S::SAMPLES)
}

/// Copies some samples of each row, and pads them with zeros to whole packs.
fn load<S: Simd>(values: &[f32], samples: &Range<usize>, n_samples: usize, rows: &mut [Pack<S>]) {
    if is_whole::<S>(samples, n_samples) {
        return cast_slice_mut(rows).copy_from_slice(values);
    }
    let rows = cast_slice_mut(rows).chunks_exact_mut(samples.len().next_multiple_of(S::SAMPLES));
    for (row, values) in rows.zip(values.chunks_exact(n_samples)) {
        let (row, padding) = row.split_at_mut(samples.len());
        row.copy_from_slice(&values[samples.clone()]);
        padding.fill(0.0);
    }
}

fn store<S: Simd>(rows: &[Pack<S>], samples: &Range<usize>, n_samples: usize, values: &mut [f32]) {
    if is_whole::<S>(samples, n_samples) {
        return values.copy_from_slice(cast_slice(rows));
    }
    let rows = cast_slice(rows).chunks_exact(samples.len().next_multiple_of(S::SAMPLES));
    for (row, values) in rows.zip(values.chunks_exact_mut(n_samples)) {
        values[samples.clone()].copy_from_slice(&row[..samples.len()]);
    }
}
