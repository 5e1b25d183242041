//! Changes to single variables.

use super::state::{LocalSearch, Place};
use crate::basis::Operator;
use crate::error::Result;
use crate::mcm::grouping::Grouping;

#[derive(Clone, Copy)]
enum Change {
    /// An own variable becomes a component by itself.
    Detach {
        own: usize,
    },
    /// An outside variable joins.
    Take {
        outside: usize,
    },
    Swap {
        own: usize,
        outside: usize,
    },
    /// An own variable becomes its XOR with an outside one.
    Xor {
        own: usize,
        outside: usize,
    },
}

impl LocalSearch<'_> {
    /// Makes each part's best change, as far as they do not interfere. Returns whether any gained.
    pub(super) fn change_variables(&mut self) -> Result<bool> {
        let places = self.places();
        let best = (0..self.parts.len())
            .filter_map(|number| Some((number, self.best_change(number, &places)?)));
        let mut best: Vec<_> = best.collect();
        best.sort_by(|(_, a), (_, b)| b.0.total_cmp(&a.0));
        let (mut old, mut new) = (Vec::new(), Vec::new());
        // The variables that an XOR has read or written.
        let mut in_xors = Vec::new();
        for (number, (_, change)) in best {
            let parts = match change {
                Change::Take { outside } | Change::Swap { outside, .. } => {
                    vec![number, places[outside].part]
                }
                Change::Xor { own, outside }
                    if in_xors.contains(&own) || in_xors.contains(&outside) =>
                {
                    continue;
                }
                _ => vec![number],
            };
            if parts.iter().any(|part| old.contains(part)) {
                continue;
            }
            let mut sets: Vec<_> = parts
                .iter()
                .map(|&part| (self.parts[part].variables.clone(), self.inherited(&[part])))
                .collect();
            match change {
                Change::Detach { own } => {
                    sets[0].0.remove(places[own].position);
                    sets.push((vec![own], self.inherited(&parts)));
                }
                Change::Take { outside } => {
                    sets[0].0.push(outside);
                    sets[1].0.remove(places[outside].position);
                }
                Change::Swap { own, outside } => {
                    sets[0].0[places[own].position] = outside;
                    sets[1].0[places[outside].position] = own;
                }
                Change::Xor { own, outside } => {
                    self.set_to_xor(&[(own, vec![own, outside])]);
                    in_xors.extend([own, outside]);
                }
            }
            old.extend(parts);
            new.extend(sets);
        }
        self.replace(&old, new)?;
        Ok(!old.is_empty())
    }

    fn best_change(&self, number: usize, places: &[Place]) -> Option<(f64, Change)> {
        let part = &self.parts[number];
        let mut best = (self.terms.tolerance, None);
        let mut consider = |score: f64, change| {
            if score - part.score > best.0 {
                best = (score - part.score, Some(change));
            }
        };
        for (&own, without) in part.variables.iter().zip(&part.without) {
            let alone = self.sample.variables[own].score(self.terms);
            consider(without + alone, Change::Detach { own });
        }
        for (outside, trial) in part.trials.iter().enumerate() {
            let Some(trial) = trial else { continue };
            let (other, position) = (&self.parts[places[outside].part], places[outside].position);
            consider(trial.with + other.without[position] - other.score, Change::Take { outside });
            for (&own, &[swapped, xored]) in part.variables.iter().zip(&trial.in_place) {
                let back = other.trials[own].as_ref().and_then(|back| back.in_place.get(position));
                if let Some([back, _]) = back {
                    consider(swapped + back - other.score, Change::Swap { own, outside });
                }
                if let Some(operators) = &self.operators {
                    let cost = |operator: Operator| self.terms.costs.of(operator.order());
                    let added = cost(operators[own] ^ operators[outside]) - cost(operators[own]);
                    consider(xored - added, Change::Xor { own, outside });
                }
            }
        }
        Some((best.0, best.1?))
    }

    /// Replaces variables, all at once, each by the XOR of some.
    pub(super) fn set_to_xor(&mut self, changes: &[(usize, Vec<usize>)]) {
        let Some(operators) = &mut self.operators else { return };
        let (variables, weights) = (&mut self.sample.variables, &self.sample.weights);
        let xor = |(variable, sources): &(usize, Vec<usize>)| {
            let (mut states, mut operator) =
                (variables[sources[0]].states().to_vec(), operators[sources[0]]);
            for &source in &sources[1..] {
                states
                    .iter_mut()
                    .zip(variables[source].states())
                    .for_each(|(state, other)| *state ^= other);
                operator ^= operators[source];
            }
            (*variable, Grouping::of_states(states, 2, weights), operator)
        };
        for (variable, grouping, operator) in changes.iter().map(xor).collect::<Vec<_>>() {
            (variables[variable], operators[variable]) = (grouping, operator);
            self.parts.iter_mut().for_each(|part| part.trials[variable] = None);
            self.in_vain.retain(|parts| parts.iter().all(|own| !own.contains(&variable)));
        }
    }
}
