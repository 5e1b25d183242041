//! Elimination orders, by randomised minimum fill.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use rand::RngExt;

use crate::Run;
use crate::error::Result;
use crate::graph::Problem;
use crate::infer::tree::Role;
use crate::math::random::Rng;

/// The graph of a problem, part of the way through an elimination.
#[derive(Clone)]
pub struct Elimination<'a> {
    roles: &'a [Role],
    sizes: &'a [usize],
    /// What a variable counts for in the fill: 1, or its number of states.
    weights: Vec<f64>,
    /// Sorted.
    neighbours: Vec<Vec<u32>>,
    neighbour_weights: Vec<f64>,
    /// For each variable, the weight of the edges that eliminating it would add.
    fills: Vec<f64>,
    is_gone: Vec<bool>,
    pub order: Vec<usize>,
    /// The entries of all cliques so far.
    pub entries: f64,
    /// The most neighbours at an elimination so far.
    pub width: usize,
    /// Rough nanoseconds spent.
    pub effort: f64,
}

impl<'a> Elimination<'a> {
    pub fn new(
        problem: &Problem,
        sizes: &'a [usize],
        roles: &'a [Role],
        weigh_states: bool,
        run: &Run,
    ) -> Result<Self> {
        let n = sizes.len();
        let mut neighbours = vec![Vec::new(); n];
        for scope in problem.tables.iter().map(|table| &table.scope) {
            for &variable in scope {
                neighbours[variable].extend(
                    scope.iter().filter(|&&other| other != variable).map(|&other| other as u32),
                );
            }
        }
        for list in &mut neighbours {
            list.sort_unstable();
            list.dedup();
        }
        let weights: Vec<_> =
            sizes.iter().map(|&size| if weigh_states { size as f64 } else { 1.0 }).collect();
        let sum = |list: &Vec<u32>, power| {
            list.iter().map(|&other| weights[other as usize].powi(power)).sum::<f64>()
        };
        let neighbour_weights: Vec<_> = neighbours.iter().map(|list| sum(list, 1)).collect();
        // All pairs of neighbours, less those that an edge joins.
        let mut fills: Vec<_> =
            (0..n).map(|v| (neighbour_weights[v].powi(2) - sum(&neighbours[v], 2)) / 2.0).collect();
        let mut effort = 100.0 * n as f64;
        for a in 0..n {
            for b in neighbours[a].iter().map(|&b| b as usize).filter(|&b| b > a) {
                effort += for_each_common(&neighbours[a], &neighbours[b], |c| {
                    fills[c] -= weights[a] * weights[b]
                });
            }
            run.check()?;
        }
        let (is_gone, order) = (vec![false; n], Vec::with_capacity(n));
        Ok(Self {
            roles,
            sizes,
            weights,
            neighbours,
            neighbour_weights,
            fills,
            is_gone,
            order,
            entries: 0.0,
            width: 0,
            effort,
        })
    }

    /// Eliminates the summed variables that add no edge, which no order can improve on.
    pub fn take_free_steps(&mut self) {
        let mut stack: Vec<_> = (0..self.sizes.len()).rev().collect();
        while let Some(variable) = stack.pop() {
            if !self.is_gone[variable]
                && self.fills[variable] < 0.5
                && self.roles[variable] == Role::Sum
            {
                self.eliminate(variable, &mut stack);
            }
        }
    }

