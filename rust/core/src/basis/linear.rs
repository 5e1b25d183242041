//! Linear algebra over GF(2): a basis, its inverse, and rows rewritten in it.

use super::Operator;
use super::operator::{by_width, resize_all};
use crate::Run;
use crate::bits::BitMatrix;
use crate::error::{Result, reject};

/// n independent operators on n columns.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Basis {
    operators: Vec<Operator>,
    inverse: Vec<Operator>,
}

impl Basis {
    /// Checks that the operators are a basis.
    pub fn new(operators: Vec<Operator>) -> Result<Self> {
        fn inverse<const L: usize>(operators: &[Operator]) -> Result<Vec<Operator>> {
            Ok(resize_all(&invert::<L>(&resize_all(operators))?))
        }
        operators.iter().try_for_each(|&operator| check_columns(operator, operators.len()))?;
        let inverse = by_width!(operators.len(), inverse(&operators))?;
        Ok(Self { operators, inverse })
    }

    /// The operators, in the order given.
    pub fn operators(&self) -> &[Operator] {
        &self.operators
    }

    /// The basis that undoes this one: its operator j gives column j in terms of these operators.
    pub fn inverse(&self) -> Self {
        Self { operators: self.inverse.clone(), inverse: self.operators.clone() }
    }

    /// An operator as a set of this basis's operators.
    pub fn coordinates(&self, operator: Operator) -> Result<Operator> {
        check_columns(operator, self.operators.len())?;
        Ok(operator.substitute(&self.inverse))
    }

    /// The rows in this basis: column i of the result is operator i.
    pub fn transform(&self, data: &BitMatrix, run: &Run) -> Result<BitMatrix> {
        let (expected, found) = (self.operators.len(), data.n_columns());
        if found != expected {
            reject!("the basis has {expected} variables, but the data has {found}");
        }
        fn values<const L: usize>(basis: &Basis, data: &BitMatrix, run: &Run) -> Result<BitMatrix> {
            evaluate::<L>(&resize_all(&basis.operators), Operator::EMPTY, data, run)
        }
        by_width!(found, values(self, data, run))
    }
}

pub fn identity<const L: usize>(n_columns: usize) -> Vec<Operator<L>> {
    (0..n_columns).map(Operator::single).collect()
}

pub fn check_columns<const L: usize>(operator: Operator<L>, n_columns: usize) -> Result<()> {
    if operator.end() > n_columns {
        reject!("an operator names column {}, but there are only {n_columns}", operator.end() - 1);
    }
    Ok(())
}

/// Each column as a set of the operators, by Gauss-Jordan elimination.
pub fn invert<const L: usize>(operators: &[Operator<L>]) -> Result<Vec<Operator<L>>> {
    let n = operators.len();
    Operator::check_width(n)?;
    if n == 0 {
        reject!("a basis needs at least one operator");
    }
    let mut rows: Vec<_> = operators.iter().copied().zip(identity::<L>(n)).collect();
    for column in 0..n {
        let Some(pivot) = (column..n).find(|&row| rows[row].0.contains(column)) else {
            reject!("the operators are not independent: one is empty or the XOR of others");
        };
        let (operator, parts) = rows[pivot];
        rows[pivot] = rows[column];
        for row in rows.iter_mut().filter(|row| row.0.contains(column)) {
            *row = (row.0 ^ operator, row.1 ^ parts);
        }
        rows[column] = (operator, parts);
    }
    Ok(rows.into_iter().map(|(_, parts)| parts).collect())
}

/// The value of each operator on each row, with the results in `negated` flipped.
pub fn evaluate<const L: usize>(
    operators: &[Operator<L>],
    negated: Operator<L>,
    data: &BitMatrix,
    run: &Run,
) -> Result<BitMatrix> {
    let n_bytes = data.n_columns().div_ceil(8);
    let mut flipped_by = vec![Operator::<L>::EMPTY; 8 * n_bytes];
    for (index, operator) in operators.iter().enumerate() {
        operator.columns().for_each(|column| flipped_by[column] ^= Operator::single(index));
    }
    // For each byte of a row, what each of its values adds to the result.
    let mut tables = vec![[Operator::EMPTY; 256]; n_bytes];
    for (table, flipped_by) in tables.iter_mut().zip(flipped_by.chunks(8)) {
        for byte in 1..256usize {
            table[byte] = table[byte & (byte - 1)] ^ flipped_by[byte.trailing_zeros() as usize];
        }
    }
    let mut result = BitMatrix::zeros(data.n_rows(), operators.len())?;
    let width = result.words_per_row();
    result.fill(1, run, |first_row, words| {
        for (output, row) in words.chunks_exact_mut(width).zip(data.rows().skip(first_row)) {
            let mut values = negated;
            for (word, tables) in row.iter().zip(tables.chunks(8)) {
                for (byte, table) in word.to_le_bytes().into_iter().zip(tables) {
                    values ^= table[usize::from(byte)];
                }
            }
            values.write_words(output);
        }
        Ok(())
    })?;
    Ok(result)
}
