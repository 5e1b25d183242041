//! Linear algebra modulo a prime: a basis of linear forms, its inverse, and rows rewritten in it.

use crate::Run;
use crate::basis::Operator;
use crate::error::{Result, reject};

/// A coefficient for each column.
pub type Form = Vec<u8>;
/// A form as its columns and their coefficients, without the zeros.
pub type Terms = Vec<(usize, u8)>;

const ROWS_PER_TASK: usize = 1024;

/// The whole numbers modulo a prime.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Field(u32);

impl Field {
    pub fn new(n_states: usize) -> Result<Self> {
        if !(2..256).contains(&n_states) || (2..n_states).any(|d| n_states.is_multiple_of(d)) {
            reject!("a basis needs a prime number of states below 256, not {n_states}");
        }
        Ok(Self(n_states as u32))
    }

    pub fn size(self) -> usize {
        self.0 as usize
    }

    pub fn negative(self, a: u8) -> u8 {
        ((self.0 - u32::from(a)) % self.0) as u8
    }

    pub fn reciprocal(self, a: u8) -> u8 {
        (1..self.0).find(|b| u32::from(a) * b % self.0 == 1).unwrap_or(0) as u8
    }

    pub fn scale(self, form: &mut [u8], factor: u8) {
        form.iter_mut().for_each(|a| *a = (u32::from(*a) * u32::from(factor) % self.0) as u8);
    }

    pub fn add_multiple(self, form: &mut [u8], other: &[u8], factor: u8) {
        for (a, &b) in form.iter_mut().zip(other).filter(|(_, b)| **b != 0) {
            *a = ((u32::from(*a) + u32::from(b) * u32::from(factor)) % self.0) as u8;
        }
    }

    #[inline(always)]
    pub fn evaluate(self, terms: &[(usize, u8)], row: &[u8]) -> u8 {
        let sum: u32 = terms.iter().map(|&(at, a)| u32::from(a) * u32::from(row[at])).sum();
        if sum == 0 { 0 } else { (sum % self.0) as u8 }
    }

    /// Row i of `duals` evaluates a form to its coordinate on element i of a basis. This keeps that
    /// true when the form with these `terms` takes the place of element `leaving`.
    pub fn exchange(self, duals: &mut [Form], leaving: usize, terms: &[(usize, u8)]) {
        let mut entering = duals[leaving].clone();
        self.scale(&mut entering, self.reciprocal(self.evaluate(terms, &duals[leaving])));
        for dual in duals.iter_mut() {
            let coordinate = self.evaluate(terms, dual);
            if coordinate != 0 {
                self.add_multiple(dual, &entering, self.negative(coordinate));
            }
        }
        duals[leaving] = entering;
    }
}

pub fn identity(n: usize) -> Vec<Form> {
    (0..n).map(|one| (0..n).map(|column| u8::from(column == one)).collect()).collect()
}

pub fn terms_of(form: &[u8]) -> Terms {
    form.iter().copied().enumerate().filter(|&(_, coefficient)| coefficient != 0).collect()
}

/// n independent linear forms on n columns that share a prime number of states.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Basis {
    pub(super) field: Field,
    forms: Vec<Form>,
    inverse: Vec<Form>,
}

impl Basis {
    /// Checks that the forms, each a coefficient for every column, are a basis.
    pub fn new(forms: Vec<Vec<u8>>, n_states: usize) -> Result<Self> {
        let (field, n) = (Field::new(n_states)?, forms.len());
        Operator::check_width(n)?;
        if n == 0
            || forms.iter().any(|form| form.len() != n)
            || forms.iter().flatten().any(|&coefficient| usize::from(coefficient) >= n_states)
        {
            reject!("a basis needs n operators, each with n coefficients below {n_states}");
        }
        let mut duals = identity(n);
        for (at, form) in forms.iter().enumerate() {
            let terms = terms_of(form);
            let Some(pivot) = (at..n).find(|&i| field.evaluate(&terms, &duals[i]) != 0) else {
                reject!("the operators are not independent modulo {n_states}");
            };
            duals.swap(at, pivot);
            field.exchange(&mut duals, at, &terms);
        }
        let inverse = (0..n).map(|column| duals.iter().map(|dual| dual[column]).collect());
        Ok(Self { field, forms, inverse: inverse.collect() })
    }

    /// The forms, in the order given.
    pub fn forms(&self) -> &[Vec<u8>] {
        &self.forms
    }

    /// The basis that undoes this one: its form j gives column j in terms of these forms.
    pub fn inverse(&self) -> Self {
        Self { field: self.field, forms: self.inverse.clone(), inverse: self.forms.clone() }
    }

    /// The cells, row after row, in this basis: column i of the result is form i.
    pub fn transform(&self, cells: &[u8], run: &Run) -> Result<Vec<u8>> {
        let n = self.forms.len();
        check_cells(cells, n, self.field)?;
        let forms: Vec<_> = self.forms.iter().map(|form| terms_of(form)).collect();
        let cost = (cells.len() / n * forms.iter().map(Vec::len).sum::<usize>()) as f64;
        let mut values = vec![0; cells.len()];
        let tasks = values.chunks_mut(n * ROWS_PER_TASK).zip(cells.chunks(n * ROWS_PER_TASK));
        run.for_each(tasks, cost, |(values, cells)| {
            for (values, row) in values.chunks_mut(n).zip(cells.chunks(n)) {
                run.check()?;
                for (value, terms) in values.iter_mut().zip(&forms) {
                    *value = self.field.evaluate(terms, row);
                }
            }
            Ok(())
        })?;
        Ok(values)
    }
}

pub fn check_cells(cells: &[u8], n_columns: usize, field: Field) -> Result<()> {
    Operator::check_width(n_columns)?;
    let largest = cells.iter().fold(0, |largest, &cell| cell.max(largest));
    if n_columns == 0 || !cells.len().is_multiple_of(n_columns) {
        reject!("{} cells do not make rows of {n_columns}", cells.len());
    }
    if usize::from(largest) >= field.size() {
        reject!("a cell holds {largest}, but there are only {} states", field.size());
    }
    Ok(())
}
