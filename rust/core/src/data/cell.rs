//! What the text of one cell means.

use std::borrow::Cow;

/// What people and programs write for a missing value, in lower case.
pub const MISSING_MARKS: [&str; 17] = [
    "", "?", ".", "na", "n/a", "<na>", "nan", "null", "none", "#n/a", "#div/0!", "#ref!",
    "#value!", "#name?", "#num!", "#null!", "#spill!",
];

pub fn is_missing(cell: &str) -> bool {
    MISSING_MARKS.iter().any(|mark| cell.eq_ignore_ascii_case(mark))
}

/// A cell without the space around it and its CSV quotes.
pub fn unquote(raw: &str) -> Cow<'_, str> {
    let cell = raw.trim_ascii();
    match cell.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')) {
        Some(inside) if inside.contains('"') => inside.trim_ascii().replace("\"\"", "\"").into(),
        inside => inside.map_or(cell, str::trim_ascii).into(),
    }
}

/// One spelling for what programs write in several ways: 4.0 is 4, and TRUE is true.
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

/// A finite number, with a decimal point or comma, or a truth value.
pub fn number(cell: &str) -> Option<f64> {
    let number: f64 = match cell.as_bytes() {
        [digit @ b'0'..=b'9'] => f64::from(digit - b'0'),
        _ if cell.eq_ignore_ascii_case("true") => 1.0,
        _ if cell.eq_ignore_ascii_case("false") => 0.0,
        _ if cell.contains(',') => cell.replace(',', ".").parse().ok()?,
        _ => cell.parse().ok()?,
    };
    number.is_finite().then_some(number)
}

/// Whether the cell is neither a number nor missing.
pub fn is_word(cell: &str) -> bool {
    number(cell).is_none() && !is_missing(cell)
}

/// Whether two cells hold one value, in any case.
pub fn are_alike(left: &str, right: &str) -> bool {
    // This is called for every sampled cell, and most differ at once.
    let initial = |cell: &str| cell.bytes().next().map(|byte| byte.to_ascii_lowercase());
    initial(left) == initial(right) && canonical(left).eq_ignore_ascii_case(canonical(right))
}

pub fn n_distinct<'a>(cells: impl Iterator<Item = &'a str>) -> usize {
    cells.collect::<foldhash::HashSet<_>>().len()
}

/// The cell as a message shows it: quoted, escaped and short.
pub fn show(cell: &str) -> String {
    match cell.char_indices().nth(24) {
        Some((end, _)) => format!("{:?}...", &cell[..end]),
        None => format!("{cell:?}"),
    }
}
