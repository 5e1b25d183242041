//! One pass over the rows.
//!
//! A block of rows is searched against the prototypes as they stand, on several threads. Then each
//! row in turn looks again at only the prototypes that changed since, so that the labels are those
//! of the sequential rule.

use std::ops::Range;

use super::index::Index;
use super::members::Members;
use super::predict::{ROWS_PER_TASK, RowSearcher};
use super::query::RowQuery;
use super::rows::{CodedRows, Row};
use super::rule::{Match, Requirement};
use super::{NO_CLUSTER, Network, Options};
use crate::Run;
use crate::bits::{BitMatrix, Simd, Tally};
use crate::error::{Result, reject};

/// About what it costs to wake the threads, and to take over one row from them, in nanoseconds.
const WAKING_COST: f64 = 40e3;
const HANDOVER_COST: f64 = 50.0;
const MOST_ROWS_IN_BLOCK: f64 = 4096.0;
/// An index up to this size stays in the cache without the help of blocks.
const CACHED_BYTES: usize = 1 << 18;

pub struct Learner<'a> {
    clusters: Clusters<'a>,
    searcher: RowSearcher,
    /// Each row's class, under match tracking.
    row_classes: Option<&'a [u32]>,
    classes: Vec<u32>,
    /// Empty in the first pass, in which no row leaves.
    members: Vec<Members>,
    /// The clusters that changed in this block, and for each cluster whether it is among them.
    changed: Vec<usize>,
    has_changed: Vec<bool>,
    query: RowQuery,
    tally: Tally,
    other_row: Row,
    prototype: Vec<u64>,
    /// About the nanoseconds that the search for a row takes.
    row_cost: f64,
    run: &'a Run,
}

/// What a search reads.
struct Clusters<'a> {
    data: CodedRows<'a>,
    options: Options,
    index: Index,
    labels: Vec<i32>,
}

impl Clusters<'_> {
    #[inline(always)]
    fn requirement(&self, row: usize, size: u32) -> Requirement {
        let mut requirement = Requirement::new(size, self.data.width(), &self.options);
        // A row contains its own cluster's prototype, and few other clusters can score as much.
        if let Ok(own) = usize::try_from(self.labels[row])
            && let Some(size) = self.index.sizes[own]
        {
            requirement
                .consider(Match { cluster: own as u32, overlap: size, size }, self.options.beta);
        }
        requirement
    }

    /// Searches for each row under `requirement`, or by default under the tests of learning.
    fn search<'s>(
        &self,
        searcher: &'s mut RowSearcher,
        rows: Range<usize>,
        requirement: Option<Requirement>,
        run: &Run,
    ) -> &'s [Requirement] {
        let requirement = |row, size| requirement.unwrap_or_else(|| self.requirement(row, size));
        searcher.search(&self.index, &self.data, rows, requirement, run.simd())
    }
}

impl<'a> Learner<'a> {
    pub fn new(
        start: Option<Network>,
        data: CodedRows<'a>,
        row_classes: Option<&'a [u32]>,
        options: Options,
        run: &'a Run,
    ) -> Result<Self> {
        let Network { prototypes, classes } = match start {
            Some(network) => network,
            None => Network::new(BitMatrix::zeros(0, data.width())?, Vec::new()),
        };
        if row_classes.is_some_and(|of_rows| {
            of_rows.len() != data.n_rows || classes.len() != prototypes.n_rows()
        }) {
            reject!("match tracking needs one class for each row and for each cluster");
        }
        let index = Index::new(prototypes, &data, options.beta, run)?;
        Ok(Self {
            has_changed: vec![false; index.sizes.len()],
            clusters: Clusters { data, options, index, labels: vec![NO_CLUSTER; data.n_rows] },
            searcher: RowSearcher::default(),
            row_classes,
            classes,
            members: Vec::new(),
            changed: Vec::new(),
            query: RowQuery::new(&data),
            tally: Tally::default(),
            other_row: data.new_row(),
            prototype: data.new_row().coded,
            row_cost: 0.0,
            run,
        })
    }

