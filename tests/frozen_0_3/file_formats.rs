//! What goes around the records of a file, and files that do not store one record after another.

use std::sync::Arc;

use extsort::formats::{BatchSource, Container, ContainerWriter, Envelope, FileFormat, Format};
use extsort::formats::{FormatKind, LazyBytes, Metadata, OutputCodec, PairBatch};
use extsort::formats::{Schema, Source, Typed};
use extsort::{Input, Result, Sorter};

fn sorted(format: impl Format + 'static, inputs: &[&[u8]]) -> Result<Vec<u8>> {
    let mut output = Vec::new();
    let inputs = inputs.iter().map(|&bytes| Input::reader("in", bytes));
    Sorter::new().format(format).sort(inputs).write_to(&mut output)?;
    Ok(output)
}

/// Bytes, after a name of two letters.
struct Named;

impl Format for Named {
    fn open(&self, sources: &mut [Source<'_>]) -> Result<Schema> {
        let name = sources[0].lazy_bytes(2, "its name takes")?;
        sources[0].skip(2)?;
        Ok(Schema::new(Arc::new(Typed::<u8>::default())).envelope(NameAndCount(name)))
    }
}

struct NameAndCount(LazyBytes);

impl Envelope for NameAndCount {
    fn is_header_known(&self, _: Option<u64>) -> bool {
        true
    }

    fn header(&self, _: u64) -> Result<Vec<LazyBytes>> {
        Ok(vec![self.0.clone()])
    }

    fn trailer(&self, records: u64) -> Result<Vec<LazyBytes>> {
        Ok(vec![records.to_string().into_bytes().into()])
    }
}

#[test]
fn an_envelope_gives_the_header_and_the_trailer() -> Result<()> {
    assert_eq!(sorted(Named, &[b"ZYcab"])?, b"ZYabc3");
    Ok(())
}

/// Each input has a column of keys, and then one of values. The output has the values in capitals.
struct Columns;

impl Format for Columns {
    fn open(&self, sources: &mut [Source<'_>]) -> Result<Schema> {
        for source in sources {
            let bytes = source.peek(0..100)?;
            let (keys, values) = bytes.split_at(bytes.len() / 2);
            let rows = keys.iter().copied().zip(values.iter().copied()).collect();
            source.replace_with_batches(Rows(rows));
        }
        Ok(Schema::of_batches().stream_memory(100).contained_in(|_| Ok(Some(Arc::new(Capitals)))))
    }
}

struct Rows(Vec<(u8, u8)>);

impl BatchSource for Rows {
    fn next(&mut self, out: &mut PairBatch) -> Result<()> {
        while !out.is_full() {
            let Some((key, value)) = self.0.pop() else { break };
            out.push(&[key], &[value]);
        }
        Ok(())
    }
}

struct Capitals;

impl Container for Capitals {
    fn writer(&self) -> Result<Box<dyn ContainerWriter>> {
        Ok(Box::new(Capitals))
    }
}

impl ContainerWriter for Capitals {
    fn write(&mut self, bytes: &[u8], out: &mut Vec<u8>) -> Result<usize> {
        out.extend(bytes.to_ascii_uppercase());
        Ok(bytes.len())
    }

    fn finish(&mut self, out: &mut Vec<u8>) -> Result<bool> {
        out.push(b'.');
        Ok(true)
    }
}

#[test]
fn pairs_come_from_a_batch_source_and_go_into_a_container() -> Result<()> {
    assert_eq!(sorted(Columns, &[b"31ca", b"24bd"])?, b"ABCD.");
    Ok(())
}

#[test]
fn the_first_header_is_kept_and_the_output_is_compressed() -> Result<()> {
    let lines = FileFormat::new().kind(FormatKind::Lines).header(1);
    let format = lines.clone().metadata(Metadata::First).output_codec(OutputCodec::Gzip);
    let compressed = sorted(format, &[b"one\nb\n", b"two\na\n"])?;
    assert!(compressed.starts_with(b"\x1F\x8B"));
    assert_eq!(sorted(lines, &[&compressed])?, b"one\na\nb\n");
    Ok(())
}
