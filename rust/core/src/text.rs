//! Turning the bytes of a file into text.

use std::borrow::Cow;

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};

use crate::error::{Result, reject};

/// The detector is slow, and needs no more than this many lines that are not ASCII.
const LINES_TO_DETECT: usize = 1000;

/// The text of a file, and the name of its encoding if that had to be detected: UTF-8 and a
/// byte-order mark need no guess.
pub fn decode(bytes: &[u8]) -> Result<(Cow<'_, str>, Option<&'static str>)> {
    let (mut text, _, is_malformed) = encoding_rs::UTF_8.decode(bytes);
    let mut detected = None;
    if is_malformed {
        let lines = bytes.split_inclusive(|&byte| byte == b'\n').filter(|line| !line.is_ascii());
        let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
        detector.feed(&lines.take(LINES_TO_DETECT).collect::<Vec<_>>().concat(), true);
        // A few accents fit many alphabets, and a western domain makes those Windows-1252.
        let guess = detector.guess(Some(b"fr"), Utf8Detection::Deny);
        let (decoded, encoding, is_malformed) = guess.decode(bytes);
        if is_malformed {
            reject!("the text is not valid {}; save the file as UTF-8", encoding.name());
        }
        (text, detected) = (decoded, Some(encoding.name()));
    }
    if let Some(at) = memchr::memchr(0, text.as_bytes()) {
        reject!("line {} holds a zero byte, so this is not plain text", line_number(&text, at));
    }
    Ok((text, detected))
}

/// The line, from 1, of the byte at `offset`.
pub fn line_number(text: &str, offset: usize) -> usize {
    let bytes = text.as_bytes();
    let ends_line = |&at: &usize| bytes[at] == b'\n' || bytes.get(at + 1) != Some(&b'\n');
    1 + memchr::memchr2_iter(b'\n', b'\r', &bytes[..offset]).filter(ends_line).count()
}
