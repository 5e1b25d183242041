//! Finding a random valid state to start from.

use rand::RngExt;

use super::backtrack::{Backtracker, Ending, Visitor};
use super::model::{CompiledModel, UNSET};
use super::parity::ParitySpace;
use super::partial::PartialAssignment;
use super::repair::repair;
use crate::Run;
use crate::error::{Limit, Remedy, Resource, Result};
use crate::math::random::Rng;

/// The search for a start ends after this much work, plus that of so many descents.
const BASE_WORK: u64 = 1_500_000_000;
const MAX_DESCENTS: u64 = 300;
/// The penalties that the turns of repair use in rotation.
const EVICTION_PENALTIES: [f64; 3] = [2.0, 1.5, 3.0];

/// Leaves the assignment at `initial`, which is valid, or else at a random valid state.
pub fn find_start(
    partial: &mut PartialAssignment,
    parities: Option<&ParitySpace>,
    initial: Option<&[u32]>,
    rng: &mut Rng,
    run: &Run,
) -> Result<()> {
    let most_work = BASE_WORK + MAX_DESCENTS * descent_cost(&partial.model);
    if let Some(state) = initial.and_then(|row| partial.model.free_part(row)) {
        partial.load(&state);
    } else if !search_within(partial, parities, most_work, rng, run)? {
        let reason = format!(
            "no valid state was found within the limit of {most_work} steps of search, and \
             there may be none"
        );
        return Err(Limit::new(Resource::Steps, reason)
            .allowed(most_work as f64)
            .advise(&[Remedy::InitialState, Remedy::Other("relax the constraints")]));
    }
    Ok(())
}

/// About the work of setting every variable once, with the counts of its neighbours.
fn descent_cost(model: &CompiledModel) -> u64 {
    let recounts = model.nodes.iter().map(|node| {
        node.reach.min(model.nodes.len()) as u64 * (node.hard_cost * node.words as u64 + 12)
    });
    model.sweep_cost + recounts.sum::<u64>() / 2 + 100 * model.nodes.len() as u64
}

/// Depth-first search, which can prove that there is no state, takes turns with local repair, which
/// gets past early mistakes. Each turn is longer than the last.
pub fn search_within(
    partial: &mut PartialAssignment,
    parities: Option<&ParitySpace>,
    most_work: u64,
    rng: &mut Rng,
    run: &Run,
) -> Result<bool> {
    let (n, end) = (partial.values.len(), partial.work() + most_work);
    let (mut backtracker, mut turn) = (Backtracker::new(n), 2 * descent_cost(&partial.model));
    for penalty in EVICTION_PENALTIES.into_iter().cycle() {
        if partial.work() >= end {
            break;
        }
        backtracker.choose_all(rng);
        backtracker.open(partial);
        let hint = parities.map(|space| space.random_solution(n, rng));
        let mut descent = RandomDescent { end: partial.work() + turn, hint, rng, run };
        match backtracker.search(partial, &mut descent) {
            Ending::AtCompletion => return Ok(true),
            Ending::Exhausted => return Err(partial.model.evidence.impossible()),
            Ending::AtBranch => {}
        }
        if repair(partial, penalty, turn, end, rng, run)? {
            return Ok(true);
        }
        turn += turn / 2;
    }
    Ok(false)
}

/// Tries states in a random order by weight, and stops at the first completion.
struct RandomDescent<'a> {
    end: u64,
    /// States to try first, or `UNSET`.
    hint: Option<Vec<u32>>,
    rng: &'a mut Rng,
    run: &'a Run,
}

impl Visitor for RandomDescent<'_> {
    fn branch(
        &mut self,
        partial: &PartialAssignment,
        variable: usize,
        options: &mut [(u32, f64)],
    ) -> bool {
        let hinted = self.hint.as_ref().map_or(UNSET, |hint| hint[variable]);
        // The weights are not needed again, so they can become Gumbel keys.
        for (value, key) in options.iter_mut() {
            let noise = -(-self.rng.random::<f64>().ln()).ln();
            *key = if *value == hinted { f64::MAX } else { *key + noise };
        }
        options.sort_unstable_by(|a, b| a.1.total_cmp(&b.1));
        partial.spend(30 * options.len() as u64);
        partial.work() < self.end && self.run.check().is_ok()
    }

    fn complete(&mut self, _: &PartialAssignment, _: f64) -> bool {
        false
    }
}
