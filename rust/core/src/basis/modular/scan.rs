//! Scoring every linear form of up to k variables.
//!
//! A form is held as its *indicators*: for each value, a bit vector of the rows that have it.
//! Popcounts give the joint counts of a form and one more variable, and those give the counts of
//! their sum for every coefficient of that variable.

use std::ops::Range;

use super::forms::{Form, Terms, terms_of};
use super::selection::{Element, Ranking, Selection};
use crate::Run;
use crate::basis::cost::binomial;
use crate::bits::{Block, Simd, ones};
use crate::error::Result;

/// Estimates of work, in nanoseconds on one AVX2 core.
const PER_FORM: f64 = 50.0;
const PER_STATE_AND_BLOCK: f64 = 2.5;
const PER_STATE_AND_PLANE: f64 = 10.0;

/// The bit vectors of a form's values, one after another.
pub type Indicators = Vec<Block>;

/// Where each row's bits lie. A row stands once for every set bit of its weight.
pub struct Layout<'a> {
    weights: &'a [u64],
    /// For each bit of the weights that is in use, its blocks.
    planes: Vec<(usize, Range<usize>)>,
    n_blocks: usize,
}

impl<'a> Layout<'a> {
    pub fn new(weights: &'a [u64]) -> Self {
        let mut sizes = [0usize; 64];
        weights.iter().flat_map(|&weight| ones(weight)).for_each(|bit| sizes[bit] += 1);
        let (mut planes, mut n_blocks) = (Vec::new(), 0);
        for bit in (0..64).filter(|&bit| sizes[bit] > 0) {
            let start = n_blocks;
            n_blocks += sizes[bit].div_ceil(Block::BITS);
            planes.push((bit, start..n_blocks));
        }
        Self { weights, planes, n_blocks }
    }

    /// Scoring one form of `q` states.
    fn form_cost(&self, q: usize) -> f64 {
        let popcounts = PER_STATE_AND_BLOCK * self.n_blocks as f64
            + PER_STATE_AND_PLANE * self.planes.len() as f64;
        PER_FORM + q as f64 * (popcounts + q as f64)
    }

    /// A pass over `n` variables.
    pub fn pass_cost(&self, n: usize, q: usize, max_order: usize) -> f64 {
        let forms = |order| binomial(n, order) * ((q - 1) as f64).powi(order as i32 - 1);
        (1..=max_order.min(n)).map(forms).sum::<f64>() * self.form_cost(q)
    }

    /// The indicators of each column of these rows.
    pub fn columns(&self, rows: &[&[u8]], q: usize, run: &Run) -> Result<Vec<Indicators>> {
        let mut columns = vec![vec![Block::default(); q * self.n_blocks]; rows[0].len()];
        let mut next = [0; 64];
        self.planes.iter().for_each(|(bit, blocks)| next[*bit] = blocks.start * Block::BITS);
        for (&row, &weight) in rows.iter().zip(self.weights) {
            run.check()?;
            for bit in ones(weight) {
                let (block, at) = (next[bit] / Block::BITS, next[bit] % Block::BITS);
                for (column, &value) in columns.iter_mut().zip(row) {
                    column[usize::from(value) * self.n_blocks + block].0[at / 64] |= 1 << (at % 64);
                }
                next[bit] += 1;
            }
        }
        Ok(columns)
    }

    /// The indicators of a form that starts with 1.
    pub fn form(&self, form: &[u8], columns: &[Indicators], run: &Run) -> Result<Indicators> {
        let terms = terms_of(form);
        terms[1..].iter().try_fold(columns[terms[0].0].clone(), |sum, &(column, coefficient)| {
            run.check().map(|()| self.add(&sum, &columns[column], coefficient.into(), run.simd()))
        })
    }

    /// The weight of the rows that have each value.
    pub fn counts(&self, indicators: &[Block], simd: Simd) -> Vec<u64> {
        let none = vec![Block::default(); self.n_blocks];
        simd.vectorize(
            #[inline(always)]
            |simd| indicators.chunks(none.len()).map(|a| self.differing(a, &none, simd)).collect(),
        )
    }

    /// The weight of the rows that are in just one of two bit vectors.
    #[inline(always)]
    fn differing(&self, a: &[Block], b: &[Block], simd: Simd) -> u64 {
        let mut weight = 0;
        for (bit, blocks) in &self.planes {
            weight += simd.xor_popcount(&a[blocks.clone()], &b[blocks.clone()]) << bit;
        }
        weight
    }

    /// The indicators of a form plus a multiple of another.
    fn add(&self, form: &[Block], added: &[Block], coefficient: usize, simd: Simd) -> Indicators {
        let (n_blocks, mut sums) = (self.n_blocks, vec![Block::default(); form.len()]);
        simd.vectorize(
            #[inline(always)]
            |_| {
                for_each_sum(
                    form.len() / n_blocks,
                    coefficient,
                    #[inline(always)]
                    |own, other, sum| {
                        let pairs = form[own * n_blocks..].iter().zip(&added[other * n_blocks..]);
                        for (to, (a, b)) in sums[sum * n_blocks..][..n_blocks].iter_mut().zip(pairs)
                        {
                            to.0 = std::array::from_fn(|word| to.0[word] | a.0[word] & b.0[word]);
                        }
                    },
                )
            },
        );
        sums
    }
}

