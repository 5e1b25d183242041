//! Telling a line of names from a row. Any word may be a value, so what sets names apart is that
//! they do not come again in their columns.

use super::cell::{are_alike, is_missing, is_word, n_distinct, number};
use super::labels::names_labels;
use super::options::Earlier;
use super::sample::{Line, Sample};

/// The largest number that discrete data usually holds.
const LARGEST_STATE: f64 = 255.0;
/// The share of numbers among the new values that a column of words brings.
const NUMBERS_AMONG_WORDS: f64 = 0.1;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Verdict {
    Names,
    Row,
    Unclear,
}

/// How a line compares with the rows below it.
pub struct Comparison {
    /// The cells that are unlike their columns, and those that are like them.
    pub n_names: usize,
    pub n_values: usize,
    /// The chance that a row would be so unlike the others.
    pub chance: f64,
    /// Whether some of the names are numbers, such as years or the numbers of units.
    pub has_numbers: bool,
}

impl Comparison {
    pub fn new(line: &Line, rows: &Sample, known: &[String]) -> Self {
        let is_known = |cell| known.iter().any(|value| are_alike(value, cell));
        // A small table may not show each of its few answers in each column.
        let is_shared = |cell| (0..line.cells.len()).any(|column| rows.holds(column, cell));
        let is_all_answers =
            line.filled().all(|(_, cell)| number(cell).is_none() && is_shared(cell));
        let (mut n_values, mut n_among_words) = (0, 0);
        let (mut words, mut numbers) = (Vec::new(), Vec::new());
        for (column, cell) in line.filled() {
            if is_all_answers || rows.holds(column, cell) || is_known(cell) {
                n_values += 1;
            } else if let Some(value) = number(cell).filter(|_| !rows.holds_words(column)) {
                match chance_of_number(value, column, rows) {
                    Some(chance) => numbers.push(chance),
                    None => n_values += 1,
                }
            } else if !is_missing(cell) {
                let is_among_codes = !cell.contains(char::is_numeric) && rows.holds_codes(column);
                let is_name = rows.holds_numbers(column) || is_among_codes || names_labels(cell);
                let share = if number(cell).is_some() { NUMBERS_AMONG_WORDS } else { 1.0 };
                n_among_words += usize::from(number(cell).is_some());
                words.push(if is_name { 0.0 } else { share * rows.chance_of_new(column) });
            }
        }
        // One large number beside usual values is an outlier, and names do not repeat.
        let is_lone = numbers.len() + n_among_words < 2 && (n_values > 0 || numbers != [0.0]);
        if is_lone || repeats(line) {
            n_values += numbers.drain(..).count();
        }
        let (n_names, chance) =
            (words.len() + numbers.len(), words.iter().chain(&numbers).product());
        Self { n_names, n_values, chance, has_numbers: numbers.len() > 1 || numbers == [0.0] }
    }
}

/// The chance of a row with this number, if it is whole and above all values of a discrete column.
fn chance_of_number(value: f64, column: usize, rows: &Sample) -> Option<f64> {
    let largest =
        rows.largest(column).filter(|&largest| value > largest && value.fract() == 0.0)?;
    if largest <= LARGEST_STATE && value > LARGEST_STATE.max(2.0 * largest) {
        return Some(0.0);
    }
    Some(rows.chance_of_new(column)).filter(|&chance| chance < 0.25)
}

fn repeats(line: &Line) -> bool {
    n_distinct(line.filled().map(|(_, cell)| cell)) < line.filled().count()
}

