//! Finding a random valid state to start from.

use rand::RngExt;

use super::Plans;
use super::board::Board;
use super::frontier::{Ending, Frontier, Visitor};
use super::model::Model;
use crate::Run;
use crate::error::{Limit, Remedy, Resource, Result};
use crate::math::random::{Categorical, Rng, below};
use crate::sample::UNSET;
use crate::sample::bridge::Bridges;

/// The work after which the search for a start ends, with a further amount for each sweep's worth.
const MAX_START_WORK: (u64, u64) = (1_500_000_000, 300);
/// How strongly repair prefers a state that evicts one variable fewer, turn by turn, and the most
/// states that it compares.
const THRIFTS: [f64; 3] = [2.0, 1.5, 3.0];
const MAX_CANDIDATES: usize = 16;

/// Leaves the board at `initial`, which is valid, or else at a random valid state.
pub fn find_start(
    board: &mut Board,
    plans: &Plans,
    initial: Option<&[u32]>,
    rng: &mut Rng,
    run: &Run,
) -> Result<()> {
    let most_work = MAX_START_WORK.0 + MAX_START_WORK.1 * descent_cost(&board.model);
    if let Some(state) = initial.and_then(|row| board.model.free_part(row)) {
        board.load(&state);
    } else if !search_within(board, plans, most_work, rng, run)? {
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
fn descent_cost(model: &Model) -> u64 {
    let recounts = model.nodes.iter().map(|node| {
        node.reach.min(model.nodes.len()) as u64 * (node.hard_cost * node.words as u64 + 12)
    });
    model.sweep_cost + recounts.sum::<u64>() / 2 + 100 * model.nodes.len() as u64
}

/// Depth-first search, which can prove that there is no state, takes turns with local repair, which
/// gets past early mistakes. Each turn is longer than the last.
pub fn search_within(
    board: &mut Board,
    plans: &Plans,
    most_work: u64,
    rng: &mut Rng,
    run: &Run,
) -> Result<bool> {
    let (n, end) = (board.values.len(), board.work() + most_work);
    let (mut frontier, mut turn) = (Frontier::new(n), 2 * descent_cost(&board.model));
    for thrift in THRIFTS.into_iter().cycle() {
        if board.work() >= end {
            break;
        }
        frontier.choose_all(rng);
        frontier.open(board);
        let hint = plans.parities.as_ref().map(|space| space.random_solution(n, rng));
        let mut diver = Diver { end: board.work() + turn, hint, rng, run };
        match frontier.search(board, &mut diver) {
            Ending::AtCompletion => return Ok(true),
            Ending::Exhausted => return Err(board.model.evidence.impossible()),
            Ending::AtBranch => {}
        }
        if repair(board, thrift, (turn, end), rng, run)? {
            return Ok(true);
        }
        turn += turn / 2;
    }
    Ok(false)
}

/// Tries states in a random order by weight, and stops at the first completion.
struct Diver<'a> {
    end: u64,
    /// States to try first, or `UNSET`.
    hint: Option<Vec<u32>>,
    rng: &'a mut Rng,
    run: &'a Run,
}

impl Visitor for Diver<'_> {
    fn branch(&mut self, board: &Board, variable: usize, options: &mut [(u32, f64)]) -> bool {
        let hinted = self.hint.as_ref().map_or(UNSET, |hint| hint[variable]);
        // The weights are not needed again, so they can become Gumbel keys.
        for (value, key) in options.iter_mut() {
            let noise = -(-self.rng.random::<f64>().ln()).ln();
            *key = if *value == hinted { f64::MAX } else { *key + noise };
        }
        options.sort_unstable_by(|a, b| a.1.total_cmp(&b.1));
        board.spend(30 * options.len() as u64);
        board.work() < self.end && self.run.check().is_ok()
    }

    fn complete(&mut self, _: &Board, _: f64) -> bool {
        false
    }
}

/// Sets the remaining variables. One that has no allowed state takes one by evicting others.
/// Gives up after `patience` work without a new low in those left, or at the work `end`.
fn repair(
    board: &mut Board,
    thrift: f64,
    (patience, end): (u64, u64),
    rng: &mut Rng,
    run: &Run,
) -> Result<bool> {
    let mut waiting: Vec<_> =
        (0..board.values.len()).filter(|&at| board.values[at] == UNSET).collect();
    let (mut options, mut evicted) = (Categorical::default(), Vec::new());
    let (mut fewest, mut deadline) = (usize::MAX, end);
    while !waiting.is_empty() && board.work() < deadline {
        run.check()?;
        if waiting.len() < fewest {
            (fewest, deadline) = (waiting.len(), end.min(board.work() + patience));
        }
        let variable = waiting.swap_remove(below(rng, waiting.len()));
        if board.weigh(variable) == f64::NEG_INFINITY {
            let field = board.model.field(variable);
            let possible: Vec<_> = (0..field.len()).filter(|&at| field[at].is_finite()).collect();
            options.entries.clear();
            let first = below(rng, possible.len());
            for &value in possible[first..].iter().chain(&possible[..first]).take(MAX_CANDIDATES) {
                obstacles(board, variable, value, &mut evicted, rng);
                options.entries.push((value as u32, -thrift * evicted.len() as f64));
            }
            options.total();
            obstacles(board, variable, options.draw(rng) as usize, &mut evicted, rng);
            evicted.iter().for_each(|&other| board.unset(other));
            waiting.append(&mut evicted);
            board.weigh(variable);
        }
        let value = board.draw(variable, rng);
        board.set(variable, value);
    }
    run.check().map(|()| waiting.is_empty())
}

/// Set variables without which an unset one could take this state.
fn obstacles(board: &Board, variable: usize, value: usize, found: &mut Vec<usize>, rng: &mut Rng) {
    let (model, values) = (&*board.model, &board.values);
    let (node, links) = (&model.nodes[variable], &model.links);
    found.clear();
    for pair in &node.hard_pairs {
        let mask = links.masks[pair.row(values[pair.other as usize], node.words) + value / 64];
        found.extend((mask >> (value % 64) & 1 == 0).then_some(pair.other as usize));
    }
    for &window in &node.windows {
        let rule = links.all_different.partition_point(|rule| rule.1[0] <= window) - 1;
        let (scope, windows) = &links.all_different[rule];
        let mut members = links.scopes[*scope].iter().map(|&at| at as usize).zip(windows);
        let holder = members.find(|&(at, start)| {
            values[at] != UNSET && start + values[at] as usize == window + value
        });
        found.extend(holder.map(|member| member.0));
    }
    let parities = node.parities.iter().filter(|&&parity| {
        board.debts[parity].unset == 1 && board.debts[parity].odd as usize != value
    });
    let tables = node.hard_tables.iter().filter(|&&(table, stride)| {
        board.line(table, stride).is_some_and(|logs| logs[value * stride].is_infinite())
    });
    // A table's scope has the table's own number.
    for scope in parities.map(|&parity| links.parities[parity].0).chain(tables.map(|link| link.0)) {
        found.push(links.other_in(scope, variable, rng));
    }
    found.sort_unstable();
    found.dedup();
    board.spend(40 + node.hard_cost + node.reach as u64 / 2);
}
