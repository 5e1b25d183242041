//! Marginal MAP by marginal search (Antonucci and Tiotto, arXiv:2002.04827).

use std::collections::BTreeMap;

use super::beliefs::Beliefs;
use super::subproblem::{Subproblem, Subproblems};
use crate::Run;
use crate::error::Result;
use crate::graph::Problem;
use crate::infer::plan::Limits;

/// Entropies, probabilities and log masses this close count as equal, whatever the rounding.
const TIE: f64 = 1e-12;

/// One variable explained.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct ExplanationStep {
    /// The variable with the least entropy.
    pub variable: usize,
    /// Its most probable state, given the steps before.
    pub state: usize,
    /// Its entropy then, in the base of its number of states.
    pub entropy: f64,
}

/// The result of [`Inference::explain`](crate::infer::Inference::explain).
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Explanation {
    /// In the order taken.
    pub steps: Vec<ExplanationStep>,
    /// The log of the unnormalised mass of these states with the evidence, the rest summed out.
    pub log_value: f64,
    /// 1 less the largest entropy of a step.
    pub confidence: f64,
    /// Whether these states are proved to be the marginal MAP of their variables.
    pub is_optimal: bool,
}

/// The next step within one part, or the step of a variable that is certain.
struct Candidate {
    step: ExplanationStep,
    /// The part, and its own numbers for the variable and state.
    source: Option<(Subproblem, usize, usize)>,
}

pub struct MarginalSearch<'a> {
    pub cardinalities: &'a [usize],
    /// For each variable of the graph, whether it is still to be explained.
    pub is_open: Vec<bool>,
    pub limits: Limits,
}

impl MarginalSearch<'_> {
    /// Returns `None` if the problem has no mass.
    pub fn run(
        mut self,
        problem: Problem,
        threshold: Option<f64>,
        run: &Run,
    ) -> Result<Option<Explanation>> {
        run.begin("explaining", self.is_open.iter().filter(|&&is_open| is_open).count() as f64);
        if Beliefs::may_pay(&problem)
            && let Some(explanation) = self.by_local_updates(&problem, threshold, run)?
        {
            return Ok(Some(explanation));
        }
        let parts = Subproblems::new(problem, None, |_| true, self.limits, &run.muted())?;
        if parts.log_mass() == f64::NEG_INFINITY {
            return Ok(None);
        }
        let (mut queue, mut path) = (BTreeMap::new(), Path::new(parts.log_mass(), threshold));
        self.enqueue(parts, &mut queue);
        while let Some((_, Candidate { step, source })) = queue.pop_first() {
            if !path.accept(step, run)? {
                break;
            }
            self.is_open[step.variable] = false;
            let Some((mut part, variable, state)) = source else { continue };
            let runner_up = path.weigh(part.marginal(variable), state);
            let has_open = |problem: &Problem| {
                problem.variables.iter().any(|variable| self.is_open[variable.id])
            };
            // Observing what is certain changes no marginal.
            let is_certain = runner_up == 0.0 && part.posterior.has_exact_zeros;
            if is_certain || part.try_observe_in_place(variable, state, &run.muted())? {
                self.enqueue(
                    Subproblems { parts: vec![part], fixed: Vec::new(), log_constant: 0.0 },
                    &mut queue,
                );
            } else if let Some(parts) =
                part.observe(variable, state, has_open, self.limits, &run.muted())?
            {
                self.enqueue(parts, &mut queue);
            }
        }
        Ok(Some(path.finish()))
    }

    /// The same search on a long, narrow problem, where a step changes only the marginals nearby.
    /// `None` if [`Beliefs`] cannot serve the problem.
    pub fn by_local_updates(
        &self,
        problem: &Problem,
        threshold: Option<f64>,
        run: &Run,
    ) -> Result<Option<Explanation>> {
        let Some(mut beliefs) = Beliefs::new(problem, self.limits, run)? else { return Ok(None) };
        let mut path = Path::new(beliefs.log_mass, threshold);
        let mut queue = Tournament::new(self.is_open.len());
        let mut steps: Vec<_> = (0..self.is_open.len()).map(|id| certain(id, 0)).collect();
        for &(id, state) in problem.fixed.iter().filter(|fixed| self.is_open[fixed.0]) {
            steps[id].state = state;
            queue.set(id, Some(key(id, 0.0)));
        }
        let (mut is_open, mut marginal) = (self.is_open.clone(), Vec::new());
        loop {
            while let Some(variable) = beliefs.changed.pop() {
                let id = problem.variables[variable].id;
                if is_open[id] {
                    beliefs.marginal(variable, &mut marginal);
                    steps[id].entropy = entropy(&marginal, self.cardinalities[id]);
                    queue.set(id, Some(key(id, steps[id].entropy)));
                }
            }
            let Some((_, id)) = queue.first() else { break };
            let observation = problem.find(id).map(|variable| {
                beliefs.marginal(variable, &mut marginal);
                let state = most_probable(&marginal);
                steps[id].state = problem.variables[variable].states[state];
                (variable, state)
            });
            if !path.accept(steps[id], run)? {
                break;
            }
            is_open[id] = false;
            queue.set(id, None);
            if let Some((variable, state)) = observation {
                path.weigh(&marginal, state);
                if beliefs.observe(variable, state).is_none() {
                    return Ok(None);
                }
            }
        }
        Ok(Some(path.finish()))
    }

    fn enqueue(&self, parts: Subproblems, queue: &mut BTreeMap<Key, Candidate>) {
        for (variable, state) in parts.fixed.into_iter().filter(|fixed| self.is_open[fixed.0]) {
            queue.insert(
                key(variable, 0.0),
                Candidate { step: certain(variable, state), source: None },
            );
        }
        for part in parts.parts {
            let open = part
                .problem
                .variables
                .iter()
                .enumerate()
                .filter(|(_, variable)| self.is_open[variable.id]);
            let entropies = open.map(|(index, variable)| {
                (index, variable.id, entropy(part.marginal(index), self.cardinalities[variable.id]))
            });
            let Some((index, variable, entropy)) =
                entropies.min_by_key(|&(_, id, entropy)| key(id, entropy))
            else {
                continue;
            };
            let best = most_probable(part.marginal(index));
            let step = ExplanationStep {
                variable,
                state: part.problem.variables[index].states[best],
                entropy,
            };
            queue.insert(
                key(variable, entropy),
                Candidate { step, source: Some((part, index, best)) },
            );
        }
    }
}

