//! Exchanging two states throughout a cluster: Wolff's move, which on a colouring is a Kempe chain.
//!
//! Bonds see only how much a pair prefers to agree. The acceptance step weighs all the rest.

use rand::RngExt;

use crate::csp::{CompiledModel, GlobalConstraint, TableFactor};
use crate::math::random::{Rng, below, passes};
use crate::sample::moves::proposal::Proposal;

/// A larger all-different gets no bonds, as they grow with its square.
const MAX_BONDED_SCOPE: usize = 25;

/// For each variable, others of its size, with the log weight of agreeing over that of differing.
pub struct Bonds(Vec<Vec<(u32, f64)>>);

impl Bonds {
    pub fn new(model: &CompiledModel) -> Self {
        let (sizes, mut bonds) = (&model.sizes, vec![Vec::new(); model.sizes.len()]);
        let mut join = |a: usize, b: usize, coupling: f64| {
            bonds[a].push((b as u32, coupling));
            bonds[b].push((a as u32, coupling));
        };
        let mut couplings = vec![None; model.weights.len()];
        for TableFactor { scope, weights } in &model.tables {
            if let [(a, _), (b, _)] = scope[..]
                && sizes[a] == sizes[b]
            {
                let logs = &model.weights[*weights].logs;
                match *couplings[*weights].get_or_insert_with(|| coupling(logs, sizes[a])) {
                    0.0 => {}
                    coupling => join(a, b, coupling),
                }
            }
        }
        for rule in &model.constraints {
            if let GlobalConstraint::AllDifferent(members) = rule
                && members.len() <= MAX_BONDED_SCOPE
            {
                for (place, a) in members.iter().enumerate() {
                    let alike =
                        members[..place].iter().filter(|b| (b.1, sizes[b.0]) == (a.1, sizes[a.0]));
                    alike.for_each(|b| join(a.0, b.0, f64::NEG_INFINITY));
                }
            }
        }
        Self(bonds)
    }

    pub fn is_empty(&self) -> bool {
        self.0.iter().all(Vec::is_empty)
    }

    /// Returns about the nanoseconds that it took. `is_member` is all false before and after.
    pub fn propose(
        &self,
        state: &[u32],
        sizes: &[usize],
        is_member: &mut [bool],
        proposal: &mut Proposal,
        rng: &mut Rng,
    ) -> u64 {
        let seed = below(rng, state.len());
        let (a, size) = (state[seed], sizes[seed]);
        let b = ((a as usize + 1 + below(rng, size - 1)) % size) as u32;
        // The bonds that lead on from a member, each with the gain if only that member changed.
        let outward = |member: u32| {
            let own = state[member as usize];
            let others =
                self.0[member as usize].iter().map(|&(other, coupling)| (other as usize, coupling));
            (others.filter(move |bond| [a, b].contains(&state[bond.0]))).map(
                move |(other, coupling)| {
                    (other, if state[other] == own { -coupling } else { coupling })
                },
            )
        };
        proposal.clear();
        proposal.changes.push((seed as u32, b));
        is_member[seed] = true;
        let (mut next, mut work) = (0, 20);
        while let Some(&(member, _)) = proposal.changes.get(next) {
            for (other, gain) in outward(member) {
                if !is_member[other] && !passes(rng.random(), gain) {
                    is_member[other] = true;
                    proposal.changes.push((other as u32, a + b - state[other]));
                }
            }
            (next, work) = (next + 1, work + 15 + 8 * self.0[member as usize].len() as u64);
        }
        let boundary = proposal.changes.iter().flat_map(|change| outward(change.0));
        proposal.log_correction =
            -boundary.filter(|bond| !is_member[bond.0]).map(|bond| bond.1).sum::<f64>();
        proposal.changes.iter().for_each(|change| is_member[change.0 as usize] = false);
        work
    }
}

/// The mean log weight on the diagonal of a square table, less that off it, among allowed entries.
fn coupling(logs: &[f64], size: usize) -> f64 {
    let mean = |on_diagonal: bool| {
        let entries =
            logs.iter().enumerate().filter(|entry| (entry.0 % (size + 1) == 0) == on_diagonal);
        let allowed: Vec<_> = entries.map(|entry| *entry.1).filter(|log| log.is_finite()).collect();
        match allowed.len() {
            0 => f64::NEG_INFINITY,
            count => allowed.iter().sum::<f64>() / count as f64,
        }
    };
    mean(true) - mean(false)
}
