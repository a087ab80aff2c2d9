//! Knows a mainframe's records of varying length, each of which starts with a record descriptor
//! word (RDW): its length as a big-endian `u16`, and two zeros.

use extsort_core::{Error, Result, Source};

const WORD_SIZE: u64 = 4;

/// The longest record or block that a word describes.
const MAX_LENGTH: u64 = 32_760;

/// So many words that each lead to the next are no accident.
const CHAIN_LENGTH: usize = 32;

/// Refuses a source of such records, which would be cut into pieces of `record_size` bytes.
pub fn refuse(source: &mut Source<'_>, record_size: usize) -> Result<()> {
    let Some(lengths) = chain(source)? else { return Ok(()) };
    // If every piece starts with a word's zeros, they belong to a field, or the words fit the pieces.
    let bytes = source.peek(0..lengths.iter().sum())?;
    let mut piece_starts = bytes.windows(WORD_SIZE as usize).step_by(record_size);
    if piece_starts.all(|start| start.ends_with(&[0, 0])) {
        return Ok(());
    }
    Err(refusal(source, "export it with records of one length, or insist with --format raw"))
}

/// Refuses a source of such records, which would be cut wherever a length has the byte of an LF.
pub fn refuse_as_text(source: &mut Source<'_>) -> Result<()> {
    match chain(source)? {
        Some(_) => Err(refusal(source, "export it as text")),
        None => Ok(()),
    }
}

fn refusal(source: &Source<'_>, advice: &str) -> Error {
    let cause = "it holds variable-length records, each after a record descriptor word (RDW)";
    Error::invalid_input(source.name(), format!("{cause}; {advice}"))
}

/// The lengths in the first words, if there are several and each leads to the next or to the end.
fn chain(source: &mut Source<'_>) -> Result<Option<Vec<u64>>> {
    let mut lengths = Vec::new();
    let mut start = 0;
    while lengths.len() < CHAIN_LENGTH {
        let length = match source.peek(start..start + WORD_SIZE)?[..] {
            [high, low, 0, 0] => u16::from_be_bytes([high, low]).into(),
            [] if lengths.len() > 1 && !source.peek(start - 1..start)?.is_empty() => break,
            _ => return Ok(None),
        };
        if !(WORD_SIZE..=MAX_LENGTH).contains(&length) {
            return Ok(None);
        }
        lengths.push(length);
        start += length;
    }
    // A little-endian integer below 256 reads as a word whose length is a multiple of 256.
    let are_integers = lengths.iter().all(|length: &u64| length.is_multiple_of(256));
    Ok((!are_integers).then_some(lengths))
}
