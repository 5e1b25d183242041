//! The module `bitlore._core`. It converts arguments and results, and nothing else.

mod basis;
mod bits;
mod data;
mod error;
mod graph;
mod infer;
mod run;
mod sample;

#[pyo3::pymodule]
mod _core {
    use pyo3::prelude::*;

    #[pymodule_export]
    use crate::basis::{Basis, best_basis, check_basis_width, score, trace};
    #[pymodule_export]
    use crate::bits::{Bits, pack, pack_ones, simd_level, simd_levels};
    #[pymodule_export]
    use crate::data::read_text;
    #[pymodule_export]
    use crate::graph::{
        Graph, read_bif, read_evidence, read_query, read_uai, read_virtual_evidence,
    };
    #[pymodule_export]
    use crate::infer::Engine;
    #[pymodule_export]
    use crate::run::Runner;
    #[pymodule_export]
    use crate::sample::{Walk, diagnose, draw};

    #[pymodule_init]
    fn init(module: &Bound<'_, PyModule>) -> PyResult<()> {
        module.add("__version__", env!("CARGO_PKG_VERSION"))
    }
}
