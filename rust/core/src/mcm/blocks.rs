//! The search on wide tables, in memory that does not grow with the square of their columns.
//!
//! Close pairs link the components into blocks, and each block is searched by itself. The pairs
//! that a full block had to leave out link the blocks of the next round.

use super::candidate::Searcher;
use super::columns::Columns;
use super::pairs::{self, Pair};
use super::partition::{DisjointSets, Partition, among};
use super::sample::WeightedSample;
use crate::error::Result;

const BLOCK_SIZE: usize = 128;
const NEIGHBOURS: usize = 8;
const MOST_ROUNDS: usize = 8;

pub fn search(
    columns: &Columns,
    weights: &[u32],
    mut partition: Partition,
    searcher: &Searcher,
) -> Result<Partition> {
    let (n, Searcher { terms, run, .. }) = (columns.len(), *searcher);
    let mut pairs = pairs::closest(columns, weights, terms, NEIGHBOURS, run)?;
    // A pair that only the prior keeps apart may still meet in a larger component.
    pairs.retain(|pair| pair.gain + terms.costs.of(2) > 0.0);
    let alone = run.narrowed(1).muted();
    let effort = searcher.effort * BLOCK_SIZE as f64 / n as f64;
    let in_block = Searcher { effort, run: &alone, ..*searcher };
    for round in 1..=MOST_ROUNDS {
        let mut blocks = link(partition, &mut pairs, n);
        run.begin(format!("searching blocks, round {round}"), blocks.len() as f64);
        run.for_each(blocks.iter_mut(), f64::INFINITY, |block| {
            if block.may_change {
                let variables = block.components.concat();
                let mut positions = 0..;
                let numbered = |own: &Vec<usize>| positions.by_ref().take(own.len()).collect();
                let start = block.components.iter().map(numbered).collect();
                let sample = WeightedSample::of_columns(columns, &variables, weights, &alone)?;
                let all: Vec<_> = (0..variables.len()).collect();
                let mut sample = sample.restricted(&all, sample.variables.iter(), &alone)?;
                let found = in_block.climb(&mut sample, None, start)?;
                block.components = among(&variables, found.0);
            }
            run.advance(1.0);
            Ok(())
        })?;
        partition = blocks.into_iter().flat_map(|block| block.components).collect();
        if pairs.first().is_none_or(|best| best.gain <= 0.0) {
            break;
        }
    }
    Ok(partition)
}

#[derive(Clone, Default)]
struct Block {
    components: Partition,
    may_change: bool,
}

/// Links components along the pairs, best first, and takes out the pairs that end in one block.
fn link(partition: Partition, pairs: &mut Vec<Pair>, n: usize) -> Vec<Block> {
    let (mut sets, mut blocks) = (DisjointSets::new(n), vec![Block::default(); n]);
    partition.iter().for_each(|own| sets.join(own.iter().copied()));
    pairs.iter().for_each(|pair| sets.join_within(pair.earlier, pair.later, BLOCK_SIZE));
    pairs.retain(|pair| {
        let block = sets.first(pair.earlier);
        let is_inside = block == sets.first(pair.later);
        blocks[block].may_change |= is_inside && pair.gain > 0.0;
        !is_inside
    });
    for own in partition {
        let block = &mut blocks[sets.first(own[0])];
        block.may_change |= own.len() > 1;
        block.components.push(own);
    }
    blocks.retain(|block| !block.components.is_empty());
    blocks
}
