//! Laying out a tree's tables, and listing the steps forward and back.

use std::cmp::Reverse;

use foldhash::HashMap;

use super::broadcast::Axis;
use super::leaf::Leaf;
use super::loops::Loops;
use super::memory::Allocator;
use super::{Choice, Goal, Instruction, ONE, Program, Slot};
use crate::graph::Problem;
use crate::infer::tree::{Role, Tree};
use crate::math::strides::{axis, gather, stride_of};

impl Program {
    /// With `region_size`, marginals keep only one table for about so many entries, and compute the
    /// others again on the way back.
    pub fn new(
        problem: &Problem,
        roles: &[Role],
        tree: &Tree,
        sliced: &[usize],
        goal: Goal,
        region_size: Option<usize>,
    ) -> Self {
        let n = roles.len();
        let bottom_up = tree.bottom_up();
        // The variables that stay longest vary fastest, so that sums run over whole blocks.
        let mut ranks = vec![0; n];
        for (position, &node) in bottom_up.iter().enumerate() {
            if node < problem.tables.len() {
                problem.tables[node]
                    .scope
                    .iter()
                    .for_each(|&variable| ranks[variable] = position * n + variable);
            }
            tree.nodes[node]
                .scope
                .iter()
                .for_each(|&variable| ranks[variable] = position * n + variable);
        }
        let mut hosts = vec![usize::MAX; n];
        let mut by_size: Vec<_> = (0..problem.tables.len()).collect();
        by_size.sort_by_key(|&table| Reverse(problem.tables[table].values.len()));
        for table in by_size {
            problem.tables[table].scope.iter().for_each(|&variable| hosts[variable] = table);
        }
        let program = Self {
            goal,
            slots: Vec::with_capacity(2 * tree.nodes.len() + n),
            sliced: sliced.iter().map(|&variable| (variable, problem.size(variable))).collect(),
            root: ONE,
            marginals: vec![None; n],
            choices: Vec::new(),
            steps: Vec::with_capacity(2 * tree.nodes.len() + n),
            n_forward: 0,
            loops: Vec::with_capacity(tree.nodes.len()),
            pairs: Vec::new(),
            n_entries: 0,
        };
        let mut compiler = Compiler {
            problem,
            roles,
            sliced,
            ranks,
            hosts,
            program,
            allocator: Allocator::default(),
            axes: Vec::new(),
            slot_of: vec![ONE; tree.nodes.len()],
            derivatives: Vec::new(),
            is_kept: Vec::new(),
        };
        compiler.new_slot(Vec::new());
        let regions =
            region_size.map_or(Vec::new(), |size| compiler.regions(tree, &bottom_up, size));
        let mut is_top = vec![goal != Goal::Root && regions.is_empty(); tree.nodes.len()];
        regions.iter().for_each(|region| is_top[region[region.len() - 1]] = true);
        compiler.program.root = compiler.forward(tree, &bottom_up, |node| is_top[node]);
        compiler.program.n_forward = compiler.program.steps.len();
        if goal == Goal::Marginals {
            compiler.program.pairs.push([compiler.program.root, ONE]);
            if regions.is_empty() {
                compiler.backward(0);
            }
            for region in &regions {
                let (first_step, kept) =
                    (compiler.program.steps.len(), compiler.slot_of[region[region.len() - 1]]);
                let again = compiler.forward(tree, region, |_| true);
                compiler.derivatives[again] = compiler.derivatives[kept];
                compiler.release(again);
                compiler.backward(first_step);
            }
        }
        Self { n_entries: compiler.allocator.end, ..compiler.program }
    }
}

struct Compiler<'a> {
    problem: &'a Problem,
    roles: &'a [Role],
    sliced: &'a [usize],
    ranks: Vec<usize>,
    /// Each variable's host: its smallest table, which takes its evidence and gives its marginal.
    hosts: Vec<usize>,
    program: Program,
    allocator: Allocator,
    axes: Vec<Axis>,
    /// Each node's latest table.
    slot_of: Vec<usize>,
    /// For each slot, the slot of its derivative, and whether it must outlive its use on the way up.
    derivatives: Vec<usize>,
    is_kept: Vec<bool>,
}