    /// Eliminates the rest, summed variables first. Each variable's fill is scaled by up to
    /// 1 + `noise`. Returns false as soon as the entries pass `most_entries`.
    pub fn finish(
        &mut self,
        noise: f64,
        most_entries: f64,
        rng: &mut Rng,
        run: &Run,
    ) -> Result<bool> {
        let n = self.sizes.len();
        let jitter: Vec<f64> = (0..n).map(|_| rng.random()).collect();
        let key = |this: &Self, v: usize| {
            let score = this.fills[v] * (1.0 + noise * jitter[v])
                + 1e-3 * (this.neighbour_weights[v] + jitter[v]);
            // Positive floats sort as their bits do.
            u64::from(this.roles[v] != Role::Sum) << 63
                | u64::from((score.max(0.0) as f32).to_bits()) << 32
                | v as u64
        };
        let is_wanted = |this: &Self, v: usize| !this.is_gone[v] && this.roles[v] != Role::Keep;
        let mut keys: Vec<_> = (0..n).map(|v| key(self, v)).collect();
        let mut heap: BinaryHeap<_> =
            (0..n).filter(|&v| is_wanted(self, v)).map(|v| Reverse(keys[v])).collect();
        let mut touched = Vec::new();
        self.effort += 40.0 * n as f64;
        while let Some(Reverse(top)) = heap.pop() {
            let variable = top as u32 as usize;
            if self.is_gone[variable] || keys[variable] != top {
                continue;
            }
            self.eliminate(variable, &mut touched);
            if self.entries > most_entries {
                return Ok(false);
            }
            for other in touched.drain(..) {
                let key = key(self, other);
                if is_wanted(self, other) && std::mem::replace(&mut keys[other], key) != key {
                    heap.push(Reverse(key));
                    self.effort += 30.0;
                }
            }
            run.check()?;
        }
        Ok(true)
    }

    /// Adds to `touched` the variables whose fill may have changed.
    fn eliminate(&mut self, variable: usize, touched: &mut Vec<usize>) {
        let clique = self.neighbours[variable].clone();
        let members = || clique.iter().map(|&member| member as usize);
        self.entries +=
            members().chain([variable]).map(|member| self.sizes[member] as f64).product::<f64>();
        self.width = self.width.max(clique.len());
        self.effort += 60.0 + 25.0 * clique.len() as f64;
        for (index, a) in members().enumerate() {
            for b in members().skip(index + 1) {
                if self.fills[variable] < 0.5 {
                    break;
                }
                self.effort += 6.0;
                if let Err(place) = self.neighbours[a].binary_search(&(b as u32)) {
                    self.join(a, b, place, touched);
                }
            }
        }
        for member in members() {
            // Its other neighbours outside the clique no longer need an edge to this variable.
            let inside =
                self.neighbour_weights[variable] - self.weights[member] + self.weights[variable];
            self.fills[member] -=
                self.weights[variable] * (self.neighbour_weights[member] - inside);
            self.neighbour_weights[member] -= self.weights[variable];
            let list = &mut self.neighbours[member];
            list.remove(list.partition_point(|&other| (other as usize) < variable));
        }
        touched.extend(members());
        self.neighbours[variable] = Vec::new();
        self.is_gone[variable] = true;
        self.order.push(variable);
    }

    /// Adds an edge. `place` is where `b` goes among the neighbours of `a`.
    fn join(&mut self, a: usize, b: usize, place: usize, touched: &mut Vec<usize>) {
        let Self { weights, fills, neighbours, .. } = self;
        let mut common_weight = 0.0;
        self.effort += 30.0
            + for_each_common(&neighbours[a], &neighbours[b], |c| {
                fills[c] -= weights[a] * weights[b];
                common_weight += weights[c];
                touched.push(c);
            });
        for (one, other) in [(a, b), (b, a)] {
            fills[one] += weights[other] * (self.neighbour_weights[one] - common_weight);
            self.neighbour_weights[one] += weights[other];
        }
        neighbours[a].insert(place, b as u32);
        let place = neighbours[b].partition_point(|&other| (other as usize) < a);
        neighbours[b].insert(place, a as u32);
    }
}

/// Visits what two sorted lists share, and returns the effort.
#[inline]
fn for_each_common(a: &[u32], b: &[u32], mut visit: impl FnMut(usize)) -> f64 {
    let (short, long) = if a.len() <= b.len() { (a, b) } else { (b, a) };
    if 8 * short.len() < long.len() {
        short
            .iter()
            .filter(|item| long.binary_search(item).is_ok())
            .for_each(|&item| visit(item as usize));
        return 15.0 * short.len() as f64;
    }
    let (mut i, mut j) = (0, 0);
    while let (Some(&x), Some(&y)) = (a.get(i), b.get(j)) {
        if x == y {
            visit(x as usize);
        }
        i += usize::from(x <= y);
        j += usize::from(y <= x);
    }
    4.0 * (i + j) as f64
}
