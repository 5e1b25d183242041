//! Filling each gap from its own column's distribution, which cannot invent a dependence.

use rand::distr::Distribution;
use rand::distr::weighted::WeightedIndex;

use super::columns::{Column, Columns};
use super::data::GAP;
use crate::Run;
use crate::error::Result;
use crate::math::random::stream;

/// A row with gaps becomes one copy for each row that it counts as, since copies that shared their
/// draws would look dependent. There may always be this many copies in all.
const COPIES_ALLOWED: usize = 1 << 17;

/// The table without gaps, unless it has none. `n_given` is its number of rows before merging.
pub fn filled(columns: &Columns, n_given: usize, run: &Run) -> Result<Option<Columns>> {
    if !columns.has_gaps.contains(&true) {
        return Ok(None);
    }
    let mut has_gap = vec![false; columns.weights.len()];
    for column in (0..columns.len()).filter(|&column| columns.has_gaps[column]) {
        let states = columns.states(column);
        has_gap.iter_mut().zip(&*states).for_each(|(any, &state)| *any |= state == GAP);
    }
    let rows = || columns.weights.iter().zip(&has_gap);
    let with_gaps: f64 = rows().filter(|row| *row.1).map(|row| row.0).sum();
    let per_copy = (with_gaps / n_given.max(COPIES_ALLOWED) as f64).max(1.0);
    let (mut sources, mut weights) = (Vec::new(), Vec::new());
    for (row, (weight, &has_gap)) in rows().enumerate() {
        let n_copies = if has_gap { (weight / per_copy).ceil() } else { 1.0 };
        sources.resize(sources.len() + n_copies as usize, row);
        weights.resize(sources.len(), weight / n_copies);
    }
    let fill = |column: usize| {
        run.check()?;
        let (states, mut rng) = (columns.states(column), stream(0, column));
        let margin = WeightedIndex::new(&columns.margins[column]);
        let state = |&row: &usize| match states[row] {
            GAP => margin.as_ref().map_or(0, |margin| margin.sample(&mut rng) as u8),
            state => state,
        };
        Ok(Column::States(sources.iter().map(state).collect()))
    };
    let states = (0..columns.len()).map(fill).collect::<Result<_>>()?;
    Columns::of(states, columns.cardinalities.clone(), weights, run).map(Some)
}
