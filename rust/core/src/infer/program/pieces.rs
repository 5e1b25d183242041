//! Between a block and a table's piece of it, which lacks some of the block's variables.

use super::algebra::Algebra;
use super::loops::Axis;

/// How a piece lines up with the block, one run of products at a time.
pub struct Spread {
    /// The products in a run. They have consecutive entries of the piece, or all have the same.
    run: usize,
    is_consecutive: bool,
    /// Each run's first entry.
    starts: Vec<u32>,
}

/// Calls a method with the run's length as a constant, where it is one of the common ones.
macro_rules! with_run {
    ($spread:ident . $method:ident $(::<$algebra:ty>)? ($($argument:expr),*)) => {
        match $spread.run {
            2 => $spread.$method $(::<$algebra>)? (2, $($argument),*),
            3 => $spread.$method $(::<$algebra>)? (3, $($argument),*),
            4 => $spread.$method $(::<$algebra>)? (4, $($argument),*),
            5 => $spread.$method $(::<$algebra>)? (5, $($argument),*),
            6 => $spread.$method $(::<$algebra>)? (6, $($argument),*),
            8 => $spread.$method $(::<$algebra>)? (8, $($argument),*),
            16 => $spread.$method $(::<$algebra>)? (16, $($argument),*),
            run => $spread.$method $(::<$algebra>)? (run, $($argument),*),
        }
    };
}

impl Spread {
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
    pub fn reduce<A: Algebra>(&self, block: &[f64], piece: &mut [f64]) {
        piece.fill(A::ZERO);
        with_run!(self.reduce_runs::<A>(block, piece));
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
    fn reduce_runs<A: Algebra>(&self, run: usize, block: &[f64], piece: &mut [f64]) {
        let runs = block.chunks_exact(run).zip(&self.starts);
        if self.is_consecutive {
            for (values, &start) in runs {
                add_to::<A>(&mut piece[start as usize..][..run], values);
            }
        } else {
            for (values, &start) in runs {
                piece[start as usize] = A::plus(piece[start as usize], total::<A>(values));
            }
        }
    }
}

#[inline(always)]
fn add_to<A: Algebra>(sums: &mut [f64], values: &[f64]) {
    for (sum, &value) in sums.iter_mut().zip(values) {
        *sum = A::plus(*sum, value);
    }
}

/// Adds up at least one value, in four chains where there are many.
#[inline(always)]
pub fn total<A: Algebra>(values: &[f64]) -> f64 {
    let ([first, groups @ ..], rest) = values.as_chunks::<4>() else {
        return values[1..].iter().fold(values[0], |sum, &value| A::plus(sum, value));
    };
    let mut lanes = *first;
    for group in groups {
        add_to::<A>(&mut lanes, group);
    }
    let sum = A::plus(A::plus(lanes[0], lanes[2]), A::plus(lanes[1], lanes[3]));
    rest.iter().fold(sum, |sum, &value| A::plus(sum, value))
}
