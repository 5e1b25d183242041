//! A few rows that most others are close to. They change how fast a search is, never its result.

use super::rows::{CodedRows, Row};
use crate::bits::spread;

const MOST_TYPICAL_ROWS: usize = 8;
/// One row in this many is sampled, up to a number whose counts fit a byte.
const ROWS_PER_SAMPLE: usize = 32;
const MOST_SAMPLES: usize = 160;
/// Several typical rows must spare each row this many columns to earn their upkeep.
const LEAST_GAIN: usize = 24;

/// One typical row, or [`MOST_TYPICAL_ROWS`] of them.
pub struct Typical {
    pub rows: Vec<Row>,
    /// The same word of every row together, so that one vector compares a word with all of them.
    plain: Vec<u64>,
    coded: Vec<u64>,
}

impl Typical {
    fn new(rows: Vec<Row>) -> Self {
        let interleave = |words: fn(&Row) -> &[u64]| {
            let positions = 0..words(&rows[0]).len();
            positions.flat_map(|at| rows.iter().map(move |row| words(row)[at])).collect()
        };
        Self { plain: interleave(|row| &row.plain), coded: interleave(|row| &row.coded), rows }
    }

    /// The closest typical row, and in how many plain columns it differs.
    #[inline(always)]
    pub fn nearest(&self, row: &Row) -> (usize, u32) {
        let distances = self.count(&self.plain, &row.plain, |a, b| a ^ b);
        let keys = (0..self.rows.len()).map(|number| distances[number] << 8 | number as u64);
        keys.min().map_or((0, 0), |key| (key as u8 as usize, (key >> 8) as u32))
    }

    /// Each typical row's overlap with a prototype.
    #[inline(always)]
    pub fn overlaps(&self, prototype: &[u64]) -> [u64; MOST_TYPICAL_ROWS] {
        self.count(&self.coded, prototype, |a, b| a & b)
    }

    #[inline(always)]
    fn count(
        &self,
        own: &[u64],
        words: &[u64],
        combine: impl Fn(u64, u64) -> u64,
    ) -> [u64; MOST_TYPICAL_ROWS] {
        let mut counts = [0; MOST_TYPICAL_ROWS];
        if self.rows.len() == 1 {
            counts[0] =
                own.iter().zip(words).map(|(&a, &b)| u64::from(combine(a, b).count_ones())).sum();
            return counts;
        }
        for (own, &word) in own.as_chunks::<MOST_TYPICAL_ROWS>().0.iter().zip(words) {
            // Keeps the compiler from vectorising across words instead.
            std::hint::black_box(());
            for number in 0..MOST_TYPICAL_ROWS {
                counts[number] += u64::from(combine(own[number], word).count_ones());
            }
        }
        counts
    }
}

/// The centres of two rounds of k-means on a sample, or its majority where that does nearly as well.
#[inline(always)]
pub fn typical_rows(data: &CodedRows) -> Typical {
    let n_samples = data.n_rows.div_ceil(ROWS_PER_SAMPLE).min(MOST_SAMPLES);
    let read = |step| {
        let mut row = data.new_row();
        data.read(step * (data.n_rows / n_samples), &mut row);
        row
    };
    let sample: Vec<_> = (0..n_samples).map(read).collect();
    let one = Typical::new(vec![majority(data, sample.iter())]);
    let with_one = total_distance(&one, &sample);
    if n_samples < 2 * MOST_TYPICAL_ROWS || with_one < 2 * LEAST_GAIN * n_samples {
        return one;
    }
    let mut centres = Typical::new(sample[..MOST_TYPICAL_ROWS].to_vec());
    for _ in 0..2 {
        let mut members = vec![Vec::new(); MOST_TYPICAL_ROWS];
        for row in &sample {
            members[centres.nearest(row).0].push(row);
        }
        centres = Typical::new(
            members.into_iter().map(|rows| majority(data, rows.into_iter())).collect(),
        );
    }
    let gain = with_one.saturating_sub(total_distance(&centres, &sample));
    if gain > (LEAST_GAIN * n_samples).max(with_one / 5) { centres } else { one }
}

#[inline(always)]
fn total_distance(typical: &Typical, sample: &[Row]) -> usize {
    sample.iter().fold(
        0,
        #[inline(always)]
        |total, row| total + typical.nearest(row).1 as usize,
    )
}

#[inline(always)]
fn majority<'a>(data: &CodedRows, rows: impl Iterator<Item = &'a Row>) -> Row {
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
