//! Partitions of the variables, and the groups of columns that they stand for.

use crate::basis::Basis;
use crate::error::{Result, reject};

/// The variables of each component.
pub type Partition = Vec<Vec<usize>>;

pub fn singles(n_variables: usize) -> Partition {
    (0..n_variables).map(|variable| vec![variable]).collect()
}

/// Each component in rising order, and all in the order of their first variables.
pub fn sorted(mut partition: Partition) -> Partition {
    partition.iter_mut().for_each(|variables| variables.sort_unstable());
    partition.sort_unstable();
    partition
}

/// A partition of positions in `variables`, as one of those variables.
pub fn among(variables: &[usize], mut partition: Partition) -> Partition {
    partition.iter_mut().flatten().for_each(|position| *position = variables[*position]);
    partition
}

/// Sets of variables that grow by joining.
pub struct DisjointSets {
    parents: Vec<usize>,
    sizes: Vec<usize>,
}

impl DisjointSets {
    pub fn new(n_variables: usize) -> Self {
        Self { parents: (0..n_variables).collect(), sizes: vec![1; n_variables] }
    }

    /// The smallest variable in the same set.
    pub fn first(&mut self, mut variable: usize) -> usize {
        while self.parents[variable] != variable {
            self.parents[variable] = self.parents[self.parents[variable]];
            variable = self.parents[variable];
        }
        variable
    }

    /// Joins the sets of two variables, unless that gives more than `most` variables.
    pub fn join_within(&mut self, a: usize, b: usize, most: usize) {
        let (a, b) = (self.first(a), self.first(b));
        if a != b && self.sizes[a] + self.sizes[b] <= most {
            self.parents[a.max(b)] = a.min(b);
            self.sizes[a.min(b)] += self.sizes[a.max(b)];
        }
    }

    pub fn join(&mut self, variables: impl IntoIterator<Item = usize>) {
        let mut variables = variables.into_iter();
        let Some(first) = variables.next() else { return };
        variables.for_each(|other| self.join_within(first, other, usize::MAX));
    }

    pub fn into_partition(mut self) -> Partition {
        let mut sets = vec![Vec::new(); self.parents.len()];
        (0..sets.len()).for_each(|variable| sets[self.first(variable)].push(variable));
        sets.retain(|set| !set.is_empty());
        sets
    }
}

/// The sets that these join, and one for each variable that they leave out.
pub fn with_singles(components: Partition, n_variables: usize) -> Partition {
    let mut sets = DisjointSets::new(n_variables);
    components.into_iter().for_each(|own| sets.join(own));
    sets.into_partition()
}

/// The sets of two or more columns that depend on each other, given the columns that each
/// component's variables read.
pub fn groups(columns_read: &[Vec<usize>]) -> Vec<Vec<usize>> {
    let n = columns_read.iter().flatten().max().map_or(0, |last| last + 1);
    let mut groups = with_singles(columns_read.to_vec(), n);
    groups.retain(|columns| columns.len() > 1);
    groups
}

pub fn columns_of(basis: Option<&Basis>, variable: usize) -> Vec<usize> {
    basis.map_or(vec![variable], |basis| basis.operators()[variable].columns().collect())
}

pub fn check_partition<'a>(
    components: impl Iterator<Item = &'a [usize]>,
    n_variables: usize,
) -> Result<()> {
    let mut is_taken = vec![false; n_variables];
    for variables in components {
        if variables.is_empty() {
            reject!("a component has no variables");
        }
        for &variable in variables {
            match is_taken.get_mut(variable).map(|taken| std::mem::replace(taken, true)) {
                None => reject!(
                    "a component names variable {variable}, but there are only {n_variables}"
                ),
                Some(true) => reject!("the components name variable {variable} twice"),
                Some(false) => {}
            }
        }
    }
    match is_taken.iter().position(|taken| !taken) {
        Some(variable) => reject!("variable {variable} is in no component"),
        None => Ok(()),
    }
}
