//! What separates the cells of a file, and how many a row has.

use std::collections::BTreeMap;

use super::records::{BLANKS, Record, Records};
use crate::error::{Choice, Error, Result};

/// A file with more lines than this above its table is taken to have none.
pub const MAX_TITLES: usize = 1000;
/// On a tie the earlier one wins, as it is less likely to stand inside a cell.
const SEPARATORS: [u8; 5] = [b'\t', b';', b',', b'|', BLANKS];
const VOTING_BYTES: usize = 1 << 13;
const FEWEST_VOTERS: usize = 8;

#[derive(Clone, Copy)]
pub struct Shape {
    /// `None` if each line is a run of digits.
    pub separator: Option<u8>,
    /// The cells that most lines split into, with empty ones at their end.
    pub n_split: usize,
}

impl Shape {
    /// The shape that most of the first lines have.
    pub fn find(lines: &Records, given: Option<u8>) -> Result<Self> {
        // Above lines of numbers, titles may outnumber the rows, so they get no vote.
        let numbers = first_lines_of_numbers(lines);
        let voters = numbers.as_ref().unwrap_or(lines);
        let whole_lines = votes(voters.split_at(None));
        let given = given.or_else(|| excel_hint(lines));
        let is_digits = |text: &str| text.len() > 1 && text.bytes().all(|b| b.is_ascii_digit());
        let texts = whole_lines.iter().map(|(line, _)| line.text.trim_ascii());
        let lengths: Vec<_> = texts.filter(|text| is_digits(text)).map(str::len).collect();
        if given.is_none() && !lengths.is_empty() && 2 * lengths.len() >= whole_lines.len() {
            return Ok(Self { separator: None, n_split: mode(&lengths, true).0 });
        }

        let (mut best, mut n_split, mut most_votes) = (given.unwrap_or(b','), 1, 0);
        let occurs =
            |&byte: &u8| whole_lines.iter().any(|(l, _)| l.text.as_bytes().contains(&byte));
        for separator in given.as_ref().map_or(&SEPARATORS[..], std::slice::from_ref) {
            if !occurs(separator) {
                continue;
            }
            let split = votes(voters.split_at(Some(*separator)));
            let lengths: Vec<_> = split.iter().map(|vote| vote.1).filter(|&n| n > 1).collect();
            let (length, n_votes) = mode(&lengths, numbers.is_some());
            // A torn cell may leave many lines that happen to split alike.
            let n_torn = split.iter().filter(|vote| vote.1 == 0).count();
            let n_votes = n_votes.saturating_sub(FEWEST_VOTERS * n_torn).max(given.iter().count());
            // Spaces also stand inside cells and titles, so they must win clearly.
            let is_likely = *separator != BLANKS
                || given.is_some()
                || (best, n_split) == (b'\t', length)
                || 2 * lengths.len() > split.len() && 2 * most_votes < n_votes;
            if (best, *separator, most_votes) == (b';', b',', n_votes)
                && !split.iter().all(|(line, _)| has_only_decimal_commas(line.text))
            {
                let cause = "the lines split alike at semicolons and at commas".into();
                return Err(Error::Ambiguous { cause, choice: Choice::Separator });
            }
            if n_votes > most_votes && is_likely {
                (best, n_split, most_votes) = (*separator, length, n_votes);
            }
        }
        Ok(Self { separator: Some(best), n_split })
    }
}

/// The lines from the first two in a row that hold nothing but numbers.
fn first_lines_of_numbers<'a>(lines: &Records<'a>) -> Option<Records<'a>> {
    let (mut rest, mut cells, mut first) = (lines.split_at(None), Vec::new(), None);
    let all = std::iter::from_fn(|| rest.next_into(&mut cells));
    for line in all.filter(|line| !line.starts_with_hash()).take(MAX_TITLES) {
        let is_plain = |byte| SEPARATORS.contains(&byte) || b"0123456789+-.e\"".contains(&byte);
        let is_numbers = line.text.bytes().all(is_plain) && line.text.contains(char::is_numeric);
        match first {
            Some(first) if is_numbers => return Some(lines.starting_at(&first)),
            _ => first = is_numbers.then_some(line),
        }
    }
    None
}

/// The first records with their numbers of cells, or 0 where the separator tears a quoted cell
/// apart. Those that start with # vote only if few do not.
fn votes(mut records: Records<'_>) -> Vec<(Record<'_>, usize)> {
    let (mut plain, mut all, mut cells, mut n_bytes) = (Vec::new(), Vec::new(), Vec::new(), 0);
    while (plain.len() < FEWEST_VOTERS || n_bytes < VOTING_BYTES)
        && all.len() < MAX_TITLES + 1
        && let Some(record) = records.next_into(&mut cells)
    {
        let texts = || cells.iter().map(|cell| records.text[cell.clone()].trim_ascii());
        // Separators at the end of a single value do not make it a row of several.
        let length = if texts().skip(1).all(str::is_empty) { 1 } else { cells.len() };
        let is_torn = record.text.contains('"') && texts().any(opens_quote);
        let vote = (record, if is_torn { 0 } else { length });
        if !record.text.starts_with("# ") {
            all.push(vote);
        }
        if !record.starts_with_hash() {
            n_bytes += record.text.len();
            plain.push(vote);
        }
    }
    if plain.len() > 1 { plain } else { all }
}

fn opens_quote(cell: &str) -> bool {
    let starts_cell = |at: usize| at == 0 || SEPARATORS.contains(&cell.as_bytes()[at - 1]);
    cell.matches('"').count() % 2 == 1 && cell.find('"').is_some_and(starts_cell)
}

/// The separator that a first line such as `sep=;` names.
fn excel_hint(lines: &Records) -> Option<u8> {
    let first = lines.split_at(None).next_into(&mut Vec::new())?;
    match first.text.as_bytes() {
        [b's', b'e', b'p', b'=', separator] if *separator != b'"' => Some(*separator),
        _ => None,
    }
}

fn has_only_decimal_commas(text: &str) -> bool {
    let mut triples = text.as_bytes().windows(3);
    triples.all(|three| three[1] != b',' || three[0].is_ascii_digit() && three[2].is_ascii_digit())
}

/// The most frequent length and how often it comes. A tie goes to the one that comes last, as
/// titles come first, or else to the first.
fn mode(lengths: &[usize], prefers_first: bool) -> (usize, usize) {
    let mut ranks = BTreeMap::new();
    for (at, &length) in lengths.iter().enumerate() {
        let (count, position) = ranks.entry(length).or_insert((0, 0));
        *count += 1;
        *position = if prefers_first { (*position).max(lengths.len() - at) } else { at };
    }
    ranks.into_iter().max_by_key(|&(_, rank)| rank).map_or((1, 0), |(n, (count, _))| (n, count))
}
