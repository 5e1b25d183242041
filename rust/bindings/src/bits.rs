//! Arrays to packed bits and back.

use bitlore::bits::{BitMatrix, Cell, Simd, SparseBits};
use numpy::prelude::*;
use numpy::{Element, PyArray1, PyArray2, PyReadonlyArray1, PyUntypedArray};
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;

use crate::error::OrRaise;
use crate::run::Runner;

/// A packed table of bits.
#[pyclass(frozen, module = "bitlore._core")]
pub struct Bits(pub BitMatrix);

impl Bits {
    pub fn n_cells(&self) -> usize {
        self.0.n_rows() * self.0.n_columns()
    }
}

#[pymethods]
impl Bits {
    #[new]
    fn new(words: PyReadonlyArray1<u64>, n_columns: usize) -> PyResult<Self> {
        BitMatrix::from_words(words.to_vec()?, n_columns).map(Self).or_raise()
    }

    /// What `new` takes, for a shard in another process.
    fn words<'py>(&self, py: Python<'py>) -> Bound<'py, PyArray1<u64>> {
        self.0.words().to_pyarray(py)
    }

    #[getter]
    fn shape(&self) -> (usize, usize) {
        (self.0.n_rows(), self.0.n_columns())
    }

    fn unpack<'py>(&self, py: Python<'py>, runner: &Runner) -> PyResult<Bound<'py, PyArray2<u8>>> {
        // `PyArray2::zeros` panics where NumPy raises a MemoryError.
        let array = py.import("numpy")?.call_method1("zeros", (self.shape(), "uint8"))?;
        let array = array.cast_into::<PyArray2<u8>>()?;
        let mut writer = array.try_readwrite()?;
        let cells = writer.as_slice_mut()?;
        runner.call_sized(py, cells.len(), |run| self.0.unpack_into(cells, run))?;
        Ok(array)
    }
}

/// Packs an array that is contiguous in either order.
#[pyfunction]
pub fn pack(array: &Bound<PyUntypedArray>, runner: &Runner) -> PyResult<Bits> {
    macro_rules! try_each {
        ($($cell:ty),*) => {$(
            if let Ok(array) = array.cast::<PyArray2<$cell>>() {
                return pack_typed(array, runner);
            }
        )*};
    }
    try_each!(u8, i64, f64, i8, f32, i32, i16, u16, u32, u64);
    Err(PyTypeError::new_err("expected a two-dimensional array of native numbers"))
}

fn pack_typed<T: Cell + Element>(array: &Bound<PyArray2<T>>, runner: &Runner) -> PyResult<Bits> {
    let reader = array.try_readonly()?;
    let (cells, is_by_row) = (reader.as_slice()?, array.is_c_contiguous());
    let (n_rows, n_columns) = (array.shape()[0], array.shape()[1]);
    let job = |run: &_| match is_by_row {
        true => BitMatrix::pack(cells, n_columns, run),
        false => BitMatrix::pack_columns(cells, n_rows, run),
    };
    runner.call_sized(array.py(), cells.len(), job).map(Bits)
}

/// Compressed sparse rows: where each starts, the columns of their ones, and the width.
#[derive(FromPyObject)]
pub struct Sparse<'py>(PyReadonlyArray1<'py, usize>, PyReadonlyArray1<'py, u32>, usize);

impl Sparse<'_> {
    pub fn view(&self) -> PyResult<SparseBits<'_>> {
        SparseBits::new(self.0.as_slice()?, self.1.as_slice()?, self.2).or_raise()
    }
}

#[pyfunction]
pub fn pack_sparse(py: Python, rows: Sparse, runner: &Runner) -> PyResult<Bits> {
    let rows = rows.view()?;
    let n_cells = rows.n_rows().saturating_mul(rows.n_columns());
    runner.call_sized(py, n_cells, |run| rows.pack(run)).map(Bits)
}

/// The vector level in use: "avx512", "avx2", "neon" or "portable".
#[pyfunction]
pub fn simd_level() -> PyResult<&'static str> {
    Simd::from_environment().map(Simd::name).or_raise()
}

/// The vector levels that this processor has, fastest first.
#[pyfunction]
pub fn simd_levels() -> Vec<&'static str> {
    Simd::available().into_iter().map(Simd::name).collect()
}
