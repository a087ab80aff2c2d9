//! What becomes of the records of text that have equal keys: one is kept, perhaps with their count or
//! their totals. Those stand in the record's own text, so a record that is folded can be folded again.

use std::io::Write;
use std::sync::Arc;

use extsort_core::{Combine, Combiner, Error, Keep, Pair, Result};

use super::decoder::RANK_OF_RECORDS;
use super::key::digits;
use super::line::LineEnd;

#[cfg(feature = "tables")]
type Fill = dyn Fn(&[u8]) -> Vec<u8> + Send + Sync;

/// Where a record has its count.
#[derive(Clone)]
pub enum CountStyle {
    /// In front, as `uniq -c` writes it.
    Prefix,
    /// In a last column. `fill` gives what goes in front of it, after a row's text.
    #[cfg(feature = "tables")]
    Column { fill: Arc<Fill> },
    /// In a last member of an object, of this name.
    #[cfg(feature = "tables")]
    Member(String),
}

/// A record's text is these, with its count between them.
struct Counted<'a> {
    before: &'a [u8],
    count: u64,
    after: &'a [u8],
}

impl CountStyle {
    /// Appends a record of this `text` with a `count`, and then its `end`.
    pub fn write(
        &self,
        text: &[u8],
        count: u64,
        end: &[u8],
        out: &mut Vec<u8>,
    ) -> Result<(), String> {
        match self {
            Self::Prefix => {
                self.rewrite(&Counted { before: b"", count, after: b" " }, out);
                out.extend_from_slice(text);
            }
            #[cfg(feature = "tables")]
            Self::Column { fill } => {
                out.extend_from_slice(text);
                self.rewrite(&Counted { before: &fill(text), count, after: b"" }, out);
            }
            #[cfg(feature = "tables")]
            Self::Member(name) => {
                let members = text.trim_ascii_end().strip_suffix(b"}");
                let members = members.ok_or("it is no object, so it has no place for a count")?;
                if super::jsonl::has_member(text, name) {
                    return Err(format!(
                        "it has a member {name:?}, which the first lines have not, and which would \
                         clash with its count; rename it"
                    ));
                }
                let comma = if members.trim_ascii() == b"{" { "" } else { "," };
                out.extend_from_slice(members);
                let before = format!("{comma}\"{name}\":");
                self.rewrite(&Counted { before: before.as_bytes(), count, after: b"}" }, out);
            }
        }
        out.extend_from_slice(end);
        Ok(())
    }

    fn rewrite(&self, &Counted { before, count, after }: &Counted<'_>, out: &mut Vec<u8>) {
        const PREFIX_WIDTH: usize = 7;
        let width = if matches!(self, Self::Prefix) { PREFIX_WIDTH } else { 0 };
        out.extend_from_slice(before);
        write!(out, "{count:width$}").expect("a vector takes all");
        out.extend_from_slice(after);
    }

    /// Finds the count in a record that [`write`](Self::write) has made.
    fn read<'a>(&self, record: &'a [u8]) -> Counted<'a> {
        let (before, rest) = if matches!(self, Self::Prefix) {
            (&[][..], record.trim_ascii_start())
        } else {
            let end = record.iter().rposition(u8::is_ascii_digit).unwrap_or(0);
            let gap = record[..end].iter().rposition(|byte| !byte.is_ascii_digit());
            record.split_at(gap.map_or(0, |gap| gap + 1))
        };
        let (count, after) = digits(rest);
        let count = count.iter().fold(0, |count, digit| 10 * count + u64::from(digit - b'0'));
        Counted { before, count, after }
    }
}

/// What a kind of text does with the records of one key, besides keeping one and counting them.
pub trait Group: Send {
    /// Takes in the text of a group's first record, or of its next.
    fn add(&mut self, text: &[u8], is_first: bool) -> Result<()>;

    /// Changes the `record` that is kept, whose text has `size` bytes.
    fn finish(&mut self, record: &mut Vec<u8>, size: usize) -> Result<()>;
}

pub type NewGroup = Arc<dyn Fn() -> Box<dyn Group> + Send + Sync>;

#[derive(Clone)]
pub struct TextFold {
    pub keep: Keep,
    pub count: Option<CountStyle>,
    pub group: Option<NewGroup>,
    /// Whether the group changes the record.
    pub sums: bool,
    /// Comments all have one key, and are joined rather than dropped.
    pub has_comments: bool,
    pub line_end: LineEnd,
}

impl Combine for TextFold {
    fn combiner(&self) -> Box<dyn Combiner> {
        let group = self.group.as_ref().map(|new| new());
        let (key, record, spare) = Default::default();
        let fold = self.clone();
        Box::new(TextCombiner { fold, group, key, record, spare, count: 0, is_comment: false })
    }

    fn keeps_one(&self) -> bool {
        self.count.is_none() && !self.sums && !self.has_comments
    }
}

struct TextCombiner {
    fold: TextFold,
    group: Option<Box<dyn Group>>,
    key: Vec<u8>,
    /// The value that is kept so far.
    record: Vec<u8>,
    spare: Vec<u8>,
    count: u64,
    is_comment: bool,
}

impl TextCombiner {
    fn take_in(&mut self, record: &[u8], is_first: bool) -> Result<()> {
        if self.is_comment {
            self.record.extend_from_slice(record);
            return Ok(());
        }
        if let Some(style) = &self.fold.count {
            let sum = self.count.checked_add(style.read(record).count);
            self.count = sum.ok_or_else(|| Error::overflow("a count has more than 64 bits"))?;
        }
        if is_first || self.fold.keep == Keep::Last {
            record.clone_into(&mut self.record);
        }
        let text = self.fold.line_end.text_of(record);
        self.group.as_mut().map_or(Ok(()), |group| group.add(text, is_first))
    }
}

impl Combiner for TextCombiner {
    fn start(&mut self, first: Pair<'_>) -> Result<()> {
        first.key.clone_into(&mut self.key);
        self.record.clear();
        self.count = 0;
        self.is_comment = self.fold.has_comments && first.key[0] != RANK_OF_RECORDS;
        self.take_in(first.value, true)
    }

    fn add(&mut self, next: Pair<'_>) -> Result<()> {
        self.take_in(next.value, false)
    }

    fn finish(&mut self) -> Result<Pair<'_>> {
        if let Some(group) = self.group.as_mut().filter(|_| !self.is_comment) {
            let size = self.fold.line_end.text_of(&self.record).len();
            group.finish(&mut self.record, size)?;
        }
        if let Some(style) = self.fold.count.as_ref().filter(|_| !self.is_comment) {
            self.spare.clear();
            style.rewrite(
                &Counted { count: self.count, ..style.read(&self.record) },
                &mut self.spare,
            );
            std::mem::swap(&mut self.record, &mut self.spare);
        }
        Ok(Pair { key: &self.key, value: &self.record })
    }
}