impl Compiler<'_> {
    /// Cuts the tree into regions of about `size` entries. Each lists its nodes from the bottom up,
    /// and comes before the regions below it.
    fn regions(&self, tree: &Tree, bottom_up: &[usize], size: usize) -> Vec<Vec<usize>> {
        let entries = |scope: &[usize]| {
            self.in_order(scope)
                .iter()
                .map(|&variable| self.problem.size(variable))
                .product::<usize>()
        };
        let (mut open, mut is_top) = (vec![0; tree.nodes.len()], vec![false; tree.nodes.len()]);
        for &node in bottom_up {
            let below = match tree.nodes[node].children {
                Some([left, right]) => open[left] + open[right],
                None => entries(&self.problem.tables[node].scope),
            };
            let total = below + entries(&tree.nodes[node].scope);
            is_top[node] = total >= size && tree.nodes[node].children.is_some();
            open[node] = if is_top[node] { 0 } else { total };
        }
        let (mut regions, mut region_of) = (Vec::new(), vec![0; tree.nodes.len()]);
        for &node in bottom_up.iter().rev() {
            if is_top[node] || regions.is_empty() {
                region_of[node] = regions.len();
                regions.push(Vec::new());
            }
            regions[region_of[node]].push(node);
            tree.nodes[node]
                .children
                .into_iter()
                .flatten()
                .for_each(|child| region_of[child] = region_of[node]);
        }
        regions.iter_mut().for_each(|region| region.reverse());
        regions
    }

    /// Returns the last node's slot. The tables of nodes that are not kept are freed once used.
    fn forward(&mut self, tree: &Tree, nodes: &[usize], is_kept: impl Fn(usize) -> bool) -> usize {
        let has_maxima = self.roles.contains(&Role::Max);
        for &node in nodes {
            let first_slot = self.program.slots.len();
            let mut inputs = match tree.nodes[node].children {
                Some(children) => children.map(|child| self.slot_of[child]),
                None => [self.load(node), ONE],
            };
            let scope = self.in_order(&tree.nodes[node].scope);
            let mut is_max = false;
            if has_maxima {
                let all = self.in_order(&tree.inputs(node, self.problem).collect::<Vec<_>>());
                let goes = |role| {
                    all.iter()
                        .any(|variable| self.roles[*variable] == role && !scope.contains(variable))
                };
                is_max = goes(Role::Max);
                if is_max && goes(Role::Sum) {
                    let after_sums = all
                        .into_iter()
                        .filter(|&variable| self.roles[variable] != Role::Sum)
                        .collect();
                    inputs = [self.contract(inputs, after_sums, false), ONE];
                }
            }
            let is_ready =
                inputs[1] == ONE && self.program.slots[inputs[0]].scope.len() == scope.len();
            self.slot_of[node] =
                if is_ready { inputs[0] } else { self.contract(inputs, scope, is_max) };
            self.is_kept[first_slot..].fill(is_kept(node));
            for input in inputs {
                if !is_ready && !self.is_kept[input] {
                    self.release(input);
                }
            }
        }
        nodes.last().map_or(ONE, |&node| self.slot_of[node])
    }

    fn load(&mut self, index: usize) -> usize {
        let table = &self.problem.tables[index];
        let scope = self.in_order(&table.scope);
        let places =
            || (0..self.sliced.len()).filter(|&place| table.scope.contains(&self.sliced[place]));
        let layout: Vec<_> =
            places().map(|place| self.sliced[place]).chain(scope.iter().copied()).collect();
        let values = if layout == table.scope {
            table.values.clone()
        } else {
            let strides = self.problem.strides(&table.scope);
            let stride = |variable| stride_of(variable, &table.scope, &strides);
            let axes: Vec<_> = layout
                .iter()
                .map(|&variable| axis(self.problem.size(variable), stride(variable)))
                .collect();
            gather(&table.values, 0, &axes).into()
        };
        let strides = self.problem.strides(&layout);
        let hosted = scope
            .iter()
            .zip(&strides[layout.len() - scope.len()..])
            .filter(|pair| self.hosts[*pair.0] == index);
        let hosted = hosted
            .map(|(&variable, &stride)| (variable, stride, self.problem.size(variable)))
            .collect();
        let sliced = places().zip(strides).collect();
        let slot = self.new_slot(scope);
        let leaf = Leaf {
            slot,
            values,
            is_log: table.is_log,
            sliced,
            hosted,
            weights: Default::default(),
        };
        self.program.steps.push(Instruction::Load(leaf));
        slot
    }

    fn contract(&mut self, inputs: [usize; 2], scope: Vec<usize>, is_max: bool) -> usize {
        let result = self.new_slot(scope);
        let slots = [result, inputs[0], inputs[1]];
        let loops = self.new_loops(slots);
        self.program.steps.push(Instruction::Contract { loops, parts: [0, 1, 2], slots, is_max });
        if self.program.goal == Goal::Choices {
            self.program.choices.push(Choice { result, inputs, is_max });
        }
        result
    }

    /// Finds the derivative of the total by each table, from the root down. A table times its
    /// derivative is the joint mass of its variables.
    fn backward(&mut self, first_step: usize) {
        // The variables that each loaded table hosts, or `None` if its derivative is of no use.
        let mut leaves = HashMap::default();
        leaves.insert(ONE, None);
        for step in &self.program.steps[first_step..] {
            if let Instruction::Load(leaf) = step {
                let is_wanted = !leaf.hosted.is_empty() || leaf.weights().extent.was_raised;
                leaves.insert(
                    leaf.slot,
                    is_wanted.then(|| leaf.hosted.iter().map(|hosted| hosted.0).collect()),
                );
            }
        }
        for index in (first_step..self.program.steps.len()).rev() {
            let Instruction::Contract { loops, slots, .. } = self.program.steps[index] else {
                continue;
            };
            let above = self.derivatives[slots[0]];
            for (part, other) in [(1, 2), (2, 1)] {
                let table = slots[part];
                let Some(hosted) = leaves.get(&table).cloned().unwrap_or(Some(Vec::new())) else {
                    continue;
                };
                let derivative = self.push_slot(self.program.slots[table].range.len(), Vec::new());
                let slots = [derivative, above, slots[other]];
                self.program.steps.push(Instruction::Contract {
                    loops,
                    parts: [part, 0, other],
                    slots,
                    is_max: false,
                });
                self.program.pairs.push([table, derivative]);
                self.derivatives[table] = derivative;
                for &variable in &hosted {
                    let marginal = self.new_slot(vec![variable]);
                    let (loops, slots) =
                        (self.new_loops([marginal, table, table]), [marginal, table, derivative]);
                    self.program.steps.push(Instruction::Contract {
                        loops,
                        parts: [0, 1, 2],
                        slots,
                        is_max: false,
                    });
                    self.program.marginals[variable] = Some(marginal);
                }
                if !hosted.is_empty() {
                    self.release(derivative);
                }
            }
            [above, slots[1], slots[2]].into_iter().for_each(|slot| self.release(slot));
        }
    }

    fn in_order(&self, variables: &[usize]) -> Vec<usize> {
        let mut scope = variables.to_vec();
        scope.retain(|variable| !self.sliced.contains(variable));
        scope.sort_unstable_by_key(|&variable| self.ranks[variable]);
        scope
    }

    fn new_slot(&mut self, scope: Vec<usize>) -> usize {
        self.push_slot(scope.iter().map(|&variable| self.problem.size(variable)).product(), scope)
    }

    fn push_slot(&mut self, length: usize, scope: Vec<usize>) -> usize {
        self.derivatives.push(ONE);
        self.is_kept.push(false);
        self.program.slots.push(Slot { range: self.allocator.take(length), scope });
        self.program.slots.len() - 1
    }

    fn release(&mut self, slot: usize) {
        self.allocator.release(self.program.slots[slot].range.clone());
    }

    /// Merges the three scopes, from the fastest variable up.
    fn new_loops(&mut self, slots: [usize; 3]) -> usize {
        let (mut scopes, mut next_strides) =
            (slots.map(|slot| &self.program.slots[slot].scope[..]), [1; 3]);
        self.axes.clear();
        while let Some(&variable) = scopes
            .iter()
            .filter_map(|scope| scope.last())
            .max_by_key(|&&variable| self.ranks[variable])
        {
            let mut axis = Axis { size: self.problem.size(variable), strides: [0; 3] };
            for table in 0..3 {
                if let Some(rest) = scopes[table].strip_suffix(&[variable]) {
                    (scopes[table], axis.strides[table]) = (rest, next_strides[table]);
                    next_strides[table] *= axis.size;
                }
            }
            self.axes.push(axis);
        }
        self.axes.reverse();
        self.program.loops.push(Loops::new(&self.axes));
        self.program.loops.len() - 1
    }
}
