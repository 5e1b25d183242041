//! How threads learn what is still worth scoring, and hand in what they find.

use std::sync::Mutex;

use foldhash::HashMap;

use super::rebased::RebasedData;
use super::scored::minority;
use super::selection::{Selection, Shortlist};
use super::{Operator, Prior, Scored};
use crate::run::lock;

/// The most variables in a transform, whose sets are the bits of one word.
pub const MAX_VARIABLES: usize = 63;
/// Candidates that a thread collects before it takes the lock.
const MAX_PENDING: usize = 64;

/// What all threads of a pass have found.
pub struct Findings<const L: usize> {
    pub selection: Selection<L>,
    pub shortlist: Option<Shortlist<L>>,
    /// No operator of up to this many columns can still enter the selection.
    settled_order: usize,
    /// Rises whenever the selection changes.
    version: u64,
}

impl<const L: usize> Findings<L> {
    pub fn new(
        selection: Selection<L>,
        settled_order: usize,
        shortlist: Option<Shortlist<L>>,
    ) -> Mutex<Self> {
        Mutex::new(Self { selection, shortlist, settled_order, version: 1 })
    }
}

/// One thread's copy of the *limits*: a set enters the [`Findings`] only if its minority is below its
/// limit. A stale copy costs time but changes no result: what loses to an earlier basis loses to every later one.
pub struct PruningBounds<'a, const L: usize> {
    findings: &'a Mutex<Findings<L>>,
    rebased: &'a RebasedData<'a, L>,
    /// The fewest columns in an operator that may enter. The more, the tighter the limits.
    min_order: usize,
    version: u64,
    elements: Vec<Scored<L>>,
    /// Each variable as a set of positions in `elements`.
    coordinates: Vec<Operator<L>>,
    /// Indexed by [`Operator::end`] of some coordinates.
    limits: Vec<u64>,
    variable_limits: Vec<u64>,
    /// The [`Operator::end`] of each variable's coordinates.
    ends: Vec<usize>,
    /// For the transform: the limit of all sets up to each variable, and of those past `longest`.
    limits_up_to: Vec<[u64; 2]>,
    /// The sparse prior's limits are slow to find, and most outlive a change of the selection.
    known_limits: HashMap<(u64, usize, usize), u64>,
    /// The most columns in an element or a variable.
    longest: usize,
    shortlist_cutoff: Option<u64>,
    pending: Vec<Scored<L>>,
}

impl<'a, const L: usize> PruningBounds<'a, L> {
    /// Limits for sets of at least `min_size` variables.
    pub fn new(
        findings: &'a Mutex<Findings<L>>,
        rebased: &'a RebasedData<'a, L>,
        min_size: usize,
    ) -> Self {
        let are_columns = rebased.variables.iter().all(|variable| variable.operator.order() == 1);
        let min_order =
            (lock(findings).settled_order + 1).max(if are_columns { min_size } else { 1 });
        let mut bounds = Self {
            findings,
            rebased,
            min_order,
            version: 0,
            elements: Vec::new(),
            coordinates: Vec::new(),
            limits: Vec::new(),
            variable_limits: Vec::new(),
            ends: Vec::new(),
            limits_up_to: Vec::new(),
            known_limits: HashMap::default(),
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

    /// The limit of a set with these coordinates.
    #[inline(always)]
    pub fn limit(&self, coordinates: Operator<L>) -> u64 {
        self.limits[coordinates.end()]
    }

    /// The limit of a set with these coordinates, which end at `end`, and one more variable. Unless
    /// both end alike, the later end stays, which spares wide operators their XOR.
    #[inline(always)]
    pub fn limit_with(&self, coordinates: &Operator<L>, end: usize, variable: usize) -> u64 {
        match L > 1 && end != self.ends[variable] {
            true => self.limits[end.max(self.ends[variable])],
            false => self.limit(*coordinates ^ self.coordinates[variable]),
        }
    }

    /// The limit of each variable. That of an XOR is at most the larger of its parts' limits.
    #[inline(always)]
    pub fn variable_limits(&self) -> &[u64] {
        &self.variable_limits
    }

    /// A limit for every set of variables up to `last` that has at least `order` columns.
    #[inline(always)]
    pub fn limit_up_to(&self, last: usize, order: usize) -> u64 {
        self.limits_up_to[last][usize::from(order > self.longest)]
    }

    /// Whether no set can enter, however biased.
    pub fn are_closed(&self) -> bool {
        self.limits[self.elements.len()] == 0
    }

    /// Hands in a set that is 1 on `count` of the rebased rows.
    #[inline(always)]
    pub fn offer(&mut self, set: Operator<L>, count: u64) {
        let coordinates = set.substitute(&self.coordinates);
        if set.is_empty() || minority(count, self.rebased.rows.total) >= self.limit(coordinates) {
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
        let (ranking, known) = (&self.rebased.rows.ranking, &mut self.known_limits);
        let mut limit = |rival: &Scored<L>, min_order| {
            let (minority, order) = (rival.minority, rival.operator.order());
            let find = || ranking.limit((minority, order), min_order);
            let limit = match ranking.prior() {
                Prior::Uniform => find(),
                Prior::Sparse => *known.entry((minority, order, min_order)).or_insert_with(find),
            };
            limit.max(cutoff.map_or(0, |cutoff| cutoff + 1))
        };
        let limits = self.elements.iter().map(|element| limit(element, self.min_order));
        self.limits = std::iter::once(0).chain(limits).collect();
        let weakest = &self.elements[self.elements.len() - 1];
        let orders = [self.min_order, self.min_order.max(self.longest + 1)];
        let rivals = self.rebased.variables.iter().take(MAX_VARIABLES).map(|own| own.min(weakest));
        self.limits_up_to = rivals.map(|rival| orders.map(|order| limit(rival, order))).collect();
        self.ends = self.coordinates.iter().map(|set| set.end()).collect();
        self.variable_limits = self.ends.iter().map(|&end| self.limits[end]).collect();
    }
}