    /// Visits every row, and returns how many moved.
    pub fn pass(&mut self) -> Result<usize> {
        let (data, run) = (self.clusters.data, self.run);
        self.list_members();
        let (mut n_moved, mut start, mut change_rate) = (0, 0, 1.0);
        let mut found = Vec::new();
        while start < data.n_rows {
            run.check()?;
            let parallel_rows = self.rows_worth_threads(change_rate);
            let end = data.n_rows.min(start + parallel_rows.unwrap_or(ROWS_PER_TASK));
            let is_one_by_one =
                parallel_rows.is_none() && self.clusters.index.bytes() <= CACHED_BYTES;
            found.clear();
            if !is_one_by_one {
                self.search_block(start..end, &mut found)?;
            }
            run.simd().vectorize(
                #[inline(always)]
                |simd| {
                    for row in start..end {
                        n_moved += usize::from(self.visit(row, found.get(row - start), simd)?);
                    }
                    Result::Ok(())
                },
            )?;
            if !is_one_by_one {
                self.clusters.index.prepare(&data, start, &mut self.query);
            }
            self.row_cost += 0.25 * (self.clusters.index.cost(&self.query) - self.row_cost);
            let n_changes = self.changed.len();
            self.changed.drain(..).for_each(|cluster| self.has_changed[cluster] = false);
            change_rate += 0.25 * (n_changes as f64 / (end - start) as f64 - change_rate);
            run.advance((end - start) as f64);
            start = end;
        }
        Ok(n_moved)
    }

    /// The network and the labels as they stand, numbered without the dropped clusters.
    pub fn snapshot(&self) -> Result<(Network, Vec<i32>)> {
        let Clusters { index, labels, data, .. } = &self.clusters;
        let mut network = Network::new(BitMatrix::zeros(0, data.width())?, Vec::new());
        let mut numbers = vec![NO_CLUSTER; index.sizes.len()];
        let kept = (0..numbers.len()).filter(|&cluster| index.sizes[cluster].is_some());
        for (cluster, number) in kept.zip(0..) {
            numbers[cluster] = number;
            network.prototypes.push_row(index.prototypes.row(cluster));
            network.classes.extend(self.row_classes.map(|_| self.classes[cluster]));
        }
        let renumber = |&label| usize::try_from(label).map_or(NO_CLUSTER, |label| numbers[label]);
        Ok((network, labels.iter().map(renumber).collect()))
    }

    pub fn n_clusters(&self) -> usize {
        self.clusters.index.sizes.iter().flatten().count()
    }

    fn list_members(&mut self) {
        if !self.members.is_empty() {
            return;
        }
        for (row, &label) in self.clusters.labels.iter().enumerate() {
            if let Ok(cluster) = usize::try_from(label) {
                self.members.resize(self.has_changed.len(), Members::Listed(Vec::new()));
                self.members[cluster].join(row, &[]);
            }
        }
    }

    /// The best size for a parallel block, if that saves time. A long block wakes the threads
    /// seldom, but leaves each row more changes to look at.
    fn rows_worth_threads(&self, change_rate: f64) -> Option<usize> {
        let index = &self.clusters.index;
        let growth = 0.5 * change_rate * index.direct_cost(1) as f64;
        let n_rows = (WAKING_COST / growth).sqrt().min(MOST_ROWS_IN_BLOCK);
        let saved = self.row_cost * (1.0 - 1.0 / self.run.threads() as f64);
        (saved > HANDOVER_COST + 1.3 * (WAKING_COST / n_rows + growth * n_rows))
            .then_some((n_rows as usize).max(1).next_multiple_of(2 * ROWS_PER_TASK))
    }

    fn search_block(&mut self, rows: Range<usize>, found: &mut Vec<Requirement>) -> Result<()> {
        let (clusters, run) = (&self.clusters, self.run);
        if rows.len() <= ROWS_PER_TASK {
            found.extend_from_slice(clusters.search(&mut self.searcher, rows, None, run));
            return Ok(());
        }
        found.resize(rows.len(), Requirement::NONE);
        let per_task = (rows.len() / (2 * run.threads())).clamp(4, ROWS_PER_TASK);
        let tasks = found.chunks_mut(per_task).zip(rows.step_by(per_task));
        run.for_each_with(
            tasks,
            f64::INFINITY,
            RowSearcher::default,
            |searcher, (found, first)| {
                found.copy_from_slice(clusters.search(
                    searcher,
                    first..first + found.len(),
                    None,
                    run,
                ));
                Ok(())
            },
        )?;
        Ok(())
    }

