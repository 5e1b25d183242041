//! The files of the UAI inference competitions: models, evidence and queries.

use std::fmt::Write;

use foldhash::HashSet;

use super::tokens::{Syntax, Tokens};
use crate::Run;
use crate::error::{Result, reject};
use crate::graph::evidence::Evidence;
use crate::graph::model::FactorGraph;
use crate::run::ensure_room;
use crate::text::decode;

/// Reads a model. `is_log` says that its tables hold natural logarithms, as in a `.LG` file.
pub fn read_model(bytes: &[u8], is_log: bool, run: &Run) -> Result<FactorGraph> {
    let (text, _) = decode(bytes)?;
    let tokens = &mut Tokens::new(&text, Syntax::Uai);
    let kind = tokens.word("the word BAYES or MARKOV")?;
    let is_bayesian = kind.eq_ignore_ascii_case("BAYES");
    if !is_bayesian && !kind.eq_ignore_ascii_case("MARKOV") {
        return Err(tokens.unexpected(kind, "BAYES or MARKOV"));
    }
    let cardinalities = counted(tokens, "the number of variables", |tokens, variable| {
        tokens.number(format_args!("the number of states of variable {variable}"))
    })?;
    let mut graph = tokens.locate(FactorGraph::new(cardinalities))?;
    let scopes = counted(tokens, "the number of factors", |tokens, factor| {
        counted(tokens, "the length of a scope", |tokens, _| {
            let variable = tokens.number(format_args!("a variable of factor {factor}"))?;
            tokens.locate(graph.cardinality(variable)).map(|_| variable)
        })
    })?;
    let mut values = Vec::new();
    for (factor, scope) in scopes.iter().enumerate() {
        let (size, needed) =
            (tokens.number(format_args!("the size of table {factor}"))?, graph.table_size(scope)?);
        if size != needed {
            return Err(tokens.error(format_args!(
                "table {factor} declares {size} values, but its scope needs {needed}"
            )));
        }
        if size > tokens.most_left() {
            return Err(tokens.error(format_args!(
                "table {factor} declares {size} values, more than the rest of the file holds"
            )));
        }
        values.clear();
        for index in 0..size {
            values.push(tokens.weight(is_log, format_args!("value {index} of table {factor}"))?);
            run.check()?;
        }
        graph.add_factor(scope, &values, is_log)?;
    }
    tokens.expect_end("the last table")?;
    graph.set_bayesian(is_bayesian);
    Ok(graph)
}

/// Writes a model so that every value reads back exactly, unless it has to change between
/// logarithms and weights. The format has no names. Constraints become small tables, and large ones
/// add binary variables after the graph's own.
pub fn write_model(graph: &FactorGraph, as_log: bool) -> Result<String> {
    let graph = graph.tabulated()?;
    // A value takes up to 24 characters, and a growing text is copied.
    ensure_room(graph.factors().iter().map(|factor| 3 * 24 * factor.values.len()).sum())?;
    let joined =
        |numbers: &[usize]| numbers.iter().map(usize::to_string).collect::<Vec<_>>().join(" ");
    let (kind, cardinalities) =
        (if graph.is_bayesian() { "BAYES" } else { "MARKOV" }, graph.cardinalities());
    let mut text = format!(
        "{kind}\n{}\n{}\n{}\n",
        cardinalities.len(),
        joined(cardinalities),
        graph.factors().len()
    );
    for factor in graph.factors() {
        text += format!("{} {}", factor.scope.len(), joined(&factor.scope)).trim_end();
        text += "\n";
    }
    for (index, factor) in graph.factors().iter().enumerate() {
        text += &format!("\n{}\n", factor.values.len());
        for row in factor.values.chunks(factor.scope.last().map_or(1, |&last| cardinalities[last]))
        {
            for &value in row {
                let written = match (factor.is_log, as_log) {
                    (false, true) => value.ln(),
                    (true, false) if value.is_finite() && !value.exp().is_normal() => {
                        reject!(
                            "factor {index} has the weight exp({value}), which no float holds; write a .LG file"
                        )
                    }
                    (true, false) => value.exp(),
                    _ => value,
                };
                write!(text, " {written:?}").expect("writing to a string cannot fail");
            }
            text += "\n";
        }
    }
    Ok(text)
}

