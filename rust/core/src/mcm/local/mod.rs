//! Improving a partition by small changes, and with it the basis where that may change.
//!
//! A variable may move to another component, swap places with one there, or be XORed with one from
//! outside. When none of that gains, components are split and joined with their neighbours.

mod changes;
mod part;
mod regroup;

use self::part::{Part, Room};
use super::Partition;
use super::evidence::Evidence;
use super::sample::Sample;
use crate::Run;
use crate::basis::Operator;
use crate::error::Result;

/// The search ends after about this many nanoseconds of work, even if it still gains.
const MOST_WORK: f64 = 30e9;
/// A part that has changed first tries only this many variables, those that suited it before.
const SHORTLIST: usize = 12;

/// Returns the partition and its log evidence. With `operators`, those and the sample's variables
/// change too.
pub fn improve(
    sample: &mut Sample,
    operators: Option<&mut [Operator]>,
    partition: Partition,
    evidence: &Evidence,
    run: &Run,
) -> Result<(Partition, f64)> {
    run.begin(
        if operators.is_some() { "improving basis and partition" } else { "improving" },
        MOST_WORK,
    );
    let affinities = vec![f64::INFINITY; sample.variables.len()];
    let mut search = Search { sample, operators, evidence, parts: Vec::new(), spent: 0.0, run };
    search.replace(
        &[],
        partition.into_iter().map(|variables| (variables, affinities.clone())).collect(),
    )?;
    let mut shortlist = usize::MAX;
    while search.spent < MOST_WORK {
        search.probe(shortlist)?;
        if search.change_variables()? {
            shortlist = SHORTLIST;
        } else if shortlist == SHORTLIST {
            shortlist = usize::MAX;
        } else if !search.regroup()? {
            break;
        }
    }
    let log_evidence = search.parts.iter().map(|part| part.log_evidence).sum();
    Ok((search.parts.into_iter().map(|part| part.variables).collect(), log_evidence))
}

struct Search<'a> {
    sample: &'a mut Sample,
    operators: Option<&'a mut [Operator]>,
    evidence: &'a Evidence,
    parts: Vec<Part>,
    spent: f64,
    run: &'a Run,
}

impl Search<'_> {
    fn spend(&mut self, cost: f64) {
        self.spent += cost;
        self.run.advance(cost);
    }

    /// Takes some parts out, and builds others from their variables and affinities.
    fn replace(&mut self, old: &[usize], new: Vec<(Vec<usize>, Vec<f64>)>) -> Result<()> {
        let mut numbers = 0..;
        self.parts.retain(|_| !numbers.next().is_some_and(|number| old.contains(&number)));
        let mut built: Vec<_> = new.iter().map(|_| None).collect();
        let (sample, evidence) = (&*self.sample, self.evidence);
        let cost = (20 * new.len() * sample.weights.len()) as f64;
        self.run.for_each(built.iter_mut().zip(new), cost, |(part, (variables, affinities))| {
            *part =
                (!variables.is_empty()).then(|| Part::new(variables, affinities, sample, evidence));
            Ok(())
        })?;
        self.spend(built.iter().flatten().map(|part| part.cost(sample)).sum());
        self.parts.extend(built.into_iter().flatten());
        Ok(())
    }

    /// Makes sure that each part has tried its most promising outside variables.
    fn probe(&mut self, shortlist: usize) -> Result<()> {
        let (variables, evidence) = (&self.sample.variables, self.evidence);
        let mut tasks = Vec::new();
        for (number, part) in self.parts.iter().enumerate() {
            let mut outside: Vec<_> = (0..variables.len())
                .filter(|variable| !part.variables.contains(variable))
                .collect();
            if shortlist < outside.len() {
                outside.select_nth_unstable_by(shortlist, |&a, &b| {
                    part.affinities[b].total_cmp(&part.affinities[a]).then(a.cmp(&b))
                });
                outside.truncate(shortlist);
            }
            let untried = outside.into_iter().filter(|&variable| part.probes[variable].is_none());
            tasks.extend(untried.map(|variable| (number, variable, None)));
        }
        let parts = &self.parts;
        let cost = tasks
            .iter()
            .map(|&(number, variable, _)| parts[number].probe_cost(&variables[variable]).round())
            .sum();
        self.run.for_each_with(
            tasks.iter_mut(),
            cost,
            Room::default,
            |room, (number, variable, probe)| {
                *probe = Some(parts[*number].probe(&variables[*variable], evidence, room));
                Ok(())
            },
        )?;
        for (number, variable, probe) in tasks {
            let (part, alone) = (
                &mut self.parts[number],
                evidence.of(1, evidence.cells(&variables[variable].counts)),
            );
            part.affinities[variable] =
                probe.as_ref().map_or(0.0, |probe| probe.with - part.log_evidence - alone);
            part.probes[variable] = probe;
        }
        self.spend(cost + (10 * self.parts.len() * self.sample.variables.len()) as f64);
        Ok(())
    }

    /// The affinities for a part made from these: the highest of theirs.
    fn inherited(&self, parents: &[usize]) -> Vec<f64> {
        let highest = |variable| {
            parents
                .iter()
                .map(|&parent| self.parts[parent].affinities[variable])
                .fold(f64::MIN, f64::max)
        };
        (0..self.sample.variables.len()).map(highest).collect()
    }

    /// Each variable's part, and its position there.
    fn places(&self) -> Vec<(usize, usize)> {
        let mut places = vec![(0, 0); self.sample.variables.len()];
        for (number, part) in self.parts.iter().enumerate() {
            part.variables
                .iter()
                .enumerate()
                .for_each(|(position, &variable)| places[variable] = (number, position));
        }
        places
    }
}
