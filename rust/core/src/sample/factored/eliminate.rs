//! Redrawing a large block exactly, given the rest, by variable elimination.
//!
//! [`crate::infer`] plans anew for each piece of evidence. Here a block is compiled once into lists
//! of offsets, so that a move on small tables takes microseconds.

use rand::{RngExt, SeedableRng};

use super::board::Board;
use super::cutset::Neighbourhoods;
use super::model::Model;
use crate::Run;
use crate::error::Result;
use crate::math::random::{Rng, below};
use crate::math::strides::{axis, offsets, starts, stride_of, strides};

/// The largest table of each class of blocks.
const CLASSES: [usize; 3] = [32, 256, 4096];
/// The most blocks in a class, and the work at which it has enough once it has the fewest.
const BLOCKS: (usize, usize) = (3, 16);
const MAX_CLASS_COST: u64 = 8_000_000;
/// In a graph with more pairs of neighbours for each variable, blocks would be tiny.
const MAX_DENSITY: usize = 24;
/// A product that may fall below this could lose mass to underflow.
const SMALLEST: f64 = 1e-290;

/// The blocks of a model, which all chains share.
#[derive(Default)]
pub struct Eliminations {
    classes: Vec<Vec<Block>>,
    /// The model's fields and then its weights, out of logarithms, each with its least positive entry.
    sources: Vec<(Box<[f64]>, f64)>,
}

struct Block {
    steps: Vec<Step>,
    cost: u64,
}

/// Multiplies all that mentions one variable, and sums that variable out into a message.
struct Step {
    variable: usize,
    /// The later variables of the product, with their strides. This variable varies fastest.
    scope: Vec<(usize, usize)>,
    inputs: Vec<Input>,
    /// Where its product starts in the workspace, and its entries. The message follows.
    start: usize,
    entries: usize,
}

