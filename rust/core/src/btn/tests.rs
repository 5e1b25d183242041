//! The layer against sums over every combination of states, in double precision.

use proptest::prelude::*;
use pulp::Scalar512b;
use rand::prelude::*;

use super::passes::{Backward, Forward};
use super::{Layer, Node, encode};
use crate::Run;
use crate::bits::VectorJob;
use crate::testing::{every_run, seeded};

/// The outputs by the definition.
fn enumerate(layer: &Layer, weights: &[f64], inputs: &[f64]) -> Vec<f64> {
    let (n_in, n_out) = (layer.states_in, layer.states_out);
    let n = inputs.len() / (layer.n_inputs * n_in);
    let mut tables = weights.to_vec();
    if let Some(length) = layer.squared_fibre {
        for fibre in tables.chunks_mut(length) {
            let sum: f64 = fibre.iter().map(|a| a * a).sum();
            fibre.iter_mut().for_each(|a| *a *= *a / sum);
        }
    }
    let (mut outputs, mut fibres) =
        (vec![0.0; layer.nodes.len() * n_out * n], tables.chunks(n_out));
    for node in &layer.nodes {
        for combination in 0..n_in.pow(node.parents.len() as u32) {
            let fibre = fibres.next().unwrap();
            for sample in 0..n {
                let (mut mass, mut digits) = (1.0, combination);
                for parent in node.parents.iter().rev() {
                    mass *= inputs[(parent * n_in + digits % n_in) * n + sample];
                    digits /= n_in;
                }
                for (o, entry) in fibre.iter().enumerate() {
                    outputs[(node.child * n_out + o) * n + sample] += entry * mass;
                }
            }
        }
    }
    outputs
}

fn wiring() -> Vec<Node> {
    let parents = [vec![3, 0, 7, 1], vec![2], vec![4, 5], vec![8, 6, 9], vec![10, 11, 10, 11]];
    [4, 0, 2, 1, 3]
        .into_iter()
        .zip(parents)
        .map(|(child, parents)| Node { child, parents })
        .collect()
}

fn widen(values: &[f32]) -> Vec<f64> {
    values.iter().copied().map(f64::from).collect()
}

fn dot(a: &[f32], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(&a, b)| f64::from(a) * b).sum()
}

proptest! {
    #![proptest_config(seeded(40))]

    #[test]
    fn outputs_and_gradients_match_enumeration(
        n_in in 1..5usize,
        n_out in 1..12usize,
        n in prop_oneof![1..40usize, 500..600usize],
        is_squared: bool,
        seed: u64,
    ) {
        let layer = Layer::new(wiring(), n_in, n_out, is_squared.then_some(n_out)).unwrap();
        let mut rng = StdRng::seed_from_u64(seed);
        let mut draw = |len| (0..len).map(|_| rng.random_range(0.1..1.0)).collect::<Vec<f32>>();
        let (weights, inputs) = (draw(layer.n_weights), draw(12 * n_in * n));
        let d_outputs = draw(5 * n_out * n);
        let expected = enumerate(&layer, &widen(&weights), &widen(&inputs));

        // The slope of the loss along a random direction, for the weights and for the inputs.
        let directions = [widen(&draw(weights.len())), widen(&draw(inputs.len()))];
        let slopes = [0, 1].map(|moved| {
            let loss = |step: f64| {
                let mut values = [widen(&weights), widen(&inputs)];
                values[moved].iter_mut().zip(&directions[moved]).for_each(|(x, d)| *x += step * d);
                dot(&d_outputs, &enumerate(&layer, &values[0], &values[1]))
            };
            (loss(1e-5) - loss(-1e-5)) / 2e-5
        });
        let tolerance = 1e-5 * dot(&d_outputs, &expected);

        for run in every_run() {
            let mut outputs = vec![f32::NAN; expected.len()];
            layer.forward(&weights, &inputs, &mut outputs, &run).unwrap();
            for (found, expected) in widen(&outputs).iter().zip(&expected) {
                prop_assert!((found / expected - 1.0).abs() < 1e-5);
            }
            let mut gradients = [vec![f32::NAN; weights.len()], vec![f32::NAN; inputs.len()]];
            let [d_weights, d_inputs] = &mut gradients;
            layer.backward(&weights, &inputs, &d_outputs, d_weights, Some(d_inputs), &run).unwrap();
            for moved in 0..2 {
                let slope = dot(&gradients[moved], &directions[moved]);
                prop_assert!((slope - slopes[moved]).abs() < tolerance, "{slope} {slopes:?}");
            }
            let mut alone = vec![f32::NAN; weights.len()];
            layer.backward(&weights, &inputs, &d_outputs, &mut alone, None, &run).unwrap();
            prop_assert_eq!(&alone, &gradients[0]);
        }
    }
}

