//! What the text of one cell means.

/// What spreadsheets write in place of a value.
const ERRORS: [&str; 8] =
    ["#N/A", "#DIV/0!", "#REF!", "#VALUE!", "#NAME?", "#NUM!", "#NULL!", "#SPILL!"];
const MISSING: [&str; 9] = ["", "na", "n/a", "<na>", "nan", "null", "none", "?", "."];

/// A whole number from -1 to 255, however it is spelled.
#[inline]
pub fn value(cell: &str) -> Option<i16> {
    match *cell.as_bytes() {
        [digit @ b'0'..=b'9'] | [b'+', digit @ b'0'..=b'9'] | [digit @ b'0'..=b'9', b'.', b'0'] => {
            Some(i16::from(digit - b'0'))
        }
        [b'-', b'1'] => Some(-1),
        _ if cell.eq_ignore_ascii_case("true") => Some(1),
        _ if cell.eq_ignore_ascii_case("false") => Some(0),
        _ => {
            let number: f64 = cell.parse().ok()?;
            let whole = number as i16;
            (f64::from(whole) == number && (-1..=255).contains(&whole)).then_some(whole)
        }
    }
}

/// One spelling for what programs write in several ways: 4.0 is 4, and TRUE is true.
#[inline]
pub fn canonical(cell: &str) -> &str {
    if let Some(word) = ["true", "false"].iter().find(|word| cell.eq_ignore_ascii_case(word)) {
        return word;
    }
    let is_whole = |text: &&str| {
        let digits = text.strip_prefix('-').unwrap_or(text);
        !digits.is_empty() && digits.bytes().all(|byte| byte.is_ascii_digit())
    };
    cell.trim_end_matches('0').strip_suffix('.').filter(is_whole).unwrap_or(cell)
}

pub fn starts_with_spreadsheet_error(text: &str) -> bool {
    ERRORS.iter().any(|error| text.starts_with(error))
}

/// Whether the cell marks a value as missing.
pub fn is_missing(cell: &str) -> bool {
    starts_with_spreadsheet_error(cell)
        || MISSING.iter().any(|mark| cell.eq_ignore_ascii_case(mark))
}

/// The cell as a message shows it: quoted, escaped and short.
pub fn show(cell: &str) -> String {
    match cell.char_indices().nth(24) {
        Some((end, _)) => format!("{:?}...", &cell[..end]),
        None => format!("{cell:?}"),
    }
}

/// Why a cell is not a value. `column` counts from 0, and the message from 1.
pub fn complaint(line: usize, column: usize, cell: &str) -> String {
    let problem = match cell {
        "" => "the cell is empty".to_string(),
        _ if is_missing(cell) => format!("the value is missing ({})", show(cell)),
        _ => format!("{} is not -1 or a whole number from 0 to 255", show(cell)),
    };
    format!("line {line}, column {}: {problem}", column + 1)
}