struct Input {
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
pub struct Workspace {
    tables: Vec<f64>,
    /// The least positive entry of each message.
    least: Vec<f64>,
}

impl Eliminations {
    pub fn new(model: &Model, run: &Run) -> Result<Self> {
        let n = model.sizes.len();
        let pairs: usize =
            model.tables.iter().map(|at| at.scope.len() * (at.scope.len() - 1) / 2).sum();
        if pairs == 0 || pairs > MAX_DENSITY * n {
            return Ok(Self::default());
        }
        let (graph, rng) = (Neighbourhoods::new(model), &mut Rng::seed_from_u64(0));
        let mut classes: Vec<Vec<Block>> = Vec::new();
        for max_entries in CLASSES {
            let (mut blocks, mut times_held, mut cost) = (Vec::new(), vec![0; n], 0);
            while blocks.len() < BLOCKS.0 || (blocks.len() < BLOCKS.1 && cost < MAX_CLASS_COST) {
                run.check()?;
                let block =
                    Block::new(model, &graph.clone().choose(max_entries, &mut times_held, rng));
                cost += block.cost;
                blocks.push(block);
            }
            classes.extend((!blocks[0].steps.is_empty()).then_some(blocks));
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
        board: &mut Board,
        class: usize,
        space: &mut Workspace,
        rng: &mut Rng,
    ) -> usize {
        let block = &self.classes[class][below(rng, self.classes[class].len())];
        board.spend(block.cost);
        // Whether this fails depends on the held variables alone, so staying is exact.
        if self.multiply(block, board, space).is_none() {
            return 0;
        }
        let mut changed = 0;
        for step in block.steps.iter().rev() {
            let size = board.model.sizes[step.variable];
            let row = &space.tables[step.start + offset(&step.scope, &board.values)..][..size];
            let point = (1.0 - rng.random::<f64>()) * row.iter().sum::<f64>();
            let (mut sum, mut value) = (0.0, 0);
            for weight in &row[..size - 1] {
                sum += weight;
                value += u32::from(sum < point);
            }
            changed +=
                usize::from(std::mem::replace(&mut board.values[step.variable], value) != value);
        }
        changed
    }

    /// Fills in every product and message. `None` if that could underflow.
    fn multiply(&self, block: &Block, board: &Board, space: &mut Workspace) -> Option<()> {
        let end = block.steps.last().map_or(0, |last| last.start + last.entries + 1);
        space.tables.resize(end.max(space.tables.len()), 0.0);
        space.least.clear();
        for step in &block.steps {
            let size = board.model.sizes[step.variable];
            let (earlier, rest) = space.tables.split_at_mut(step.start);
            let (product, message) = rest.split_at_mut(step.entries);
            let (field, mut least) =
                (&self.sources[step.variable].0, self.sources[step.variable].1);
            product[..size].copy_from_slice(field);
            let mut filled = size;
            for input in &step.inputs {
                let (values, input_least) = match input.origin {
                    Origin::Source(at) => (&self.sources[at].0[..], self.sources[at].1),
                    Origin::Message(at) => (
                        &earlier[block.steps[at].start + block.steps[at].entries..],
                        space.least[at],
                    ),
                };
                least *= input_least;
                while filled < input.offsets.len() {
                    let copied = filled.min(step.entries - filled);
                    product.copy_within(..copied, filled);
                    filled += copied;
                }
                let values = &values[offset(&input.held, &board.values)..];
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
            message[..step.entries / size].iter_mut().for_each(|sum| *sum *= scale);
            space.least.push(least * scale);
        }
        Some(())
    }
}

#[inline]
fn offset(scope: &[(usize, usize)], values: &[u32]) -> usize {
    scope.iter().map(|&(variable, stride)| values[variable] as usize * stride).sum()
}

impl Block {
    fn new(model: &Model, order: &[usize]) -> Self {
        let (sizes, mut places) = (&model.sizes, vec![None; model.sizes.len()]);
        order.iter().enumerate().for_each(|(place, &variable)| places[variable] = Some(place));
        // Each table and message waits for the first of its variables to be eliminated.
        let mut buckets = vec![Vec::new(); order.len()];
        let first = |scope: &[(usize, usize)]| scope.iter().filter_map(|at| places[at.0]).min();
        for table in &model.tables {
            if let Some(place) = first(&table.scope) {
                buckets[place]
                    .push((Origin::Source(sizes.len() + table.weights), table.scope.clone()));
            }
        }
        let (mut steps, mut cost) = (Vec::new(), 50);
        for (place, &variable) in order.iter().enumerate() {
            let bucket = std::mem::take(&mut buckets[place]);
            let members = bucket.iter().flat_map(|input| input.1.iter().map(|member| member.0));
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
                buckets[next].push((Origin::Message(place), message));
            }
            let compile = |(origin, scope): (Origin, Vec<(usize, usize)>)| {
                let (inside, held): (Vec<_>, _) =
                    scope.into_iter().partition(|at| places[at.0].is_some());
                let (inside, strides): (Vec<_>, Vec<_>) = inside.into_iter().unzip();
                let axes = later.iter().filter(|_| inside.len() > 1).chain([&variable]);
                let axes: Vec<_> =
                    axes.map(|&at| axis(sizes[at], stride_of(at, &inside, &strides))).collect();
                Input {
                    origin,
                    held,
                    offsets: offsets(&axes).into_iter().map(|at| at as u32).collect(),
                }
            };
            let mut inputs: Vec<_> = bucket.into_iter().map(compile).collect();
            inputs.sort_by_key(|input| input.offsets.len());
            let entries = inputs.last().map_or(sizes[variable], |input| input.offsets.len());
            cost +=
                40 + entries + inputs.iter().map(|at| 8 + at.offsets.len() * 3 / 4).sum::<usize>();
            steps.push(Step {
                variable,
                scope: with_strides(sizes[variable]),
                inputs,
                start: 0,
                entries,
            });
        }
        let starts =
            starts(steps.iter().map(|step| step.entries + step.entries / sizes[step.variable]));
        steps.iter_mut().zip(starts).for_each(|(step, start)| step.start = start);
        Self { steps, cost: cost as u64 }
    }
}