/// Processors without AVX-512 still try its width, on a type that imitates it.
#[test]
fn sixteen_lanes_give_the_same_results() {
    let (run, n) = (Run::new().unwrap(), 70);
    for n_out in [3, 19] {
        let layer = Layer::new(wiring(), 5, n_out, Some(n_out)).unwrap();
        let ramp = |len| (0..len).map(|i| (i % 17 + 1) as f32 / 17.0).collect::<Vec<_>>();
        let (weights, inputs) = (&ramp(layer.n_weights), &ramp(12 * 5 * n));
        let d_outputs = &ramp(5 * n_out * n);
        let mut expected = [d_outputs.clone(), weights.clone(), inputs.clone()];
        let mut found = expected.clone();

        let [outputs, d_weights, d_inputs] = &mut expected;
        layer.forward(weights, inputs, outputs, &run).unwrap();
        layer.backward(weights, inputs, d_outputs, d_weights, Some(d_inputs), &run).unwrap();
        let operands = layer.operands(weights, inputs, d_outputs.len(), &run).unwrap();
        let [outputs, d_weights, d_inputs] = &mut found;
        Forward { operands, outputs }.run(Scalar512b).unwrap();
        Backward { operands, d_outputs, d_weights, d_inputs: Some(d_inputs) }
            .run(Scalar512b)
            .unwrap();
        for (found, expected) in found.concat().iter().zip(expected.concat()) {
            assert!((found - expected).abs() < 1e-4 * (1.0 + expected.abs()));
        }
    }
}

#[test]
fn the_feature_map_gives_binomial_distributions() {
    let (n_samples, n_positions) = (70, 19);
    let mut values: Vec<_> =
        (0..n_samples * n_positions).map(|i| (i % 256) as f32 / 255.0).collect();
    values.iter_mut().step_by(7).for_each(|value| *value = f32::NAN);
    let missing: Vec<_> = (0..4 * n_positions).map(|i| i as f32).collect();
    for run in every_run() {
        let mut found = vec![f32::NAN; 4 * values.len()];
        encode(&values, &missing, 4, &mut found, &run).unwrap();
        for (i, &found) in found.iter().enumerate() {
            let (row, sample) = (i / n_samples, i % n_samples);
            let x = f64::from(values[sample * n_positions + row / 4]);
            let (p, k) = ((x * std::f64::consts::FRAC_PI_2).sin().powi(2), row as i32 % 4);
            let binomial = [1.0, 3.0, 3.0, 1.0][row % 4] * p.powi(k) * (1.0 - p).powi(3 - k);
            let expected = if x.is_nan() { row as f64 } else { binomial };
            assert!(found >= 0.0 && (f64::from(found) - expected).abs() < 1e-6);
        }
        assert!(encode(&values[1..], &missing, 4, &mut found, &run).is_err());
        assert!(encode(&values, &missing, 0, &mut found, &run).is_err());
    }
}

#[test]
fn bad_wiring_and_lengths_are_errors() {
    let node = |child, parents: &[usize]| Node { child, parents: parents.to_vec() };
    for nodes in [
        vec![],
        vec![node(1, &[0])],
        vec![node(0, &[0, 2])],
        vec![node(0, &[0]), node(1, &[])],
        vec![node(0, &[0, 1]), node(1, &[1])],
        vec![node(0, &[0, 1, 2, 3, 4])],
    ] {
        assert!(Layer::new(nodes, 2, 2, None).is_err());
    }
    assert!(Layer::new(wiring(), 2, 3, Some(2)).is_err());
    assert!(Layer::new(wiring(), 2, 3, Some(0)).is_err());
    assert!(Layer::new(wiring(), 1 << 20, 2, None).is_err());
    let (layer, run) = (Layer::new(vec![node(0, &[0])], 2, 2, None).unwrap(), Run::new().unwrap());
    assert!(layer.forward(&[0.0; 4], &[0.0; 3], &mut [0.0; 2], &run).is_err());
    assert!(layer.forward(&[0.0; 5], &[0.0; 2], &mut [0.0; 2], &run).is_err());
    assert!(layer.backward(&[0.0; 4], &[0.0; 2], &[0.0; 2], &mut [0.0; 3], None, &run).is_err());
}
