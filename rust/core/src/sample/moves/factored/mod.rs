//! The moves on a factor graph.

mod blocks;
mod cluster;
mod completions;
mod cutset;
mod eliminate;

use std::sync::Arc;

use rand::RngExt;

use self::blocks::BlockMoves;
use self::cluster::Bonds;
use self::eliminate::{BlockScratch, EliminationBlocks};
use super::bridge::Walker;
use super::jumps::{Archive, Jumps, RESTARTS, RestartCounts};
use super::kernel::{Kernel, WorkLimits};
use super::kinds::{Arm, Move, sizes_up_to};
use super::proposal::Proposal;
use crate::Run;
use crate::csp::{CompiledModel, ParitySpace, PartialAssignment, find_start, search_within};
use crate::error::Result;
use crate::math::random::{Rng, below, passes};
use crate::sample::source::DrawBuffer;

/// In a graph of up to this many variables, a bridge or a regrown block may take all of them.
const MAX_WHOLE: usize = 256;
const DEPTHS: [usize; 3] = [3, 12, 48];
const REGROWN: [usize; 6] = [2, 3, 5, 8, 13, 21];
const ENUMERATED: [usize; 9] = [4, 6, 8, 10, 12, 15, 19, 25, 32];

/// What the chains share, apart from the model.
pub struct MovePlans {
    parities: Option<ParitySpace>,
    eliminations: EliminationBlocks,
    bonds: Bonds,
}

impl MovePlans {
    pub fn new(model: &CompiledModel, run: &Run) -> Result<Self> {
        let (eliminations, bonds) = (EliminationBlocks::new(model, run)?, Bonds::new(model));
        Ok(Self { parities: ParitySpace::new(model, run)?, eliminations, bonds })
    }
}

pub struct FactoredKernel<'a> {
    pub partial: PartialAssignment,
    pub walker: Walker,
    plans: &'a MovePlans,
    blocks: BlockMoves,
    workspace: BlockScratch,
    jumps: Jumps,
    proposal: Proposal,
    is_in_cluster: Vec<bool>,
}

impl<'a> FactoredKernel<'a> {
    pub fn new(
        model: &Arc<CompiledModel>,
        plans: &'a MovePlans,
        initial: Option<&[u32]>,
        rng: &mut Rng,
        run: &Run,
    ) -> Result<Self> {
        let (mut partial, n) = (PartialAssignment::new(model), model.sizes.len());
        find_start(&mut partial, plans.parities.as_ref(), initial, rng, run)?;
        let given = initial.map(|_| partial.values.clone());
        let mut jumps = explore(&mut partial, plans, rng, run)?;
        jumps.measure(rng, |states, logs| {
            for (log, state) in logs.iter_mut().zip(states.chunks(n)) {
                let is_valid = run.check().is_ok() && partial.load(state);
                *log = if is_valid { partial.log_prob() } else { f64::NEG_INFINITY };
            }
        });
        partial.load(given.as_deref().unwrap_or(jumps.hub.listing.draw(rng).0));
        let (mut walker, depth) = (Walker::new(n), if n <= MAX_WHOLE { n } else { DEPTHS[2] });
        walker.learn(
            &mut partial,
            depth,
            600 * depth as u64 + 10 * (depth * depth) as u64,
            rng,
            run,
        )?;
        if let Some(start) = given {
            partial.load(&start);
        }
        Ok(Self {
            partial,
            walker,
            plans,
            blocks: BlockMoves::new(model),
            workspace: BlockScratch::default(),
            jumps,
            proposal: Proposal::default(),
            is_in_cluster: vec![false; n],
        })
    }
}

/// Runs short chains from the present state, and from further random starts while those are cheap.
fn explore(
    partial: &mut PartialAssignment,
    plans: &MovePlans,
    rng: &mut Rng,
    run: &Run,
) -> Result<Jumps> {
    let (n, proposal) = (partial.values.len(), &mut Proposal::default());
    let (mut counts, mut archive) = (RestartCounts::new(&partial.model.sizes), Archive::new(n));
    let sweeps = if n <= 2 * MAX_WHOLE { 48 } else { 12 };
    let end = partial.work() + 200_000_000;
    for restart in 0..RESTARTS {
        let work_left = end.saturating_sub(partial.work()) / 4;
        if restart > 0 && !search_within(partial, plans.parities.as_ref(), work_left, rng, run)? {
            break;
        }
        for sweep in 0..sweeps {
            run.check()?;
            for variable in 0..n {
                gibbs(partial, variable, rng);
                if !partial.model.nodes[variable].windows.is_empty() {
                    swap(partial, variable, proposal, rng);
                }
            }
            if 3 * sweep >= sweeps {
                counts.record(restart, 3 * sweep >= 2 * sweeps, &partial.values);
                archive.offer(&partial.values, partial.log_prob());
            }
        }
    }
    let no_mass = || partial.model.evidence.impossible();
    let mixture = counts.into_mixture();
    let is_complete = mixture.is_representative;
    Ok(Jumps::new(archive.into_hub().ok_or_else(no_mass)?, mixture, is_complete))
}

