//! The pairs of columns that depend on each other most, found without a table of all pairs.
//!
//! An *indicator* is the set of rows in which a column has some state other than its usual one.
//! The overlaps of two columns' indicators give their whole joint table.

use std::ops::Range;

use super::columns::Columns;
use super::data::n_codes;
use super::evidence::Shape;
use super::score::ScoreTerms;
use crate::Run;
use crate::error::Result;

/// The nanoseconds for one word of two bit sets, and for two indicators that share a row.
const PER_WORD: f64 = 0.5;
const PER_SHARED_ROW: f64 = 1.2;

#[derive(Clone, Copy)]
pub struct Pair {
    pub earlier: usize,
    pub later: usize,
    /// What the two gain by being one component.
    pub gain: f64,
}

struct Margin {
    column: usize,
    indicators: Range<usize>,
    shape: Shape,
    /// The weight of its usual state, and its score alone.
    usual: u32,
    score: f64,
}

/// For each column, its pairs with the `most` closest earlier ones. The best pair comes first.
pub fn closest(
    columns: &Columns,
    weights: &[u32],
    terms: &ScoreTerms,
    most: usize,
    run: &Run,
) -> Result<Vec<Pair>> {
    let (mut indicators, mut counts, mut margins) = (Vec::new(), Vec::new(), Vec::new());
    let total: u32 = weights.iter().sum();
    let weight = |rows: &Vec<u32>| rows.iter().map(|&row| weights[row as usize]).sum::<u32>();
    for column in (0..columns.len()).filter(|&at| n_codes(columns.cardinalities[at]) > 1) {
        run.check()?;
        let first = indicators.len();
        indicators.extend(columns.indicators(column));
        counts.extend(indicators[first..].iter().map(weight));
        let shape = Shape::of([columns.cardinalities[column]]);
        let usual = total - counts[first..].iter().sum::<u32>();
        let score = terms.of(shape, terms.cells(&counts[first..]) + terms.cell(usual));
        margins.push(Margin { column, indicators: first..counts.len(), shape, usual, score });
    }
    let (overlaps, cost) = Overlaps::new(&indicators, weights);

    let mut found = vec![Vec::new(); margins.len()];
    run.begin("comparing columns", (margins.len() * margins.len() / 2) as f64);
    let cost = cost + (counts.len() * counts.len()) as f64;
    run.for_each_with(found.iter_mut().enumerate(), cost, Vec::new, |joint, (at, pairs)| {
        let (own, n_earlier) = (&margins[at], margins[at].indicators.start);
        joint.clear();
        joint.resize(own.indicators.len() * n_earlier, 0);
        for (indicator, shared) in own.indicators.clone().zip(joint.chunks_mut(n_earlier.max(1))) {
            overlaps.count(indicator, &indicators[indicator], weights, shared, run);
        }
        let mut rests = Vec::new();
        for other in &margins[..at] {
            rests.clear();
            rests.extend_from_slice(&counts[own.indicators.clone()]);
            let (mut cells, mut both_usual) = (0.0, own.usual);
            for theirs in other.indicators.clone() {
                let mut with_usual = counts[theirs];
                for (position, rest) in rests.iter_mut().enumerate() {
                    let shared = joint[position * n_earlier + theirs];
                    (*rest, with_usual) = (*rest - shared, with_usual - shared);
                    cells += terms.cell(shared);
                }
                both_usual -= with_usual;
                cells += terms.cell(with_usual);
            }
            cells += terms.cell(both_usual) + rests.iter().map(|&n| terms.cell(n)).sum::<f64>();
            let gain = terms.of(own.shape.join(other.shape), cells) - own.score - other.score;
            if pairs.get(most - 1).is_none_or(|last: &Pair| gain > last.gain) {
                let place = pairs.partition_point(|pair| pair.gain >= gain);
                pairs.insert(place, Pair { earlier: other.column, later: own.column, gain });
                pairs.truncate(most);
            }
        }
        run.advance(at as f64);
        Ok(())
    })?;
    let mut pairs = found.concat();
    pairs.sort_by(|a, b| b.gain.total_cmp(&a.gain));
    Ok(pairs)
}

enum Overlaps {
    /// A bit set for each indicator, and one for each binary digit of the weights.
    Dense { sets: Vec<u64>, digits: Vec<Vec<u64>> },
    /// Each row's indicators, in rising order.
    Sparse(Vec<Vec<u32>>),
}

impl Overlaps {
    /// The cheaper form, and about the nanoseconds that all overlaps take in it.
    fn new(indicators: &[Vec<u32>], weights: &[u32]) -> (Self, f64) {
        let mut lengths = vec![0; weights.len()];
        indicators.iter().flatten().for_each(|&row| lengths[row as usize] += 1);
        let n_pairs = |n: usize| (n * n / 2) as f64;
        let sparse_cost = PER_SHARED_ROW * lengths.iter().copied().map(n_pairs).sum::<f64>();
        let n_digits = weights.iter().fold(1, |all, weight| all | weight).ilog2() + 1;
        let width = weights.len().div_ceil(64);
        let dense_cost = PER_WORD * n_pairs(indicators.len()) * (n_digits as usize * width) as f64;
        if sparse_cost <= dense_cost {
            let mut by_row: Vec<_> = lengths.into_iter().map(Vec::with_capacity).collect();
            for (indicator, rows) in (0..).zip(indicators) {
                rows.iter().for_each(|&row| by_row[row as usize].push(indicator));
            }
            return (Self::Sparse(by_row), sparse_cost);
        }
        let as_bits = |rows: &mut dyn Iterator<Item = usize>| {
            let mut words = vec![0; width];
            rows.for_each(|row| words[row / 64] |= 1 << (row % 64));
            words
        };
        let set = |rows: &Vec<u32>| as_bits(&mut rows.iter().map(|&row| row as usize));
        let digit =
            |at| as_bits(&mut (0..weights.len()).filter(|&row| weights[row] >> at & 1 == 1));
        let (sets, digits) = (indicators.iter().flat_map(set), (0..n_digits).map(digit));
        (Self::Dense { sets: sets.collect(), digits: digits.collect() }, dense_cost)
    }

    /// Adds the weight that one indicator shares with each of the first ones.
    fn count(&self, own: usize, rows: &[u32], weights: &[u32], shared: &mut [u32], run: &Run) {
        match self {
            Self::Sparse(by_row) => {
                for &row in rows {
                    for &other in &by_row[row as usize] {
                        let Some(sum) = shared.get_mut(other as usize) else { break };
                        *sum += weights[row as usize];
                    }
                }
            }
            Self::Dense { sets, digits } => {
                for (place, digit) in digits.iter().enumerate() {
                    let own = &sets[own * digit.len()..];
                    let mask: Vec<_> = digit.iter().zip(own).map(|(a, b)| a & b).collect();
                    run.simd().vectorize(
                        #[inline(always)]
                        |_| {
                            for (sum, other) in shared.iter_mut().zip(sets.chunks(mask.len())) {
                                let both = mask.iter().zip(other).map(|(a, b)| a & b);
                                *sum += both.map(u64::count_ones).sum::<u32>() << place;
                            }
                        },
                    );
                }
            }
        }
    }
}
