//! Lines of one width: checks them, and says why one differs.

use memchr::{memchr, memchr_iter};

use crate::text::encoding::BYTE_ORDER_MARK;
use crate::text::line::{
    CTRL_Z, LineEnd, first_line, is_line_end, trim_blank_lines, trim_line_ends,
};

/// What every record of a text input looks like.
#[derive(Clone, Copy)]
pub struct Lines {
    /// The bytes before the line end; at least 1.
    pub width: usize,
    pub end: LineEnd,
    /// The lines in front of the first record.
    pub header: u64,
    /// Whether the line that gave the width has characters outside ASCII.
    pub has_wide_characters: bool,
}

impl Lines {
    pub fn record_size(&self) -> usize {
        self.width + self.end.bytes().len()
    }

    /// Where the text of the last record ends, given the last bytes of an input.
    pub fn padding_start(&self, bytes: &[u8]) -> usize {
        trim_blank_lines(bytes, self.width).len()
    }

    /// The size of the proper lines at the start of `bytes`.
    fn proper_size(&self, bytes: &[u8]) -> usize {
        let size = self.record_size();
        let ends_well = |record: &&[u8]| {
            record[size - 1] == b'\n'
                && (self.end == LineEnd::Lf || record[self.width] == b'\r')
                && !is_line_end(&record[self.width - 1])
        };
        let count = bytes.chunks_exact(size).take_while(ends_well).count();
        let bytes = &bytes[..count * size];
        // Two short lines can add up to one record; counting all the newlines at once finds them.
        if memchr_iter(b'\n', bytes).count() == count {
            return bytes.len();
        }
        size * bytes.chunks(size).take_while(|line| memchr(b'\n', line) == Some(size - 1)).count()
    }

    /// Checks records that start with number `first`, from 0.
    pub fn check(&self, records: &[u8], first: u64) -> Result<(), String> {
        match self.proper_size(records) {
            size if size == records.len() => Ok(()),
            size => Err(self.explain(&records[size..], first + (size / self.record_size()) as u64)),
        }
    }

    /// Says what is wrong with the line at the start of `rest`, which is this record.
    fn explain(&self, rest: &[u8], record: u64) -> String {
        let number = self.header + record + 1;
        let width = self.width;
        let line = first_line(rest);
        let text = trim_line_ends(line);
        let end = LineEnd::of(line);
        let after_text = &line[text.len()..];
        if after_text.contains(&CTRL_Z) || text.first() == Some(&CTRL_Z) {
            return format!("line {number} has a Ctrl-Z, which may only end the file; remove it");
        } else if text.is_empty() {
            return format!("line {number} is empty; remove it, or count it into the header");
        } else if after_text.starts_with(b"\r\r") {
            return format!(
                "line {number} ends in more than one CR, so the line ends were converted twice; \
                 copy the file again in binary mode"
            );
        } else if let Some(end) = end.filter(|&end| end != self.end) {
            return format!(
                "line {number} ends in {} but the lines before it in {}; make the line ends \
                 alike with dos2unix",
                end.name(),
                self.end.name()
            );
        }
        let cause = if text.starts_with(BYTE_ORDER_MARK) {
            "it starts with a byte-order mark, as when files are joined; give them as separate inputs"
        } else if text.contains(&b'\r') {
            "it holds a CR without an LF; make the line ends alike"
        } else if !text.is_ascii() || self.has_wide_characters {
            "widths count bytes, and UTF-8 takes several for a character outside ASCII; use \
             --format lines --chars"
        } else if text.contains(&b'\t') {
            "it holds a tab; expand tabs to blanks, or use --format lines"
        } else if record == 1 {
            "use --format lines if blanks were trimmed or lines vary in length; if the line before \
             it is a heading, count that into the header"
        } else if text.len() < width {
            "trailing blanks may have been trimmed, or the file cut off; --format lines takes lines \
             of any width"
        } else {
            "a value may have outgrown its column, or blanks been trimmed from the other lines; \
             --format lines takes lines of any width"
        };
        let found = match end {
            Some(_) => format!("has width {}", text.len()),
            None => "is longer".into(),
        };
        format!("line {number} {found} where the first record has {width}: {cause}")
    }
}
