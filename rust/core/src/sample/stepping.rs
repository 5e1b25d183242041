//! The bridging walk, one step at a time.

use super::moves::{ArchiveBridges, BridgeStep, Bridges, Walker};
use super::target::{Target, TargetKind};
use crate::Run;
use crate::csp::{ParitySpace, PartialAssignment, find_start};
use crate::error::Result;
use crate::math::random::{Rng, stream};

/// About the most nanoseconds that go into learning the weights of the levels.
const MAX_LEARNING_COST: u64 = 500_000_000;

/// A Markov chain on full and partial assignments, whose visits to full ones follow the target.
///
/// ```
/// use bitlore::sample::{BridgingChain, Target, UNSET};
///
/// let must_differ = |x: &[u32]| if x[0] == x[1] { f64::NEG_INFINITY } else { 0.0 };
/// let target = Target::function(vec![2, 2], must_differ)?;
/// let mut chain = BridgingChain::new(&target, None, 0, &bitlore::Run::new()?)?;
/// for _ in 0..100 {
///     chain.step()?;
///     assert!(chain.state()[0] != chain.state()[1] || chain.state()[0] == UNSET);
/// }
/// # Ok::<(), bitlore::Error>(())
/// ```
pub struct BridgingChain {
    space: Space,
    walker: Walker,
    state: Vec<u32>,
    rng: Rng,
}

enum Space {
    Factored(PartialAssignment),
    Function(Box<ArchiveBridges>),
}

impl BridgingChain {
    /// Warms up, and stands at a valid full assignment.
    pub fn new(target: &Target, initial: Option<&[u32]>, seed: u64, run: &Run) -> Result<Self> {
        initial.map(|state| target.check_initial(state)).transpose()?;
        let (mut rng, mut state) = (stream(seed, 0), vec![0; target.cardinalities().len()]);
        let (walker, space) = match &target.kind {
            TargetKind::Factored(model) => {
                let mut partial = PartialAssignment::new(model);
                let parities = ParitySpace::new(model, run)?;
                find_start(&mut partial, parities.as_ref(), initial, &mut rng, run)?;
                let walker = learn(&mut partial, &mut rng, run)?;
                model.write(partial.state(), &mut state);
                (walker, Space::Factored(partial))
            }
            TargetKind::Function(function) => {
                let mut bridges = Box::new(ArchiveBridges::new(function, initial, &mut rng, run)?);
                let walker = learn(&mut *bridges, &mut rng, run)?;
                bridges.oracle.check()?;
                state.copy_from_slice(bridges.state());
                (walker, Space::Function(bridges))
            }
        };
        Ok(Self { space, walker, state, rng })
    }

    /// Makes one move. Only a function's failure is an error, and the chain can then go on.
    pub fn step(&mut self) -> Result<BridgeStep> {
        let mut step = match &mut self.space {
            Space::Factored(partial) => {
                self.walker.step(partial, partial.state().len(), &mut self.rng)
            }
            Space::Function(at) => self.walker.step(&mut **at, self.state.len(), &mut self.rng),
        };
        if let BridgeStep::Backward { variable, .. } | BridgeStep::Forward { variable, .. } =
            &mut step
        {
            let (id, value) = match &self.space {
                Space::Factored(partial) => {
                    (partial.model.ids[*variable], partial.state()[*variable])
                }
                Space::Function(bridges) => (*variable, bridges.state()[*variable]),
            };
            (*variable, self.state[id]) = (id, value);
        }
        if let Space::Function(bridges) = &mut self.space {
            bridges.oracle.check()?;
        }
        Ok(step)
    }

    /// The number of unset variables.
    pub fn level(&self) -> usize {
        self.walker.level
    }

    /// Each variable's state, or [`UNSET`](super::UNSET). One that evidence decides is never unset.
    pub fn state(&self) -> &[u32] {
        &self.state
    }
}

fn learn(bridges: &mut impl Bridges, rng: &mut Rng, run: &Run) -> Result<Walker> {
    let n = bridges.state().len();
    let steps = (1000 * (n * n) as u64).min(MAX_LEARNING_COST / bridges.step_cost());
    let mut walker = Walker::new(n);
    walker.learn(bridges, n, steps, rng, run)?;
    Ok(walker)
}
