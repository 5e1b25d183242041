//! The module `bitlore._core`. It converts arguments and results, and nothing else.

mod art1;
mod basis;
mod bits;
mod btn;
mod data;
mod error;
mod failure;
mod graph;
mod infer;
mod mcm;
mod modular;
mod operators;
mod run;
mod sample;
mod shards;

#[pyo3::pymodule]
mod _core {
    use pyo3::prelude::*;

    #[pymodule_export]
    use crate::art1::{check_art1, extend_art1, fit_art1, predict_art1};
    #[pymodule_export]
    use crate::basis::{Basis, best_basis, check_basis_width, score, trace};
    #[pymodule_export]
    use crate::bits::{Bits, pack, pack_sparse, simd_level, simd_levels};
    #[pymodule_export]
    use crate::btn::{TensorLayer, encode_features};
    #[pymodule_export]
    use crate::data::{canonical_values, factorize, read_table, recode};
    #[pymodule_export]
    use crate::graph::{
        Graph, read_bif, read_evidence, read_query, read_uai, read_virtual_evidence,
    };
    #[pymodule_export]
    use crate::infer::Engine;
    #[pymodule_export]
    use crate::mcm::{
        choice_costs, fit_mcm, mcm_groups, mcm_impute, mcm_log_probs, score_component,
    };
    #[pymodule_export]
    use crate::modular::{ModularBasis, best_modular_basis, check_basis_states};
    #[pymodule_export]
    use crate::run::Runner;
    #[pymodule_export]
    use crate::sample::{Walk, diagnose, draw};
    #[pymodule_export]
    use crate::shards::score_shard;

    #[pymodule_init]
    fn init(module: &Bound<'_, PyModule>) -> PyResult<()> {
        module.add("MISSING_MARKS", bitlore::data::MISSING_MARKS)?;
        module.add("__version__", env!("CARGO_PKG_VERSION"))
    }
}
