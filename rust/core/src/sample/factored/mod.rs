//! The moves on a factor graph.

mod blocks;
mod board;
mod cluster;
mod completions;
mod cutset;
mod eliminate;
mod frontier;
mod links;
mod listing;
mod model;
mod parity;
mod start;

use std::sync::Arc;

use rand::RngExt;

use self::blocks::Blocks;
pub use self::board::Board;
use self::cluster::Bonds;
use self::eliminate::{Eliminations, Workspace};
pub use self::listing::list_solutions;
pub use self::model::Model;
use self::parity::ParitySpace;
pub use self::start::find_start;
use self::start::search_within;
use super::archive::Archive;
use super::bridge::{Bridges, Walker};
use super::driver::Drawn;
use super::jumps::{Jumps, Proposal};
use super::kernel::{Budget, Kernel};
use super::mixture::{RESTARTS, Survey};
use super::moves::{Arm, Move, sizes_up_to};
use crate::Run;
use crate::error::Result;
use crate::math::random::{Rng, below, passes};

/// In a graph of up to this many variables, a bridge or a regrown block may take all of them.
const MAX_WHOLE: usize = 256;
const DEPTHS: [usize; 3] = [3, 12, 48];
const REGROWN: [usize; 6] = [2, 3, 5, 8, 13, 21];
const ENUMERATED: [usize; 9] = [4, 6, 8, 10, 12, 15, 19, 25, 32];

/// What the chains share, apart from the model.
#[derive(Default)]
pub struct Plans {
    parities: Option<ParitySpace>,
    eliminations: Eliminations,
    bonds: Bonds,
}

impl Plans {
    pub fn new(model: &Model, run: &Run) -> Result<Self> {
        let (eliminations, bonds) = (Eliminations::new(model, run)?, Bonds::new(model));
        Ok(Self { eliminations, bonds, ..Self::for_start(model, run)? })
    }

    /// Only what [`find_start`] needs.
    pub fn for_start(model: &Model, run: &Run) -> Result<Self> {
        Ok(Self { parities: ParitySpace::new(model, run)?, ..Self::default() })
    }
}

pub struct FactoredKernel<'a> {
    pub board: Board,
    pub walker: Walker,
    plans: &'a Plans,
    blocks: Blocks,
    workspace: Workspace,
    jumps: Jumps,
    proposal: Proposal,
    is_in_cluster: Vec<bool>,
}

impl<'a> FactoredKernel<'a> {
    pub fn new(
        model: &Arc<Model>,
        plans: &'a Plans,
        initial: Option<&[u32]>,
        rng: &mut Rng,
        run: &Run,
    ) -> Result<Self> {
        let (mut board, n) = (Board::new(model), model.sizes.len());
        find_start(&mut board, plans, initial, rng, run)?;
        let given = initial.map(|_| board.values.clone());
        let mut jumps = explore(&mut board, plans, rng, run)?;
        jumps.measure(rng, |states, logs| {
            for (log, state) in logs.iter_mut().zip(states.chunks(n)) {
                let is_valid = run.check().is_ok() && board.load(state);
                *log = if is_valid { board.log_prob() } else { f64::NEG_INFINITY };
            }
        });
        board.load(given.as_deref().unwrap_or(jumps.hub.listing.draw(rng).0));
        let (mut walker, depth) = (Walker::new(n), if n <= MAX_WHOLE { n } else { DEPTHS[2] });
        walker.learn(
            &mut board,
            depth,
            600 * depth as u64 + 10 * (depth * depth) as u64,
            rng,
            run,
        )?;
        if let Some(start) = given {
            board.load(&start);
        }
        Ok(Self {
            board,
            walker,
            plans,
            blocks: Blocks::new(model),
            workspace: Workspace::default(),
            jumps,
            proposal: Proposal::default(),
            is_in_cluster: vec![false; n],
        })
    }
}