/// Judges the first line of a table.
pub fn judge(line: &Line, rows: &Sample, earlier: Option<Earlier>) -> Verdict {
    let Earlier { names, values } = earlier.unwrap_or_default();
    let is_known = |cell: &str| names.iter().any(|name| name.to_lowercase() == cell.to_lowercase());
    let n_known = line.filled().filter(|(_, cell)| is_known(cell)).count();
    if n_known > 0 && (n_known >= names.len() || 2 * n_known > line.length()) {
        return Verdict::Names;
    }
    if heads_labels(line, rows) {
        return Verdict::Names;
    }
    // A few copies of the line do not make it a row: exports are joined with their headers.
    let (copies, others): (Vec<_>, Vec<_>) = rows.0.iter().partition(|row| row.cells == line.cells);
    let is_rarely_copied = !copies.is_empty() && 20 * copies.len() < others.len() + 20;
    let others = Sample(others);
    let rows = if is_rarely_copied { &others } else { rows };
    let Comparison { n_names, n_values, chance, has_numbers } = Comparison::new(line, rows, values);
    let is_unlike_a_row = chance < 0.05;
    if let Some(verdict) = judge_numbered(line, rows, is_unlike_a_row, earlier.is_some()) {
        return verdict;
    }

    let follows_plain_rows = earlier.is_some() && names.is_empty();
    let is_in_doubt = (is_rarely_copied || follows_plain_rows) && chance > 0.0;
    // Small unit numbers look like values.
    let is_mostly_names = if has_numbers { n_values < n_names } else { 4 * n_values < n_names };
    match is_unlike_a_row {
        true if is_mostly_names && !is_in_doubt => Verdict::Names,
        true if n_values > n_names && !has_numbers => Verdict::Row,
        false if n_names == 0 || n_values > 0 || !copies.is_empty() => Verdict::Row,
        false if follows_plain_rows || repeats(line) => Verdict::Row,
        _ => Verdict::Unclear,
    }
}

/// Whether the line stands above row labels and has none itself. Then its numbers are names too.
fn heads_labels(line: &Line, rows: &Sample) -> bool {
    let (first, labels) = (line.cell(0), || rows.cells(0));
    let steps = || labels().zip(labels().skip(1)).map(|(a, b)| Some(number(b)? - number(a)?));
    let is_name = match first {
        "" => steps().all(|step| step == Some(1.0)),
        _ if names_labels(first) => true,
        _ => {
            let are_in_order = steps().all(|step| step.is_none_or(|step| step > 0.0));
            are_in_order && first.len() > 1 && is_word(first) && !first.contains(char::is_numeric)
        }
    };
    is_name
        && rows.0.len() > 3
        && line.filled().count() + usize::from(first.is_empty()) == rows.0[0].cells.len()
        && !repeats(line)
        && rows.holds_codes(0)
        && n_distinct(labels()) == rows.0.len()
        && line.filled().skip(1).all(|(at, cell)| number(cell).is_some() || !rows.holds(at, cell))
}

/// Judges a line that counts up from 0 or 1, as pandas names columns that have no names. Its
/// index or a column of classes may stand beside them.
fn judge_numbered(
    line: &Line,
    rows: &Sample,
    is_unlike_a_row: bool,
    has_earlier: bool,
) -> Option<Verdict> {
    let length = line.length();
    let counts_up = |columns: &std::ops::Range<usize>| {
        let first = usize::from(line.cell(columns.start) == "1");
        !columns.is_empty()
            && columns.clone().zip(first..).all(|(at, n)| line.cell(at) == n.to_string())
    };
    if line.cell(0).is_empty() && counts_up(&(1..length)) {
        return (n_distinct(rows.cells(0).take(3)) == rows.0.len().min(3))
            .then_some(Verdict::Names);
    }
    let parts = [0..length, 1..length, 0..length.saturating_sub(1)];
    let part = parts.into_iter().find(|part| part.len() > 2 && counts_up(part))?;
    let beside = (0..length).find(|column| !part.contains(column));
    if beside.is_some_and(|column| number(line.cell(column)).is_some()) {
        return None;
    }
    let last = number(line.cell(part.end - 1))?;
    let is_new = |at| !rows.holds(at, line.cell(at)) && rows.chance_of_new(at) < 0.05;
    let is_unlike_a_row = is_unlike_a_row || part.clone().any(is_new);
    let largest = part.filter_map(|column| rows.largest(column)).reduce(f64::max);
    // Counting far past every value below is what names do, and rows do not.
    let is_far = last >= 3.0 && largest.is_some_and(|largest| last > 2.0 * largest);
    // A ranking may count far by chance, but then no other row goes further.
    if is_unlike_a_row || is_far || last >= 8.0 && largest.is_none_or(|largest| largest > last) {
        return Some(Verdict::Names);
    }
    (last >= 3.0 && !has_earlier).then_some(Verdict::Unclear)
}
