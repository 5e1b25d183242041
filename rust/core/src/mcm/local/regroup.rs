//! Changes to whole components: splitting, joining, and writing one in its own best basis.

use super::state::LocalSearch;
use crate::basis::{self, Method, best_basis};
use crate::bits::BitMatrix;
use crate::error::Result;
use crate::mcm::grouping::JointScratch;
use crate::mcm::{Partition, exact, greedy, subsets};

/// How many of its closest parts one is joined with.
const NEIGHBOURS: usize = 3;
/// Variables are partitioned exactly where that takes no more nanoseconds than this.
const EXACT_COST: f64 = 5e6;
const MOST_IN_EXHAUSTIVE_BASIS: usize = 20;

impl LocalSearch<'_> {
    /// Looks at the parts that have changed since the last call. Returns whether any changes again.
    pub(super) fn regroup(&mut self) -> Result<bool> {
        let (mut old, mut new) = (Vec::new(), Vec::new());
        for number in 0..self.parts.len() {
            if std::mem::replace(&mut self.parts[number].is_settled, true) || old.contains(&number)
            {
                continue;
            }
            if self.rebase(number)? {
                old.push(number);
                new.push((self.parts[number].variables.clone(), self.inherited(&[number])));
                continue;
            }
            let pairs = self.neighbours(number).into_iter().filter(|other| !old.contains(other));
            let groups: Vec<_> = std::iter::once(vec![number])
                .chain(pairs.map(|other| vec![number, other]))
                .collect();
            for group in groups {
                let (partition, log_evidence) = self.repartition(&group)?;
                let before: f64 = group.iter().map(|&part| self.parts[part].log_evidence).sum();
                if log_evidence > before + self.evidence.tolerance {
                    new.extend(
                        partition.into_iter().map(|variables| (variables, self.inherited(&group))),
                    );
                    old.extend(group);
                    break;
                }
            }
        }
        self.replace(&old, new)?;
        Ok(!old.is_empty())
    }

    fn neighbours(&self, number: usize) -> Vec<usize> {
        let affinities = &self.parts[number].affinities;
        let closeness = |&other: &usize| {
            self.parts[other]
                .variables
                .iter()
                .map(|&variable| affinities[variable])
                .fold(f64::MIN, f64::max)
        };
        let mut others: Vec<_> = (0..self.parts.len()).filter(|&other| other != number).collect();
        others.sort_by(|a, b| closeness(b).total_cmp(&closeness(a)));
        others.truncate(NEIGHBOURS);
        others
    }

    /// A good partition of these parts' variables, found afresh, and its log evidence.
    fn repartition(&mut self, group: &[usize]) -> Result<(Partition, f64)> {
        let variables: Vec<_> =
            group.iter().flat_map(|&part| self.parts[part].variables.clone()).collect();
        let (run, evidence) = (&self.run.muted(), self.evidence);
        let sample = self.sample.restricted(&variables, run)?;
        let exact_cost = subsets::summing_cost(variables.len(), sample.n_states);
        let (mut partition, mut log_evidence) = match exact_cost <= EXACT_COST {
            true => exact::best_partition(&sample, evidence, run)?,
            false => greedy::merge(&sample, evidence, run)?,
        };
        partition.iter_mut().flatten().for_each(|variable| *variable = variables[*variable]);
        if let &[first, second] = group {
            let cells = self.parts[first].grouping.joint_cells(
                &self.parts[second].grouping,
                evidence,
                &mut JointScratch::default(),
            );
            if evidence.of(variables.len(), cells) > log_evidence {
                (partition, log_evidence) =
                    (vec![variables.clone()], evidence.of(variables.len(), cells));
            }
        }
        let merging =
            variables.len().pow(2) * sample.weights.len() / 2 + 20 * self.sample.weights.len();
        self.spend(merging as f64 + if exact_cost <= EXACT_COST { exact_cost } else { 0.0 });
        Ok((partition, log_evidence))
    }

    /// Rewrites a part in its own most biased operators, which leaves its evidence alone but opens
    /// other changes. Returns whether they differ from its variables.
    fn rebase(&mut self, number: usize) -> Result<bool> {
        if self.operators.is_none() {
            return Ok(false);
        }
        let (part, run) = (&self.parts[number], &self.run.muted());
        let states = self.sample.patterns(&part.variables, &part.grouping);
        let patterns = BitMatrix::pack_columns(&states, part.grouping.counts.len(), run)?;
        let weights: Vec<_> = part.grouping.counts.iter().copied().map(u64::from).collect();
        let method = if part.variables.len() <= MOST_IN_EXHAUSTIVE_BASIS {
            Method::Exhaustive
        } else {
            Method::Varying(2)
        };
        let found =
            best_basis(&patterns, Some(&weights), basis::Options::default().method(method), run)?;
        // Variables that are among the best stay in their places.
        let (singles, longer): (Vec<_>, Vec<_>) = found
            .elements
            .iter()
            .map(|element| element.operator)
            .partition(|operator| operator.order() == 1);
        let replaced = (0..part.variables.len())
            .filter(|&position| !singles.iter().any(|single| single.contains(position)));
        let sources = longer
            .iter()
            .map(|operator| operator.columns().map(|position| part.variables[position]).collect());
        let changes: Vec<_> =
            replaced.map(|position| part.variables[position]).zip(sources).collect();
        self.set_to_xor(&changes);
        Ok(!changes.is_empty())
    }
}
