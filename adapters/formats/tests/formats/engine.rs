//! Runs a format through the real engine, on files in memory.

use std::sync::Arc;

use extsort::backend::Memory;
use extsort::formats::FileFormat;
use extsort::{Input, Report, Result, Sorter};

/// The smallest page of direct I/O, so that headers and trailers do not line up with requests.
const ALIGNMENT: usize = 512;

/// Sorts inputs named `in1`, `in2` and so on, as files or through pipes, into a file.
pub fn run(format: &FileFormat, inputs: &[&[u8]], piped: bool) -> Result<(Vec<u8>, Report)> {
    let backend = Arc::new(Memory::new().alignment(ALIGNMENT));
    let mut named = Vec::new();
    for (number, &bytes) in (1..).zip(inputs) {
        let name = format!("in{number}");
        backend.insert(&name, bytes);
        named.push(if piped { Input::reader(name, bytes) } else { Input::file(name) });
    }
    let sorter = Sorter::new().backend(backend.clone()).memory(64 << 20).threads(1).temp_dir("tmp");
    let report = sorter.format(format.clone()).sort(named).write_file("out")?;
    Ok((backend.get("out").unwrap(), report))
}

pub fn sort(format: &FileFormat, inputs: &[&[u8]], piped: bool) -> Result<Vec<u8>> {
    run(format, inputs, piped).map(|(output, _)| output)
}
