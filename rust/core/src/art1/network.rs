//! The clusters that learning leaves.

use crate::bits::BitMatrix;

/// The label of a row that is in no cluster.
pub const NO_CLUSTER: i32 = -1;

/// What has been learned.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Network {
    /// A row for each cluster, twice as wide as the data under complement coding.
    pub prototypes: BitMatrix,
    /// Each cluster's class under match tracking, and otherwise nothing.
    pub classes: Vec<u32>,
}

impl Network {
    /// A network to go on from with [`partial_fit`](super::partial_fit).
    pub fn new(prototypes: BitMatrix, classes: Vec<u32>) -> Self {
        Self { prototypes, classes }
    }
}
