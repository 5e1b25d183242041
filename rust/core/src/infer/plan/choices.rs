//! Going back down the tree to choose states: the best ones, or random ones.

use rand::{RngExt, SeedableRng};

use super::planner::Plan;
use crate::Run;
use crate::error::{Remedy, Result};
use crate::graph::Problem;
use crate::infer::program::{Choice, Domain, Sweep};
use crate::infer::tree::Role;
use crate::math::random::Rng;
use crate::math::strides::{axis, offsets, stride_of};
use crate::run::{refused, zeros};

/// Draws that share a random stream and a thread.
const DRAWS_PER_TASK: usize = 1 << 12;

/// States for some variables, as the graph numbers both, and the log of their mass.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Assignment {
    /// Pairs of a variable and its state.
    pub states: Vec<(usize, usize)>,
    /// The log of the unnormalised mass of these states with the evidence, the rest summed out.
    pub log_value: f64,
}

impl Assignment {
    pub(crate) const NOTHING: Self = Self { states: Vec::new(), log_value: f64::NEG_INFINITY };
}

impl Plan {
    /// The best states of the maximised variables. The value leaves out the problem's constant.
    pub fn best(&self, run: &Run) -> Result<Assignment> {
        let better = |best: Assignment, next: Assignment| {
            if next.log_value > best.log_value { next } else { best }
        };
        let bests = self.for_slices(2 * self.roles.len(), run, |slices, workspace, run| {
            let mut best = Assignment::NOTHING;
            for slice in slices {
                let read = |sweep: &Sweep| {
                    (sweep.log_mass > best.log_value).then(|| self.best_in(sweep, slice))
                };
                best =
                    self.sweep(slice, &[], true, workspace, run, read)?.flatten().unwrap_or(best);
            }
            Ok(best)
        })?;
        Ok(bests.into_iter().fold(Assignment::NOTHING, better))
    }

    fn best_in(&self, sweep: &Sweep, slice: usize) -> Assignment {
        let mut states = self.slice_row(slice);
        for choice in self.program.choices.iter().rev().filter(|choice| choice.is_max) {
            let options = Alternatives::new(choice, sweep, &self.problem);
            let weights = options.weights(options.start(&states)).enumerate();
            let best =
                weights.fold(
                    (0, f64::NEG_INFINITY),
                    |best, next| if next.1 > best.1 { next } else { best },
                );
            options.write(best.0, &mut states);
        }
        let variables = self.problem.variables.iter().zip(states).zip(&self.roles);
        let maximised = variables.filter(|(_, role)| **role == Role::Max);
        let states = maximised
            .map(|((variable, state), _)| (variable.id, variable.states[state as usize]))
            .collect();
        Assignment { states, log_value: sweep.log_mass }
    }

    /// Fills the problem's columns in rows of `width`. Returns false if there is no mass to draw from.
    pub fn draw(&self, rows: &mut [u32], width: usize, seed: u64, run: &Run) -> Result<bool> {
        let mut log_masses = vec![0.0];
        if self.cost.slices > 1 {
            self.limits.check_result(
                16.0 * self.cost.slices as f64,
                "the masses of the slices",
                run,
            )?;
            let masses = self.for_slices(1, run, |slices, workspace, run| {
                let mass =
                    |slice| self.sweep(slice, &[], true, workspace, run, |sweep| sweep.log_mass);
                slices.map(mass).filter_map(Result::transpose).collect::<Result<Vec<_>>>()
            })?;
            log_masses = masses.concat();
            if log_masses.iter().all(|&mass| mass == f64::NEG_INFINITY) {
                return Ok(false);
            }
        }
        let mut streams = Rng::seed_from_u64(seed);
        accumulate(&mut log_masses, Domain::Logs);
        let (cells, mut rows) = (rows.chunks_exact_mut(width), Vec::new());
        rows.try_reserve_exact(cells.len())
            .map_err(|_| refused(24.0 * cells.len() as f64, Remedy::Other("ask for less")))?;
        rows.extend(cells.map(|row| (pick(&log_masses, &mut streams), row)));
        // A stable sort would take as much memory again.
        rows.sort_unstable_by_key(|(slice, row)| (*slice, row.as_ptr()));
        run.begin("drawing", rows.len() as f64);
        for rows in rows.chunk_by_mut(|a, b| a.0 == b.0) {
            let (slice, cost) =
                (rows[0].0, 20.0 * (rows.len() * self.program.choices.len()) as f64);
            let read = |sweep: &Sweep| {
                let tasks =
                    rows.chunks_mut(DRAWS_PER_TASK).map(|rows| (rows, Rng::from_rng(&mut streams)));
                let draw = |(rows, mut rng): (&mut [_], Rng)| {
                    self.draw_in(sweep, slice, rows, &mut rng, run)
                };
                (sweep.log_mass > f64::NEG_INFINITY).then(|| run.for_each(tasks, cost, draw))
            };
            let drawn = self.with_workspace(|workspace| {
                self.sweep(slice, &[], true, workspace, &run.muted(), read)
            })?;
            let Some(outcome) = drawn.flatten() else { return Ok(false) };
            outcome?;
        }
        Ok(true)
    }

