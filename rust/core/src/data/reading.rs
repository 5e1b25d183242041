//! Decoding the cells of a table whose layout is known.

use super::arff;
use super::cell::{canonical, unquote};
use super::dictionary::Dictionary;
use super::layout::Layout;
use super::names::Comparison;
use super::options::Options;
use super::plain::PlainRows;
use super::sample::{Line, Sample};
use super::table::{Cells, Table};
use super::totals::ends_with_sums;
use crate::Run;
use crate::error::{Result, reject};
use crate::text::decode;

const BYTES_PER_CHECK: usize = 1 << 18;

/// Reads a table from text in any common encoding, without the columns that only label its rows.
///
/// ```
/// use bitlore::data::{Options, read_table};
///
/// let text = b"Votes\n\nid;tax;rail\n7;yes;1.0\n8;no;0.0\n";
/// let table = read_table(text, Options::default(), &bitlore::Run::new()?)?;
/// assert_eq!((table.text(0, 0), table.text(0, 1)), ("yes", "1"));
/// assert_eq!(table.names.unwrap(), ["tax", "rail"]);
/// # Ok::<(), bitlore::Error>(())
/// ```
pub fn read_table(bytes: &[u8], options: Options, run: &Run) -> Result<Table> {
    let (text, _) = decode(bytes)?;
    let layout = Layout::find(&text, options)?;
    let columns: Vec<_> = (0..layout.width).filter(|at| !layout.labels.contains(at)).collect();
    let mut table = layout.read(&columns, run)?;
    let note = |column| format!("column {} only labels the rows, and was left out", column + 1);
    table.notes.extend(layout.labels.iter().map(note));
    Ok(table)
}

impl Layout<'_> {
    /// Reads these columns, which count from 0.
    pub fn read(&self, columns: &[usize], run: &Run) -> Result<Table> {
        if columns.is_empty() || columns.iter().any(|&column| column >= self.width) {
            reject!("choose at least one column, from 0 to {}", self.width - 1);
        }
        let sample = Sample(self.sample.iter().collect());
        let (mut rows, mut spans, mut row) =
            (self.rows(&sample), Vec::new(), vec![0; columns.len()]);
        let text = rows.records.text;
        let mut dictionary = Dictionary::new(match rows.arff {
            Some(_) => arff::unquote,
            None => |cell| canonical(&unquote(cell)).into(),
        });
        let plain =
            PlainRows::new(self.width, &self.labels, columns).filter(|_| rows.arff.is_none());
        let names = self.names.as_ref().map(|names| columns.iter().map(|&at| names[at].clone()));
        let header = self.names.as_ref().filter(|_| !self.keeps_all_rows && self.width > 1);
        let (mut cells, mut n_rows, mut line_runs) = (Cells::Narrow(Vec::new()), 0, Vec::new());
        let (mut next_line, mut checked, mut repeated) = (0, rows.records.start, Vec::new());
        run.begin("reading", (text.len() - checked) as f64);
        loop {
            let mut line = rows.records.line;
            if !plain.is_some_and(|plain| plain.read(&mut rows.records, &dictionary, &mut cells)) {
                let Some(record) = rows.next_into(&mut spans)? else { break };
                // Files are joined with their headers.
                if let Some(names) = header
                    && record.text.trim_start_matches('"').starts_with(&names[0])
                    && names
                        .iter()
                        .zip(&spans)
                        .all(|(name, cell)| unquote(&text[cell.clone()]) == *name)
                    && is_unlike_rows(&Line::new(record, text, &spans), &sample)
                {
                    repeated.push(record.line);
                    continue;
                }
                dictionary.encode(text, &spans, columns, &mut row);
                cells.extend(&row);
                line = record.line;
            }
            if line != next_line {
                line_runs.push((n_rows, line));
            }
            (n_rows, next_line) = (n_rows + 1, line + 1);
            if rows.records.start >= checked + BYTES_PER_CHECK {
                run.advance((rows.records.start - checked) as f64);
                run.check()?;
                checked = rows.records.start;
            }
        }
        if n_rows == 0 {
            reject!("there is a header on line {}, but no rows", rows.width_line);
        }

        let (texts, n_columns, names) =
            (dictionary.texts, columns.len(), names.map(Vec::from_iter));
        let notes = self.notes.clone();
        let mut table = Table { cells, texts, n_rows, n_columns, names, line_runs, notes };
        if !self.keeps_all_rows && ends_with_sums(&table) {
            table.n_rows -= 1;
            table.cells.truncate(table.n_rows * n_columns);
            table.notes.push(format!(
                "line {} holds the columns' totals, and was left out",
                next_line - 1
            ));
        }
        table.notes.extend(self.footer.map(|has_totals| {
            let kind = if has_totals { "totals" } else { "empty rows" };
            format!("the {kind} below the table, from line {} on, were left out", rows.records.line)
        }));
        table.notes.extend(note_on_lines(&repeated, "a repeated header"));
        table.notes.extend(note_on_lines(&rows.commented, "a comment that looks like a row"));
        Ok(table)
    }
}

/// Whether a line is unlike the rows that are not its copies.
fn is_unlike_rows(line: &Line, rows: &Sample) -> bool {
    let others = Sample(rows.0.iter().copied().filter(|row| row.cells != line.cells).collect());
    let Comparison { n_names, n_values, chance, .. } = Comparison::new(line, &others, &[]);
    n_names > n_values && chance < 0.05
}

fn note_on_lines(lines: &[usize], kind: &str) -> Option<String> {
    let more =
        if lines.len() > 1 { format!(", as were {} more", lines.len() - 1) } else { String::new() };
    Some(format!("line {} was left out as {kind}{more}", lines.first()?))
}
