//! Files as people save them, and files that must be refused.

mod exports;
mod numbers;
mod words;

use super::{Options, Table, read_table};
use crate::{Result, Run};

fn read_with(text: impl AsRef<[u8]>, options: Options) -> Result<Table> {
    read_table(text.as_ref(), options, &Run::new()?)
}

fn read(text: impl AsRef<[u8]>) -> Result<Table> {
    read_with(text, Options::default())
}

fn with_header(header: bool) -> Options<'static> {
    Options::default().header(Some(header))
}

#[track_caller]
fn table(text: &str) -> Table {
    read(text).unwrap_or_else(|error| panic!("{error} in {text:?}"))
}

#[track_caller]
fn message(text: &str) -> String {
    read(text).map(|table| (table.names.clone(), rows(&table))).expect_err(text).to_string()
}

/// Each row as its cells between commas.
fn rows(table: &Table) -> Vec<String> {
    let row =
        |row| (0..table.n_columns).map(|at| table.text(row, at)).collect::<Vec<_>>().join(",");
    (0..table.n_rows).map(row).collect()
}

fn lines(text: &str) -> Vec<&str> {
    text.lines().collect()
}

fn names(table: &Table) -> Option<String> {
    table.names.as_ref().map(|names| names.join(","))
}

fn numbered(rows: &str) -> String {
    rows.lines().enumerate().map(|(label, row)| format!("{label},{row}\n")).collect()
}
