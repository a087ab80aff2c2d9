//! The Python literals that an npy header is written in, read in one pass to a bounded depth.

use crate::limits::{MAX_FIELDS, MAX_NESTING};

/// Bounds the memory that a header takes once it is parsed.
const MAX_VALUES: usize = 16 * MAX_FIELDS;

#[derive(Debug)]
pub enum Literal<'a> {
    None,
    Bool(bool),
    Integer(u64),
    Text(String),
    Tuple(Vec<Self>),
    List(Vec<Self>),
    /// Each key, its value, and the value as it is written.
    Dict(Vec<(Self, Self, &'a str)>),
}

/// Parses all of `text`. An error says what is wrong.
pub fn parse(text: &str) -> Result<Literal<'_>, String> {
    let mut parser = Parser { rest: text, values: 0 };
    let value = parser.value(0)?;
    if !parser.rest.trim_ascii().is_empty() {
        return Err(parser.unexpected());
    }
    Ok(value)
}

struct Parser<'a> {
    rest: &'a str,
    values: usize,
}

impl<'a> Parser<'a> {
    fn value(&mut self, depth: usize) -> Result<Literal<'a>, String> {
        self.values += 1;
        if depth > MAX_NESTING {
            return Err(format!("it is nested more than {MAX_NESTING} deep"));
        } else if self.values > MAX_VALUES {
            return Err(format!("it has more than {MAX_FIELDS} fields"));
        }
        let item = |parser: &mut Self| parser.value(depth + 1);
        if self.eat("[") {
            Ok(Literal::List(self.items("]", item)?.0))
        } else if self.eat("(") {
            let (mut items, has_comma) = self.items(")", item)?;
            Ok(if items.len() == 1 && !has_comma { items.remove(0) } else { Literal::Tuple(items) })
        } else if self.eat("{") {
            let entry = |parser: &mut Self| {
                let key = item(parser)?;
                if !parser.eat(":") {
                    return Err(parser.unexpected());
                }
                let start = parser.rest.trim_ascii_start();
                let value = item(parser)?;
                Ok((key, value, &start[..start.len() - parser.rest.len()]))
            };
            Ok(Literal::Dict(self.items("}", entry)?.0))
        } else if self.eat("'") || self.eat("u'") {
            self.text('\'')
        } else if self.eat("\"") || self.eat("u\"") {
            self.text('"')
        } else if self.eat("True") {
            Ok(Literal::Bool(true))
        } else if self.eat("False") {
            Ok(Literal::Bool(false))
        } else if self.eat("None") {
            Ok(Literal::None)
        } else {
            let rest = self.rest.trim_start_matches(|c: char| c.is_ascii_digit());
            let number = self.rest[..self.rest.len() - rest.len()].parse();
            let number = number.map_err(|_| self.unexpected())?;
            // Python 2 marked long integers.
            self.rest = rest.strip_prefix('L').unwrap_or(rest);
            Ok(Literal::Integer(number))
        }
    }

    /// The items up to `close`, and whether there was a comma.
    fn items<T>(
        &mut self,
        close: &str,
        item: impl Fn(&mut Self) -> Result<T, String>,
    ) -> Result<(Vec<T>, bool), String> {
        let (mut items, mut commas) = (Vec::new(), 0);
        while !self.eat(close) {
            if commas < items.len() {
                return Err(self.unexpected());
            }
            items.push(item(self)?);
            commas += usize::from(self.eat(","));
        }
        Ok((items, commas > 0))
    }

    fn text(&mut self, quote: char) -> Result<Literal<'a>, String> {
        let mut text = String::new();
        loop {
            match self.character()? {
                '\\' => text.push(self.escape()?),
                end if end == quote => return Ok(Literal::Text(text)),
                other => text.push(other),
            }
        }
    }

    /// The escapes that Python's `repr` writes.
    fn escape(&mut self) -> Result<char, String> {
        let digits = match self.character()? {
            'n' => return Ok('\n'),
            'r' => return Ok('\r'),
            't' => return Ok('\t'),
            itself @ ('\\' | '\'' | '"') => return Ok(itself),
            'x' => 2,
            'u' => 4,
            'U' => 8,
            _ => return Err(self.unexpected()),
        };
        let code = self.rest.get(..digits).and_then(|hex| u32::from_str_radix(hex, 16).ok());
        let code = code.ok_or_else(|| self.unexpected())?;
        self.rest = &self.rest[digits..];
        Ok(char::from_u32(code).unwrap_or(char::REPLACEMENT_CHARACTER))
    }

    fn character(&mut self) -> Result<char, String> {
        let next = self.rest.chars().next().ok_or_else(|| self.unexpected())?;
        self.rest = &self.rest[next.len_utf8()..];
        Ok(next)
    }

    fn eat(&mut self, token: &str) -> bool {
        self.rest = self.rest.trim_ascii_start();
        self.rest.strip_prefix(token).map(|rest| self.rest = rest).is_some()
    }

    fn unexpected(&self) -> String {
        match self.rest.trim_ascii().chars().take(20).collect::<String>() {
            next if next.is_empty() => "it ends too early".into(),
            next => format!("it cannot be read from {next:?} on"),
        }
    }
}
