//! Independent draws, from a target that is small enough to list or narrow enough to eliminate.

use rand::RngExt;

use super::moves::{Move, Usage};
use super::source::{DrawBuffer, Source};
use super::target::{Target, TargetKind};
use crate::Run;
use crate::csp::{CompiledModel, Listing, list_solutions};
use crate::error::{Error, Result};
use crate::infer::{Inference, Options};
use crate::math::random::Rng;

/// Exact inference is used within these limits, which follow the model alone so that a seed's draws
/// do. They grow with its variables and tables, as the warm-up of chains would.
const INFERENCE_BYTES: Allowance = Allowance { fixed: (1 << 28) as f64, per_part: 1e3 };
const INFERENCE_SECONDS: Allowance = Allowance { fixed: 0.15, per_part: 2e-5 };
/// Constraints that need more entries as tables are too wide to be worth planning.
const MAX_CONSTRAINT_ENTRIES: f64 = 2e5;
/// Each call for draws contracts the graph again, so it asks for this many cells.
const CELLS_PER_CALL: usize = 1 << 21;

struct Allowance {
    fixed: f64,
    per_part: f64,
}

pub struct Exact<'a> {
    method: ExactMethod<'a>,
    log_partition: f64,
}

enum ExactMethod<'a> {
    Listed(Listing),
    Eliminated(&'a CompiledModel, Box<Inference>),
}

impl<'a> Exact<'a> {
    /// `None` if that is too much work, or if it is not wanted and there is anything to move.
    pub fn new(target: &'a Target, is_wanted: bool, run: &Run) -> Result<Option<Self>> {
        let listing = match &target.kind {
            TargetKind::Function(function) if is_wanted => function.list(run)?,
            TargetKind::Factored(model) if is_wanted || model.sizes.is_empty() => {
                match list_solutions(model, run)? {
                    None => return Self::eliminated(model, &run.muted()),
                    listing => listing,
                }
            }
            _ => None,
        };
        Ok(listing
            .map(|all| Self { log_partition: all.log_mass(), method: ExactMethod::Listed(all) }))
    }

    fn eliminated(model: &'a CompiledModel, run: &Run) -> Result<Option<Self>> {
        let attempt = || {
            model.graph.tabulated_with(model.graph.constraints(), MAX_CONSTRAINT_ENTRIES)?;
            let n_parts = model.graph.cardinalities().len() + model.graph.factors().len();
            let allowed = |amount: Allowance| amount.fixed.max(amount.per_part * n_parts as f64);
            let options = Options::default()
                .memory_limit(Some(allowed(INFERENCE_BYTES) as usize))
                .max_hours(allowed(INFERENCE_SECONDS) / 3600.0);
            let engine = Box::new(Inference::new(model.graph.clone(), options)?);
            let log_partition = engine.log_partition(&model.evidence, run)?;
            engine.sample(1, &model.evidence, 0, run)?;
            Ok(Self { method: ExactMethod::Eliminated(model, engine), log_partition })
        };
        match attempt() {
            Err(Error::Limit(_)) => Ok(None),
            outcome => outcome.map(Some),
        }
    }

    pub fn source(&self, rng: Rng) -> Independent<'_> {
        Independent { exact: self, rng, count: 0, rows: Vec::new() }
    }
}

pub struct Independent<'a> {
    exact: &'a Exact<'a>,
    rng: Rng,
    count: u64,
    /// Draws by elimination that are not yet handed out.
    rows: Vec<u32>,
}

impl Source for Independent<'_> {
    fn draw(&mut self, mut drawn: DrawBuffer, run: &Run) -> Result<()> {
        while !drawn.is_full() {
            match &self.exact.method {
                ExactMethod::Listed(listing) => {
                    let (state, log_prob) = listing.draw(&mut self.rng);
                    drawn.push(log_prob).copy_from_slice(state);
                }
                ExactMethod::Eliminated(model, engine) => {
                    let width = model.graph.cardinalities().len();
                    if self.rows.is_empty() {
                        let n = drawn.left().min(CELLS_PER_CALL.div_ceil(width));
                        let (seed, run) = (self.rng.random(), run.narrowed(1).muted());
                        self.rows = engine
                            .sample(n, &model.evidence, seed, &run)?
                            .into_raw_vec_and_offset()
                            .0;
                    }
                    let start = self.rows.len() - width;
                    let row = &self.rows[start..];
                    let log_prob = model.log_prob(|variable| row[model.ids[variable]]);
                    drawn.push(log_prob).copy_from_slice(row);
                    self.rows.truncate(start);
                }
            }
            self.count += 1;
        }
        Ok(())
    }

    fn draw_cost(&self) -> f64 {
        match &self.exact.method {
            ExactMethod::Listed(listing) => 10.0 + listing.state(0).len() as f64,
            ExactMethod::Eliminated(model, _) => model.sweep_cost as f64,
        }
    }

    fn usage(&self) -> Vec<(Move, Usage)> {
        vec![(Move::Exact, Usage { tried: self.count, changed: self.count })]
    }

    fn log_partition(&self) -> Option<f64> {
        Some(self.exact.log_partition)
    }
}
