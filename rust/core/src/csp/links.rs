//! A model's tables and constraints, as each variable sees them.

use foldhash::HashMap;

use crate::math::random::{Rng, below};

/// Logarithms with a largest entry of 0, which equal tables share.
pub struct LogTable {
    pub logs: Box<[f64]>,
    /// A table is hard if any entry is forbidden, and soft if the others differ. It can be both.
    pub is_hard: bool,
    pub is_soft: bool,
}

/// A factor over two or more free variables.
pub struct TableFactor {
    /// Each variable with its stride.
    pub scope: Vec<(usize, usize)>,
    pub weights: usize,
}

/// A constraint over free variables.
pub enum GlobalConstraint {
    /// Each variable with its offset.
    AllDifferent(Vec<(usize, i64)>),
    Parity(Vec<usize>, bool),
}

/// A table over this variable and one other. It has a row for the other being unset, and then one
/// for each of its states.
#[derive(Clone, Copy)]
pub struct Pair {
    pub other: u32,
    pub start: usize,
}

impl Pair {
    /// Where the row for this state of the other variable starts, if rows have this length.
    #[inline(always)]
    pub fn row(&self, other_state: u32, length: usize) -> usize {
        self.start + other_state.wrapping_add(1) as usize * length
    }
}

#[derive(Default)]
pub struct VariableLinks {
    pub size: usize,
    /// Where the bits of its possible states start among the masks, and how many words they take.
    pub domain: usize,
    pub words: usize,
    /// The log weight of every allowed state, if that is always the same.
    pub flat: Option<f64>,
    /// An all-different has a bit for each sum of state and offset, of which a variable sees a
    /// window. This is where each of its windows starts: the bit for its state 0.
    pub windows: Vec<usize>,
    pub parities: Vec<usize>,
    /// Rows of allowed states among the masks, and of log weights among the rows.
    pub hard_pairs: Vec<Pair>,
    pub soft_pairs: Vec<Pair>,
    /// Wider tables, each with this variable's stride.
    pub hard_tables: Vec<(usize, usize)>,
    pub soft_tables: Vec<(usize, usize)>,
    /// All its scopes, and those through which it forbids states, other than parities.
    pub scopes: Vec<usize>,
    pub hard_scopes: Vec<usize>,
    /// The sizes of `hard_scopes` added up.
    pub reach: usize,
    /// About the nanoseconds to find a word of allowed states, and the log weight of one state.
    pub hard_cost: u64,
    pub soft_cost: u64,
}

impl VariableLinks {
    pub fn weigh_cost(&self) -> u64 {
        let states = if self.flat.is_some() { 0 } else { self.size as u64 };
        15 + self.hard_cost * self.words as u64 + (self.soft_cost + 6) * states
    }
}

#[derive(Default)]
pub struct Links {
    pub masks: Vec<u64>,
    pub rows: Vec<f64>,
    /// Those of the tables come first, in their order.
    pub scopes: Vec<Vec<u32>>,
    /// Each parity's scope, and whether it is odd.
    pub parities: Vec<(usize, bool)>,
    /// The scope of each all-different, with its variables' windows.
    pub all_different: Vec<(usize, Vec<usize>)>,
    pub soft_tables: Vec<usize>,
    /// The bits that all windows take.
    pub n_bits: usize,
}

impl Links {
    /// `fields` has the log weights of each variable's own states.
    pub fn new(
        fields: &[&[f64]],
        tables: &[TableFactor],
        weights: &[LogTable],
        constraints: &[GlobalConstraint],
    ) -> (Vec<VariableLinks>, Self) {
        let mut links = Self::default();
        let mut nodes: Vec<_> = fields
            .iter()
            .map(|field| {
                let (size, domain) = (field.len(), links.push_mask(field.iter().copied()));
                VariableLinks { size, domain, words: size.div_ceil(64), ..VariableLinks::default() }
            })
            .collect();
        links.add_tables(tables, weights, &mut nodes);
        for rule in constraints {
            match rule {
                GlobalConstraint::AllDifferent(members) => {
                    links.add_all_different(members, &mut nodes)
                }
                GlobalConstraint::Parity(members, is_odd) => {
                    let scope = links.add_scope(members.iter().copied(), false, &mut nodes);
                    members.iter().for_each(|&at| nodes[at].parities.push(links.parities.len()));
                    links.parities.push((scope, *is_odd));
                }
            }
        }
        for (node, field) in nodes.iter_mut().zip(fields) {
            let mut logs = field.iter().copied().filter(|log| log.is_finite());
            let is_soft = !(node.soft_pairs.is_empty() && node.soft_tables.is_empty());
            node.flat = logs.next().filter(|&first| !is_soft && logs.all(|log| log == first));
            let rules = node.windows.len() + node.parities.len();
            node.hard_cost =
                (4 + 2 * rules + node.hard_pairs.len() + 12 * node.hard_tables.len()) as u64;
            node.soft_cost =
                (2 + node.soft_pairs.len() * 3 / 2 + 6 * node.soft_tables.len()) as u64;
        }
        (nodes, links)
    }

