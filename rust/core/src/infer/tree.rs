//! A tree of pairwise contractions, with the problem's tables as its leaves.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::cost;
use crate::graph::Problem;

/// Whether a variable is summed out, maximised out, or kept in the result.
#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    Sum,
    Max,
    Keep,
}

/// The shape of a tree alone, which also fits the problems that other evidence leaves.
#[derive(Clone, Default)]
pub struct Skeleton {
    /// The tables' ids, rising.
    leaves: Vec<usize>,
    /// The children of each node after the leaves. Each comes after its children.
    merges: Vec<[usize; 2]>,
}

#[derive(Clone)]
pub struct Node {
    pub children: Option<[usize; 2]>,
    /// The variables that are left, in no order. A leaf has already lost those of its table alone.
    pub scope: Vec<usize>,
    pub size: f64,
    /// The products that the contraction takes.
    pub work: f64,
}

#[derive(Clone)]
pub struct Tree {
    /// The leaves come first, in the order of the tables, and the root last.
    pub nodes: Vec<Node>,
}

impl Tree {
    /// Bucket elimination, with the two smallest tables of a bucket always merged first.
    pub fn from_order(problem: &Problem, roles: &[Role], order: &[usize]) -> Self {
        let mut builder = Builder::new(problem, roles);
        let mut positions = vec![order.len(); roles.len()];
        order.iter().enumerate().for_each(|(position, &variable)| positions[variable] = position);
        let mut buckets = vec![BinaryHeap::new(); order.len() + 1];
        let entry =
            |builder: &Builder, node: usize| Reverse((builder.nodes[node].size.to_bits(), node));
        let bucket_of = |builder: &Builder, node: usize| {
            builder.nodes[node]
                .scope
                .iter()
                .map(|&variable| positions[variable])
                .min()
                .unwrap_or(order.len())
        };
        for leaf in 0..problem.tables.len() {
            buckets[bucket_of(&builder, leaf)].push(entry(&builder, leaf));
        }
        for position in 0..buckets.len() {
            let mut bucket = std::mem::take(&mut buckets[position]);
            while let Some(Reverse((_, first))) = bucket.pop() {
                if let Some(Reverse((_, second))) = bucket.pop() {
                    let merged = builder.merge(first, second);
                    bucket.push(entry(&builder, merged));
                } else if position < order.len() {
                    buckets[bucket_of(&builder, first).max(position + 1)]
                        .push(entry(&builder, first));
                }
            }
        }
        Self { nodes: builder.nodes }
    }

    /// Follows a skeleton as far as its tables are the problem's, and merges any others last.
    pub fn from_skeleton(problem: &Problem, roles: &[Role], skeleton: &Skeleton) -> Self {
        let mut builder = Builder::new(problem, roles);
        let (mut standing_for, mut loose) = (vec![None; skeleton.leaves.len()], Vec::new());
        for (leaf, table) in problem.tables.iter().enumerate() {
            match skeleton.leaves.binary_search(&table.id) {
                Ok(place) => standing_for[place] = Some(leaf),
                Err(_) => loose.push(leaf),
            }
        }
        for &[left, right] in &skeleton.merges {
            standing_for.push(match (standing_for[left], standing_for[right]) {
                (Some(left), Some(right)) => Some(builder.merge(left, right)),
                (left, right) => left.or(right),
            });
        }
        loose
            .into_iter()
            .chain(standing_for.pop().flatten())
            .reduce(|left, right| builder.merge(left, right));
        Self { nodes: builder.nodes }
    }

    pub fn skeleton(&self, problem: &Problem) -> Skeleton {
        let n_leaves = problem.tables.len();
        let (mut numbers, mut merges): (Vec<_>, _) = ((0..self.nodes.len()).collect(), Vec::new());
        for node in self.bottom_up() {
            if let Some(children) = self.nodes[node].children {
                numbers[node] = n_leaves + merges.len();
                merges.push(children.map(|child| numbers[child]));
            }
        }
        Skeleton { leaves: problem.tables.iter().map(|table| table.id).collect(), merges }
    }

    /// The nodes depth first, each after its children.
    pub fn bottom_up(&self) -> Vec<usize> {
        let (mut order, mut stack) =
            (Vec::with_capacity(self.nodes.len()), Vec::from_iter(self.nodes.len().checked_sub(1)));
        while let Some(node) = stack.pop() {
            order.push(node);
            stack.extend(self.nodes[node].children.into_iter().flatten());
        }
        order.reverse();
        order
    }

    /// The cost of the arithmetic, which is the part that a better tree can save.
    pub fn cost(&self) -> f64 {
        self.nodes.iter().map(|node| cost::contraction(node.work, node.size)).sum()
    }

    /// The variables that a node's contraction runs over.
    pub fn inputs<'a>(
        &'a self,
        node: usize,
        problem: &'a Problem,
    ) -> impl Iterator<Item = usize> + 'a {
        let (left, right): (&[usize], &[usize]) = match self.nodes[node].children {
            Some([left, right]) => (&self.nodes[left].scope, &self.nodes[right].scope),
            None => (&problem.tables[node].scope, &[]),
        };
        left.iter().chain(right.iter().filter(|variable| !left.contains(variable))).copied()
    }
}

struct Builder<'a> {
    problem: &'a Problem,
    roles: &'a [Role],
    nodes: Vec<Node>,
    /// For each variable, the nodes without a parent that have it.
    holders: Vec<usize>,
}

impl<'a> Builder<'a> {
    fn new(problem: &'a Problem, roles: &'a [Role]) -> Self {
        let mut holders = vec![0; roles.len()];
        problem
            .tables
            .iter()
            .flat_map(|table| &table.scope)
            .for_each(|&variable| holders[variable] += 1);
        let mut builder =
            Self { problem, roles, nodes: Vec::with_capacity(2 * problem.tables.len()), holders };
        for table in &problem.tables {
            builder.push(None, table.scope.clone());
        }
        builder
    }

    fn merge(&mut self, left: usize, right: usize) -> usize {
        let (first, second) = (&self.nodes[left].scope, &self.nodes[right].scope);
        let mut inputs = Vec::with_capacity(first.len() + second.len());
        inputs.extend(first);
        for &variable in second {
            match first.contains(&variable) {
                true => self.holders[variable] -= 1,
                false => inputs.push(variable),
            }
        }
        self.push(Some([left, right]), inputs)
    }

    /// A variable goes once no other node has it, but no maximum is taken while a sum is still open.
    fn push(&mut self, children: Option<[usize; 2]>, mut scope: Vec<usize>) -> usize {
        let size = |scope: &[usize]| {
            scope.iter().map(|&variable| self.problem.size(variable) as f64).product()
        };
        let work = size(&scope);
        let is_done =
            |variable: usize, role| self.holders[variable] == 1 && self.roles[variable] == role;
        scope.retain(|&variable| !is_done(variable, Role::Sum));
        if scope.iter().all(|&variable| self.roles[variable] != Role::Sum) {
            scope.retain(|&variable| !is_done(variable, Role::Max));
        }
        self.nodes.push(Node { children, size: size(&scope), scope, work });
        self.nodes.len() - 1
    }
}
