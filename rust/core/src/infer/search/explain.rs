//! Marginal MAP by marginal search (Antonucci and Tiotto, arXiv:2002.04827).

use std::collections::BTreeMap;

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
        let parts = Subproblems::new(problem, None, |_| true, self.limits, &run.muted())?;
        // The steps' masses are kept apart from the total, whose size would blur their comparison.
        let (log_total, mut log_value) = (parts.log_mass(), 0f64);
        if log_total == f64::NEG_INFINITY {
            return Ok(None);
        }
        let (mut queue, mut steps, mut best_rival) =
            (BTreeMap::new(), Vec::new(), f64::NEG_INFINITY);
        self.enqueue(parts, &mut queue);
        while let Some((_, Candidate { step, source })) = queue.pop_first() {
            if threshold.is_some_and(|threshold| step.entropy >= threshold * (1.0 - TIE)) {
                break;
            }
            steps.push(step);
            self.is_open[step.variable] = false;
            run.advance(1.0);
            run.check()?;
            let Some((mut part, variable, state)) = source else { continue };
            // Any other answer first differs at some step, and has at most that runner-up's mass.
            let others =
                part.marginal(variable).iter().enumerate().filter(|&(other, _)| other != state);
            let runner_up = others.fold(0.0, |largest: f64, (_, &p)| largest.max(p));
            best_rival = best_rival.max(log_value + runner_up.ln());
            log_value += part.marginal(variable)[state].ln();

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
        let confidence =
            1.0 - steps.iter().fold(0.0, |largest: f64, step| largest.max(step.entropy));
        let is_optimal = log_value >= best_rival - TIE * log_value.abs().max(1.0);
        Ok(Some(Explanation { steps, log_value: log_total + log_value, confidence, is_optimal }))
    }

    fn enqueue(&self, parts: Subproblems, queue: &mut BTreeMap<(u64, usize), Candidate>) {
        let key = |variable, entropy: f64| ((entropy / TIE).round() as u64, variable);
        for (variable, state) in parts.fixed.into_iter().filter(|fixed| self.is_open[fixed.0]) {
            queue.insert(
                key(variable, 0.0),
                Candidate { step: ExplanationStep { variable, state, entropy: 0.0 }, source: None },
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
            let marginal = part.marginal(index);
            let largest = marginal.iter().copied().fold(0.0, f64::max);
            let best = marginal.iter().position(|&p| p >= largest * (1.0 - TIE)).unwrap_or(0);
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

fn entropy(probabilities: &[f64], n_states: usize) -> f64 {
    let nats: f64 = probabilities.iter().filter(|&&p| p > 0.0).map(|p| -p * p.ln()).sum();
    // Adding 0 turns a negative zero into a plain one.
    (nats / (n_states as f64).ln()).clamp(0.0, 1.0) + 0.0
}
