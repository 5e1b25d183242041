//! The components during a local search, and what is known of each.

use foldhash::HashSet;

use super::part::{LocalPart, ProbeScratch};
use crate::Run;
use crate::basis::Operator;
use crate::error::Result;
use crate::mcm::partition::Partition;
use crate::mcm::sample::WeightedSample;
use crate::mcm::score::ScoreTerms;

/// Only about this many of a part's closest outside variables are tried in place of its own.
const TRIED_IN_PLACE: usize = 12;

/// Where a variable is: in which part, and at which position among that part's variables.
#[derive(Clone, Copy, Default)]
pub struct Place {
    pub part: usize,
    pub position: usize,
}

pub struct LocalSearch<'a> {
    pub sample: &'a mut WeightedSample,
    pub operators: Option<&'a mut [Operator]>,
    pub terms: &'a ScoreTerms,
    pub parts: Vec<LocalPart>,
    /// During a kick, the parts that were taken out, since many come back.
    pub retired: Option<Vec<LocalPart>>,
    /// The sets of one or two parts whose variables were partitioned afresh without a gain.
    pub in_vain: HashSet<Partition>,
    pub spent: f64,
    pub run: &'a Run,
}

impl<'a> LocalSearch<'a> {
    pub fn new(
        sample: &'a mut WeightedSample,
        partition: Partition,
        terms: &'a ScoreTerms,
        run: &'a Run,
    ) -> Result<Self> {
        let affinities = vec![f64::INFINITY; sample.variables.len()];
        let (operators, parts, retired, in_vain) = Default::default();
        let mut search =
            Self { sample, operators, terms, parts, retired, in_vain, spent: 0.0, run };
        search
            .replace(&[], partition.into_iter().map(|own| (own, affinities.clone())).collect())?;
        Ok(search)
    }

    pub fn partition(&self) -> Partition {
        self.parts.iter().map(|part| part.variables.clone()).collect()
    }

    pub fn score(&self) -> f64 {
        self.parts.iter().map(|part| part.score).sum()
    }

    pub fn spend(&mut self, cost: f64) {
        self.spent += cost;
        self.run.advance(cost);
    }

    /// Takes some parts out, and builds others from their variables and affinities.
    pub fn replace(&mut self, old: &[usize], mut new: Vec<(Vec<usize>, Vec<f64>)>) -> Result<()> {
        let mut numbers = 0..;
        let is_old = |_: &mut LocalPart| numbers.next().is_some_and(|number| old.contains(&number));
        let taken: Vec<_> = self.parts.extract_if(.., is_old).collect();
        new.iter_mut().for_each(|(variables, _)| variables.sort_unstable());
        if let Some(retired) = &mut self.retired {
            retired.extend(taken);
            new.retain(|(variables, _)| {
                let known = retired.iter().position(|part| part.variables == *variables);
                self.parts.extend(known.map(|at| retired.swap_remove(at)));
                known.is_none()
            });
        }
        let mut built: Vec<_> = new.iter().map(|_| None).collect();
        let (sample, terms) = (&*self.sample, self.terms);
        let cost = (20 * new.len() * sample.weights.len()) as f64;
        self.run.for_each(built.iter_mut().zip(new), cost, |(part, (variables, affinities))| {
            *part = (!variables.is_empty())
                .then(|| LocalPart::new(variables, affinities, sample, terms));
            Ok(())
        })?;
        self.spend(built.iter().flatten().map(|part| part.cost(sample)).sum());
        self.parts.extend(built.into_iter().flatten());
        Ok(())
    }

    /// Makes sure that each part has tried its most promising outside variables.
    pub fn try_outside_variables(&mut self, shortlist: usize) -> Result<()> {
        let (variables, terms) = (&self.sample.variables, self.terms);
        let mut tasks = Vec::new();
        for (number, part) in self.parts.iter().enumerate() {
            let mut outside: Vec<_> = (0..variables.len())
                .filter(|variable| !part.variables.contains(variable))
                .collect();
            let affinity = |variable: usize| part.affinities[variable];
            outside.sort_by(|&a, &b| affinity(b).total_cmp(&affinity(a)));
            let least = outside.get(TRIED_IN_PLACE).map_or(f64::MIN, |&last| affinity(last));
            for variable in outside.into_iter().take(shortlist) {
                let is_in_place = part.can_swap() && affinity(variable) >= least;
                let known = part.trials[variable].as_ref();
                if known.is_none_or(|trial| is_in_place && trial.in_place.is_empty()) {
                    tasks.push((number, variable, is_in_place, None));
                }
            }
        }
        let parts = &self.parts;
        let cost = tasks
            .iter()
            .map(|&(number, at, is_in_place, _)| {
                parts[number].trial_cost(&variables[at], is_in_place).round()
            })
            .sum();
        self.run.for_each_with(
            tasks.iter_mut(),
            cost,
            ProbeScratch::default,
            |scratch, (number, variable, is_in_place, trial)| {
                *trial =
                    Some(parts[*number].trial(&variables[*variable], *is_in_place, terms, scratch));
                Ok(())
            },
        )?;
        for (number, variable, _, trial) in tasks {
            let (part, alone) = (&mut self.parts[number], variables[variable].score(terms));
            part.affinities[variable] =
                trial.as_ref().map_or(0.0, |trial| trial.with - part.score - alone);
            part.trials[variable] = trial;
        }
        self.spend(cost + (10 * self.parts.len() * self.sample.variables.len()) as f64);
        Ok(())
    }

    /// The affinities for a part made from these: the highest of theirs.
    pub fn inherited(&self, parents: &[usize]) -> Vec<f64> {
        let highest = |variable| {
            parents
                .iter()
                .map(|&parent| self.parts[parent].affinities[variable])
                .fold(f64::MIN, f64::max)
        };
        (0..self.sample.variables.len()).map(highest).collect()
    }

    pub fn places(&self) -> Vec<Place> {
        let mut places = vec![Place::default(); self.sample.variables.len()];
        for (number, part) in self.parts.iter().enumerate() {
            for (position, &variable) in part.variables.iter().enumerate() {
                places[variable] = Place { part: number, position };
            }
        }
        places
    }
}
