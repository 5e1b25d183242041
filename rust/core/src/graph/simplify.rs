//! Making a problem smaller without changing its answers.

use std::collections::VecDeque;

use super::problem::{Problem, ReducedFactor, Variable};
use crate::math::strides::{gather, starts};

/// Rows whose sums agree this closely are taken to be equal.
const ROUNDING: f64 = 1e-14;

impl Problem {
    /// The problem with these variables in these states, or `None` if that is plainly impossible.
    /// Zeros rule out further states, and variables with one state left go to `fixed`. Every table
    /// of the result has a variable, and every variable a table.
    pub fn restrict(&self, observed: &[(usize, usize)]) -> Option<Self> {
        let mut domains = Domains { problem: self, narrowed: vec![None; self.variables.len()] };
        for &(variable, state) in observed {
            if domains.narrowed[variable].replace(vec![state]).is_some_and(|other| other != [state])
            {
                return None;
            }
        }
        domains.propagate()?;
        domains.apply()
    }

    /// Sums out the variables that no query reaches: those in one table only, whose sum is the same
    /// whatever the rest of that table's scope. These are the unobserved leaves of a Bayesian
    /// network, and then their parents.
    pub fn without_barren(mut self, is_queried: impl Fn(usize) -> bool) -> Self {
        let incidence = self.incidence();
        let mut degrees: Vec<_> =
            (0..self.variables.len()).map(|variable| incidence.get(variable).len()).collect();
        let (mut is_dropped, mut is_summed) =
            (vec![false; self.tables.len()], vec![false; degrees.len()]);
        let mut stack: Vec<_> = (0..degrees.len()).collect();
        while let Some(variable) = stack.pop() {
            if degrees[variable] != 1 || is_queried(self.variables[variable].id) {
                continue;
            }
            let Some(&index) = incidence.get(variable).iter().find(|&&table| !is_dropped[table])
            else {
                continue;
            };
            let table = &self.tables[index];
            if let Some(sum) = self.constant_sum(table, variable) {
                self.log_constant += sum.ln();
                (is_dropped[index], is_summed[variable]) = (true, true);
                table.scope.iter().for_each(|&other| degrees[other] -= 1);
                stack.extend(&table.scope);
            }
        }
        let mut is_dropped = is_dropped.into_iter();
        self.tables.retain(|_| is_dropped.next() == Some(false));
        let numbers = renumbering(is_summed.iter().map(|is_summed| !is_summed));
        let mut is_summed = is_summed.into_iter();
        self.variables.retain(|_| is_summed.next() == Some(false));
        self.tables
            .iter_mut()
            .flat_map(|table| &mut table.scope)
            .for_each(|variable| *variable = numbers[*variable]);
        self.cover_lone_variables();
        self
    }

    fn constant_sum(&self, table: &ReducedFactor, variable: usize) -> Option<f64> {
        let place =
            table.scope.iter().position(|&other| other == variable).filter(|_| !table.is_log)?;
        let (stride, size) = (self.strides(&table.scope)[place], self.size(variable));
        let mut sums = table.values.chunks(stride * size).flat_map(|block| {
            (0..stride).map(move |first| block[first..].iter().step_by(stride).sum::<f64>())
        });
        let first = sums.next().filter(|sum| sum.is_normal())?;
        sums.all(|sum| (sum - first).abs() <= ROUNDING * first).then_some(first)
    }

    /// Gives each variable that is in no table a table of ones.
    fn cover_lone_variables(&mut self) {
        let mut is_covered = vec![false; self.variables.len()];
        self.tables
            .iter()
            .flat_map(|table| &table.scope)
            .for_each(|&variable| is_covered[variable] = true);
        for variable in (0..is_covered.len()).filter(|&variable| !is_covered[variable]) {
            let ones = std::iter::repeat_n(1.0, self.size(variable)).collect();
            let id = usize::MAX / 2 + self.variables[variable].id;
            self.tables.push(ReducedFactor::new(id, vec![variable], ones, false));
        }
        self.tables.sort_by_key(|table| table.id);
    }
}

/// Each item's place among those that are kept.
fn renumbering(is_kept: impl Iterator<Item = bool>) -> Vec<usize> {
    starts(is_kept.map(usize::from))
}

struct Domains<'a> {
    problem: &'a Problem,
    /// The states that each variable may still take, where those are no longer all.
    narrowed: Vec<Option<Vec<usize>>>,
}

