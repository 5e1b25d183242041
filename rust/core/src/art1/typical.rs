//! A few rows that most others are close to. They change how fast a search is, never its result.

use super::rows::{Data, Row};
use crate::bits::spread;

const MOST_TYPICAL_ROWS: usize = 8;
/// One row in this many is sampled, up to a number whose counts fit a byte.
const ROWS_PER_SAMPLE: usize = 32;
const MOST_SAMPLES: usize = 160;
/// Several typical rows must spare each row this many columns to earn their upkeep.
const LEAST_GAIN: usize = 24;

/// The centres of two rounds of k-means on a sample, or its majority where that does nearly as well.
#[inline(always)]
pub fn typical_rows(data: &Data) -> Vec<Row> {
    let n_samples = data.n_rows.div_ceil(ROWS_PER_SAMPLE).min(MOST_SAMPLES);
    let read = |step| {
        let mut row = data.new_row();
        data.read(step * (data.n_rows / n_samples), &mut row);
        row
    };
    let sample: Vec<_> = (0..n_samples).map(read).collect();
    let total_distance =
        |centres: &[Row]| sample.iter().map(|row| nearest(centres, row).1 as usize).sum::<usize>();
    let one = vec![majority(data, sample.iter())];
    let with_one = total_distance(&one);
    if n_samples < 2 * MOST_TYPICAL_ROWS || with_one < 2 * LEAST_GAIN * n_samples {
        return one;
    }
    let mut centres = sample[..MOST_TYPICAL_ROWS].to_vec();
    for _ in 0..2 {
        let labels: Vec<_> = sample.iter().map(|row| nearest(&centres, row).0).collect();
        for (label, centre) in centres.iter_mut().enumerate() {
            let members = sample.iter().zip(&labels).filter(|&(_, &own)| own == label);
            *centre = majority(data, members.map(|(row, _)| row));
        }
    }
    let gain = with_one.saturating_sub(total_distance(&centres));
    if gain > (LEAST_GAIN * n_samples).max(with_one / 5) { centres } else { one }
}

/// The closest of these rows, and in how many plain columns it differs.
#[inline(always)]
pub fn nearest(typical: &[Row], row: &Row) -> (usize, u32) {
    let mut best = (0, u32::MAX);
    for (number, other) in typical.iter().enumerate() {
        let distance = other.plain.iter().zip(&row.plain).map(|(a, b)| (a ^ b).count_ones()).sum();
        if distance < best.1 {
            best = (number, distance);
        }
    }
    best
}

#[inline(always)]
fn majority<'a>(data: &Data, rows: impl Iterator<Item = &'a Row>) -> Row {
    let (mut majority, mut n_rows) = (data.new_row(), 0);
    // A byte for each column, added eight at a time.
    let mut counts = vec![[0u64; 8]; majority.plain.len()];
    for row in rows {
        for (counts, word) in counts.iter_mut().zip(&row.plain).filter(|&(_, &word)| word != 0) {
            for (counts, byte) in counts.iter_mut().zip(word.to_le_bytes()) {
                *counts += u64::from_le_bytes(spread(byte));
            }
        }
        n_rows += 1;
    }
    for (word, counts) in majority.plain.iter_mut().zip(counts) {
        let counts = counts.map(u64::to_le_bytes);
        *word = counts
            .as_flattened()
            .iter()
            .rev()
            .fold(0, |word, &count| word << 1 | u64::from(count > n_rows / 2));
    }
    data.code(&mut majority);
    majority
}
