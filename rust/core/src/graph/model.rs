//! The factor graph: variables, tables and constraints.

use std::sync::Arc;

use foldhash::{HashMap, HashSet};

use crate::error::{Limit, Remedy, Resource, Result, reject};
use crate::run::ensure_room;

/// The most states that all variables together may have.
pub const MAX_STATES: usize = 1 << 26;

/// A table of non-negative weights over some variables.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Factor {
    /// The variables. The last varies fastest in `values`.
    pub scope: Vec<usize>,
    /// The weights, or their natural logarithms.
    pub values: Arc<[f64]>,
    /// Whether `values` holds logarithms.
    pub is_log: bool,
}

/// A rule that gives every assignment the weight 1 or 0.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Constraint {
    /// No two variables have the same sum of state and offset.
    AllDifferent {
        /// The variables.
        scope: Vec<usize>,
        /// One for each variable.
        offsets: Vec<i32>,
    },
    /// The number of binary variables in state 1 is odd, or even.
    Parity {
        /// The variables.
        scope: Vec<usize>,
        /// Whether the number is odd.
        is_odd: bool,
    },
}

/// An unnormalised distribution: the product of its factors, where its constraints hold.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct FactorGraph {
    pub(super) cardinalities: Vec<usize>,
    pub(super) factors: Vec<Factor>,
    constraints: Vec<Constraint>,
    is_bayesian: bool,
    names: Option<Vec<String>>,
    by_name: HashMap<String, usize>,
    states: Option<Vec<Vec<String>>>,
}

impl FactorGraph {
    /// A graph without factors, given each variable's number of states.
    pub fn new(cardinalities: Vec<usize>) -> Result<Self> {
        if let Some(variable) = cardinalities.iter().position(|&states| states == 0) {
            reject!("variable {variable} has no states");
        }
        let total = cardinalities.iter().fold(0usize, |sum, &states| sum.saturating_add(states));
        if total > MAX_STATES {
            let reason =
                format!("the variables have {total} states in all, and the limit is {MAX_STATES}");
            return Err(Limit::new(Resource::Size, reason)
                .needed(total as f64)
                .allowed(MAX_STATES as f64)
                .advise(&[Remedy::Other("use fewer")]));
        }
        Ok(Self { cardinalities, ..Self::default() })
    }

    /// Fails unless there is memory for the few numbers that a method keeps for each state.
    pub(crate) fn ensure_room(&self) -> Result<()> {
        ensure_room(self.cardinalities.iter().sum::<usize>().saturating_mul(48))
    }

    /// Names the variables, each differently.
    pub fn set_names(&mut self, names: Vec<String>) -> Result<()> {
        if names.len() != self.cardinalities.len() {
            reject!("there are {} names for {} variables", names.len(), self.cardinalities.len());
        }
        self.by_name = index_of_each(&names, "the variables")?;
        self.names = Some(names);
        Ok(())
    }

    /// Names each variable's states, each differently.
    pub fn set_states(&mut self, states: Vec<Vec<String>>) -> Result<()> {
        if states.len() != self.cardinalities.len() {
            reject!(
                "there are {} lists of states for {} variables",
                states.len(),
                self.cardinalities.len()
            );
        }
        for (variable, (names, &count)) in states.iter().zip(&self.cardinalities).enumerate() {
            if names.len() != count {
                reject!(
                    "{} has {count} states, but {} names for them",
                    self.describe(variable),
                    names.len()
                );
            }
            index_of_each(names, &format!("the states of {}", self.describe(variable)))?;
        }
        self.states = Some(states);
        Ok(())
    }

    /// Says whether each factor is the distribution of its last variable given the others. This only
    /// decides the first word of a UAI file, and adding a factor takes it back.
    pub fn set_bayesian(&mut self, is_bayesian: bool) {
        self.is_bayesian = is_bayesian;
    }

    /// Multiplies the graph by a table, whose last variable varies fastest.
    pub fn add_factor(&mut self, scope: &[usize], values: &[f64], is_log: bool) -> Result<()> {
        let size = self.table_size(scope)?;
        if values.len() != size {
            reject!("a table over {scope:?} needs {size} values, not {}", values.len());
        }
        if let Some(index) = values.iter().position(|&value| !is_weight(value, is_log)) {
            reject!(
                "entry {index} of the table over {scope:?} is {}; {}",
                values[index],
                weight_rule(is_log)
            );
        }
        self.factors.push(Factor { scope: scope.to_vec(), values: values.into(), is_log });
        self.is_bayesian = false;
        Ok(())
    }

