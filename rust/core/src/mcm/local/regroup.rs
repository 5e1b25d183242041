//! Changes to whole components: splitting, joining, and writing one in its own best basis.

use super::state::LocalSearch;
use crate::basis::{self, Method, Prior, best_basis};
use crate::bits::BitMatrix;
use crate::error::Result;
use crate::mcm::grouping::JointScratch;
use crate::mcm::partition::{Partition, among, singles, sorted};
use crate::mcm::{exact, greedy, subsets};

/// How many of its closest parts one is joined with.
const NEIGHBOURS: usize = 3;
/// Variables are partitioned exactly where their table has no more cells than this.
const MOST_EXACT_CELLS: f64 = 16384.0;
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
            let is_rewritten = match self.terms.costs.prior {
                Prior::Uniform => self.rebase(number)?,
                Prior::Sparse => self.shorten(number),
            };
            if is_rewritten {
                old.push(number);
                new.push((self.parts[number].variables.clone(), self.inherited(&[number])));
                continue;
            }
            let pairs = self.neighbours(number).into_iter().filter(|other| !old.contains(other));
            let groups: Vec<_> = std::iter::once(vec![number])
                .chain(pairs.map(|other| vec![number, other]))
                .collect();
            for group in groups {
                let tried =
                    sorted(group.iter().map(|&at| self.parts[at].variables.clone()).collect());
                if self.in_vain.contains(&tried) {
                    continue;
                }
                let (partition, score) = self.repartition(&group)?;
                let before: f64 = group.iter().map(|&part| self.parts[part].score).sum();
                if score > before + self.terms.tolerance {
                    new.extend(
                        partition.into_iter().map(|variables| (variables, self.inherited(&group))),
                    );
                    old.extend(group);
                    break;
                }
                self.in_vain.insert(tried);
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

    /// A good partition of these parts' variables, found afresh, and its score.
    fn repartition(&mut self, group: &[usize]) -> Result<(Partition, f64)> {
        let variables: Vec<_> =
            group.iter().flat_map(|&part| self.parts[part].variables.clone()).collect();
        let (run, terms) = (&self.run.muted(), self.terms);
        let sample = self.sample.restricted(
            &variables,
            group.iter().map(|&at| &self.parts[at].grouping),
            run,
        )?;
        let exact_cost = subsets::summing_cost(&sample);
        let is_exact = sample.shape(0..variables.len()).cells <= MOST_EXACT_CELLS;
        let (mut partition, mut score) = match is_exact {
            true => exact::best_partition(&sample, terms, run)?,
            false => greedy::merge(&sample, singles(variables.len()), terms, run)?,
        };
        partition = among(&variables, partition);
        if let &[first, second] = group {
            let (first, second) = (&self.parts[first].grouping, &self.parts[second].grouping);
            let joined = first.joint_score(second, terms, &mut JointScratch::default());
            if joined > score {
                (partition, score) = (vec![variables.clone()], joined);
            }
        }
        let merging =
            variables.len().pow(2) * sample.weights.len() / 2 + 20 * self.sample.weights.len();
        self.spend(merging as f64 + if is_exact { exact_cost } else { 0.0 });
        Ok((partition, score))
    }

    /// XORs a part's operators with each other while that makes them cheaper, which leaves its
    /// evidence alone. Returns whether any changed.
    fn shorten(&mut self, number: usize) -> bool {
        let (variables, mut has_changed) = (self.parts[number].variables.clone(), false);
        while let Some(operators) = &self.operators {
            let mut pairs = variables.iter().flat_map(|&a| variables.iter().map(move |&b| (a, b)));
            let is_shorter = |&(own, other): &(usize, usize)| {
                own != other && (operators[own] ^ operators[other]).order() < operators[own].order()
            };
            let Some((own, other)) = pairs.find(is_shorter) else { break };
            self.set_to_xor(&[(own, vec![own, other])]);
            has_changed = true;
        }
        has_changed
    }

    /// Rewrites a part in its own most biased operators, which leaves its score alone but opens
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
