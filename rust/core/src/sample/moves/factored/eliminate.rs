//! Redrawing a large block exactly, given the rest, by variable elimination.
//!
//! [`crate::infer`] plans anew for each piece of evidence. Here a block is compiled once into lists
//! of offsets, so that a move on small tables takes microseconds.

use rand::{RngExt, SeedableRng};

use super::cutset::Neighbourhoods;
use crate::Run;
use crate::csp::{CompiledModel, PartialAssignment};
use crate::error::Result;
use crate::math::random::{Rng, below};
use crate::math::strides::{axis, offsets, starts, stride_of, strides};

/// Blocks come in classes of rising width. This is the largest table in each class.
const CLASSES: [usize; 3] = [32, 256, 4096];
/// The blocks in a class. Past the fewest, more are added while its total work is below the cost.
const MIN_BLOCKS: usize = 3;
const MAX_BLOCKS: usize = 16;
const MAX_CLASS_COST: u64 = 8_000_000;
/// In a graph with more pairs of neighbours for each variable, blocks would be tiny.
const MAX_DENSITY: usize = 24;
/// A product that may fall below this could lose mass to underflow.
const SMALLEST: f64 = 1e-290;

/// The blocks of a model, which all chains share.
#[derive(Default)]
pub struct EliminationBlocks {
    classes: Vec<Vec<EliminationBlock>>,
    /// The model's fields and then its weights, out of logarithms, each with its least positive entry.
    sources: Vec<(Box<[f64]>, f64)>,
}

struct EliminationBlock {
    buckets: Vec<Bucket>,
    cost: u64,
}

/// Multiplies all that mentions one variable, and sums that variable out into a message.
struct Bucket {
    variable: usize,
    /// The later variables of the product, with their strides. This variable varies fastest.
    scope: Vec<(usize, usize)>,
    inputs: Vec<BucketInput>,
    /// Where its product starts in the workspace, and its entries. The message follows.
    start: usize,
    entries: usize,
}

struct BucketInput {
    origin: Origin,
    /// The variables outside the block, with their strides.
    held: Vec<(usize, usize)>,
    /// One for each entry of the product, or only for each state if no later variable is involved.
    offsets: Vec<u32>,
}

#[derive(Clone, Copy)]
enum Origin {
    Source(usize),
    Message(usize),
}

#[derive(Default)]
pub struct BlockScratch {
    tables: Vec<f64>,
    /// The least positive entry of each message.
    least: Vec<f64>,
}

impl EliminationBlocks {
    pub fn new(model: &CompiledModel, run: &Run) -> Result<Self> {
        let n = model.sizes.len();
        let pairs: usize =
            model.tables.iter().map(|at| at.scope.len() * (at.scope.len() - 1) / 2).sum();
        if pairs == 0 || pairs > MAX_DENSITY * n {
            return Ok(Self::default());
        }
        let (graph, rng) = (Neighbourhoods::new(model), &mut Rng::seed_from_u64(0));
        let mut classes: Vec<Vec<EliminationBlock>> = Vec::new();
        for max_entries in CLASSES {
            let (mut blocks, mut times_held, mut cost) = (Vec::new(), vec![0; n], 0);
            while blocks.len() < MIN_BLOCKS || (blocks.len() < MAX_BLOCKS && cost < MAX_CLASS_COST)
            {
                run.check()?;
                let block = EliminationBlock::new(
                    model,
                    &graph.clone().choose(max_entries, &mut times_held, rng),
                );
                cost += block.cost;
                blocks.push(block);
            }
            classes.extend((!blocks[0].buckets.is_empty()).then_some(blocks));
            if cost >= MAX_CLASS_COST || times_held.iter().all(|&times| times == 0) {
                break;
            }
        }
        let logs =
            (0..n).map(|at| model.field(at)).chain(model.weights.iter().map(|at| &at.logs[..]));
        let sources = logs.map(|logs| {
            let least = logs.iter().copied().filter(|log| log.is_finite()).fold(0.0, f64::min);
            (logs.iter().map(|log| log.exp()).collect(), least.exp())
        });
        Ok(Self { classes, sources: sources.collect() })
    }

    pub fn n_classes(&self) -> usize {
        self.classes.len()
    }

    /// Returns the number of variables changed.
    pub fn redraw(
        &self,
        partial: &mut PartialAssignment,
        class: usize,
        scratch: &mut BlockScratch,
        rng: &mut Rng,
    ) -> usize {
        let block = &self.classes[class][below(rng, self.classes[class].len())];
        partial.spend(block.cost);
        // Whether this fails depends on the held variables alone, so staying is exact.
        if self.multiply(block, partial, scratch).is_none() {
            return 0;
        }
        let mut changed = 0;
        for bucket in block.buckets.iter().rev() {
            let size = partial.model.sizes[bucket.variable];
            let row =
                &scratch.tables[bucket.start + offset(&bucket.scope, &partial.values)..][..size];
            let point = (1.0 - rng.random::<f64>()) * row.iter().sum::<f64>();
            let (mut sum, mut value) = (0.0, 0);
            for weight in &row[..size - 1] {
                sum += weight;
                value += u32::from(sum < point);
            }
            changed += usize::from(
                std::mem::replace(&mut partial.values[bucket.variable], value) != value,
            );
        }
        changed
    }

