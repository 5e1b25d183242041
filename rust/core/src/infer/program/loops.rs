//! The loop nest of one contraction, worked out once for all three of its tables.
//!
//! All tables list their variables in one order. The last few variables of a contraction make its
//! *block*, which is then a contiguous piece of each table.

/// Up to this many products, a plain list of them beats any loop nest.
const MAX_LISTED: usize = 96;
const MAX_BLOCK: usize = 1024;
/// A table is expanded to whole blocks beforehand if that leaves it within the L2 cache.
const MAX_EXPANDED: usize = 1 << 14;

/// A variable's number of states and its stride in each table, 0 where the table lacks it.
#[derive(Clone, Copy)]
pub struct Axis {
    pub size: usize,
    pub strides: [usize; 3],
}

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
}

/// How a table's piece lines up with the block.
pub struct Access {
    pub piece: usize,
    /// Each product's place in the piece. Empty if the piece is one entry, or the whole block.
    pub map: Vec<u32>,
    pub is_worth_expanding: bool,
}

impl Loops {
    /// `axes` are slowest first.
    pub fn new(axes: &[Axis]) -> Self {
        let work: usize = axes.iter().map(|axis| axis.size).product();
        if work <= MAX_LISTED {
            let mut places = Vec::with_capacity(work);
            places.push([0; 3]);
            for axis in axes.iter().rev() {
                let step = axis.strides.map(|stride| stride as u8);
                let length = places.len();
                for earlier in 0..length * (axis.size - 1) {
                    let [a, b, c] = places[earlier];
                    places.push([a + step[0], b + step[1], c + step[2]]);
                }
            }
            return Self::Listed(places);
        }
        let size_in = |axes: &[Axis], table: usize| -> usize {
            axes.iter().filter(|axis| axis.strides[table] > 0).map(|axis| axis.size).product()
        };
        let block_from =
            |split: usize| axes[split..].iter().map(|axis| axis.size).product::<usize>();
        let is_worth_expanding = |split: usize, table| {
            size_in(&axes[..split], table) * block_from(split) <= MAX_EXPANDED.min(work / 4)
        };
        // Cycles for each product: the overhead of a block, and a look-up for each partial piece.
        let cycles = |&split: &usize| {
            let block = block_from(split);
            let look_up = |table| match size_in(&axes[split..], table) {
                piece if piece == 1 || piece == block => 0.0,
                _ => (size_in(&axes[..split], table) as f64 * block as f64 / work as f64)
                    .max(if is_worth_expanding(split, table) { 0.0 } else { 0.7 }),
            };
            (1000.0
                * (45.0 / block as f64
                    + (0..3).map(look_up).sum::<f64>()
                    + 2.0 * block as f64 / work as f64)) as u64
        };
        let splits = (0..axes.len())
            .filter(|&split| split + 1 == axes.len() || block_from(split) <= MAX_BLOCK);
        let split = splits.min_by_key(cycles).unwrap_or(0);

        let (block, inner) = (block_from(split), &axes[split..]);
        let tables = [0, 1, 2].map(|table| {
            let (piece, mut map) = (size_in(inner, table), Vec::new());
            if piece != 1 && piece != block {
                map.reserve(block);
                map.push(0);
                for axis in inner.iter().rev() {
                    for earlier in 0..map.len() * (axis.size - 1) {
                        map.push(map[earlier] + axis.strides[table] as u32);
                    }
                }
            }
            Access {
                piece,
                is_worth_expanding: !map.is_empty() && is_worth_expanding(split, table),
                map,
            }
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
        Self::Blocked(Box::new(Blocked { block, work, tables, outer }))
    }
}
