//! Bayesian tensor networks on the CPU: the feature map, and a layer's outputs and derivatives.
//!
//! A node passes on `y[o] = Σ T[i1, .., ik, o] h1[i1] .. hk[ik]`. Activations are laid out as
//! (position, state, sample), and the nodes' tables follow each other in one array. A node is one
//! task, so no result depends on the thread count.

mod features;
mod gradient;
mod kernel;
mod lanes;
mod node;
mod squares;
#[cfg(test)]
mod tests;

use pulp::Simd;

pub use self::features::encode;
use self::lanes::{Job, dispatch};
use self::node::{Gradients, MAX_PARENTS, Workspace};
use crate::Run;
use crate::error::{Result, reject};

/// A rough cost of one product for one sample, in nanoseconds.
const PRODUCT_COST: f64 = 0.04;

/// A table's place in a layer.
#[derive(Clone, Debug)]
pub struct Node {
    /// The position that it writes.
    pub child: usize,
    /// The one to four positions that it reads, in the order of the table's axes.
    pub parents: Vec<usize>,
}

/// Nodes that share out the input positions among them.
///
/// ```
/// use bitlore::btn::{Layer, Node};
///
/// let exclusive_or = [1.0, 0.0, 0.0, 1.0, 0.0, 1.0, 1.0, 0.0];
/// let layer = Layer::new(vec![Node { child: 0, parents: vec![0, 1] }], 2, 2, None)?;
/// let mut output = [0.0; 2];
/// layer.forward(&exclusive_or, &[0.25, 0.75, 0.0, 1.0], &mut output, &bitlore::Run::new()?)?;
/// assert_eq!(output, [0.75, 0.25]);
/// # Ok::<(), bitlore::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Layer {
    nodes: Vec<Node>,
    n_inputs: usize,
    n_weights: usize,
    states_in: usize,
    states_out: usize,
    squared_fibre: Option<usize>,
}

impl Layer {
    /// With `squared_fibre`, the tables are the squares of the weights, each run of that length
    /// scaled to add up to 1. Without it they are the weights themselves.
    pub fn new(
        nodes: Vec<Node>,
        states_in: usize,
        states_out: usize,
        squared_fibre: Option<usize>,
    ) -> Result<Self> {
        let mut children: Vec<_> = nodes.iter().map(|node| node.child).collect();
        let mut inputs = Vec::new();
        for Node { parents, .. } in &nodes {
            let firsts = (0..parents.len()).filter(|&i| !parents[..i].contains(&parents[i]));
            inputs.extend(firsts.map(|i| parents[i]));
        }
        if !is_permutation(&mut children) || !is_permutation(&mut inputs) {
            reject!("each position must be written by one node, and each input read by one");
        }
        if states_in == 0
            || states_out == 0
            || !states_out.is_multiple_of(squared_fibre.unwrap_or(1))
        {
            reject!("a layer needs states, and whole fibres in its outputs");
        }
        let n_weights = nodes.iter().try_fold(0usize, |sum, node| {
            let arity = Some(node.parents.len()).filter(|k| (1..=MAX_PARENTS).contains(k))?;
            states_in.checked_pow(arity as u32)?.checked_mul(states_out)?.checked_add(sum)
        });
        let Some(n_weights) = n_weights else {
            reject!("a node needs 1 to {MAX_PARENTS} parents, and a table that fits in memory");
        };
        Ok(Self { nodes, n_inputs: inputs.len(), n_weights, states_in, states_out, squared_fibre })
    }

    /// Fills `outputs`. The lengths give the number of samples.
    pub fn forward(
        &self,
        weights: &[f32],
        inputs: &[f32],
        outputs: &mut [f32],
        run: &Run,
    ) -> Result<()> {
        let pass = self.pass(weights, inputs, outputs.len(), run)?;
        dispatch(run.simd(), Forward { pass, outputs })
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
        let pass = self.pass(weights, inputs, d_outputs.len(), run)?;
        if d_weights.len() != weights.len()
            || d_inputs.as_ref().is_some_and(|gradient| gradient.len() != inputs.len())
        {
            reject!("a gradient must be as long as its values");
        }
        dispatch(run.simd(), Backward { pass, d_outputs, d_weights, d_inputs })
    }

