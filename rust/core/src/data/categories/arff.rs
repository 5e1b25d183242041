//! Weka's ARFF files, which declare their columns above the rows.

use super::header::Start;
use super::sample::Sample;
use super::shape::Shape;
use crate::data::lines::{Line, Lines, Splitter};

/// The start of the rows, if the text is ARFF.
pub fn start(mut lines: Lines) -> Option<Start> {
    lines.keep_comments();
    let mut declarations = lines.by_ref().filter(|line| !is_comment(*line));
    after_keyword(declarations.next()?, "@relation")?;
    let mut names = Vec::new();
    for line in declarations {
        if after_keyword(line, "@data").is_some() {
            let splitter = Splitter::with_quote(b',', b'\'');
            let shape = Shape::declared(splitter, names.len(), line.number);
            let (sample, names) = (Sample::default(), (!names.is_empty()).then_some(Some(names))?);
            return Some(Start { shape, sample, names, has_row_labels: false, rows: lines });
        }
        let name = after_keyword(line, "@attribute")?.trim_start();
        let mut parts = match name.strip_prefix(['\'', '"']) {
            Some(quoted) => quoted.split(&['\'', '"'][..]),
            None => name.split(&[' ', '\t', '{'][..]),
        };
        names.push(parts.next()?.to_string());
    }
    None
}

pub fn is_comment(line: Line) -> bool {
    line.text.trim_start().starts_with('%')
}

fn after_keyword<'a>(line: Line<'a>, keyword: &str) -> Option<&'a str> {
    let (start, rest) = line.text.trim_start().split_at_checked(keyword.len())?;
    start.eq_ignore_ascii_case(keyword).then_some(rest)
}
