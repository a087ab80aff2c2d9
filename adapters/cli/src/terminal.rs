//! Keeps binary records off a terminal, which would take them for commands.

use extsort::formats::{FileFormat, Format, FormatKind, Schema, Source};
use extsort::{Error, Result};

/// The bytes of the input that are judged. Binary records give themselves away far sooner.
const SAMPLE_SIZE: u64 = 4096;

/// A format that refuses, before any work, inputs that are not text.
pub struct TextOnly {
    pub format: FileFormat,
    pub compresses: bool,
}

impl Format for TextOnly {
    fn open(&self, sources: &mut [Source<'_>]) -> Result<Schema> {
        // A mistake in the layout is the more useful message, so it comes first.
        let (kind, schema) = self.format.open_with_kind(sources)?;
        let mut sample = Vec::new();
        for source in sources {
            sample = source.peek(0..SAMPLE_SIZE)?;
            if !sample.is_empty() {
                break;
            }
        }
        let has_binary = match kind {
            FormatKind::Raw | FormatKind::Gensort => {
                is_binary(&schema.header_for(0)) || is_binary(&sample)
            }
            _ => !kind.is_text(),
        };
        if has_binary || self.compresses {
            return Err(Error::invalid_option(
                "the records are binary, and standard output is a terminal; name a file with -o, \
                 look at them with `extsort show`, or insist with -o -",
            ));
        }
        Ok(schema)
    }
}

fn is_binary(sample: &[u8]) -> bool {
    // The sample may end within a character.
    let is_utf8 = str::from_utf8(sample).err().is_none_or(|error| error.error_len().is_none());
    let is_command = |byte: &u8| byte.is_ascii_control() && !byte.is_ascii_whitespace();
    !is_utf8 || sample.iter().any(is_command)
}