/// One pass: the best basis among the forms of up to `max_order` variables.
pub struct Scan<'a> {
    pub layout: &'a Layout<'a>,
    pub ranking: &'a Ranking,
    /// The variables in the data's columns, with their indicators and the counts of their values.
    pub variables: &'a [Form],
    pub indicators: &'a [Indicators],
    pub counts: &'a [Vec<u64>],
    pub max_order: usize,
    pub run: &'a Run,
}

/// A form that longer ones start with.
struct Prefix<'a> {
    terms: Terms,
    indicators: &'a [Block],
    counts: &'a [u64],
}

impl Scan<'_> {
    /// Returns the basis, best first.
    pub fn best(&self, stage: &str) -> Result<Vec<Element>> {
        let (n, q) = (self.variables.len(), self.ranking.field.size());
        let cost = self.layout.pass_cost(n, q, self.max_order);
        self.run.begin(stage, cost);
        let start = || Selection::new(self.ranking, self.variables, self.counts);
        // A task scores a pair of variables with one coefficient, and all that starts with them.
        // Where nothing does, it takes every coefficient, and 0 says so.
        let coefficients = if self.max_order > 2 { 1..q } else { 0..1 };
        let firsts = 0..if self.max_order > 1 { n } else { 0 };
        let pairs = firsts.flat_map(|first| (first + 1..n).map(move |second| (first, second)));
        let tasks = pairs.flat_map(|pair| coefficients.clone().map(move |a| (pair, a)));
        let found =
            self.run.for_each_with(tasks, cost, start, |selection, ((first, second), a)| {
                let (indicators, counts) = (&self.indicators[first], &self.counts[first]);
                let prefix = Prefix { terms: vec![(first, 1)], indicators, counts };
                let coefficients = if a == 0 { 1..q } else { a..a + 1 };
                self.extend(&prefix, second, coefficients, selection)
            })?;
        let mut best = start();
        let elements = found.iter().flat_map(|selection| &selection.elements);
        for element in elements.filter(|element| element.terms.len() > 1) {
            best.offer(&element.terms, element.entropy);
        }
        Ok(best.elements)
    }

    /// Offers the prefix plus these multiples of a variable, and all forms that start with those.
    fn extend(
        &self,
        prefix: &Prefix,
        last: usize,
        coefficients: Range<usize>,
        selection: &mut Selection,
    ) -> Result<()> {
        let (n, q, simd) = (self.variables.len(), self.ranking.field.size(), self.run.simd());
        let joint = simd.vectorize(
            #[inline(always)]
            |simd| self.joint_counts(prefix, &self.indicators[last], &self.counts[last], simd),
        )?;
        self.run.advance(coefficients.len() as f64 * self.layout.form_cost(q));
        let (mut counts, mut terms) = (vec![0; q], [&prefix.terms[..], &[(last, 0)]].concat());
        for coefficient in coefficients {
            counts.fill(0);
            for_each_sum(q, coefficient, |own, other, sum| counts[sum] += joint[other * q + own]);
            terms[prefix.terms.len()].1 = coefficient as u8;
            selection.offer(&terms, self.ranking.entropy(&counts));
            if terms.len() < self.max_order && last + 1 < n {
                let indicators =
                    &self.layout.add(prefix.indicators, &self.indicators[last], coefficient, simd);
                let longer = Prefix { terms: terms.clone(), indicators, counts: &counts };
                for next in last + 1..n {
                    self.extend(&longer, next, 1..q, selection)?;
                }
            }
        }
        Ok(())
    }

    /// The counts of the prefix's values, for each value of a variable in turn.
    #[inline(always)]
    fn joint_counts(
        &self,
        prefix: &Prefix,
        variable: &[Block],
        counts: &[u64],
        simd: Simd,
    ) -> Result<Vec<u64>> {
        let (q, n_blocks) = (counts.len(), self.layout.n_blocks);
        // The counts at a value of 0 are what the others leave.
        let mut joint = vec![0; q * q];
        joint[..q].copy_from_slice(prefix.counts);
        for other in (1..q).filter(|&other| counts[other] > 0) {
            self.run.check()?;
            let mut left = counts[other];
            for own in (1..q).filter(|&own| prefix.counts[own] > 0) {
                let (a, b) = (&prefix.indicators[own * n_blocks..], &variable[other * n_blocks..]);
                let differing = self.layout.differing(a, b, simd);
                let both = (prefix.counts[own] + counts[other] - differing) / 2;
                joint[other * q + own] = both;
                joint[own] -= both;
                left -= both;
            }
            joint[other * q] = left;
            joint[0] -= left;
        }
        Ok(joint)
    }
}

/// Visits each pair of values a and b, with a + `coefficient` b modulo q.
#[inline(always)]
fn for_each_sum(q: usize, coefficient: usize, mut visit: impl FnMut(usize, usize, usize)) {
    let wrap = |sum: usize| if sum < q { sum } else { sum - q };
    let mut shift = 0;
    for b in 0..q {
        for a in 0..q {
            visit(a, b, wrap(a + shift));
        }
        shift = wrap(shift + coefficient);
    }
}
