//! Choosing large blocks that are cheap to eliminate once the remaining variables are held fixed.

use std::cmp::Reverse;
use std::collections::{BTreeSet, BinaryHeap};

use rand::RngExt;

use crate::csp::CompiledModel;
use crate::math::random::Rng;

/// Sizes are kept as logarithms in whole numbers of this many to the bit, so that sums are exact.
const UNITS_PER_BIT: f64 = 256.0;

/// Which variables share a table, among those that are in no global constraint.
#[derive(Clone)]
pub struct Neighbourhoods {
    sets: Vec<Option<BTreeSet<u32>>>,
    /// The log of each variable's size, and of the table that eliminating it would take.
    own: Vec<u64>,
    table: Vec<u64>,
}

impl Neighbourhoods {
    pub fn new(model: &CompiledModel) -> Self {
        let nodes = model.nodes.iter();
        let sets =
            nodes.map(|at| (at.windows.is_empty() && at.parities.is_empty()).then(BTreeSet::new));
        let own: Vec<_> = model.sizes.iter().map(|&size| in_units(size)).collect();
        let mut graph = Self { sets: sets.collect(), table: own.clone(), own };
        model.links.scopes[..model.tables.len()].iter().for_each(|scope| graph.join(scope));
        graph
    }

    /// An order of elimination with no table of more than `max_entries`. Where none is left, a
    /// crowded variable is held fixed instead, by preference one with a low `times_held`.
    pub fn choose(
        mut self,
        max_entries: usize,
        times_held: &mut [u32],
        rng: &mut Rng,
    ) -> Vec<usize> {
        let n = self.sets.len();
        let noise: Vec<_> = (0..n).map(|_| rng.random_range(0..UNITS_PER_BIT as u64)).collect();
        let entry = |graph: &Self, at: usize| Reverse((graph.table[at] + noise[at], at));
        let (mut queue, mut order): (BinaryHeap<_>, _) =
            ((0..n).map(|at| entry(&self, at)).collect(), Vec::new());
        while let Some(next @ Reverse((_, cheapest))) = queue.pop() {
            let Some(set) = self.sets[cheapest].as_ref().filter(|_| next == entry(&self, cheapest))
            else {
                continue;
            };
            let neighbours = if self.table[cheapest] <= in_units(max_entries) {
                order.push(cheapest);
                let neighbours = self.remove(cheapest);
                self.join(&neighbours);
                neighbours
            } else {
                let candidates = set.iter().map(|&at| at as usize).chain([cheapest]);
                let mut merit = |at: usize| {
                    self.table[at] as f64 * rng.random_range(1.0..1.5)
                        / f64::from(1 + times_held[at])
                };
                let scored = candidates.map(|at| (merit(at), at));
                let held =
                    scored.max_by(|a, b| a.0.total_cmp(&b.0)).map_or(cheapest, |best| best.1);
                times_held[held] += 1;
                self.remove(held)
            };
            queue.extend(neighbours.into_iter().map(|at| entry(&self, at as usize)));
        }
        order
    }

    fn join(&mut self, members: &[u32]) {
        for &member in members {
            for &other in members {
                if other != member
                    && self.sets[other as usize].is_some()
                    && self.sets[member as usize].as_mut().is_some_and(|set| set.insert(other))
                {
                    self.table[member as usize] += self.own[other as usize];
                }
            }
        }
    }

    fn remove(&mut self, variable: usize) -> Vec<u32> {
        let neighbours: Vec<_> = self.sets[variable].take().into_iter().flatten().collect();
        for other in neighbours.iter().map(|&other| other as usize) {
            if let Some(set) = &mut self.sets[other] {
                set.remove(&(variable as u32));
            }
            self.table[other] -= self.own[variable];
        }
        neighbours
    }
}

fn in_units(size: usize) -> u64 {
    ((size as f64).log2() * UNITS_PER_BIT) as u64
}