impl Domains<'_> {
    fn size(&self, variable: usize) -> usize {
        self.narrowed[variable].as_ref().map_or(self.problem.size(variable), Vec::len)
    }

    fn state(&self, variable: usize, index: usize) -> usize {
        self.narrowed[variable].as_ref().map_or(index, |states| states[index])
    }

    fn touches(&self, table: &ReducedFactor) -> bool {
        table.scope.iter().any(|&variable| self.narrowed[variable].is_some())
    }

    /// Rules out states until each has a non-zero entry in each of its tables.
    fn propagate(&mut self) -> Option<()> {
        let Problem { tables, is_consistent, .. } = self.problem;
        let needs_look = |table: &ReducedFactor| {
            table.has_zeros && !table.scope.is_empty() && (!is_consistent || self.touches(table))
        };
        let mut is_queued: Vec<_> = tables.iter().map(needs_look).collect();
        let mut queue: VecDeque<_> = (0..tables.len()).filter(|&table| is_queued[table]).collect();
        let mut incidence = None;
        while let Some(index) = queue.pop_front() {
            for variable in self.revise(&tables[index])? {
                for &other in
                    incidence.get_or_insert_with(|| self.problem.incidence()).get(variable)
                {
                    if tables[other].has_zeros && !std::mem::replace(&mut is_queued[other], true) {
                        queue.push_back(other);
                    }
                }
            }
            is_queued[index] = false;
        }
        Some(())
    }

    /// Rules out the states that have only zeros in this table, and returns their variables.
    fn revise(&mut self, table: &ReducedFactor) -> Option<Vec<usize>> {
        let (scope, zero) = (&table.scope, table.zero());
        let (strides, last) = (self.problem.strides(scope), scope.len() - 1);
        let starts = starts(scope.iter().map(|&variable| self.size(variable)));
        let (mut is_supported, mut unsupported) =
            (vec![false; starts[scope.len()]], starts[scope.len()]);
        let mut support = |place: usize| {
            unsupported -= usize::from(!std::mem::replace(&mut is_supported[place], true));
            unsupported == 0
        };
        let mut digits = vec![0; last];
        loop {
            let offset: usize =
                (0..last).map(|at| self.state(scope[at], digits[at]) * strides[at]).sum();
            let (row, mut has_weight) = (&table.values[offset..], false);
            for index in 0..self.size(scope[last]) {
                if row[self.state(scope[last], index)] != zero {
                    has_weight = true;
                    if support(starts[last] + index) {
                        return Some(Vec::new());
                    }
                }
            }
            if has_weight && (0..last).any(|at| support(starts[at] + digits[at])) {
                return Some(Vec::new());
            }
            let Some(at) = (0..last).rfind(|&at| digits[at] + 1 < self.size(scope[at])) else {
                break;
            };
            digits[at] += 1;
            digits[at + 1..].fill(0);
        }
        let mut changed = Vec::new();
        for (&variable, range) in scope.iter().zip(starts.windows(2)) {
            let is_supported = &is_supported[range[0]..range[1]];
            if is_supported.contains(&false) {
                let kept = (0..is_supported.len()).filter(|&index| is_supported[index]);
                let states: Vec<_> = kept.map(|index| self.state(variable, index)).collect();
                self.narrowed[variable] = Some(Some(states).filter(|states| !states.is_empty())?);
                changed.push(variable);
            }
        }
        Some(changed)
    }

    fn apply(&self) -> Option<Problem> {
        let old = self.problem;
        let mut new =
            Problem { log_constant: old.log_constant, is_consistent: true, ..Problem::default() };
        for (index, Variable { id, states }) in old.variables.iter().enumerate() {
            match &self.narrowed[index] {
                _ if self.size(index) == 1 => new.fixed.push((*id, states[self.state(index, 0)])),
                Some(kept) => new.variables.push(Variable {
                    id: *id,
                    states: kept.iter().map(|&state| states[state]).collect(),
                }),
                None => new.variables.push(old.variables[index].clone()),
            }
        }
        let numbers = renumbering((0..old.variables.len()).map(|variable| self.size(variable) > 1));
        new.tables.reserve(old.tables.len());
        for table in &old.tables {
            let is_changed =
                self.touches(table) || table.scope.iter().any(|&variable| old.size(variable) == 1);
            let mut table = if is_changed { self.narrow(table) } else { table.clone() };
            table.scope.iter_mut().for_each(|variable| *variable = numbers[*variable]);
            if is_changed || !old.is_consistent {
                drop_idle_variables(&mut table, &new);
            }
            match table.scope[..] {
                [] => new.log_constant += table.log(table.values[0]),
                _ => new.tables.push(table),
            }
        }
        new.cover_lone_variables();
        (new.log_constant > f64::NEG_INFINITY).then_some(new)
    }

    fn narrow(&self, table: &ReducedFactor) -> ReducedFactor {
        let (mut first, mut axes, mut scope) = (0, Vec::new(), Vec::new());
        for (&variable, stride) in table.scope.iter().zip(self.problem.strides(&table.scope)) {
            if self.size(variable) == 1 {
                first += self.state(variable, 0) * stride;
            } else {
                axes.push(
                    (0..self.size(variable))
                        .map(|index| self.state(variable, index) * stride)
                        .collect(),
                );
                scope.push(variable);
            }
        }
        ReducedFactor::new(
            table.id,
            scope,
            gather(&table.values, first, &axes).into(),
            table.is_log,
        )
    }
}

/// Takes out of a table's scope the variables on which its values do not depend.
fn drop_idle_variables(table: &mut ReducedFactor, problem: &Problem) {
    let mut stride = 1;
    for place in (0..table.scope.len()).rev() {
        let block = stride * problem.size(table.scope[place]);
        if table.values.chunks(block).all(|values| values[stride..] == values[..block - stride]) {
            table.values =
                table.values.chunks(block).flat_map(|values| &values[..stride]).copied().collect();
            table.scope.remove(place);
        } else {
            stride = block;
        }
    }
}
