//! Running the chains side by side, and gathering their draws.

use std::collections::BTreeMap;

use ndarray::{Array2, Array3};

use super::exact::Exact;
use super::moves::{FactoredKernel, FunctionKernel, Move, MovePlans, Usage};
use super::source::{DrawBuffer, Source};
use super::target::{Target, TargetKind};
use super::warm_up::Chain;
use crate::Run;
use crate::error::{Limit, Remedy, Resource, Result, reject};
use crate::math::random::{Rng, stream};
use crate::options::options;
use crate::run::zeros;

/// Chains take turns of about so many nanoseconds, so that an early stop leaves draws from each.
const TURN_COST: f64 = 2e7;
const MAX_CHAINS: usize = 1024;

options! {
    /// What to draw.
    #[derive(Clone, Debug, PartialEq)]
    pub struct Options {
        /// For each chain. Default: 1000.
        pub draws: usize = 1000,
        /// Default: 4.
        pub chains: usize = 4,
        /// The index of the first chain, for a run that is one part of a larger one. Default: 0.
        pub first_chain: usize = 0,
        /// With a chain's index, this alone decides its draws. Default: 0.
        pub seed: u64 = 0,
        /// Where warm-up starts: one valid state, one for each chain, or by default none.
        pub initial: Vec<Vec<u32>> = Vec::new(),
        /// The moves that may be used. Default: all.
        pub moves: Vec<Move> = Move::ALL.into(),
    }
}

impl Options {
    fn stream(&self, chain: usize) -> Rng {
        stream(self.seed, self.first_chain + chain)
    }
}

/// The result of [`sample`].
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Samples {
    /// By chain, draw and variable.
    pub states: Array3<u32>,
    /// By chain and draw: the target's own, unnormalised.
    pub log_probs: Array2<f64>,
    /// Over all chains. [`Move::Exact`] stands alone, and then the draws are independent.
    pub moves: BTreeMap<Move, Usage>,
    /// The log of the total mass, exact or estimated, from each chain. Empty if any has none.
    pub log_partitions: Vec<f64>,
}

/// Warms up and runs the chains. No draw depends on the number of threads or of chains.
pub fn sample(target: &Target, options: &Options, run: &Run) -> Result<Samples> {
    let mut samples = Samples::default();
    sample_into(target, options, &mut samples, run).map(|()| samples)
}

/// Like [`sample`]. After an error or a cancel, `samples` holds the draws that all chains had made.
pub fn sample_into(
    target: &Target,
    options: &Options,
    samples: &mut Samples,
    run: &Run,
) -> Result<()> {
    *samples = Samples::default();
    check(target, options, run)?;
    let run = &run.narrowed(target.most_threads());
    let moves = &options.moves;
    run.begin("preparing", 1.0);
    if let Some(exact) = Exact::new(target, moves.contains(&Move::Exact), run)? {
        let sources = (0..options.chains).map(|chain| exact.source(options.stream(chain)));
        return gather(sources.collect(), target, options.draws, samples, run);
    }
    match &target.kind {
        TargetKind::Factored(model) => {
            let plans = MovePlans::new(model, run)?;
            let chains = warm_up(options, run, |initial, mut rng| {
                let kernel = FactoredKernel::new(model, &plans, initial, &mut rng, run)?;
                Chain::new(kernel, moves, rng, run)
            })?;
            gather(chains, target, options.draws, samples, run)
        }
        TargetKind::Function(function) => {
            let chains = warm_up(options, run, |initial, mut rng| {
                Chain::new(FunctionKernel::new(function, initial, &mut rng, run)?, moves, rng, run)
            })?;
            gather(chains, target, options.draws, samples, run)
        }
    }
}

