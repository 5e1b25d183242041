//! Between a block and a table's piece of it, which lacks some of the block's variables.

use super::semiring::Semiring;

/// A variable's number of states and its stride in each table, 0 where the table lacks it.
#[derive(Clone, Copy)]
pub struct Axis {
    pub size: usize,
    pub strides: [usize; 3],
}

/// How a piece lines up with the block, one run of products at a time.
pub struct Broadcast {
    /// The products in a run. They have consecutive entries of the piece, or all have the same.
    run: usize,
    is_consecutive: bool,
    /// Each run's first entry.
    starts: Vec<u32>,
}

/// Calls a method with the run's length as a constant, where it is one of the common ones.
macro_rules! with_run {
    ($broadcast:ident . $method:ident $(::<$semiring:ty>)? ($($argument:expr),*)) => {
        match $broadcast.run {
            2 => $broadcast.$method $(::<$semiring>)? (2, $($argument),*),
            3 => $broadcast.$method $(::<$semiring>)? (3, $($argument),*),
            4 => $broadcast.$method $(::<$semiring>)? (4, $($argument),*),
            5 => $broadcast.$method $(::<$semiring>)? (5, $($argument),*),
            6 => $broadcast.$method $(::<$semiring>)? (6, $($argument),*),
            8 => $broadcast.$method $(::<$semiring>)? (8, $($argument),*),
            16 => $broadcast.$method $(::<$semiring>)? (16, $($argument),*),
            run => $broadcast.$method $(::<$semiring>)? (run, $($argument),*),
        }
    };
}

impl Broadcast {
    /// The fastest axes, as far as the table has all or none of them, and the product of their sizes.
    pub fn run_of(axes: &[Axis], table: usize) -> (usize, usize) {
        let has = |axis: &Axis| axis.strides[table] > 0;
        let alike = axes.iter().rev().take_while(|axis| has(axis) == has(&axes[axes.len() - 1]));
        alike.fold((0, 1), |(count, run), axis| (count + 1, run * axis.size))
    }

    pub fn new(axes: &[Axis], table: usize) -> Self {
        let ((n_axes, run), mut starts) = (Self::run_of(axes, table), vec![0]);
        for axis in axes[..axes.len() - n_axes].iter().rev() {
            for earlier in 0..starts.len() * (axis.size - 1) {
                starts.push(starts[earlier] + axis.strides[table] as u32);
            }
        }
        Self { run, is_consecutive: axes[axes.len() - 1].strides[table] > 0, starts }
    }

    /// Gives each product of the block its entry of the piece.
    #[inline(always)]
    pub fn expand(&self, piece: &[f64], block: &mut [f64]) {
        with_run!(self.expand_runs(piece, block));
    }

    /// Adds up the block over the variables that the piece lacks.
    #[inline(always)]
    pub fn reduce<S: Semiring>(&self, block: &[f64], piece: &mut [f64]) {
        piece.fill(S::ZERO);
        with_run!(self.reduce_runs::<S>(block, piece));
    }

    #[inline(always)]
    fn expand_runs(&self, run: usize, piece: &[f64], block: &mut [f64]) {
        let runs = block.chunks_exact_mut(run).zip(&self.starts);
        if self.is_consecutive {
            for (values, &start) in runs {
                values.copy_from_slice(&piece[start as usize..][..run]);
            }
        } else {
            for (values, &start) in runs {
                values.fill(piece[start as usize]);
            }
        }
    }

    #[inline(always)]
    fn reduce_runs<S: Semiring>(&self, run: usize, block: &[f64], piece: &mut [f64]) {
        let runs = block.chunks_exact(run).zip(&self.starts);
        if self.is_consecutive {
            for (values, &start) in runs {
                add_to::<S>(&mut piece[start as usize..][..run], values);
            }
        } else {
            for (values, &start) in runs {
                piece[start as usize] = S::plus(piece[start as usize], total::<S>(values));
            }
        }
    }
}

#[inline(always)]
fn add_to<S: Semiring>(sums: &mut [f64], values: &[f64]) {
    for (sum, &value) in sums.iter_mut().zip(values) {
        *sum = S::plus(*sum, value);
    }
}

/// Adds up at least one value, in four chains where there are many.
#[inline(always)]
pub fn total<S: Semiring>(values: &[f64]) -> f64 {
    let ([first, groups @ ..], rest) = values.as_chunks::<4>() else {
        return values[1..].iter().fold(values[0], |sum, &value| S::plus(sum, value));
    };
    let mut lanes = *first;
    for group in groups {
        add_to::<S>(&mut lanes, group);
    }
    let sum = S::plus(S::plus(lanes[0], lanes[2]), S::plus(lanes[1], lanes[3]));
    rest.iter().fold(sum, |sum, &value| S::plus(sum, value))
}
