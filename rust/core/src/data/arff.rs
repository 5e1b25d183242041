//! Weka's ARFF files, which declare their columns above the rows.

use super::cell::show;
use super::records::{Record, Records, Span};
use crate::error::{Result, reject};

const PLAIN_TYPES: [&str; 5] = ["numeric", "real", "integer", "string", "date"];

/// The declarations of a file.
pub struct Arff {
    pub names: Vec<String>,
    /// For each nominal attribute, its values.
    pub values: Vec<Option<Vec<String>>>,
    pub data_line: usize,
    /// What a sparse row leaves out: the first value, or an empty cell for 0.
    defaults: Vec<Span>,
}

impl Arff {
    /// Reads up to the rows, if the text is ARFF.
    pub fn declared(lines: &mut Records) -> Result<Option<Self>> {
        let (text, mut rest, mut words) = (lines.text, lines.split_at(None), Vec::new());
        let mut arff = Self { names: vec![], values: vec![], data_line: 0, defaults: vec![] };
        let mut is_arff = false;
        while let Some(line) = rest.next_into(&mut words) {
            if !is_arff && !line.text.trim_ascii_start().starts_with(['%', '@']) {
                return Ok(None);
            }
            split(&line, &mut words)?;
            let word = |at: usize| words.get(at).map_or("", |word| &text[word.clone()]);
            match (&*word(0).to_lowercase(), &*word(2).to_lowercase()) {
                ("", _) => {}
                ("@relation", _) => is_arff = true,
                _ if !is_arff => return Ok(None),
                ("@data", _) if !arff.names.is_empty() => {
                    (*lines, arff.data_line) = (rest, line.line);
                    return Ok(Some(arff));
                }
                ("@attribute", "{") if word(words.len() - 1) == "}" => {
                    arff.names.push(unquote(word(1)));
                    arff.values.push(Some((3..words.len() - 1).map(word).map(unquote).collect()));
                    arff.defaults.push(words[3].clone());
                }
                ("@attribute", kind) if PLAIN_TYPES.contains(&kind) => {
                    arff.names.push(unquote(word(1)));
                    arff.values.push(None);
                    arff.defaults.push(0..0);
                }
                _ => reject!(
                    "line {} declares no nominal, numeric, string or date attribute of ARFF: {}",
                    line.line,
                    show(line.text)
                ),
            }
        }
        if is_arff {
            reject!("the ARFF file has no @data line");
        }
        Ok(None)
    }

    /// Finds the cells of a dense or a sparse row, or none in a comment.
    pub fn split_row(&self, line: &Record, text: &str, cells: &mut Vec<Span>) -> Result<()> {
        split(line, cells)?;
        let word = |cell: &Span| &text[cell.clone()];
        if let [_, .., open, weight, _] = &cells[..]
            && word(open) == "{"
        {
            if word(weight).parse() != Ok(1.0) {
                reject!("line {} has an ARFF weight; repeat the row instead", line.line);
            }
            cells.truncate(cells.len() - 3);
        }
        if let [open, pairs @ .., close] = &cells[..]
            && (word(open), word(close)) == ("{", "}")
        {
            let mut row = self.defaults.clone();
            for pair in pairs.chunks(2) {
                let cell = word(&pair[0]).parse().ok().and_then(|at: usize| row.get_mut(at));
                let (Some(cell), [_, value]) = (cell, pair) else {
                    reject!(
                        "line {}: {} is no column with a value",
                        line.line,
                        show(word(&pair[0]))
                    );
                };
                *cell = value.clone();
            }
            *cells = row;
        }
        Ok(())
    }
}

/// Finds a line's words, quoted texts and braces. Commas count as space, and % starts a comment.
fn split(line: &Record, words: &mut Vec<Span>) -> Result<()> {
    let (bytes, mut at) = (line.text.as_bytes(), 0);
    let is_space = |byte: u8| byte <= b' ' || byte == b',';
    words.clear();
    while let Some(&first) = bytes.get(at).filter(|&&byte| byte != b'%') {
        let start = at;
        at += 1;
        match first {
            b'\'' | b'"' => loop {
                let Some(&byte) = bytes.get(at) else {
                    reject!("line {} has a quote that does not close", line.line);
                };
                at += 1 + usize::from(byte == b'\\');
                if byte == first {
                    break;
                }
            },
            b'{' | b'}' => {}
            _ if is_space(first) => continue,
            _ => {
                let goes_on = |&&byte: &&u8| !is_space(byte) && !b"%{}".contains(&byte);
                at += bytes[at..].iter().take_while(goes_on).count();
            }
        }
        words.push(line.start + start..line.start + at);
    }
    Ok(())
}

/// A word without its quotes and escapes. A quoted ? keeps its quotes, as it is not missing.
pub fn unquote(word: &str) -> String {
    if word.is_empty() {
        return "0".into();
    } else if !word.starts_with(['\'', '"']) {
        return word.into();
    }
    let mut symbols = word[1..word.len() - 1].chars();
    let unescaped = std::iter::from_fn(|| match symbols.next()? {
        '\\' => symbols.next().map(|escaped| match escaped {
            'n' => '\n',
            'r' => '\r',
            't' => '\t',
            other => other,
        }),
        symbol => Some(symbol),
    });
    Some(unescaped.collect()).filter(|text| text != "?").unwrap_or_else(|| "'?'".into())
}