    /// Fills in every product and message. `None` if that could underflow.
    fn multiply(
        &self,
        block: &EliminationBlock,
        partial: &PartialAssignment,
        scratch: &mut BlockScratch,
    ) -> Option<()> {
        let end = block.buckets.last().map_or(0, |last| last.start + last.entries + 1);
        scratch.tables.resize(end.max(scratch.tables.len()), 0.0);
        scratch.least.clear();
        for bucket in &block.buckets {
            let size = partial.model.sizes[bucket.variable];
            let (earlier, rest) = scratch.tables.split_at_mut(bucket.start);
            let (product, message) = rest.split_at_mut(bucket.entries);
            let (field, mut least) =
                (&self.sources[bucket.variable].0, self.sources[bucket.variable].1);
            product[..size].copy_from_slice(field);
            let mut filled = size;
            for input in &bucket.inputs {
                let (values, input_least) = match input.origin {
                    Origin::Source(at) => (&self.sources[at].0[..], self.sources[at].1),
                    Origin::Message(at) => (
                        &earlier[block.buckets[at].start + block.buckets[at].entries..],
                        scratch.least[at],
                    ),
                };
                least *= input_least;
                while filled < input.offsets.len() {
                    let copied = filled.min(bucket.entries - filled);
                    product.copy_within(..copied, filled);
                    filled += copied;
                }
                let values = &values[offset(&input.held, &partial.values)..];
                product
                    .iter_mut()
                    .zip(&input.offsets)
                    .for_each(|(p, &at)| *p *= values[at as usize]);
            }
            (least >= SMALLEST).then_some(())?;
            let (mut largest, mut least) = (0f64, f64::INFINITY);
            for (sum, row) in message.iter_mut().zip(product.chunks_exact(size)) {
                *sum = row.iter().sum();
                largest = if *sum > largest { *sum } else { largest };
                least = if *sum > 0.0 && *sum < least { *sum } else { least };
            }
            let scale = largest.recip();
            message[..bucket.entries / size].iter_mut().for_each(|sum| *sum *= scale);
            scratch.least.push(least * scale);
        }
        Some(())
    }
}

#[inline]
fn offset(scope: &[(usize, usize)], values: &[u32]) -> usize {
    scope.iter().map(|&(variable, stride)| values[variable] as usize * stride).sum()
}

impl EliminationBlock {
    fn new(model: &CompiledModel, order: &[usize]) -> Self {
        let (sizes, mut places) = (&model.sizes, vec![None; model.sizes.len()]);
        order.iter().enumerate().for_each(|(place, &variable)| places[variable] = Some(place));
        // Each table and message waits for the first of its variables to be eliminated.
        let mut waiting = vec![Vec::new(); order.len()];
        let first = |scope: &[(usize, usize)]| scope.iter().filter_map(|at| places[at.0]).min();
        for table in &model.tables {
            if let Some(place) = first(&table.scope) {
                waiting[place]
                    .push((Origin::Source(sizes.len() + table.weights), table.scope.clone()));
            }
        }
        let (mut buckets, mut cost) = (Vec::new(), 50);
        for (place, &variable) in order.iter().enumerate() {
            let tables = std::mem::take(&mut waiting[place]);
            let members = tables.iter().flat_map(|input| input.1.iter().map(|member| member.0));
            let mut later: Vec<_> = members.filter(|&at| places[at] > Some(place)).collect();
            later.sort_unstable();
            later.dedup();
            let with_strides = |unit: usize| {
                let strides = strides(later.iter().map(|&at| sizes[at]));
                later
                    .iter()
                    .zip(strides)
                    .map(|(&at, stride)| (at, unit * stride))
                    .collect::<Vec<_>>()
            };
            let message = with_strides(1);
            if let Some(next) = first(&message) {
                waiting[next].push((Origin::Message(place), message));
            }
            let compile = |(origin, scope): (Origin, Vec<(usize, usize)>)| {
                let (inside, held): (Vec<_>, _) =
                    scope.into_iter().partition(|at| places[at.0].is_some());
                let (inside, strides): (Vec<_>, Vec<_>) = inside.into_iter().unzip();
                let axes = later.iter().filter(|_| inside.len() > 1).chain([&variable]);
                let axes: Vec<_> =
                    axes.map(|&at| axis(sizes[at], stride_of(at, &inside, &strides))).collect();
                BucketInput {
                    origin,
                    held,
                    offsets: offsets(&axes).into_iter().map(|at| at as u32).collect(),
                }
            };
            let mut inputs: Vec<_> = tables.into_iter().map(compile).collect();
            inputs.sort_by_key(|input| input.offsets.len());
            let entries = inputs.last().map_or(sizes[variable], |input| input.offsets.len());
            cost +=
                40 + entries + inputs.iter().map(|at| 8 + at.offsets.len() * 3 / 4).sum::<usize>();
            buckets.push(Bucket {
                variable,
                scope: with_strides(sizes[variable]),
                inputs,
                start: 0,
                entries,
            });
        }
        let starts = starts(
            buckets.iter().map(|bucket| bucket.entries + bucket.entries / sizes[bucket.variable]),
        );
        buckets.iter_mut().zip(starts).for_each(|(bucket, start)| bucket.start = start);
        Self { buckets, cost: cost as u64 }
    }
}
