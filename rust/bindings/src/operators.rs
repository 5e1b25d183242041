//! Operators cross over as lists of column indices, the weights of rows as an array, and a prior as
//! whether it is sparse.

use bitlore::basis::{Operator, Prior};
use numpy::PyReadonlyArray1;
use pyo3::prelude::*;

use crate::error::OrRaise;

pub type Columns = Vec<usize>;
pub type Weights<'py> = Option<PyReadonlyArray1<'py, u64>>;

pub fn to_columns(operators: impl IntoIterator<Item = Operator>) -> Vec<Columns> {
    operators.into_iter().map(|operator| operator.columns().collect()).collect()
}

pub fn from_columns(operators: Vec<Columns>) -> PyResult<Vec<Operator>> {
    operators.into_iter().map(|columns| Operator::from_columns(columns).or_raise()).collect()
}

pub fn as_slice<'a>(weights: &'a Weights) -> PyResult<Option<&'a [u64]>> {
    Ok(weights.as_ref().map(|weights| weights.as_slice()).transpose()?)
}

pub fn prior(is_sparse: bool) -> Prior {
    if is_sparse { Prior::Sparse } else { Prior::Uniform }
}
