//! The Bayesian Interchange Format, as bnlearn, pgmpy, pyAgrum and JavaBayes write it.

use foldhash::HashSet;

use super::tokens::{Syntax, Tokens};
use crate::Run;
use crate::error::{Limit, Remedy, Resource, Result, reject};
use crate::graph::model::FactorGraph;
use crate::text::decode;

/// A `default` row can stand for a table far larger than the file, up to this many values.
const MAX_DEFAULT_TABLE: usize = 1 << 24;
/// Rows are rounded, some to two places. A sum further from 1 than this is a mistake.
const SUM_TOLERANCE: f64 = 0.05;

/// Reads a network. Variables and states keep their order, and factor i is the table of variable i,
/// which stands last in its scope.
pub fn read_model(bytes: &[u8], run: &Run) -> Result<FactorGraph> {
    let (text, _) = decode(bytes)?;
    let tokens = &mut Tokens::new(&text, Syntax::Bif);
    let (mut names, mut states, mut tables) = (Vec::new(), Vec::new(), Vec::new());
    let mut seen = HashSet::default();
    while let Some(word) = tokens.next() {
        match word.to_ascii_lowercase().as_str() {
            "network" => skip_block(tokens)?,
            "variable" => {
                let [name] = names_until(tokens, '{', '{', 1)?[..] else {
                    return Err(tokens.error("a variable needs one name"));
                };
                if !seen.insert(name) {
                    return Err(tokens.error(format_args!("the variable {name:?} stands twice")));
                }
                names.push(name.to_string());
                states.push(read_states(tokens)?);
            }
            // A table may stand before its variables, so it is read last.
            "probability" => {
                tables.push(tokens.clone());
                skip_block(tokens)?;
            }
            _ => return Err(tokens.unexpected(word, "network, variable or probability")),
        }
        run.check()?;
    }
    if names.is_empty() {
        reject!("the file declares no variables");
    }
    let mut graph = FactorGraph::new(states.iter().map(Vec::len).collect())?;
    graph.set_names(names)?;
    graph.set_states(states)?;

    let mut factors = vec![None; graph.cardinalities().len()];
    let mut default_values_left = MAX_DEFAULT_TABLE;
    for tokens in &mut tables {
        let scope = read_scope(tokens, &graph)?;
        let child = scope[scope.len() - 1];
        if factors[child].is_some() {
            return Err(tokens.error(format_args!("{} has a second table", graph.describe(child))));
        }
        factors[child] =
            Some((read_table(tokens, &graph, &scope, &mut default_values_left)?, scope));
        run.check()?;
    }
    for (variable, factor) in factors.into_iter().enumerate() {
        let Some((values, scope)) = factor else {
            reject!("{} has no table", graph.describe(variable));
        };
        graph.add_factor(&scope, &values, false)?;
    }
    check_acyclic(&graph)?;
    graph.set_bayesian(true);
    Ok(graph)
}

/// Takes away variables without children for as long as there are any. Only a cycle can stay.
fn check_acyclic(graph: &FactorGraph) -> Result<()> {
    let parents = |child: usize| {
        graph.factors()[child].scope.iter().copied().filter(move |&other| other != child)
    };
    let mut n_children = vec![0; graph.factors().len()];
    (0..n_children.len()).flat_map(parents).for_each(|parent| n_children[parent] += 1);
    let mut childless: Vec<_> =
        (0..n_children.len()).filter(|&variable| n_children[variable] == 0).collect();
    while let Some(child) = childless.pop() {
        for parent in parents(child) {
            n_children[parent] -= 1;
            childless.extend((n_children[parent] == 0).then_some(parent));
        }
    }
    match n_children.iter().position(|&count| count > 0) {
        Some(variable) => {
            reject!("the network has a cycle, at or below {}", graph.describe(variable))
        }
        None => Ok(()),
    }
}

/// The words up to a closing symbol, which is passed over.
fn words_until<'a>(tokens: &mut Tokens<'a>, end: &str) -> Result<Vec<&'a str>> {
    let mut words = Vec::new();
    loop {
        match tokens.word(format_args!("{end:?}"))? {
            word if word == end => return Ok(words),
            word => words.push(word),
        }
    }
}

/// A list of `count` names and its closing symbol, which comes before the next `stop`. pgmpy leaves
/// spaces and brackets in names unquoted, so where the words are too many, only commas divide.
fn names_until<'a>(
    tokens: &mut Tokens<'a>,
    close: char,
    stop: char,
    count: usize,
) -> Result<Vec<&'a str>> {
    let mut raw = tokens.clone();
    let words = words_until(tokens, close.encode_utf8(&mut [0; 4]))?;
    if words.len() > count
        && let Some(text) = raw.raw_until(close, stop)
    {
        *tokens = raw;
        return Ok(text.split(',').map(str::trim).collect());
    }
    Ok(words)
}

fn skip_block(tokens: &mut Tokens) -> Result<()> {
    words_until(tokens, "{")?;
    let mut depth = 1;
    while depth > 0 {
        match tokens.word("a closing \"}\"")? {
            "{" => depth += 1,
            "}" => depth -= 1,
            _ => {}
        }
    }
    Ok(())
}

