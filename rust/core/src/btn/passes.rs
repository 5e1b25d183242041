//! The passes forward and back through a layer, a node to a task.

use pulp::Simd;

use super::layer::{Layer, Operands};
use super::node::{Gradients, NodeScratch};
use crate::Run;
use crate::bits::VectorJob;
use crate::error::{Result, reject};

impl Layer {
    /// Fills `outputs`. The lengths give the number of samples.
    pub fn forward(
        &self,
        weights: &[f32],
        inputs: &[f32],
        outputs: &mut [f32],
        run: &Run,
    ) -> Result<()> {
        let operands = self.operands(weights, inputs, outputs.len(), run)?;
        run.simd().dispatch(Forward { operands, outputs })
    }

    /// Fills in a loss's gradient for the weights, and if asked for the inputs, from that for the
    /// outputs.
    pub fn backward(
        &self,
        weights: &[f32],
        inputs: &[f32],
        d_outputs: &[f32],
        d_weights: &mut [f32],
        d_inputs: Option<&mut [f32]>,
        run: &Run,
    ) -> Result<()> {
        let operands = self.operands(weights, inputs, d_outputs.len(), run)?;
        if d_weights.len() != weights.len()
            || d_inputs.as_ref().is_some_and(|gradient| gradient.len() != inputs.len())
        {
            reject!("a gradient must be as long as its values");
        }
        run.simd().dispatch(Backward { operands, d_outputs, d_weights, d_inputs })
    }
}

pub struct Forward<'a> {
    pub operands: Operands<'a>,
    pub outputs: &'a mut [f32],
}

impl VectorJob for Forward<'_> {
    fn run<S: Simd>(self, simd: S) -> Result<()> {
        let operands = self.operands;
        let mut outputs = operands.share_out(self.outputs, operands.layer.states_out);
        let tasks = operands.nodes().map(|(node, weights)| {
            (node, weights, outputs[node.child].take().expect("children differ"))
        });
        let new = || NodeScratch::new(simd, operands);
        operands.run.for_each_with(
            tasks,
            operands.cost(),
            new,
            |buffers, (node, weights, output)| buffers.forward(node, weights, output),
        )?;
        Ok(())
    }
}

pub struct Backward<'a> {
    pub operands: Operands<'a>,
    pub d_outputs: &'a [f32],
    pub d_weights: &'a mut [f32],
    pub d_inputs: Option<&'a mut [f32]>,
}

impl VectorJob for Backward<'_> {
    fn run<S: Simd>(self, simd: S) -> Result<()> {
        let Self { operands, d_outputs, mut d_weights, d_inputs } = self;
        let mut d_inputs =
            operands.share_out(d_inputs.unwrap_or_default(), operands.layer.states_in);
        let output_len = operands.layer.states_out * operands.n_samples;
        let tasks = operands.nodes().map(|(node, weights)| {
            let gradients = Gradients {
                output: &d_outputs[node.child * output_len..][..output_len],
                weights: d_weights.split_off_mut(..weights.len()).expect("the length was checked"),
                parents: std::array::from_fn(|i| d_inputs.get_mut(*node.parents.get(i)?)?.take()),
            };
            (node, weights, gradients)
        });
        let (cost, new) = (2.0 * operands.cost(), || NodeScratch::new(simd, operands));
        operands.run.for_each_with(tasks, cost, new, |buffers, (node, weights, gradients)| {
            buffers.backward(node, weights, gradients)
        })?;
        Ok(())
    }
}
