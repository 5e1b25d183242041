//! Finding the rows that sum a table up, and the empty ones that a spreadsheet leaves below it.

use super::cell::{is_word, number};
use super::records::Records;
use super::sample::{Line, Sample};
use super::table::Table;

const SUMMARY_WORDS: [&str; 14] = [
    "total", "totals", "subtotal", "sum", "sums", "mean", "average", "count", "all", "gesamt",
    "summe", "totaal", "totale", "somme",
];

/// Whether the line's first cell is a word such as `Total` or `Grand total:`.
pub fn is_named_summary(line: &Line) -> bool {
    line.filled().next().is_some_and(|(_, cell)| {
        let mut words = cell.split(|c: char| !c.is_alphabetic());
        let is_summary =
            |word: &str| SUMMARY_WORDS.iter().any(|own| word.eq_ignore_ascii_case(own));
        cell.split(' ').count() <= 3 && words.any(is_summary)
    })
}

/// Whether the line holds totals. Such a word may also be a value, but then its row is like others.
pub fn is_summary(line: &Line, rows: &Sample) -> bool {
    let mut filled = line.filled();
    let Some((first, word)) = filled.next().filter(|_| is_named_summary(line)) else {
        return false;
    };
    let is_odd = |column| column != first && !rows.holds(column, line.cell(column));
    let is_label = rows.holds_codes(first) || rows.chance_of_new(first) > 0.9;
    !rows.holds(first, word)
        && filled.all(|(_, cell)| !is_word(cell.trim_end_matches('%')))
        && (is_label || (0..line.cells.len()).any(is_odd))
}

/// Cuts totals and padding off the end of the records, and tells whether there were totals.
///
/// One row of bare separators stays, as pandas writes that for a row of missing values.
pub fn cut_footer(records: &mut Records, rows: &Sample) -> bool {
    let (text, mut end, mut cells) = (records.text, records.text.len(), Vec::new());
    let (mut n_empty, mut has_totals) = (0, false);
    while end > records.start {
        let start = text[..end].trim_end_matches(['\n', '\r']).rfind(['\n', '\r']);
        let start = start.map_or(0, |before| before + 1).max(records.start);
        let mut last = Records::new(&text[start..end], records.separator, &[]);
        if let Some(record) = last.next_into(&mut cells) {
            let line = Line::new(record, last.text, &cells);
            if line.is_empty() && cells.len() > 1 {
                n_empty += 1;
            } else if is_summary(&line, rows) {
                has_totals = true;
            } else {
                break;
            }
        }
        end = start;
    }
    if has_totals || n_empty > 1 {
        records.text = &text[..end];
    }
    has_totals
}

/// Whether each number in the last row is its column's sum, and some could be nothing else.
pub fn ends_with_sums(table: &Table) -> bool {
    let last = table.n_rows - 1;
    let mut n_telling = 0;
    let all_are_sums = (0..table.n_columns).all(|column| {
        let Some(total) = number(table.text(last, column)) else { return true };
        let (mut sum, mut largest) = (0.0, 0.0_f64);
        for value in (0..last).filter_map(|row| number(table.text(row, column))) {
            (sum, largest) = (sum + value, largest.max(value));
            if sum > total + 1.0 {
                return false;
            }
        }
        n_telling += usize::from(total > 1.5 * largest);
        (sum - total).abs() <= 1e-9 * total.abs()
    });
    all_are_sums && last > 3 && n_telling > 1
}
