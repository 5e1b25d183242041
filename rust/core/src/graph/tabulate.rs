//! Turning constraints over many variables into small tables.

use std::collections::BTreeMap;
use std::sync::Arc;

use foldhash::HashMap;

use super::model::{Constraint, Factor, FactorGraph};
use crate::error::{Limit, Remedy, Resource, Result};

/// The most entries in the tables that stand for a graph's constraints.
const MAX_ENTRIES: f64 = (1u64 << 26) as f64;
/// A parity over this many variables or fewer is one table.
const PARITY_TABLE_WIDTH: usize = 6;
/// Eliminating pairs builds a table over the whole scope. Up to this many bits, that is cheap.
const CHEAP_CLIQUE_BITS: f64 = 27.0;

impl FactorGraph {
    /// The same distribution with small tables for the constraints, and without names. Any further
    /// variables come last, and are binary functions of the others.
    pub(crate) fn tabulated(&self) -> Result<Self> {
        self.tabulated_with(self.constraints(), MAX_ENTRIES)
    }

    /// [`Self::tabulated`] with only these constraints, if they need no more than so many entries.
    pub(crate) fn tabulated_with<'a>(
        &self,
        constraints: impl IntoIterator<Item = &'a Constraint>,
        max_entries: f64,
    ) -> Result<Self> {
        let graph = self.factors_only();
        let mut tables = Tabulator { graph, shared: HashMap::default(), entries: 0.0, max_entries };
        for constraint in constraints {
            match constraint {
                Constraint::AllDifferent { scope, offsets } => tables.all_different(scope, offsets),
                Constraint::Parity { scope, is_odd } => tables.parity(scope, *is_odd),
            }?;
        }
        Ok(tables.graph)
    }
}

/// What a table allows.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Relation {
    /// The first state plus this is not the second.
    Apart(i64),
    /// The states add up to an odd number, or an even one.
    Parity(bool),
    /// The last variable counts the earlier use, if given, and the first being in this state.
    Uses(usize),
}

impl Relation {
    fn allows(self, states: &[usize]) -> bool {
        let last = states.len().saturating_sub(1);
        match self {
            Self::Apart(shift) => states[0] as i64 + shift != states[1] as i64,
            Self::Parity(is_odd) => states.iter().sum::<usize>() % 2 == usize::from(is_odd),
            Self::Uses(state) => {
                usize::from(states[0] == state) + states[1..last].iter().sum::<usize>()
                    == states[last]
            }
        }
    }
}

struct Tabulator {
    graph: FactorGraph,
    shared: HashMap<(Relation, Vec<usize>), Arc<[f64]>>,
    entries: f64,
    max_entries: f64,
}

impl Tabulator {
    /// Each piece passes its own parity on to the next through a new variable.
    fn parity(&mut self, mut rest: &[usize], is_odd: bool) -> Result<()> {
        let mut piece = Vec::new();
        while piece.len() + rest.len() > PARITY_TABLE_WIDTH {
            let carry = self.new_bit();
            let (taken, left) = rest.split_at(3 - piece.len());
            self.add([&piece, taken, &[carry]].concat(), Relation::Parity(false))?;
            (piece, rest) = (vec![carry], left);
        }
        self.add([&piece, rest].concat(), Relation::Parity(is_odd))
    }

    /// A table for each pair, unless a chain of "already used" bits for each value is narrower.
    fn all_different(&mut self, scope: &[usize], offsets: &[i32]) -> Result<()> {
        let members: Vec<_> = (scope.iter().zip(offsets))
            .map(|(&member, &offset)| (member, i64::from(offset), self.graph.cardinalities[member]))
            .collect();
        let clique_bits: f64 = members.iter().map(|member| (member.2 as f64).log2()).sum();
        let first = members.iter().map(|member| member.1).min().unwrap_or(0);
        let end = members.iter().map(|member| member.1 + member.2 as i64).max().unwrap_or(0);
        if clique_bits <= CHEAP_CLIQUE_BITS.max((end - first) as f64) {
            for (place, &(right, right_offset, _)) in members.iter().enumerate() {
                for &(left, left_offset, _) in &members[..place] {
                    self.add(vec![left, right], Relation::Apart(left_offset - right_offset))?;
                }
            }
            return Ok(());
        }
        let mut used = BTreeMap::new();
        for (variable, offset, size) in members {
            for state in 0..size {
                let after = self.new_bit();
                let before = used.insert(offset + state as i64, after);
                let scope = [variable].into_iter().chain(before).chain([after]).collect();
                self.add(scope, Relation::Uses(state))?;
            }
        }
        // With no value to spare, each is used. Saying so lets evidence rule out more.
        if used.len() == scope.len() {
            used.into_values().try_for_each(|bit| self.add(vec![bit], Relation::Parity(true)))?;
        }
        Ok(())
    }

    fn new_bit(&mut self) -> usize {
        self.graph.cardinalities.push(2);
        self.graph.cardinalities.len() - 1
    }

    fn add(&mut self, scope: Vec<usize>, relation: Relation) -> Result<()> {
        let size = self.graph.table_size(&scope)?;
        // A table's own records weigh as much as some entries.
        self.entries += size as f64 + 16.0;
        if self.entries > self.max_entries {
            let reason = format!(
                "as tables, the constraints need more entries than the limit of {}",
                self.max_entries
            );
            return Err(Limit::new(Resource::Size, reason)
                .needed(self.entries)
                .allowed(self.max_entries)
                .advise(&[Remedy::KeepConstraints]));
        }
        let sizes = scope.iter().map(|&variable| self.graph.cardinalities[variable]).collect();
        let values = self.shared.entry((relation, sizes)).or_insert_with_key(|(_, sizes)| {
            let mut states = vec![0; sizes.len()];
            let weigh = |mut entry: usize| {
                for (state, size) in states.iter_mut().zip(sizes).rev() {
                    (*state, entry) = (entry % size, entry / size);
                }
                f64::from(relation.allows(&states))
            };
            (0..size).map(weigh).collect()
        });
        self.graph.factors.push(Factor { scope, values: values.clone(), is_log: false });
        Ok(())
    }
}