#[inline]
fn gibbs(partial: &mut PartialAssignment, variable: usize, rng: &mut Rng) -> usize {
    let old = partial.values[variable];
    partial.unset(variable);
    partial.weigh(variable);
    let new = partial.draw(variable, rng);
    partial.set(variable, new);
    usize::from(new != old)
}

#[inline]
fn swap(
    partial: &mut PartialAssignment,
    variable: usize,
    proposal: &mut Proposal,
    rng: &mut Rng,
) -> usize {
    proposal.swap(
        &partial.values,
        &partial.model.sizes,
        variable,
        partial.model.neighbour(variable, rng),
    );
    decide(partial, proposal, 10, rng)
}

/// Accepts or refuses a proposal that took this much work.
#[inline]
fn decide(partial: &mut PartialAssignment, proposal: &Proposal, work: u64, rng: &mut Rng) -> usize {
    partial.spend(work);
    let accepts = |log_gain| passes(rng.random(), log_gain + proposal.log_correction);
    if partial.change(&proposal.changes, accepts) { proposal.changes.len() } else { 0 }
}

impl Kernel for FactoredKernel<'_> {
    fn arms(&self) -> Vec<Arm> {
        let n = self.partial.values.len();
        let has_clashes = self
            .partial
            .model
            .nodes
            .iter()
            .any(|node| node.windows.len() + node.hard_pairs.len() > 0);
        let flips = self.plans.parities.as_ref().map(ParitySpace::dimension).filter(|&at| at > 0);
        [
            Arm::at_sizes(Move::Gibbs, [1]),
            Arm::at_sizes(Move::Bridge, sizes_up_to(n, &DEPTHS, MAX_WHOLE)),
            Arm::at_sizes(Move::Regrow, sizes_up_to(n, &REGROWN, MAX_WHOLE)),
            Arm::at_sizes(
                Move::Enumerate,
                sizes_up_to(n, &ENUMERATED, 32).into_iter().filter(|_| has_clashes),
            ),
            Arm::at_sizes(Move::Eliminate, 0..self.plans.eliminations.n_classes()),
            Arm::at_sizes(
                Move::Flip,
                flips.into_iter().flat_map(|at| sizes_up_to(at, &[1, 2], at)),
            ),
            Arm::at_sizes(Move::Cluster, (!self.plans.bonds.is_empty()).then_some(n)),
            Arm::at_sizes(Move::Swap, [2]),
            self.jumps.arms(),
        ]
        .concat()
    }

    fn global_moves(&self) -> Vec<Arm> {
        let is_hard = self.partial.model.nodes.iter().any(|node| node.reach > 0);
        let regrowth =
            is_hard.then_some(Arm { kind: Move::Regrow, size: self.partial.values.len() });
        regrowth.into_iter().chain(self.jumps.global_move()).collect()
    }

    #[inline]
    fn apply(&mut self, Arm { kind, size }: Arm, rng: &mut Rng) -> usize {
        let Self { partial, proposal, plans, .. } = self;
        let n = partial.values.len();
        partial.spend(12);
        let work = match (kind, &plans.parities) {
            (Move::Gibbs, _) => return gibbs(partial, below(rng, n), rng),
            (Move::Swap, _) => return swap(partial, below(rng, n), proposal, rng),
            (Move::Bridge, _) => return self.walker.excursion(partial, size, rng).0,
            (Move::Regrow, _) => return self.blocks.regrow(partial, size, rng),
            (Move::Enumerate, _) => {
                self.blocks.enumerate(partial, size, proposal, rng);
                30
            }
            (Move::Eliminate, _) => {
                return plans.eliminations.redraw(partial, size, &mut self.workspace, rng);
            }
            (Move::Flip, Some(space)) => {
                proposal.clear();
                space.flip(&partial.values, size, &mut proposal.changes, rng)
            }
            (Move::Cluster, _) => plans.bonds.propose(
                &partial.values,
                &partial.model.sizes,
                &mut self.is_in_cluster,
                proposal,
                rng,
            ),
            (Move::Hub, _) => self.jumps.through_hub(&partial.values, proposal, rng),
            _ => self.jumps.through_mixture(&partial.values, proposal, rng),
        };
        decide(partial, proposal, work, rng)
    }

    #[inline]
    fn work(&self) -> u64 {
        self.partial.work()
    }

    fn work_limits(&self) -> WorkLimits {
        let sweep = self.partial.model.sweep_cost;
        WorkLimits { trial: 100_000 + 2 * sweep, draw: 2_000_000.max(30 * sweep) }
    }

    fn state(&self) -> &[u32] {
        &self.partial.values
    }

    fn record(&mut self, drawn: &mut DrawBuffer) {
        let (state, log_prob) = (&self.partial.values, self.partial.log_prob());
        self.partial.model.write(state, drawn.push(log_prob));
        self.jumps.observe(state, log_prob);
    }

    fn log_partition(&self) -> Option<f64> {
        let by_levels = || Some(self.partial.model.log_constant + self.walker.log_partition()?);
        self.jumps.log_partition().or_else(by_levels)
    }
}
