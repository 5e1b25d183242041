//! How threads learn what is still worth scoring, and hand in what they find.

use std::sync::Mutex;

use super::rebased::RebasedData;
use super::scored::minority;
use super::selection::{Selection, Shortlist};
use super::{Operator, Scored};
use crate::run::lock;

/// Candidates that a thread collects before it takes the lock.
const MAX_PENDING: usize = 64;

/// What all threads of a pass have found.
pub struct Findings<const L: usize> {
    pub selection: Selection<L>,
    pub shortlist: Option<Shortlist<L>>,
    /// Rises whenever the selection changes.
    version: u64,
}

impl<const L: usize> Findings<L> {
    pub fn new(selection: Selection<L>, shortlist: Option<Shortlist<L>>) -> Mutex<Self> {
        Mutex::new(Self { selection, shortlist, version: 1 })
    }
}

/// One thread's copy of the *limits*: how biased each set must be to enter the [`Findings`]. A stale
/// copy costs time but changes no result: what loses to an earlier basis loses to every later one.
pub struct PruningBounds<'a, const L: usize> {
    findings: &'a Mutex<Findings<L>>,
    rebased: &'a RebasedData<'a, L>,
    version: u64,
    elements: Vec<Scored<L>>,
    /// Each variable as a set of positions in `elements`.
    coordinates: Vec<Operator<L>>,
    /// Indexed by [`Operator::end`] of some coordinates.
    limits: Vec<u64>,
    variable_limits: Vec<u64>,
    /// The most columns in an element or a variable.
    longest: usize,
    shortlist_cutoff: Option<u64>,
    pending: Vec<Scored<L>>,
}

impl<'a, const L: usize> PruningBounds<'a, L> {
    pub fn new(findings: &'a Mutex<Findings<L>>, rebased: &'a RebasedData<'a, L>) -> Self {
        let mut bounds = Self {
            findings,
            rebased,
            version: 0,
            elements: Vec::new(),
            coordinates: Vec::new(),
            limits: Vec::new(),
            variable_limits: Vec::new(),
            longest: 0,
            shortlist_cutoff: None,
            pending: Vec::new(),
        };
        bounds.synchronise();
        bounds
    }

    /// Each variable's coordinates in the best basis. Those of a set are their XOR.
    #[inline(always)]
    pub fn coordinates(&self) -> &[Operator<L>] {
        &self.coordinates
    }

    /// The largest minority at which a set with these coordinates is still of interest.
    #[inline(always)]
    pub fn limit(&self, coordinates: Operator<L>) -> u64 {
        self.limits[coordinates.end()]
    }

    /// The limit of each variable. That of an XOR is at most the larger of its parts' limits.
    #[inline(always)]
    pub fn variable_limits(&self) -> &[u64] {
        &self.variable_limits
    }

    /// A limit that holds for every set of variables up to `last`.
    #[inline(always)]
    pub fn limit_up_to(&self, last: usize) -> u64 {
        let own = self.rebased.variables[last].minority.max(self.shortlist_cutoff.unwrap_or(0));
        own.min(self.limits[self.elements.len()])
    }

    /// Whether an operator with this many columns is of no interest when exactly at its limit.
    #[inline(always)]
    pub fn loses_ties(&self, order: usize) -> bool {
        order > self.longest && self.shortlist_cutoff.is_none()
    }

    /// Hands in a set that is 1 on `count` of the rebased rows.
    #[inline(always)]
    pub fn offer(&mut self, set: Operator<L>, count: u64) {
        let coordinates = set.substitute(&self.coordinates);
        if set.is_empty() || minority(count, self.rebased.rows.total) > self.limit(coordinates) {
            return;
        }
        let candidate = self.rebased.scored(set, count);
        if self.shortlist_cutoff.is_some() || candidate < self.elements[coordinates.end() - 1] {
            self.pending.push(candidate);
            if self.pending.len() >= MAX_PENDING {
                self.synchronise();
            }
        }
    }

    /// Passes on what is pending and catches up with the other threads. Every task ends with this.
    pub fn synchronise(&mut self) {
        self.pending.sort_unstable();
        let findings = &mut *lock(self.findings);
        for candidate in self.pending.drain(..) {
            findings.version += u64::from(findings.selection.offer(candidate));
            if let Some(shortlist) = &mut findings.shortlist {
                shortlist.offer(candidate);
            }
        }
        let cutoff = findings.shortlist.as_ref().map(|shortlist| shortlist.cutoff);
        if (self.version, self.shortlist_cutoff) == (findings.version, cutoff) {
            return;
        }
        (self.version, self.shortlist_cutoff) = (findings.version, cutoff);
        let selection = &findings.selection;
        self.elements = selection.elements().to_vec();
        let variables = self.rebased.variables.iter();
        let orders = variables.clone().chain(&self.elements).map(|scored| scored.operator.order());
        self.longest = orders.max().unwrap_or(0);
        self.coordinates =
            variables.map(|variable| selection.coordinates(variable.operator)).collect();
        let minorities =
            std::iter::once(0).chain(self.elements.iter().map(|element| element.minority));
        self.limits = minorities.map(|limit| limit.max(cutoff.unwrap_or(0))).collect();
        self.variable_limits = self.coordinates.iter().map(|&set| self.limit(set)).collect();
    }
}
