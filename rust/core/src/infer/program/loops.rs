//! The loop nest of one contraction, worked out once for all three of its tables.
//!
//! All tables list their variables in one order. The last few variables of a contraction make its
//! *block*, which is then a contiguous piece of each table.

use std::ops::Add;

use super::broadcast::{Axis, Broadcast};

/// Up to this many products, a plain list of them beats any loop nest.
const MAX_LISTED: usize = 96;
const MAX_BLOCK: usize = 1024;
/// A table is expanded to whole blocks beforehand if that leaves it within the L2 cache.
const MAX_EXPANDED: usize = 1 << 14;
const CYCLES_PER_BLOCK: f64 = 45.0;
const CYCLES_PER_RUN: f64 = 2.5;

pub enum Loops {
    /// The place of each product in each table.
    Listed(Vec<[u8; 3]>),
    Blocked(Box<Blocked>),
}

pub struct Blocked {
    /// The products in a block, and in all.
    pub block: usize,
    pub work: usize,
    pub tables: [Access; 3],
    /// The variables outside the block, slowest first.
    pub outer: Vec<Axis>,
    inner: Vec<Axis>,
}

/// How a table's piece lines up with the block.
pub struct Access {
    pub piece: usize,
    /// `None` if the piece is one entry, or the whole block.
    pub broadcast: Option<Broadcast>,
    pub is_worth_expanding: bool,
}

impl Loops {
    pub fn work(&self) -> usize {
        match self {
            Self::Listed(places) => places.len(),
            Self::Blocked(blocked) => blocked.work,
        }
    }

    /// The place of each product in each table.
    pub fn places(&self) -> Vec<[usize; 3]> {
        match self {
            Self::Listed(places) => places.iter().map(|place| place.map(usize::from)).collect(),
            Self::Blocked(blocked) => list_places(
                &[&blocked.outer[..], &blocked.inner].concat(),
                blocked.work,
                |stride| stride,
            ),
        }
    }

    /// `axes` are slowest first.
    pub fn new(axes: &[Axis]) -> Self {
        let work: usize = axes.iter().map(|axis| axis.size).product();
        if work <= MAX_LISTED {
            return Self::Listed(list_places(axes, work, |stride| stride as u8));
        }
        let size_in = |table: usize| {
            axes.iter()
                .filter(|axis| axis.strides[table] > 0)
                .map(|axis| axis.size)
                .product::<usize>()
        };
        let (sizes, runs) =
            ([0, 1, 2].map(size_in), [0, 1, 2].map(|table| Broadcast::run_of(axes, table).1));
        let expanded =
            |table: usize, block: usize, pieces: [usize; 3]| sizes[table] / pieces[table] * block;
        let is_worth_expanding = |expanded: usize| expanded <= MAX_EXPANDED.min(work / 4);

        // Grow the block by one axis at a time, and keep the one with the fewest cycles a product.
        let (mut block, mut pieces, mut best) = (1, [1; 3], (f64::INFINITY, 0, 1, [1; 3]));
        for (split, axis) in axes.iter().enumerate().rev() {
            if block > 1 && block * axis.size > MAX_BLOCK {
                break;
            }
            block *= axis.size;
            pieces = [0, 1, 2]
                .map(|table| pieces[table] * if axis.strides[table] > 0 { axis.size } else { 1 });
            let mut cycles = CYCLES_PER_BLOCK / block as f64 + block as f64 / work as f64;
            for table in (0..3).filter(|&table| pieces[table] != 1 && pieces[table] != block) {
                let expanded = expanded(table, block, pieces);
                let share =
                    if is_worth_expanding(expanded) { expanded as f64 / work as f64 } else { 0.8 };
                cycles += share * (0.3 + CYCLES_PER_RUN / runs[table] as f64);
            }
            if cycles < best.0 {
                best = (cycles, split, block, pieces);
            }
        }
        let (_, split, block, pieces) = best;
        let tables = [0, 1, 2].map(|table| {
            let broadcast = (pieces[table] != 1 && pieces[table] != block)
                .then(|| Broadcast::new(&axes[split..], table));
            let is_worth_expanding =
                broadcast.is_some() && is_worth_expanding(expanded(table, block, pieces));
            Access { piece: pieces[table], broadcast, is_worth_expanding }
        });
        let mut outer: Vec<Axis> = Vec::new();
        for &axis in &axes[..split] {
            match outer.last_mut() {
                Some(last) if last.strides == axis.strides.map(|stride| stride * axis.size) => {
                    *last = Axis { size: last.size * axis.size, ..axis };
                }
                _ => outer.push(axis),
            }
        }
        Self::Blocked(Box::new(Blocked {
            block,
            work,
            tables,
            outer,
            inner: axes[split..].to_vec(),
        }))
    }
}

fn list_places<T: Copy + Add<Output = T>>(
    axes: &[Axis],
    work: usize,
    narrow: impl Fn(usize) -> T,
) -> Vec<[T; 3]> {
    let mut places = Vec::with_capacity(work);
    places.push([narrow(0); 3]);
    for axis in axes.iter().rev() {
        let step = axis.strides.map(&narrow);
        for earlier in 0..places.len() * (axis.size - 1) {
            let [a, b, c] = places[earlier];
            places.push([a + step[0], b + step[1], c + step[2]]);
        }
    }
    places
}