/// Reads hard evidence: one set, or in the older style, a number of sets and then each of them.
pub fn read_evidence(bytes: &[u8]) -> Result<Vec<Evidence>> {
    let (text, _) = decode(bytes)?;
    let mut tokens = Tokens::new(&text, Syntax::Uai);
    let n_tokens = tokens.clone().count();
    if n_tokens == 0 {
        return Ok(vec![Evidence::default()]);
    }
    let count = tokens.clone().number("the number of observed variables")?;
    let is_one_set = count.checked_mul(2) == Some(n_tokens - 1);
    let several = |tokens: &mut Tokens, by_line: bool| {
        let sets = counted(tokens, "the number of sets", |tokens, _| {
            let on_line = by_line.then(|| tokens.count_on_next_line());
            let set = read_observations(tokens)?;
            match on_line.is_none_or(|count| count == 1 + 2 * set.states.len()) {
                true => Ok(set),
                false => reject!("a set is not one whole line"),
            }
        })?;
        tokens.expect_end("the last set").map(|()| sets)
    };
    // Where the tokens fit both styles, only a set on each line makes it the older one.
    match several(&mut tokens.clone(), is_one_set) {
        Ok(sets) if !sets.is_empty() => Ok(sets),
        Err(error) if !is_one_set && count == 1 && n_tokens > 4 => Err(error),
        _ => {
            let evidence = read_observations(&mut tokens)?;
            tokens.expect_end("the last observation").map(|()| vec![evidence])
        }
    }
}

/// Reads virtual evidence: a count, then each variable, its number of states and its likelihoods.
pub fn read_virtual_evidence(bytes: &[u8]) -> Result<Evidence> {
    let (text, _) = decode(bytes)?;
    let (tokens, seen) = (&mut Tokens::new(&text, Syntax::Uai), &mut HashSet::default());
    let likelihoods = counted(tokens, "the number of variables", |tokens, _| {
        let variable = new_variable(tokens, seen)?;
        let values = counted(tokens, "a number of states", |tokens, state| {
            tokens.weight(false, format_args!("likelihood {state} of variable {variable}"))
        })?;
        Ok((variable, values))
    })?;
    tokens.expect_end("the last likelihood")?;
    Ok(Evidence { states: Vec::new(), likelihoods })
}

/// Reads a query: a count, then the variables.
pub fn read_query(bytes: &[u8]) -> Result<Vec<usize>> {
    let (text, _) = decode(bytes)?;
    let (tokens, seen) = (&mut Tokens::new(&text, Syntax::Uai), &mut HashSet::default());
    let variables =
        counted(tokens, "the number of variables", |tokens, _| new_variable(tokens, seen))?;
    tokens.expect_end("the last variable")?;
    Ok(variables)
}

fn read_observations(tokens: &mut Tokens) -> Result<Evidence> {
    let seen = &mut HashSet::default();
    let states = counted(tokens, "the number of observed variables", |tokens, _| {
        let variable = new_variable(tokens, seen)?;
        Ok((variable, tokens.number(format_args!("the state of variable {variable}"))?))
    })?;
    Ok(Evidence::observing(states))
}

fn new_variable(tokens: &mut Tokens, seen: &mut HashSet<usize>) -> Result<usize> {
    match tokens.number("a variable")? {
        variable if seen.insert(variable) => Ok(variable),
        variable => Err(tokens.error(format_args!("variable {variable} stands twice"))),
    }
}

/// A count and that many items. Memory grows with the items read, whatever the count claims.
fn counted<T>(
    tokens: &mut Tokens,
    count: &str,
    mut item: impl FnMut(&mut Tokens, usize) -> Result<T>,
) -> Result<Vec<T>> {
    (0..tokens.number(count)?).map(|index| item(tokens, index)).collect()
}
