//! Completing a partial assignment by local search, which unsets variables that are in the way.

use super::model::UNSET;
use super::partial::PartialAssignment;
use crate::Run;
use crate::error::Result;
use crate::math::random::{Categorical, Rng, below};

/// The most states that are compared for a variable that has no allowed one.
const MAX_CANDIDATES: usize = 16;

/// Sets the remaining variables. One that has no allowed state takes one by unsetting others,
/// each of which lowers that state's log weight by `penalty`. Gives up at the work `end`, or after
/// `patience` work in which the number of unset variables has reached no new low.
pub fn repair(
    partial: &mut PartialAssignment,
    penalty: f64,
    patience: u64,
    end: u64,
    rng: &mut Rng,
    run: &Run,
) -> Result<bool> {
    let mut waiting: Vec<_> =
        (0..partial.values.len()).filter(|&at| partial.values[at] == UNSET).collect();
    let (mut options, mut evicted) = (Categorical::default(), Vec::new());
    let (mut fewest, mut deadline) = (usize::MAX, end);
    while !waiting.is_empty() && partial.work() < deadline {
        run.check()?;
        if waiting.len() < fewest {
            (fewest, deadline) = (waiting.len(), end.min(partial.work() + patience));
        }
        let variable = waiting.swap_remove(below(rng, waiting.len()));
        if partial.weigh(variable) == f64::NEG_INFINITY {
            let field = partial.model.field(variable);
            let possible: Vec<_> = (0..field.len()).filter(|&at| field[at].is_finite()).collect();
            options.entries.clear();
            let first = below(rng, possible.len());
            for &value in possible[first..].iter().chain(&possible[..first]).take(MAX_CANDIDATES) {
                obstacles(partial, variable, value, &mut evicted, rng);
                options.entries.push((value as u32, -penalty * evicted.len() as f64));
            }
            options.total();
            obstacles(partial, variable, options.draw(rng) as usize, &mut evicted, rng);
            evicted.iter().for_each(|&other| partial.unset(other));
            waiting.append(&mut evicted);
            partial.weigh(variable);
        }
        let value = partial.draw(variable, rng);
        partial.set(variable, value);
    }
    run.check().map(|()| waiting.is_empty())
}

/// Set variables without which an unset one could take this state.
fn obstacles(
    partial: &PartialAssignment,
    variable: usize,
    value: usize,
    found: &mut Vec<usize>,
    rng: &mut Rng,
) {
    let (model, values) = (&*partial.model, &partial.values);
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
        partial.residuals[parity].unset == 1 && partial.residuals[parity].odd as usize != value
    });
    let tables = node.hard_tables.iter().filter(|&&(table, stride)| {
        partial.line(table, stride).is_some_and(|logs| logs[value * stride].is_infinite())
    });
    // A table's scope has the table's own number.
    for scope in parities.map(|&parity| links.parities[parity].0).chain(tables.map(|link| link.0)) {
        found.push(links.other_in(scope, variable, rng));
    }
    found.sort_unstable();
    found.dedup();
    partial.spend(40 + node.hard_cost + node.reach as u64 / 2);
}
