//! ART1. Prototypes cross as rows of 64-bit words.

use bitlore::art1::{self, Network, Rows};
use bitlore::bits::BitMatrix;
use numpy::prelude::*;
use numpy::{PyArray1, PyArray2, PyReadonlyArray1, PyReadonlyArray2};
use pyo3::prelude::*;

use crate::bits::{Bits, Sparse};
use crate::error::OrRaise;
use crate::run::Runner;

#[derive(FromPyObject)]
pub enum AnyRows<'py> {
    Packed(Bound<'py, Bits>),
    Sparse(Sparse<'py>),
}

impl AnyRows<'_> {
    /// The rows, and how many cells they have.
    fn view(&self) -> PyResult<(Rows<'_>, usize)> {
        match self {
            Self::Packed(bits) => Ok((Rows::Packed(&bits.get().0), bits.get().n_cells())),
            Self::Sparse(sparse) => {
                let rows = sparse.view()?;
                Ok((Rows::Sparse(rows), rows.n_rows().saturating_mul(rows.n_columns())))
            }
        }
    }
}

#[derive(FromPyObject, Clone, Copy)]
pub struct Settings {
    vigilance: f64,
    beta: f64,
    max_passes: usize,
    min_fluctuation: f64,
    complement: bool,
    uncommitted_test: bool,
}

impl From<Settings> for art1::Options {
    fn from(settings: Settings) -> Self {
        Self::default()
            .vigilance(settings.vigilance)
            .beta(settings.beta)
            .max_passes(settings.max_passes)
            .min_fluctuation(settings.min_fluctuation)
            .complement(settings.complement)
            .uncommitted_test(settings.uncommitted_test)
    }
}

/// The words of the prototypes, and their width in bits.
#[derive(FromPyObject)]
pub struct Prototypes<'py>(PyReadonlyArray2<'py, u64>, usize);

impl Prototypes<'_> {
    fn to_matrix(&self) -> PyResult<BitMatrix> {
        BitMatrix::from_words(self.0.as_array().iter().copied().collect(), self.1).or_raise()
    }
}

#[derive(IntoPyObject)]
pub struct Fit<'py> {
    prototypes: Bound<'py, PyArray2<u64>>,
    labels: Bound<'py, PyArray1<i32>>,
    history: Vec<(usize, f64, usize)>,
}

impl<'py> Fit<'py> {
    fn new(
        py: Python<'py>,
        art1::Fit { network, labels, history, .. }: art1::Fit,
    ) -> PyResult<Self> {
        let shape = [network.prototypes.n_rows(), network.prototypes.n_columns().div_ceil(64)];
        Ok(Self {
            prototypes: network.prototypes.words().to_pyarray(py).reshape(shape)?,
            labels: labels.into_pyarray(py),
            history: history
                .iter()
                .map(|pass| (pass.moved, pass.fluctuation, pass.n_clusters))
                .collect(),
        })
    }
}

#[pyfunction]
pub fn check_art1(settings: Settings) -> PyResult<()> {
    art1::Options::from(settings).check().or_raise()
}

#[pyfunction]
pub fn fit_art1<'py>(
    py: Python<'py>,
    rows: AnyRows,
    classes: Option<PyReadonlyArray1<u32>>,
    settings: Vec<Settings>,
    runner: &Runner,
) -> PyResult<Vec<Fit<'py>>> {
    let (rows, n_cells) = rows.view()?;
    let classes = classes.as_ref().map(|array| array.as_slice()).transpose()?;
    let settings: Vec<art1::Options> = settings.into_iter().map(Into::into).collect();
    let size = settings.iter().map(|each| each.max_passes).sum::<usize>().saturating_mul(n_cells);
    let fits = runner.call_sized(py, size, |run| art1::fit_each(rows, classes, &settings, run))?;
    fits.into_iter().map(|fit| Fit::new(py, fit)).collect()
}

/// `classes` are those of the rows and of the clusters.
#[pyfunction]
pub fn extend_art1<'py>(
    py: Python<'py>,
    prototypes: Prototypes,
    rows: AnyRows,
    classes: Option<(Vec<u32>, Vec<u32>)>,
    settings: Settings,
    runner: &Runner,
) -> PyResult<Fit<'py>> {
    let ((rows, n_cells), (of_rows, of_clusters)) = (rows.view()?, classes.unzip());
    let network = Network::new(prototypes.to_matrix()?, of_clusters.unwrap_or_default());
    let size = n_cells + prototypes.0.len();
    let job =
        |run: &_| art1::partial_fit(Some(network), rows, of_rows.as_deref(), settings.into(), run);
    Fit::new(py, runner.call_sized(py, size, job)?)
}

#[pyfunction]
pub fn predict_art1<'py>(
    py: Python<'py>,
    prototypes: Prototypes,
    rows: AnyRows,
    settings: Settings,
    reject: bool,
    runner: &Runner,
) -> PyResult<Bound<'py, PyArray1<i32>>> {
    let ((rows, n_cells), matrix) = (rows.view()?, prototypes.to_matrix()?);
    let job = |run: &_| art1::predict(matrix, rows, settings.into(), reject, run);
    Ok(runner.call_sized(py, n_cells + prototypes.0.len(), job)?.into_pyarray(py))
}
