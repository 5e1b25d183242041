//! Estimates of work, in nanoseconds on one AVX2 core. They depend on the data alone, so the choices
//! made from them are the same on every machine. They assume that nothing can be pruned.

use super::Scored;
use super::rows::WeightedRows;

const PER_SCANNED_OPERATOR: f64 = 4.0;
const PER_OPERATOR_AND_ROW: f64 = 0.003;
const PER_GATHERED_ROW: f64 = 3.0;
const PER_REWRITTEN_WORD: f64 = 6.0;
const PER_WALSH_OPERATOR: f64 = 0.6;
const PER_WALSH_ROW: f64 = 3.0;

pub fn binomial(n: usize, k: usize) -> f64 {
    if k > n {
        return 0.0;
    }
    // Rounding at each step keeps the result exact while it is below 2^53 / n.
    (0..k.min(n - k)).fold(1.0, |product, i| (product * (n - i) as f64 / (i + 1) as f64).round())
}

/// About how many stored rows have the variable's rarer value.
fn rare_rows<const L: usize>(rows: &WeightedRows, variable: Scored<L>) -> f64 {
    rows.matrix.n_rows() as f64 * variable.minority as f64 / rows.total as f64
}

/// Scoring one operator whose most biased variable is `pivot`.
pub fn operator<const L: usize>(rows: &WeightedRows, pivot: Scored<L>) -> f64 {
    PER_SCANNED_OPERATOR + PER_OPERATOR_AND_ROW * rare_rows(rows, pivot)
}

/// Collecting the rows on which `pivot` has its rarer value.
pub fn gather<const L: usize>(rows: &WeightedRows, pivot: Scored<L>) -> f64 {
    PER_GATHERED_ROW * rare_rows(rows, pivot)
}

/// Scoring some operators on every row.
pub fn on_all_rows(rows: &WeightedRows, operators: f64) -> f64 {
    operators * (PER_SCANNED_OPERATOR + PER_OPERATOR_AND_ROW * rows.matrix.n_rows() as f64)
}

/// Scanning all operators up to an order, over variables that are sorted most biased first.
pub fn scan<const L: usize>(rows: &WeightedRows, variables: &[Scored<L>], max_order: usize) -> f64 {
    let later = (0..variables.len()).rev();
    let with_pivot = |later| (0..max_order).map(|others| binomial(later, others)).sum::<f64>();
    later.zip(variables).map(|(later, &pivot)| with_pivot(later) * operator(rows, pivot)).sum()
}

/// Transforming a chunk of 2^`chunk_bits` operators.
pub fn walsh_chunk(rows: &WeightedRows, chunk_bits: usize) -> f64 {
    PER_WALSH_OPERATOR * (chunk_bits as f64).exp2() + PER_WALSH_ROW * rows.matrix.n_rows() as f64
}

/// Rewriting the rows in other variables.
pub fn rewrite(rows: &WeightedRows) -> f64 {
    PER_REWRITTEN_WORD * rows.matrix.words().len() as f64
}