    /// A random variable of a scope other than this member, unless that is the only one.
    #[inline]
    pub fn other_in(&self, scope: usize, member: usize, rng: &mut Rng) -> usize {
        let scope = &self.scopes[scope];
        match scope[below(rng, (scope.len() - 1).max(1))] as usize {
            same if same == member => scope[scope.len() - 1] as usize,
            other => other,
        }
    }

    fn add_tables(
        &mut self,
        tables: &[TableFactor],
        log_tables: &[LogTable],
        nodes: &mut [VariableLinks],
    ) {
        let mut views = HashMap::default();
        for (index, TableFactor { scope, weights }) in tables.iter().enumerate() {
            let (id, weights) = (*weights, &log_tables[*weights]);
            self.add_scope(scope.iter().map(|member| member.0), weights.is_hard, nodes);
            self.soft_tables.extend(weights.is_soft.then_some(index));
            for (place, &(variable, stride)) in scope.iter().enumerate() {
                if scope.len() > 2 {
                    let node = &mut nodes[variable];
                    node.hard_tables.extend(weights.is_hard.then_some((index, stride)));
                    node.soft_tables.extend(weights.is_soft.then_some((index, stride)));
                    continue;
                }
                let ((other, other_stride), size) = (scope[1 - place], nodes[variable].size);
                let (masks, rows) = *views.entry((id, size, stride)).or_insert_with(|| {
                    let starts = (self.masks.len(), self.rows.len());
                    let firsts = (0..nodes[other].size).map(|state| Some(state * other_stride));
                    for first in [None].into_iter().chain(firsts) {
                        let log = |state| first.map_or(0.0, |at| weights.logs[at + state * stride]);
                        if weights.is_hard {
                            self.push_mask((0..size).map(log));
                        }
                        if weights.is_soft {
                            self.rows.extend((0..size).map(log));
                        }
                    }
                    starts
                });
                let node = &mut nodes[variable];
                let pair = |start| Pair { other: other as u32, start };
                node.hard_pairs.extend(weights.is_hard.then(|| pair(masks)));
                node.soft_pairs.extend(weights.is_soft.then(|| pair(rows)));
            }
        }
    }

    /// Windows overlap as the offsets say, without the gaps between them that no state reaches.
    fn add_all_different(&mut self, members: &[(usize, i64)], nodes: &mut [VariableLinks]) {
        let mut members = members.to_vec();
        members.sort_by_key(|member| member.1);
        let scope = self.add_scope(members.iter().map(|member| member.0), true, nodes);
        let mut windows: Vec<usize> = Vec::new();
        for (place, &(variable, offset)) in members.iter().enumerate() {
            let window = windows.last().map_or(self.n_bits, |last| {
                self.n_bits.min(last + (offset - members[place - 1].1) as usize)
            });
            self.n_bits = self.n_bits.max(window + nodes[variable].size);
            nodes[variable].windows.push(window);
            windows.push(window);
        }
        self.all_different.push((scope, windows));
    }

    fn add_scope(
        &mut self,
        members: impl ExactSizeIterator<Item = usize> + Clone,
        is_hard: bool,
        nodes: &mut [VariableLinks],
    ) -> usize {
        let (scope, length) = (self.scopes.len(), members.len());
        self.scopes.push(members.clone().map(|member| member as u32).collect());
        for member in members {
            let node = &mut nodes[member];
            node.scopes.push(scope);
            if is_hard {
                node.hard_scopes.push(scope);
                node.reach += length;
            }
        }
        scope
    }

    fn push_mask(&mut self, logs: impl ExactSizeIterator<Item = f64>) -> usize {
        let start = self.masks.len();
        self.masks.resize(start + logs.len().div_ceil(64), 0);
        for (state, log) in logs.enumerate() {
            self.masks[start + state / 64] |= u64::from(log.is_finite()) << (state % 64);
        }
        start
    }
}
