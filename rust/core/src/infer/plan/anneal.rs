//! Improving a tree by rotations: ((a b) c) becomes ((a c) b), which changes one table only.
//! The tree must not mix sums with maxima, whose order is not free.

use rand::RngExt;

use crate::Run;
use crate::error::Result;
use crate::infer::cost;
use crate::infer::tree::Tree;
use crate::math::random::Rng;

/// Rough nanoseconds for one attempt.
const ATTEMPT_EFFORT: f64 = 130.0;
/// Nodes below this share of the cost are left alone.
const NEGLIGIBLE: f64 = 2e-4;

/// Spends about `effort` nanoseconds, cooling from `heat` to nothing. The result may be worse.
pub fn anneal(
    tree: &mut Tree,
    sizes: &[usize],
    heat: f64,
    effort: f64,
    rng: &mut Rng,
    run: &Run,
) -> Result<()> {
    let mut rotator = Rotator { sizes, marks: vec![0; sizes.len()], scope: Vec::new() };
    let mut spent = 0.0;
    while spent < effort {
        run.check()?;
        let temperature = heat * (1.0 - spent / (0.9 * effort)).max(0.0);
        let (least, mut has_moved) = (NEGLIGIBLE * tree.cost(), false);
        spent += 3.0 * tree.nodes.len() as f64;
        for parent in 0..tree.nodes.len() {
            let Some(children) = tree.nodes[parent].children else { continue };
            let work = |node: usize| tree.nodes[node].work;
            if work(parent).max(work(children[0])).max(work(children[1])) < least {
                continue;
            }
            let choice: u32 = rng.random();
            let tolerance = (-temperature * (1.0 - rng.random::<f64>()).ln()).exp();
            // Start at a random one of the four rotations, and take the first that is allowed.
            for rotation in (0..4)
                .map(|turn| (choice as usize % 4) ^ turn)
                .take(if temperature > 0.0 { 2 } else { 4 })
            {
                if let Some(is_made) =
                    rotator.rotate(tree, parent, rotation % 2, rotation / 2, tolerance)
                {
                    spent += ATTEMPT_EFFORT;
                    if is_made {
                        has_moved = true;
                        break;
                    }
                }
            }
        }
        if !has_moved && temperature == 0.0 {
            break;
        }
    }
    Ok(())
}

struct Rotator<'a> {
    sizes: &'a [usize],
    /// For each variable, which of the nodes at hand have it. All zero between rotations.
    marks: Vec<u8>,
    scope: Vec<usize>,
}

impl Rotator<'_> {
    /// Swaps a grandchild with its uncle, unless the two nodes' cost grows by `tolerance` times or
    /// more. Returns whether it did, or `None` if there is no such grandchild.
    fn rotate(
        &mut self,
        tree: &mut Tree,
        parent: usize,
        side: usize,
        leaving: usize,
        tolerance: f64,
    ) -> Option<bool> {
        const INSIDE: u8 = 1;
        const LEAVER: u8 = 2;
        const ABOVE: u8 = 4;
        let nodes = &mut tree.nodes;
        let children = nodes[parent].children?;
        let (middle, uncle) = (children[side], children[1 - side]);
        let grandchildren = nodes[middle].children?;
        let (leaver, stayer) = (grandchildren[leaving], grandchildren[1 - leaving]);

        nodes[parent].scope.iter().for_each(|&variable| self.marks[variable] = ABOVE);
        nodes[leaver].scope.iter().for_each(|&variable| self.marks[variable] |= LEAVER);
        let (mut middle_work, mut middle_size, mut parent_work) = (1.0, 1.0, nodes[leaver].size);
        self.scope.clear();
        for &variable in nodes[stayer].scope.iter().chain(&nodes[uncle].scope) {
            let (mark, size) = (self.marks[variable], self.sizes[variable] as f64);
            if mark & INSIDE == 0 {
                self.marks[variable] |= INSIDE;
                middle_work *= size;
                if mark != 0 {
                    self.scope.push(variable);
                    middle_size *= size;
                    parent_work *= if mark & LEAVER == 0 { size } else { 1.0 };
                }
            }
        }
        for node in [leaver, stayer, uncle] {
            nodes[node].scope.iter().for_each(|&variable| self.marks[variable] = 0);
        }

        let pair_cost = |parent_work, work, size| {
            cost::contraction(parent_work, nodes[parent].size) + cost::contraction(work, size)
        };
        let old = pair_cost(nodes[parent].work, nodes[middle].work, nodes[middle].size);
        if pair_cost(parent_work, middle_work, middle_size) >= tolerance * old {
            return Some(false);
        }
        (nodes[parent].children, nodes[parent].work) = (Some([middle, leaver]), parent_work);
        let middle = &mut nodes[middle];
        (middle.children, middle.work, middle.size) =
            (Some([stayer, uncle]), middle_work, middle_size);
        middle.scope.clone_from(&self.scope);
        Some(true)
    }
}