fn check(
    target: &Target,
    Options { draws, chains, initial, .. }: &Options,
    run: &Run,
) -> Result<()> {
    if *draws == 0 || *chains == 0 {
        reject!("draws and chains must be at least 1");
    }
    if *chains > MAX_CHAINS {
        let reason = format!("{chains} chains are past the limit of {MAX_CHAINS}");
        return Err(Limit::new(Resource::Size, reason)
            .needed(*chains as f64)
            .allowed(MAX_CHAINS as f64)
            .advise(&[Remedy::Other("ask for more draws instead")]));
    }
    let bytes = *draws as f64 * *chains as f64 * (4.0 * target.cardinalities().len() as f64 + 8.0);
    run.memory().check(bytes, "the draws", &[Remedy::Other("ask for fewer")])?;
    if initial.len() > 1 && initial.len() != *chains {
        reject!("there are {} initial states for {chains} chains", initial.len());
    }
    initial.iter().try_for_each(|state| target.check_initial(state))
}

fn warm_up<S: Source>(
    options: &Options,
    run: &Run,
    start: impl Fn(Option<&[u32]>, Rng) -> Result<S> + Sync,
) -> Result<Vec<S>> {
    run.begin("warming up", options.chains as f64);
    let mut chains: Vec<_> = (0..options.chains).map(|_| None).collect();
    run.for_each(chains.iter_mut().enumerate(), f64::INFINITY, |(index, chain)| {
        let initial = options.initial.get(index).or(options.initial.first());
        *chain = Some(start(initial.map(Vec::as_slice), options.stream(index))?);
        run.advance(1.0);
        Ok(())
    })?;
    Ok(chains.into_iter().flatten().collect())
}

fn gather<S: Source>(
    mut sources: Vec<S>,
    target: &Target,
    draws: usize,
    samples: &mut Samples,
    run: &Run,
) -> Result<()> {
    let (chains, width) = (sources.len(), target.cardinalities().len());
    let (mut states, mut log_probs) = (zeros(chains * draws * width)?, zeros(chains * draws)?);
    let mut counts = vec![0; chains];
    let cost = sources.iter().map(S::draw_cost).sum::<f64>() / chains as f64;
    let turn = ((TURN_COST / cost) as usize).clamp(1, draws);
    run.begin("drawing", (chains * draws) as f64);
    let outcome = (0..draws).step_by(turn).try_for_each(|first| {
        let end = draws.min(first + turn);
        let parts = states.chunks_mut(draws * width).zip(log_probs.chunks_mut(draws));
        let drawn = (parts.zip(&mut counts)).map(|((states, log_probs), count)| DrawBuffer {
            states,
            log_probs,
            width,
            count,
            end,
        });
        let turn_cost = cost * (chains * (end - first)) as f64;
        run.for_each(sources.iter_mut().zip(drawn), turn_cost, |(source, drawn)| {
            source.draw(drawn, run).map(|()| run.advance((end - first) as f64))
        })?;
        target.poll()
    });

    let kept = counts.into_iter().min().unwrap_or(0);
    shorten(&mut states, draws * width, kept * width);
    shorten(&mut log_probs, draws, kept);
    let states = Array3::from_shape_vec((chains, kept, width), states).expect("cut to this shape");
    let log_probs = Array2::from_shape_vec((chains, kept), log_probs).expect("cut to this shape");
    let mut moves = BTreeMap::<_, Usage>::new();
    for (kind, usage) in sources.iter().flat_map(S::usage) {
        let total = moves.entry(kind).or_default();
        *total = Usage { tried: total.tried + usage.tried, changed: total.changed + usage.changed };
    }
    let log_partitions = sources.iter().map(S::log_partition).collect::<Option<_>>();
    let log_partitions = log_partitions.unwrap_or_default();
    *samples = Samples { states, log_probs, moves, log_partitions };
    outcome
}

/// Keeps the start of each row.
fn shorten<T: Copy>(rows: &mut Vec<T>, length: usize, kept: usize) {
    if kept < length {
        let n_rows = rows.len() / length;
        (0..n_rows).for_each(|row| rows.copy_within(row * length..row * length + kept, row * kept));
        rows.truncate(n_rows * kept);
        rows.shrink_to_fit();
    }
}
