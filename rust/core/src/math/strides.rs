//! Index arithmetic for tables whose last variable varies fastest.

/// How far apart each variable's states lie.
pub fn strides(sizes: impl DoubleEndedIterator<Item = usize>) -> Vec<usize> {
    let mut stride = 1;
    let mut strides: Vec<_> = sizes
        .rev()
        .map(|size| {
            stride *= size;
            stride / size
        })
        .collect();
    strides.reverse();
    strides
}

/// One variable's stride among the `strides` of a scope, or 0 if the scope lacks it.
pub fn stride_of(variable: usize, scope: &[usize], strides: &[usize]) -> usize {
    scope.iter().position(|&other| other == variable).map_or(0, |place| strides[place])
}

/// Every sum of one offset from each axis, with the last axis varying fastest.
pub fn offsets<'a>(axes: impl IntoIterator<Item = &'a Vec<usize>>) -> Vec<usize> {
    let mut sums = vec![0];
    for axis in axes {
        let mut longer = Vec::with_capacity(sums.len() * axis.len());
        for sum in sums {
            longer.extend(axis.iter().map(|offset| sum + offset));
        }
        sums = longer;
    }
    sums
}

/// The offsets of all states of a variable.
pub fn axis(size: usize, stride: usize) -> Vec<usize> {
    (0..size).map(|state| state * stride).collect()
}

/// The values at `first` plus each of the [`offsets`] of these axes.
pub fn gather(values: &[f64], first: usize, axes: &[Vec<usize>]) -> Vec<f64> {
    let (mut split, mut inner_size) = (axes.len(), 1);
    while split > 0 && inner_size < 64 {
        split -= 1;
        inner_size *= axes[split].len();
    }
    let (outer, inner) = (offsets(&axes[..split]), offsets(&axes[split..]));
    let mut gathered = Vec::with_capacity(outer.len() * inner.len());
    for start in outer {
        let values = &values[first + start..];
        gathered.extend(inner.iter().map(|&offset| values[offset]));
    }
    gathered
}

/// Where each variable's states start in one list of all of them, and then its end.
pub fn starts(sizes: impl Iterator<Item = usize>) -> Vec<usize> {
    let mut end = 0;
    std::iter::once(0)
        .chain(sizes.map(|size| {
            end += size;
            end
        }))
        .collect()
}

/// Lists of numbers, stored as one.
pub struct Lists {
    starts: Vec<usize>,
    items: Vec<usize>,
}

impl Lists {
    /// From pairs of a list's index and an item.
    pub fn new(n_lists: usize, pairs: impl Iterator<Item = (usize, usize)> + Clone) -> Self {
        let mut lengths = vec![0; n_lists];
        pairs.clone().for_each(|(list, _)| lengths[list] += 1);
        let starts = starts(lengths.iter().copied());
        let mut items = vec![0; starts[n_lists]];
        for (list, item) in pairs {
            items[starts[list + 1] - lengths[list]] = item;
            lengths[list] -= 1;
        }
        Self { starts, items }
    }

    pub fn get(&self, list: usize) -> &[usize] {
        &self.items[self.starts[list]..self.starts[list + 1]]
    }
}