/// Surveys the surroundings of the board's state, and of further random starts while those are cheap.
fn explore(board: &mut Board, plans: &Plans, rng: &mut Rng, run: &Run) -> Result<Jumps> {
    let (n, proposal) = (board.values.len(), &mut Proposal::default());
    let (mut survey, mut archive) = (Survey::new(&board.model.sizes), Archive::new(n));
    let sweeps = if n <= 2 * MAX_WHOLE { 48 } else { 12 };
    let end = board.work() + 200_000_000;
    for restart in 0..RESTARTS {
        let work_left = end.saturating_sub(board.work()) / 4;
        if restart > 0 && !search_within(board, plans, work_left, rng, run)? {
            break;
        }
        for sweep in 0..sweeps {
            run.check()?;
            for variable in 0..n {
                gibbs(board, variable, rng);
                if !board.model.nodes[variable].windows.is_empty() {
                    swap(board, variable, proposal, rng);
                }
            }
            if 3 * sweep >= sweeps {
                survey.record(restart, 3 * sweep >= 2 * sweeps, &board.values);
                archive.offer(&board.values, board.log_prob());
            }
        }
    }
    let no_mass = || board.model.evidence.impossible();
    let mixture = survey.into_mixture();
    let is_complete = mixture.is_representative;
    Ok(Jumps::new(archive.into_hub().ok_or_else(no_mass)?, mixture, is_complete))
}

#[inline]
fn gibbs(board: &mut Board, variable: usize, rng: &mut Rng) -> usize {
    let old = board.values[variable];
    board.unset(variable);
    board.weigh(variable);
    let new = board.draw(variable, rng);
    board.set(variable, new);
    usize::from(new != old)
}

#[inline]
fn swap(board: &mut Board, variable: usize, proposal: &mut Proposal, rng: &mut Rng) -> usize {
    proposal.swap(
        &board.values,
        &board.model.sizes,
        variable,
        board.model.neighbour(variable, rng),
    );
    decide(board, proposal, 10, rng)
}

/// Accepts or refuses a proposal that took this much work.
#[inline]
fn decide(board: &mut Board, proposal: &Proposal, work: u64, rng: &mut Rng) -> usize {
    board.spend(work);
    let accepts = |log_gain| passes(rng.random(), log_gain + proposal.log_correction);
    if board.change(&proposal.changes, accepts) { proposal.changes.len() } else { 0 }
}

impl Kernel for FactoredKernel<'_> {
    fn arms(&self) -> Vec<Arm> {
        let n = self.board.values.len();
        let has_clashes = self
            .board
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

    fn anchors(&self) -> Vec<Arm> {
        let is_hard = self.board.model.nodes.iter().any(|node| node.reach > 0);
        let regrowth = is_hard.then_some(Arm { kind: Move::Regrow, size: self.board.values.len() });
        regrowth.into_iter().chain(self.jumps.anchor()).collect()
    }

    #[inline]
    fn apply(&mut self, Arm { kind, size }: Arm, rng: &mut Rng) -> usize {
        let Self { board, proposal, plans, .. } = self;
        let n = board.values.len();
        board.spend(12);
        let work = match (kind, &plans.parities) {
            (Move::Gibbs, _) => return gibbs(board, below(rng, n), rng),
            (Move::Swap, _) => return swap(board, below(rng, n), proposal, rng),
            (Move::Bridge, _) => return self.walker.excursion(board, size, rng).0,
            (Move::Regrow, _) => return self.blocks.regrow(board, size, rng),
            (Move::Enumerate, _) => {
                self.blocks.enumerate(board, size, proposal, rng);
                30
            }
            (Move::Eliminate, _) => {
                return plans.eliminations.redraw(board, size, &mut self.workspace, rng);
            }
            (Move::Flip, Some(space)) => space.flip(&board.values, size, proposal, rng),
            (Move::Cluster, _) => plans.bonds.propose(
                &board.values,
                &board.model.sizes,
                &mut self.is_in_cluster,
                proposal,
                rng,
            ),
            (Move::Hub, _) => self.jumps.through_hub(&board.values, proposal, rng),
            _ => self.jumps.through_mixture(&board.values, proposal, rng),
        };
        decide(board, proposal, work, rng)
    }

    #[inline]
    fn work(&self) -> u64 {
        self.board.work()
    }

    fn budget(&self) -> Budget {
        let sweep = self.board.model.sweep_cost;
        Budget { trial: 100_000 + 2 * sweep, draw: 2_000_000.max(30 * sweep) }
    }

    fn state(&self) -> &[u32] {
        &self.board.values
    }

    fn record(&mut self, drawn: &mut Drawn) {
        let (state, log_prob) = (&self.board.values, self.board.log_prob());
        self.board.model.write(state, drawn.push(log_prob));
        self.jumps.observe(state, log_prob);
    }

    fn log_partition(&self) -> Option<f64> {
        let by_levels = || Some(self.board.model.log_constant + self.walker.log_partition()?);
        self.jumps.log_partition().or_else(by_levels)
    }
}
