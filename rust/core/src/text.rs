//! Turning the bytes of a file into text.

use std::borrow::Cow;

use crate::error::{Result, reject};

/// Decodes UTF-8, or UTF-16 with a byte-order mark.
pub fn decode(bytes: &[u8]) -> Result<Cow<'_, str>> {
    let (text, _, is_malformed) = encoding_rs::UTF_8.decode(bytes);
    if is_malformed {
        let line = line_number(&text, text.find(char::REPLACEMENT_CHARACTER).unwrap_or(0));
        reject!("line {line} is not UTF-8 text; save the file as UTF-8");
    }
    Ok(text)
}

/// The line, from 1, of the byte at `offset`.
pub fn line_number(text: &str, offset: usize) -> usize {
    let bytes = text.as_bytes();
    let ends_line = |&at: &usize| bytes[at] == b'\n' || bytes.get(at + 1) != Some(&b'\n');
    1 + memchr::memchr2_iter(b'\n', b'\r', &bytes[..offset]).filter(ends_line).count()
}