/// The steps so far.
struct Path {
    steps: Vec<ExplanationStep>,
    threshold: Option<f64>,
    /// The steps' masses are kept apart from the total, whose size would blur their comparison.
    log_total: f64,
    log_value: f64,
    best_rival: f64,
}

impl Path {
    fn new(log_total: f64, threshold: Option<f64>) -> Self {
        let best_rival = f64::NEG_INFINITY;
        Self { steps: Vec::new(), threshold, log_total, log_value: 0.0, best_rival }
    }

    /// Takes a step, unless its entropy ends the search.
    fn accept(&mut self, step: ExplanationStep, run: &Run) -> Result<bool> {
        if self.threshold.is_some_and(|threshold| step.entropy >= threshold * (1.0 - TIE)) {
            return Ok(false);
        }
        self.steps.push(step);
        run.advance(1.0);
        run.check().map(|()| true)
    }

    /// Counts the last step's probability, and returns that of its runner-up.
    fn weigh(&mut self, marginal: &[f64], state: usize) -> f64 {
        // Any other answer first differs at some step, and has at most that runner-up's mass.
        let others = marginal.iter().enumerate().filter(|&(other, _)| other != state);
        let runner_up = others.fold(0.0, |largest: f64, (_, &p)| largest.max(p));
        self.best_rival = self.best_rival.max(self.log_value + runner_up.ln());
        self.log_value += marginal[state].ln();
        runner_up
    }

    fn finish(self) -> Explanation {
        let Self { steps, log_total, log_value, best_rival, .. } = self;
        let confidence =
            1.0 - steps.iter().fold(0.0, |largest: f64, step| largest.max(step.entropy));
        let is_optimal = log_value >= best_rival - TIE * log_value.abs().max(1.0);
        Explanation { steps, log_value: log_total + log_value, confidence, is_optimal }
    }
}

/// The least of some keys that often change. Each node holds the lesser of its two children.
struct Tournament(Vec<Key>);

impl Tournament {
    const ABSENT: Key = (u64::MAX, 0);

    fn new(n: usize) -> Self {
        Self(vec![Self::ABSENT; 2 * n.max(1)])
    }

    fn first(&self) -> Option<Key> {
        Some(self.0[1]).filter(|&key| key != Self::ABSENT)
    }

    fn set(&mut self, index: usize, key: Option<Key>) {
        let (mut node, mut key) = (self.0.len() / 2 + index, key.unwrap_or(Self::ABSENT));
        while node > 0 && std::mem::replace(&mut self.0[node], key) != key {
            (node, key) = (node / 2, key.min(self.0[node ^ 1]));
        }
    }
}

/// Steps go by entropy, and then by variable.
type Key = (u64, usize);

fn key(variable: usize, entropy: f64) -> Key {
    ((entropy / TIE).round() as u64, variable)
}

fn certain(variable: usize, state: usize) -> ExplanationStep {
    ExplanationStep { variable, state, entropy: 0.0 }
}

fn most_probable(marginal: &[f64]) -> usize {
    let largest = marginal.iter().copied().fold(0.0, f64::max);
    marginal.iter().position(|&p| p >= largest * (1.0 - TIE)).unwrap_or(0)
}

fn entropy(probabilities: &[f64], n_states: usize) -> f64 {
    let nats: f64 = probabilities.iter().filter(|&&p| p > 0.0).map(|p| -p * p.ln()).sum();
    // Adding 0 turns a negative zero into a plain one.
    (nats / (n_states as f64).ln()).clamp(0.0, 1.0) + 0.0
}