fn read_states(tokens: &mut Tokens) -> Result<Vec<String>> {
    let mut states = None;
    loop {
        let word = tokens.word("the end of a variable")?;
        match word.to_ascii_lowercase().as_str() {
            "}" => return states.ok_or_else(|| tokens.error("the variable has no type")),
            ";" => {}
            "property" => drop(words_until(tokens, ";")?),
            "type" => {
                tokens.expect("discrete")?;
                tokens.expect("[")?;
                let count = tokens.number("the number of states")?;
                tokens.expect("]")?;
                tokens.expect("{")?;
                let names = names_until(tokens, '}', '}', count)?;
                if names.len() != count || count == 0 {
                    return Err(tokens.error(format_args!(
                        "{count} states are declared, and {} named",
                        names.len()
                    )));
                }
                states = Some(names.into_iter().map(String::from).collect());
            }
            _ => return Err(tokens.unexpected(word, "type or property")),
        }
    }
}

/// The parents, then the child.
fn read_scope(tokens: &mut Tokens, graph: &FactorGraph) -> Result<Vec<usize>> {
    tokens.expect("(")?;
    let mut raw = tokens.clone();
    let names = words_until(tokens, ")")?.into_iter().filter(|&word| word != "|");
    let scope =
        names.map(|name| graph.variable(name)).collect::<Result<Vec<_>>>().or_else(|error| {
            let text = raw.raw_until(')', '{').ok_or(error)?;
            *tokens = raw;
            text.split(['|', ','])
                .map(|name| graph.variable(name.trim().trim_matches('"')))
                .collect()
        });
    let mut scope = tokens.locate(scope)?;
    let mut sorted = scope.clone();
    sorted.sort_unstable();
    if scope.is_empty() || sorted.windows(2).any(|pair| pair[0] == pair[1]) {
        return Err(tokens.error(
            "a table needs a variable, and parents that all differ from it and each other",
        ));
    }
    scope.rotate_left(1);
    Ok(scope)
}

fn read_table(
    tokens: &mut Tokens,
    graph: &FactorGraph,
    scope: &[usize],
    default_values_left: &mut usize,
) -> Result<Vec<f64>> {
    let (parents, child) = (&scope[..scope.len() - 1], scope[scope.len() - 1]);
    let (size, width, name) =
        (graph.table_size(scope)?, graph.cardinality(child)?, graph.describe(child));
    if size > tokens.most_left() {
        *default_values_left = default_values_left.checked_sub(size).ok_or_else(|| {
            Limit::new(Resource::Size, format!("the table of {name} has {size} values, more than the file holds, and default rows \
                 may fill at most {MAX_DEFAULT_TABLE}")).needed(size as f64).allowed(MAX_DEFAULT_TABLE as f64).advise(&[Remedy::Other("give it fewer parents")])
        })?;
    }
    let read_values = |tokens: &mut Tokens, count: usize| {
        let what = format_args!("one of {count} probabilities of {name}");
        let values = (0..count).map(|_| tokens.weight(false, what)).collect::<Result<Vec<_>>>()?;
        tokens.expect(";").map(|()| values)
    };
    let check_sum = |tokens: &Tokens, row: &[f64]| match row.iter().sum::<f64>() {
        sum if (sum - 1.0).abs() <= SUM_TOLERANCE + f64::EPSILON => Ok(()),
        sum => Err(tokens.error(format_args!("probabilities of {name} add up to {sum}, not 1"))),
    };
    let (mut values, mut default) = (vec![f64::NAN; size], None);
    tokens.expect("{")?;
    loop {
        let word = tokens.word("the end of a table")?;
        match word.to_ascii_lowercase().as_str() {
            "}" => break,
            "property" => drop(words_until(tokens, ";")?),
            "default" => default = Some(read_values(tokens, width)?),
            // Here the variables vary in the order declared, so the child is the slowest.
            "table" => {
                if values.iter().any(|value| !value.is_nan()) {
                    return Err(tokens.error(format_args!("{name} already has probabilities")));
                }
                for (index, value) in read_values(tokens, size)?.into_iter().enumerate() {
                    values[index % (size / width) * width + index / (size / width)] = value;
                }
                values.chunks(width).try_for_each(|row| check_sum(tokens, row))?;
            }
            "(" => {
                let states = names_until(tokens, ')', ';', parents.len())?;
                if states.len() != parents.len() {
                    return Err(tokens.error(format_args!(
                        "the row names {} states, but {name} has {} parents",
                        states.len(),
                        parents.len()
                    )));
                }
                let mut row = 0;
                for (&parent, state) in parents.iter().zip(states) {
                    row = row * graph.cardinality(parent)?
                        + tokens.locate(graph.state(parent, state))?;
                }
                let row = &mut values[row * width..][..width];
                if !row[0].is_nan() {
                    return Err(tokens.error(format_args!("this row of {name} stands twice")));
                }
                row.copy_from_slice(&read_values(tokens, width)?);
                check_sum(tokens, row)?;
            }
            _ => return Err(tokens.unexpected(word, "a row, table, default or \"}\"")),
        }
    }
    for row in values.chunks_mut(width).filter(|row| row[0].is_nan()) {
        let missing = || tokens.error(format_args!("the table of {name} lacks a row"));
        row.copy_from_slice(default.as_ref().ok_or_else(missing)?);
        check_sum(tokens, row)?;
    }
    Ok(values)
}
