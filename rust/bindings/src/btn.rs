//! A tensor network's feature map and layers, on contiguous arrays of floats.

use bitlore::btn::{self, Layer, Node};
use numpy::{PyReadonlyArrayDyn, PyReadwriteArrayDyn, PyUntypedArrayMethods};
use pyo3::prelude::*;

use crate::error::OrRaise;
use crate::run::Runner;

// These keep a call of up to about 0.2 s on the calling thread: training makes thousands of them.
const PRODUCTS_PER_CELL: usize = 1 << 12;
const VALUES_PER_CELL: usize = 1 << 6;

#[pyfunction]
pub fn encode_features(
    values: PyReadonlyArrayDyn<f32>,
    missing: PyReadonlyArrayDyn<f32>,
    n_states: usize,
    mut distributions: PyReadwriteArrayDyn<f32>,
    runner: &Runner,
) -> PyResult<()> {
    let (py, values, missing) = (values.py(), values.as_slice()?, missing.as_slice()?);
    let output = distributions.as_slice_mut()?;
    let job = |run: &_| btn::encode(values, missing, n_states, output, run);
    runner.call_sized(py, values.len() / VALUES_PER_CELL, job)
}

#[pyclass(frozen, module = "bitlore._core")]
pub struct TensorLayer(Layer);

#[pymethods]
impl TensorLayer {
    #[new]
    fn new(
        nodes: Vec<(usize, Vec<usize>)>,
        states_in: usize,
        states_out: usize,
        squared_fibre: Option<usize>,
    ) -> PyResult<Self> {
        let nodes = nodes.into_iter().map(|(child, parents)| Node { child, parents }).collect();
        Layer::new(nodes, states_in, states_out, squared_fibre).map(Self).or_raise()
    }

    fn forward(
        &self,
        weights: PyReadonlyArrayDyn<f32>,
        inputs: PyReadonlyArrayDyn<f32>,
        mut outputs: PyReadwriteArrayDyn<f32>,
        runner: &Runner,
    ) -> PyResult<()> {
        let (py, cells) = (inputs.py(), cells(&weights, &inputs));
        let (weights, inputs) = (weights.as_slice()?, inputs.as_slice()?);
        let outputs = outputs.as_slice_mut()?;
        runner.call_sized(py, cells, |run| self.0.forward(weights, inputs, outputs, run))
    }

    fn backward(
        &self,
        weights: PyReadonlyArrayDyn<f32>,
        inputs: PyReadonlyArrayDyn<f32>,
        d_outputs: PyReadonlyArrayDyn<f32>,
        mut d_weights: PyReadwriteArrayDyn<f32>,
        mut d_inputs: Option<PyReadwriteArrayDyn<f32>>,
        runner: &Runner,
    ) -> PyResult<()> {
        let (py, cells) = (inputs.py(), cells(&weights, &inputs));
        let (weights, inputs) = (weights.as_slice()?, inputs.as_slice()?);
        let (d_outputs, d_weights) = (d_outputs.as_slice()?, d_weights.as_slice_mut()?);
        let d_inputs = d_inputs.as_mut().map(|array| array.as_slice_mut()).transpose()?;
        runner.call_sized(py, cells, |run| {
            self.0.backward(weights, inputs, d_outputs, d_weights, d_inputs, run)
        })
    }
}

fn cells(weights: &PyReadonlyArrayDyn<f32>, inputs: &PyReadonlyArrayDyn<f32>) -> usize {
    weights.len().saturating_mul(inputs.shape().last().map_or(1, |&n| n)) / PRODUCTS_PER_CELL
}
