//! Bounds the memory that a layout file takes to parse.
//!
//! The TOML parser keeps every token, and kilobytes for every table, before any of it is checked.
//! So a file is first measured by the lexer alone, which keeps nothing, and reads JSON as well.

use extsort_core::Result;
use toml_parser::lexer::TokenKind;

use crate::limits::{MAX_FIELDS, MAX_NESTING};

/// One for each field, and a few for the document, its list of fields and its key.
const MAX_TABLES: usize = MAX_FIELDS + 8;

/// A field takes up to 15 tokens, its place in the key 2, and the rest of the document a few dozen.
const MAX_TOKENS: usize = 17 * MAX_FIELDS + 64;

/// Refuses a text that holds more than any layout does. Returns it with blanks for its comments
/// and empty lines, of which there may be any number; every other byte keeps its offset.
pub fn bounded(text: &str, is_json: bool) -> Result<String> {
    let mut plain = String::with_capacity(text.len());
    let mut depth = 0usize;
    let mut tables = 0;
    let mut tokens = 0;
    let mut previous = TokenKind::Newline;
    for token in toml_parser::Source::new(text).lex() {
        let span = token.span();
        // The lexer passes over a byte-order mark.
        let bytes = &text[plain.len()..span.end()];
        let kind = token.kind();
        let is_empty_line = kind == TokenKind::Newline && previous == TokenKind::Newline;
        // JSON has no comments, and its parser names lines by number.
        if !is_json && (kind == TokenKind::Comment || is_empty_line) {
            plain.extend(std::iter::repeat_n(' ', bytes.len()));
        } else {
            plain.push_str(bytes);
        }
        match kind {
            TokenKind::Whitespace | TokenKind::Comment => continue,
            TokenKind::LeftSquareBracket | TokenKind::LeftCurlyBracket => {
                depth += 1;
                // `[[fields]]` opens one table.
                tables += usize::from(kind != previous);
            }
            TokenKind::RightSquareBracket | TokenKind::RightCurlyBracket => {
                depth = depth.saturating_sub(1);
            }
            TokenKind::Dot => tables += 1,
            _ => {}
        }
        tokens += usize::from(kind != TokenKind::Newline);
        previous = kind;
        if depth > MAX_NESTING {
            refuse!("it is nested more than {MAX_NESTING} deep");
        } else if tables > MAX_TABLES || tokens > MAX_TOKENS {
            refuse!("it holds more entries than a layout of {MAX_FIELDS} fields, the limit, has");
        }
    }
    Ok(plain)
}
