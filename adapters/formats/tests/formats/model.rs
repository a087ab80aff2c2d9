//! The plainest sorter that uses a format as the engine does. It does not fold.

use std::sync::Arc;

use extsort_backends::Memory;
use extsort_core::io::Io;
use extsort_core::{Error, Format, Input, Result, Source};

/// Sorts inputs named `in1`, `in2` and so on, as files or through pipes.
pub fn sort(format: &dyn Format, inputs: &[&[u8]], piped: bool) -> Result<Vec<u8>> {
    let backend = Arc::new(Memory::new());
    let io = Io::new(backend.clone());
    let mut sources = Vec::new();
    for (number, &bytes) in (1..).zip(inputs) {
        let name = format!("in{number}");
        backend.insert(&name, bytes);
        let input = if piped { Input::reader(name, bytes) } else { Input::file(name) };
        sources.push(Source::open(&io, input)?);
    }
    let schema = format.open(&mut sources)?;
    let layout = schema.layout();
    let size = layout.record_size();

    let mut data = Vec::new();
    for source in &mut sources {
        let bytes = source.peek(0..u64::MAX)?;
        let invalid = |cause| Error::invalid_input(source.name(), cause);
        for (first, chunk) in (0..).step_by(3).zip(bytes.chunks(3 * size)) {
            layout.validate(&chunk[..chunk.len() / size * size], first).map_err(invalid)?;
        }
        if bytes.len() % size != 0 {
            return Err(invalid("partial record".into()));
        }
        data.extend(bytes);
    }
    let mut records: Vec<_> = data.chunks(size).collect();
    records.sort_by(|a, b| layout.compare(a, b));
    Ok([schema.header_for(records.len() as u64), records.concat()].concat())
}
