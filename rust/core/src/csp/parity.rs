//! The solutions of all parities together, which form an affine space over GF(2).

use rand::RngExt;

use super::links::{GlobalConstraint, TableFactor};
use super::model::{CompiledModel, UNSET};
use crate::Run;
use crate::bits::ones_of;
use crate::error::Result;
use crate::math::random::{Rng, below};

/// The most operations on words that solving may take, and the most words of equations.
const MAX_WORK: f64 = 4e9;
const MAX_WORDS: usize = 1 << 23;

pub struct ParitySpace {
    /// The variables that may be chosen freely, and those that then follow.
    free: Vec<u32>,
    pivots: Vec<u32>,
    /// For each free variable, a bit for each pivot that flips with it. Last come the pivots that
    /// are 1 when all free variables are 0.
    columns: Vec<Vec<u64>>,
}

impl ParitySpace {
    /// `None` if there are no parities, or too many to solve.
    pub fn new(model: &CompiledModel, run: &Run) -> Result<Option<Self>> {
        let stated = model.constraints.iter().filter_map(|rule| match rule {
            GlobalConstraint::Parity(scope, is_odd) => Some((scope.clone(), *is_odd)),
            GlobalConstraint::AllDifferent(_) => None,
        });
        let implied = model.tables.iter().filter_map(|table| implied_parity(model, table));
        let equations: Vec<_> = stated.chain(implied).collect();
        let mut variables: Vec<_> = equations.iter().flat_map(|each| each.0.clone()).collect();
        variables.sort_unstable();
        variables.dedup();
        let (n, words) = (variables.len(), variables.len() / 64 + 1);
        let size = equations.len() * words;
        if n == 0 || size > MAX_WORDS || size as f64 * equations.len().min(n) as f64 > MAX_WORK {
            return Ok(None);
        }

        // Gauss-Jordan elimination, with the right-hand side as column n.
        let mut rows: Vec<(usize, Vec<u64>)> = Vec::new();
        for (scope, is_odd) in equations {
            run.check()?;
            let mut row = vec![0; words];
            let columns = scope.iter().map(|at| variables.partition_point(|other| other < at));
            columns.chain(is_odd.then_some(n)).for_each(|column| toggle(&mut row, column));
            for (pivot, other) in &rows {
                if has(&row, *pivot) {
                    add(&mut row, other);
                }
            }
            let Some(pivot) = ones_of(&row).next() else { continue };
            if pivot == n {
                return Err(model.evidence.impossible());
            }
            rows.iter_mut()
                .filter(|other| has(&other.1, pivot))
                .for_each(|other| add(&mut other.1, &row));
            rows.push((pivot, row));
        }

        let mut columns = vec![Some(vec![0; rows.len().div_ceil(64)]); n + 1];
        rows.iter().for_each(|row| columns[row.0] = None);
        for (index, (_, row)) in rows.iter().enumerate() {
            for column in ones_of(row) {
                columns[column].iter_mut().for_each(|bits| toggle(bits, index));
            }
        }
        Ok(Some(Self {
            free: (0..n)
                .filter(|&at| columns[at].is_some())
                .map(|at| variables[at] as u32)
                .collect(),
            pivots: rows.iter().map(|row| variables[row.0] as u32).collect(),
            columns: columns.into_iter().flatten().collect(),
        }))
    }

    pub fn dimension(&self) -> usize {
        self.free.len()
    }

    /// A uniform solution, with `UNSET` for the variables that are in no parity.
    pub fn random_solution(&self, n: usize, rng: &mut Rng) -> Vec<u32> {
        let mut state = vec![UNSET; n];
        self.free.iter().chain(&self.pivots).for_each(|&variable| state[variable as usize] = 0);
        ones_of(&self.columns[self.free.len()]).for_each(|at| state[self.pivots[at] as usize] = 1);
        let mut changes = Vec::new();
        self.flip(&state, self.dimension(), &mut changes, rng);
        changes.iter().for_each(|&(variable, value)| state[variable as usize] = value);
        state
    }

    /// Fills the empty `changes` with flips of up to `size` free variables, or at the full dimension
    /// of each by a coin, and of the pivots that follow. Returns about the nanoseconds that it took.
    pub fn flip(
        &self,
        state: &[u32],
        size: usize,
        changes: &mut Vec<(u32, u32)>,
        rng: &mut Rng,
    ) -> u64 {
        let mut chosen: Vec<_> = match size == self.dimension() {
            true => (0..size).filter(|_| rng.random()).collect(),
            false => (0..size).map(|_| below(rng, self.dimension())).collect(),
        };
        chosen.sort_unstable();
        chosen.dedup();
        let mut following = vec![0; self.columns[0].len()];
        chosen.iter().for_each(|&at| add(&mut following, &self.columns[at]));
        let free = chosen.iter().map(|&at| self.free[at]);
        let flipped = free.chain(ones_of(&following).map(|at| self.pivots[at]));
        changes.extend(flipped.map(|at| (at, state[at as usize] ^ 1)));
        (50 + size * (8 + following.len() / 2) + 2 * changes.len()) as u64
    }
}

/// The parity that a table over binary variables enforces, if it forbids all of the other kind.
fn implied_parity(model: &CompiledModel, table: &TableFactor) -> Option<(Vec<usize>, bool)> {
    let weights = &model.weights[table.weights];
    (weights.is_hard && table.scope.iter().all(|member| model.sizes[member.0] == 2))
        .then_some(())?;
    let allowed = (0..weights.logs.len()).filter(|&entry| weights.logs[entry].is_finite());
    let mut parities = allowed.map(|entry| entry.count_ones() % 2 == 1);
    let is_odd = parities.next().filter(|&first| parities.all(|is_odd| is_odd == first))?;
    Some((table.scope.iter().map(|member| member.0).collect(), is_odd))
}

fn has(bits: &[u64], place: usize) -> bool {
    bits[place / 64] >> (place % 64) & 1 == 1
}

fn toggle(bits: &mut [u64], place: usize) {
    bits[place / 64] ^= 1 << (place % 64);
}

fn add(bits: &mut [u64], other: &[u64]) {
    bits.iter_mut().zip(other).for_each(|(word, other)| *word ^= other);
}