    /// Puts a row in its cluster, and returns whether it moved. `earlier` has its best match at the
    /// start of the block, if that was searched.
    #[inline(always)]
    fn visit(&mut self, row: usize, earlier: Option<&Requirement>, simd: Simd) -> Result<bool> {
        let Clusters { index, data, .. } = &self.clusters;
        let (size, mut best) = if let Some(&earlier) = earlier {
            let size = data.read(row, &mut self.query.row);
            (size, self.bring_up_to_date(row, size, earlier))
        } else {
            index.prepare(data, row, &mut self.query);
            let mut requirements = [self.clusters.requirement(row, self.query.size)];
            index.search(
                std::slice::from_ref(&self.query),
                &mut requirements,
                &mut self.tally,
                simd,
            );
            (self.query.size, requirements[0].best)
        };
        if size == 0 {
            return Ok(false);
        }
        if let Some(row_classes) = self.row_classes {
            while best.cluster().is_some_and(|cluster| self.classes[cluster] != row_classes[row]) {
                best = self.track_match(row, size, best);
            }
        }
        let own = usize::try_from(self.clusters.labels[row]).ok();
        if own.is_some() && own == best.cluster() {
            return Ok(false);
        }
        if let Some(own) = own {
            self.leave(row, own);
        }
        self.join(row, best)?;
        Ok(true)
    }

    #[inline(always)]
    fn bring_up_to_date(&mut self, row: usize, size: u32, earlier: Requirement) -> Match {
        let Clusters { index, options, data, .. } = &self.clusters;
        let is_stale = earlier.best.cluster().is_some_and(|cluster| self.has_changed[cluster]);
        let mut requirement =
            if is_stale { Requirement::new(size, data.width(), options) } else { earlier };
        index.compare(self.changed.iter().copied(), &self.query.row.coded, &mut requirement);
        if is_stale && earlier.best.beats(requirement.best, options.beta) {
            // The winner has fallen, perhaps below one that did not change.
            return self.clusters.search(
                &mut self.searcher,
                row..row + 1,
                Some(requirement),
                self.run,
            )[0]
            .best;
        }
        requirement.best
    }

    /// The next match after one of the wrong class, with the vigilance raised just past it.
    fn track_match(&mut self, row: usize, size: u32, wrong: Match) -> Match {
        let usual = Requirement::new(size, self.clusters.data.width(), &self.clusters.options);
        let requirement = match (wrong.overlap, wrong.size) == (size, size) {
            // Equal rows of different classes get one cluster for each class, not for each row.
            true => Requirement {
                best: Match::floor(size, size),
                first_cluster: wrong.cluster + 1,
                ..usual
            },
            false => Requirement { least_overlap: wrong.overlap + 1, ..usual },
        };
        self.clusters.search(&mut self.searcher, row..row + 1, Some(requirement), self.run)[0].best
    }

    #[inline(always)]
    fn leave(&mut self, row: usize, cluster: usize) {
        let Clusters { index, data, .. } = &mut self.clusters;
        self.prototype.copy_from_slice(index.prototypes.row(cluster));
        let members = &mut self.members[cluster];
        if !members.leave(
            row,
            &self.query.row.coded,
            data,
            &mut self.other_row,
            &mut self.prototype,
        ) {
            index.drop_cluster(cluster);
        } else if self.prototype != index.prototypes.row(cluster) {
            index.set(cluster, &self.prototype);
        } else {
            return;
        }
        self.note_change(cluster);
    }

    #[inline(always)]
    fn join(&mut self, row: usize, best: Match) -> Result<()> {
        let index = &mut self.clusters.index;
        let cluster = match best.cluster() {
            Some(cluster) if best.overlap == best.size => cluster,
            Some(cluster) => {
                let pairs = index.prototypes.row(cluster).iter().zip(&self.query.row.coded);
                self.prototype.iter_mut().zip(pairs).for_each(|(new, (old, row))| *new = old & row);
                index.set(cluster, &self.prototype);
                self.note_change(cluster)
            }
            None => {
                let cluster = index.push(&self.query.row.coded)?;
                self.has_changed.push(false);
                self.classes.extend(self.row_classes.map(|classes| classes[row]));
                if !self.members.is_empty() {
                    self.members.push(Members::Listed(Vec::new()));
                }
                self.note_change(cluster)
            }
        };
        if let Some(members) = self.members.get_mut(cluster) {
            members.join(row, &self.query.row.coded);
        }
        self.clusters.labels[row] = cluster as i32;
        Ok(())
    }

    #[inline(always)]
    fn note_change(&mut self, cluster: usize) -> usize {
        if !std::mem::replace(&mut self.has_changed[cluster], true) {
            self.changed.push(cluster);
        }
        cluster
    }
}
