//! Passes the bytes of an output through its format's container, if it has one.

use super::Output;
use super::envelope::Write;
use crate::pipeline::runtime::Runtime;
use crate::{ContainerWriter, Result};

pub struct Contained {
    /// Without one, bytes pass as they are.
    writer: Option<Box<dyn ContainerWriter>>,
    runtime: Runtime,
    out: Vec<u8>,
}

impl Contained {
    pub fn new(output: &Output) -> Result<Self> {
        let writer = output.spec.container.as_ref().map(|container| container.writer());
        Ok(Self { writer: writer.transpose()?, runtime: output.runtime.clone(), out: Vec::new() })
    }

    /// Gives `write` what the container makes of `bytes` so far.
    pub fn write(&mut self, mut bytes: &[u8], write: Write<'_>) -> Result<()> {
        let Self { writer: Some(writer), runtime, out } = self else { return write(bytes) };
        while !bytes.is_empty() {
            out.clear();
            let taken = runtime.as_started().in_pool(|| writer.write(bytes, out))?;
            assert!(taken > 0 || !out.is_empty(), "a container takes bytes or gives some");
            bytes = &bytes[taken..];
            write(out)?;
        }
        Ok(())
    }

    /// Gives `write` the rest.
    pub fn finish(&mut self, write: Write<'_>) -> Result<()> {
        let Self { writer: Some(writer), runtime, out } = self else { return Ok(()) };
        loop {
            out.clear();
            let is_done = runtime.as_started().in_pool(|| writer.finish(out))?;
            write(out)?;
            if is_done {
                return Ok(());
            }
        }
    }
}
