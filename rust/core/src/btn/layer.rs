//! A layer's wiring, and the arrays that a pass through it reads.

use crate::Run;
use crate::error::{Result, reject};

pub const MAX_PARENTS: usize = 4;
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
    pub(super) nodes: Vec<Node>,
    pub(super) n_inputs: usize,
    pub(super) n_weights: usize,
    pub(super) states_in: usize,
    pub(super) states_out: usize,
    pub(super) squared_fibre: Option<usize>,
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

    pub(super) fn operands<'a>(
        &'a self,
        weights: &'a [f32],
        inputs: &'a [f32],
        n_outputs: usize,
        run: &'a Run,
    ) -> Result<Operands<'a>> {
        let n_samples = inputs.len() / (self.n_inputs * self.states_in);
        if n_samples == 0
            || weights.len() != self.n_weights
            || inputs.len() != self.n_inputs * self.states_in * n_samples
            || n_outputs != self.nodes.len() * self.states_out * n_samples
        {
            reject!("the arrays do not fit the layer");
        }
        Ok(Operands { layer: self, weights, inputs, n_samples, run })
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
pub struct Operands<'a> {
    pub layer: &'a Layer,
    pub weights: &'a [f32],
    pub inputs: &'a [f32],
    pub n_samples: usize,
    pub run: &'a Run,
}

impl<'a> Operands<'a> {
    pub fn nodes(self) -> impl Iterator<Item = (&'a Node, &'a [f32])> + Send {
        let mut rest = self.weights;
        self.layer.nodes.iter().map(move |node| {
            (node, rest.split_off(..self.layer.table_len(node)).expect("the length was checked"))
        })
    }

    pub fn cost(self) -> f64 {
        PRODUCT_COST * (self.weights.len() * self.n_samples) as f64 + self.inputs.len() as f64
    }

    /// Each position's rows, for the one node that takes them.
    pub fn share_out(self, values: &mut [f32], n_states: usize) -> Vec<Option<&mut [f32]>> {
        values.chunks_exact_mut(n_states * self.n_samples).map(Some).collect()
    }
}