    fn pass<'a>(
        &'a self,
        weights: &'a [f32],
        inputs: &'a [f32],
        n_outputs: usize,
        run: &'a Run,
    ) -> Result<Pass<'a>> {
        let n_samples = inputs.len() / (self.n_inputs * self.states_in);
        if n_samples == 0
            || weights.len() != self.n_weights
            || inputs.len() != self.n_inputs * self.states_in * n_samples
            || n_outputs != self.nodes.len() * self.states_out * n_samples
        {
            reject!("the arrays do not fit the layer");
        }
        Ok(Pass { layer: self, weights, inputs, n_samples, run })
    }

    fn table_len(&self, node: &Node) -> usize {
        self.states_in.pow(node.parents.len() as u32) * self.states_out
    }
}

fn is_permutation(positions: &mut [usize]) -> bool {
    positions.sort_unstable();
    !positions.is_empty() && positions.iter().copied().eq(0..positions.len())
}

/// What the passes in both directions read.
#[derive(Clone, Copy)]
struct Pass<'a> {
    layer: &'a Layer,
    weights: &'a [f32],
    inputs: &'a [f32],
    n_samples: usize,
    run: &'a Run,
}

impl<'a> Pass<'a> {
    fn nodes(self) -> impl Iterator<Item = (&'a Node, &'a [f32])> + Send {
        let mut rest = self.weights;
        self.layer.nodes.iter().map(move |node| {
            (node, rest.split_off(..self.layer.table_len(node)).expect("the length was checked"))
        })
    }

    fn cost(self) -> f64 {
        PRODUCT_COST * (self.weights.len() * self.n_samples) as f64 + self.inputs.len() as f64
    }

    /// Each position's rows, for the one node that takes them.
    fn share_out(self, values: &mut [f32], n_states: usize) -> Vec<Option<&mut [f32]>> {
        values.chunks_exact_mut(n_states * self.n_samples).map(Some).collect()
    }
}

struct Forward<'a> {
    pass: Pass<'a>,
    outputs: &'a mut [f32],
}

impl Job for Forward<'_> {
    fn run<S: Simd>(self, simd: S) -> Result<()> {
        let pass = self.pass;
        let mut outputs = pass.share_out(self.outputs, pass.layer.states_out);
        let tasks = pass.nodes().map(|(node, weights)| {
            (node, weights, outputs[node.child].take().expect("children differ"))
        });
        let new = || Workspace::new(simd, pass);
        pass.run.for_each_with(tasks, pass.cost(), new, |workspace, (node, weights, output)| {
            workspace.forward(node, weights, output)
        })?;
        Ok(())
    }
}

struct Backward<'a> {
    pass: Pass<'a>,
    d_outputs: &'a [f32],
    d_weights: &'a mut [f32],
    d_inputs: Option<&'a mut [f32]>,
}

impl Job for Backward<'_> {
    fn run<S: Simd>(self, simd: S) -> Result<()> {
        let Self { pass, d_outputs, mut d_weights, d_inputs } = self;
        let mut d_inputs = pass.share_out(d_inputs.unwrap_or_default(), pass.layer.states_in);
        let output_len = pass.layer.states_out * pass.n_samples;
        let tasks = pass.nodes().map(|(node, weights)| {
            let gradients = Gradients {
                output: &d_outputs[node.child * output_len..][..output_len],
                weights: d_weights.split_off_mut(..weights.len()).expect("the length was checked"),
                parents: std::array::from_fn(|i| d_inputs.get_mut(*node.parents.get(i)?)?.take()),
            };
            (node, weights, gradients)
        });
        let (cost, new) = (2.0 * pass.cost(), || Workspace::new(simd, pass));
        pass.run.for_each_with(tasks, cost, new, |workspace, (node, weights, gradients)| {
            workspace.backward(node, weights, gradients)
        })?;
        Ok(())
    }
}
