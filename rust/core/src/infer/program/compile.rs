//! Laying out a tree's tables, and listing the steps forward and back.

use std::cmp::Reverse;

use super::loops::{Axis, Loops};
use super::memory::Allocator;
use super::{Choice, Goal, Leaf, ONE, Program, Slot, Step};
use crate::infer::layout::{axis, gather};
use crate::infer::plan::{Role, Tree};
use crate::infer::problem::Problem;

impl Program {
    pub fn new(
        problem: &Problem,
        roles: &[Role],
        tree: &Tree,
        sliced: &[usize],
        goal: Goal,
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
        };
        compiler.new_slot(Vec::new());
        compiler.forward(tree, &bottom_up);
        if goal == Goal::Marginals {
            compiler.backward();
        }
        Self { n_entries: compiler.allocator.end, ..compiler.program }
    }
}

struct Compiler<'a> {
    problem: &'a Problem,
    roles: &'a [Role],
    sliced: &'a [usize],
    ranks: Vec<usize>,
    /// Each variable's smallest table, which takes its evidence and gives its marginal.
    hosts: Vec<usize>,
    program: Program,
    allocator: Allocator,
    axes: Vec<Axis>,
}

impl Compiler<'_> {
    fn forward(&mut self, tree: &Tree, bottom_up: &[usize]) {
        let mut slot_of = vec![ONE; tree.nodes.len()];
        let has_maxima = self.roles.contains(&Role::Max);
        for &node in bottom_up {
            let mut inputs = match tree.nodes[node].children {
                Some(children) => children.map(|child| slot_of[child]),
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
            slot_of[node] = if is_ready { inputs[0] } else { self.contract(inputs, scope, is_max) };
            self.program.root = slot_of[node];
        }
        self.program.n_forward = self.program.steps.len();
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
            let stride = |variable| {
                strides[table.scope.iter().position(|&other| other == variable).unwrap_or(0)]
            };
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
        self.program.steps.push(Step::Load(leaf));
        slot
    }

    fn contract(&mut self, inputs: [usize; 2], scope: Vec<usize>, is_max: bool) -> usize {
        let result = self.new_slot(scope);
        let slots = [result, inputs[0], inputs[1]];
        let loops = self.new_loops(slots);
        self.program.steps.push(Step::Contract { loops, parts: [0, 1, 2], slots, is_max });
        match self.program.goal {
            Goal::Root => inputs.into_iter().for_each(|input| self.release(input)),
            Goal::Choices => self.program.choices.push(Choice { result, inputs, is_max }),
            Goal::Marginals => {}
        }
        result
    }

    /// Finds the derivative of the total by each table, from the root down. A table times its
    /// derivative is the joint mass of its variables.
    fn backward(&mut self) {
        let mut derivatives = vec![ONE; self.program.slots.len()];
        let mut is_wanted = vec![true; derivatives.len()];
        let mut hosted = vec![Vec::new(); derivatives.len()];
        is_wanted[ONE] = false;
        for step in &self.program.steps {
            if let Step::Load(leaf) = step {
                hosted[leaf.slot] = leaf.hosted.iter().map(|hosted| hosted.0).collect();
                is_wanted[leaf.slot] = !leaf.hosted.is_empty() || leaf.weights().extent.was_raised;
            }
        }
        self.program.pairs.push([self.program.root, ONE]);
        for index in (0..self.program.n_forward).rev() {
            let Step::Contract { loops, slots, .. } = self.program.steps[index] else { continue };
            let above = derivatives[slots[0]];
            for (part, other) in [(1, 2), (2, 1)] {
                let table = slots[part];
                if !is_wanted[table] {
                    continue;
                }
                let derivative = self.push_slot(self.program.slots[table].range.len(), Vec::new());
                let slots = [derivative, above, slots[other]];
                self.program.steps.push(Step::Contract {
                    loops,
                    parts: [part, 0, other],
                    slots,
                    is_max: false,
                });
                self.program.pairs.push([table, derivative]);
                derivatives[table] = derivative;
                for &variable in &hosted[table] {
                    let marginal = self.new_slot(vec![variable]);
                    let (loops, slots) =
                        (self.new_loops([marginal, table, table]), [marginal, table, derivative]);
                    self.program.steps.push(Step::Contract {
                        loops,
                        parts: [0, 1, 2],
                        slots,
                        is_max: false,
                    });
                    self.program.marginals[variable] = Some(marginal);
                }
                if !hosted[table].is_empty() {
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
