//! Splitting a model file into words, with errors that name the line.

use std::fmt::Display;

use crate::error::{Error, Result};
use crate::graph::model::{is_weight, weight_rule};
use crate::text::line_number;

#[derive(Clone, Copy, PartialEq)]
pub enum Syntax {
    /// Words between white space, and comments after `#`.
    Uai,
    /// Also punctuation, quoted words and the comments of C. Commas are white space.
    Bif,
}

#[derive(Clone)]
pub struct Tokens<'a> {
    text: &'a str,
    syntax: Syntax,
    /// Where the last token started, and where to go on.
    start: usize,
    end: usize,
}

impl<'a> Tokens<'a> {
    pub fn new(text: &'a str, syntax: Syntax) -> Self {
        Self { text, syntax, start: 0, end: 0 }
    }

    /// No more tokens than this can follow, so no larger count is worth allocating for.
    pub fn most_left(&self) -> usize {
        (self.text.len() - self.end).div_ceil(2)
    }

    /// How many tokens the next line has, or 0 if one is left on this line.
    pub fn count_on_next_line(&self) -> usize {
        let mut ahead = self.clone();
        if !ahead.is_at_line_end() {
            return 0;
        }
        (1..).find(|_| ahead.next().is_none() || ahead.is_at_line_end()).unwrap_or(0)
    }

    /// Whether a line break stands before the next token.
    fn is_at_line_end(&self) -> bool {
        let mut ahead = self.clone();
        ahead.next().is_none() || self.text[self.end..ahead.start].contains(['\n', '\r'])
    }

    /// An error at the last token.
    pub fn error(&self, message: impl Display) -> Error {
        Error::Input(format!("line {}: {message}", line_number(self.text, self.start)))
    }

    /// Moves an error about the last token to its line.
    pub fn locate<T>(&self, result: Result<T>) -> Result<T> {
        result.map_err(|error| match error {
            Error::Input(message) => self.error(message),
            other => other,
        })
    }

    pub fn unexpected(&self, found: &str, what: impl Display) -> Error {
        let found: String = found.chars().take(24).collect();
        self.error(format_args!("expected {what}, but found {found:?}"))
    }

    #[inline]
    pub fn word(&mut self, what: impl Display) -> Result<&'a str> {
        self.next().ok_or_else(|| self.error(format_args!("the file ends before {what}")))
    }

    pub fn expect(&mut self, symbol: &str) -> Result<()> {
        match self.word(format_args!("{symbol:?}"))? {
            word if word.eq_ignore_ascii_case(symbol) => Ok(()),
            word => Err(self.unexpected(word, format_args!("{symbol:?}"))),
        }
    }

    pub fn expect_end(&mut self, what: &str) -> Result<()> {
        self.next()
            .map_or(Ok(()), |word| Err(self.unexpected(word, format_args!("nothing after {what}"))))
    }

    pub fn number(&mut self, what: impl Display + Copy) -> Result<usize> {
        let word = self.word(what)?;
        word.parse().map_err(|_| self.unexpected(word, what))
    }

    #[inline]
    pub fn weight(&mut self, is_log: bool, what: impl Display + Copy) -> Result<f64> {
        let word = self.word(what)?;
        let value: f64 = word.parse().map_err(|_| self.unexpected(word, what))?;
        if !is_weight(value, is_log) {
            return Err(self.error(format_args!("{what} is {word}; {}", weight_rule(is_log))));
        }
        let has_digits = || {
            word.bytes()
                .take_while(|byte| !b"eE".contains(byte))
                .any(|byte| (b'1'..=b'9').contains(&byte))
        };
        if !is_log && value == 0.0 && has_digits() {
            return Err(self.error(format_args!(
                "{what} is {word}, too small for a float; use a .LG file of logarithms"
            )));
        }
        Ok(value)
    }

    /// The text, as it stands, up to the last `close` before the next `stop`.
    pub fn raw_until(&mut self, close: char, stop: char) -> Option<&'a str> {
        let rest = &self.text[self.end..];
        let length = rest[..=rest.find(stop)?].rfind(close)?;
        (self.start, self.end) = (self.end + length, self.end + length + 1);
        Some(&rest[..length])
    }

    /// The length of the comment that starts here, if one does.
    fn comment_length(&self, rest: &[u8]) -> Option<usize> {
        let line_length = || memchr::memchr2(b'\n', b'\r', rest).unwrap_or(rest.len());
        match (self.syntax, rest) {
            (Syntax::Uai, [b'#', ..]) | (Syntax::Bif, [b'/', b'/', ..]) => Some(line_length()),
            (Syntax::Bif, [b'/', b'*', inside @ ..]) => {
                Some(memchr::memmem::find(inside, b"*/").map_or(rest.len(), |at| at + 4))
            }
            _ => None,
        }
    }
}

impl<'a> Iterator for Tokens<'a> {
    type Item = &'a str;

    #[inline]
    fn next(&mut self) -> Option<&'a str> {
        let (bytes, is_bif) = (self.text.as_bytes(), self.syntax == Syntax::Bif);
        let is_space = |byte: u8| byte.is_ascii_whitespace() || (is_bif && byte == b',');
        let is_punctuation = |byte: u8| is_bif && b"{}()[];|".contains(&byte);
        loop {
            let rest = &bytes[self.end..];
            let &first = rest.first()?;
            if is_space(first) {
                self.end += 1;
            } else if let Some(length) = self.comment_length(rest) {
                self.end += length;
            } else {
                self.start = self.end;
                if is_bif && first == b'"' {
                    let length = memchr::memchr(b'"', &rest[1..]).unwrap_or(rest.len() - 1);
                    self.end = bytes.len().min(self.start + length + 2);
                    return Some(&self.text[self.start + 1..][..length]);
                }
                // In BIF no comment starts inside a word, which may be a URL.
                let ends_word = |&at: &usize| {
                    is_space(rest[at]) || is_punctuation(rest[at]) || (!is_bif && rest[at] == b'#')
                };
                self.end += (0..rest.len()).find(ends_word).unwrap_or(rest.len()).max(1);
                return Some(&self.text[self.start..self.end]);
            }
        }
    }
}