    fn draw_in(
        &self,
        sweep: &Sweep,
        slice: usize,
        rows: &mut [(usize, &mut [u32])],
        rng: &mut Rng,
        run: &Run,
    ) -> Result<()> {
        let first_row = self.slice_row(slice);
        let n = first_row.len();
        let mut draws = zeros(n * rows.len())?;
        draws.chunks_exact_mut(n.max(1)).for_each(|draw| draw.copy_from_slice(&first_row));
        let (mut starts, mut cumulative) = (Vec::new(), Vec::new());
        for choice in self.program.choices.iter().rev() {
            let options = Alternatives::new(choice, sweep, &self.problem);
            if options.variables.is_empty() {
                continue;
            }
            starts.clear();
            starts.extend(draws.chunks_exact(n).map(|states| options.start(states)).zip(0..));
            // Draws that have come to the same place share the work of a long list of options.
            if options.offsets[0].len() > 16 {
                starts.sort_unstable();
            }
            for group in starts.chunk_by(|a, b| a.0 == b.0) {
                run.check()?;
                cumulative.clear();
                cumulative.extend(options.weights(group[0].0));
                accumulate(&mut cumulative, sweep.domain);
                for &(_, draw) in group {
                    options.write(pick(&cumulative, rng), &mut draws[draw * n..][..n]);
                }
            }
        }
        for (draw, (_, row)) in rows.iter_mut().enumerate() {
            for (variable, &state) in self.problem.variables.iter().zip(&draws[draw * n..]) {
                // The variables that constraints add have no column.
                if let Some(cell) = row.get_mut(variable.id) {
                    *cell = variable.states[state as usize] as u32;
                }
            }
        }
        run.advance(rows.len() as f64);
        Ok(())
    }

    /// A state for each variable, of which only those of the sliced ones are set.
    fn slice_row(&self, slice: usize) -> Vec<u32> {
        let mut states = vec![0; self.roles.len()];
        for (&(variable, _), state) in
            self.program.sliced.iter().zip(self.program.slice_states(slice))
        {
            states[variable] = state as u32;
        }
        states
    }
}

/// Turns weights or their logs into running sums.
fn accumulate(weights: &mut [f64], domain: Domain) {
    domain.convert_to_weights(weights);
    for index in 1..weights.len() {
        weights[index] += weights[index - 1];
    }
}

/// Never picks an option of weight zero: the point lies above 0, and at most at the total.
fn pick(cumulative: &[f64], rng: &mut Rng) -> usize {
    let point = (1.0 - rng.random::<f64>()) * cumulative[cumulative.len() - 1];
    cumulative.partition_point(|&sum| sum < point)
}

/// The joint states of the variables that one step took away.
struct Alternatives<'a> {
    tables: [&'a [f64]; 2],
    is_log: bool,
    /// The variables that are already chosen, and those to choose, with their strides or sizes.
    known: Vec<(usize, [usize; 2])>,
    variables: Vec<(usize, usize)>,
    /// Each option's offset in each table.
    offsets: [Vec<usize>; 2],
}

impl<'a> Alternatives<'a> {
    fn new(choice: &Choice, sweep: &'a Sweep, problem: &Problem) -> Self {
        let slots = &sweep.program.slots;
        let scopes = choice.inputs.map(|slot| &slots[slot].scope);
        let strides = scopes.map(|scope| problem.strides(scope));
        let stride = |table: usize, variable| stride_of(variable, scopes[table], &strides[table]);
        let kept = &slots[choice.result].scope;
        let inputs = scopes[0]
            .iter()
            .chain(scopes[1].iter().filter(|variable| !scopes[0].contains(variable)));
        let variables: Vec<_> = inputs
            .filter(|variable| !kept.contains(variable))
            .map(|&variable| (variable, problem.size(variable)))
            .collect();
        let axes = |table| {
            variables
                .iter()
                .map(|&(variable, size)| axis(size, stride(table, variable)))
                .collect::<Vec<_>>()
        };
        Self {
            tables: choice.inputs.map(|slot| sweep.table(slot)),
            is_log: sweep.domain == Domain::Logs,
            known: kept
                .iter()
                .map(|&variable| (variable, [stride(0, variable), stride(1, variable)]))
                .collect(),
            offsets: [offsets(&axes(0)), offsets(&axes(1))],
            variables,
        }
    }

    /// Where the options start in each table, given the states chosen so far.
    fn start(&self, states: &[u32]) -> [usize; 2] {
        self.known.iter().fold([0, 0], |[left, right], &(variable, strides)| {
            let state = states[variable] as usize;
            [left + state * strides[0], right + state * strides[1]]
        })
    }

    fn weights(&self, start: [usize; 2]) -> impl Iterator<Item = f64> {
        self.offsets[0].iter().zip(&self.offsets[1]).map(move |(left, right)| {
            let (left, right) = (self.tables[0][start[0] + left], self.tables[1][start[1] + right]);
            if self.is_log { left + right } else { left * right }
        })
    }

    fn write(&self, mut option: usize, states: &mut [u32]) {
        for &(variable, size) in self.variables.iter().rev() {
            (states[variable], option) = ((option % size) as u32, option / size);
        }
    }
}
