//! Leaving a local optimum: shake the partition, let it settle, and keep the result if it gains.

use super::SHORTLIST;
use super::state::LocalSearch;
use crate::error::Result;
use crate::math::random::{Rng, below, stream};
use crate::mcm::grouping::JointScratch;
use crate::mcm::partition::Partition;

impl LocalSearch<'_> {
    /// Goes on until this much work has been spent in all. The random stream is always the same.
    pub(super) fn kick_until(&mut self, budget: f64) -> Result<()> {
        let mut rng = stream(0, 0);
        while self.spent < budget && self.parts.len() < self.sample.variables.len() {
            let (before, score) = (self.partition(), self.score());
            self.retired = Some(Vec::new());
            self.kick(&mut rng)?;
            loop {
                self.try_outside_variables(SHORTLIST)?;
                if self.spent > budget || !self.change_variables()? {
                    break;
                }
            }
            if self.score() > score + self.terms.tolerance {
                self.retired = None;
                self.descend()?;
            } else {
                self.restore(before)?;
            }
        }
        Ok(())
    }

    /// A random variable and those closest to it leave their parts, and form a new one.
    fn kick(&mut self, rng: &mut Rng) -> Result<()> {
        let joined = self.parts.iter().filter(|part| part.variables.len() > 1);
        let seeds: Vec<_> = joined
            .flat_map(|part| part.variables.iter().map(|&own| (own, part.variables.len())))
            .collect();
        let (seed, size) = seeds[below(rng, seeds.len())];
        let (variables, mut scratch) = (&self.sample.variables, JointScratch::default());
        let closeness = |other: usize| {
            let both = variables[seed].joint_score(&variables[other], self.terms, &mut scratch);
            (both - variables[other].score(self.terms), other)
        };
        let mut others: Vec<_> =
            (0..variables.len()).filter(|&at| at != seed).map(closeness).collect();
        others.sort_by(|a, b| b.0.total_cmp(&a.0));
        self.spend(variables.iter().map(|other| variables[seed].joint_cost(other)).sum());
        let closest = others.iter().take(1 + below(rng, size)).map(|other| other.1);
        let gathered: Vec<_> = closest.chain([seed]).collect();

        let is_touched =
            |&at: &usize| self.parts[at].variables.iter().any(|v| gathered.contains(v));
        let old: Vec<_> = (0..self.parts.len()).filter(is_touched).collect();
        let rest = |&at: &usize| {
            let own = self.parts[at].variables.iter().copied();
            (own.filter(|variable| !gathered.contains(variable)).collect(), self.inherited(&[at]))
        };
        let mut new: Vec<_> = old.iter().map(rest).collect();
        new.push((gathered, self.inherited(&old)));
        self.replace(&old, new)
    }

    fn restore(&mut self, partition: Partition) -> Result<()> {
        let all: Vec<_> = (0..self.parts.len()).collect();
        self.replace(&all, partition.into_iter().map(|own| (own, Vec::new())).collect())?;
        self.retired = None;
        Ok(())
    }
}