    /// Forbids any two of these variables to share a state, or with offsets, the sum of state and
    /// offset.
    pub fn add_all_different(&mut self, scope: &[usize], offsets: Option<&[i32]>) -> Result<()> {
        self.check_distinct(scope)?;
        let offsets = offsets.map_or_else(|| vec![0; scope.len()], <[i32]>::to_vec);
        if offsets.len() != scope.len() {
            reject!("there are {} offsets for {} variables", offsets.len(), scope.len());
        }
        self.constraints.push(Constraint::AllDifferent { scope: scope.to_vec(), offsets });
        self.is_bayesian = false;
        Ok(())
    }

    /// Requires an odd or an even number of these binary variables to be in state 1.
    pub fn add_parity(&mut self, scope: &[usize], is_odd: bool) -> Result<()> {
        self.check_distinct(scope)?;
        if let Some(&wide) = scope.iter().find(|&&variable| self.cardinalities[variable] > 2) {
            let (name, states) = (self.describe(wide), self.cardinalities[wide]);
            reject!("a parity needs binary variables, and {name} has {states} states");
        }
        self.constraints.push(Constraint::Parity { scope: scope.to_vec(), is_odd });
        self.is_bayesian = false;
        Ok(())
    }

    /// The constraints, in the order added.
    pub fn constraints(&self) -> &[Constraint] {
        &self.constraints
    }

    fn check_distinct(&self, scope: &[usize]) -> Result<()> {
        let mut seen = HashSet::default();
        for &variable in scope {
            self.cardinality(variable)?;
            if !seen.insert(variable) {
                reject!("{} stands twice in the constraint", self.describe(variable));
            }
        }
        Ok(())
    }

    /// Each variable's number of states.
    pub fn cardinalities(&self) -> &[usize] {
        &self.cardinalities
    }

    /// The factors, in the order added.
    pub fn factors(&self) -> &[Factor] {
        &self.factors
    }

    /// See [`Self::set_bayesian`].
    pub fn is_bayesian(&self) -> bool {
        self.is_bayesian
    }

    /// The variables' names, if they have any.
    pub fn names(&self) -> Option<&[String]> {
        self.names.as_deref()
    }

    /// The names of each variable's states, if they have any.
    pub fn states(&self) -> Option<&[Vec<String>]> {
        self.states.as_deref()
    }

    /// The index of the variable with this name.
    pub fn variable(&self, name: &str) -> Result<usize> {
        match self.by_name.get(name) {
            Some(&variable) => Ok(variable),
            None => reject!("the model has no variable named {name:?}"),
        }
    }

    /// The index of a variable's state with this name.
    pub fn state(&self, variable: usize, name: &str) -> Result<usize> {
        self.cardinality(variable)?;
        let names = self.states.as_ref().map_or(&[][..], |states| &states[variable]);
        match names.iter().position(|state| state == name) {
            Some(state) => Ok(state),
            None => reject!(
                "{} has no state named {name:?}; its names are {names:?}",
                self.describe(variable)
            ),
        }
    }

    /// One variable's number of states, if there is such a variable.
    pub fn cardinality(&self, variable: usize) -> Result<usize> {
        match self.cardinalities.get(variable) {
            Some(&states) => Ok(states),
            None => reject!(
                "there is no variable {variable}: the model has {}, counted from 0",
                self.cardinalities.len()
            ),
        }
    }

    /// A copy without constraints and names.
    pub(super) fn factors_only(&self) -> Self {
        let (cardinalities, factors) = (self.cardinalities.clone(), self.factors.clone());
        Self { cardinalities, factors, is_bayesian: self.is_bayesian, ..Self::default() }
    }

    /// The entries of a table over these variables, or `usize::MAX` if they are more.
    pub(crate) fn table_size(&self, scope: &[usize]) -> Result<usize> {
        scope.iter().try_fold(1usize, |size, &variable| {
            Ok(size.saturating_mul(self.cardinality(variable)?))
        })
    }

    /// A variable as messages name it.
    pub(crate) fn describe(&self, variable: usize) -> String {
        match &self.names {
            Some(names) => format!("variable {:?}", names[variable]),
            None => format!("variable {variable}"),
        }
    }
}

pub fn is_weight(value: f64, is_log: bool) -> bool {
    value < f64::INFINITY && (is_log || value >= 0.0)
}

pub fn weight_rule(is_log: bool) -> &'static str {
    match is_log {
        true => "a log weight must be finite or -inf",
        false => "a weight must be finite and not negative",
    }
}

fn index_of_each(names: &[String], owner: &str) -> Result<HashMap<String, usize>> {
    let mut indices = HashMap::default();
    for (index, name) in names.iter().enumerate() {
        if indices.insert(name.clone(), index).is_some() {
            reject!("the name {name:?} stands twice among {owner}");
        }
    }
    Ok(indices)
}
