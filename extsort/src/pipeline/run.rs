//! Runs, and the scratch files that hold them.

use super::checksums::Checksums;
use super::context::Context;
use super::writer::{Batches, Writer, page_size};
use crate::Result;
use crate::io::File;
use crate::source::SourceFile;

/// Sorted records on disk.
pub(super) struct Run {
    pub records: u64,
    /// The merges that its records have been through.
    pub passes: u32,
    pub place: Place,
}

pub(super) enum Place {
    Scratch {
        file: File,
        start: u64,
        checksums: Checksums,
    },
    /// An input of a merge. It is opened when its turn comes.
    Input(SourceFile),
}

/// One unlinked file in each temp directory, created on first use. Runs go to them in turn.
#[derive(Default)]
pub(super) struct Scratch {
    files: Vec<ScratchFile>,
    runs_written: usize,
    /// The bytes written to temp directories that are RAM.
    in_ram: u64,
}

struct ScratchFile {
    file: File,
    end: u64,
    is_ram: bool,
}

impl Scratch {
    /// Writes what `fill` gives, at most `most` records, as a run. It can be read once `batches`
    /// have drained.
    pub fn write(
        &mut self,
        context: &Context,
        batches: &mut Batches,
        most: u64,
        mut fill: impl FnMut(&mut [u8]) -> Result<usize>,
    ) -> Result<Run> {
        let turn = self.runs_written % context.settings.means.temp_dirs.len();
        let dir = &context.settings.means.temp_dirs[turn];
        if turn == self.files.len() {
            let is_ram = context.io.backend().volume(dir).is_some_and(|volume| volume.is_ram);
            self.files.push(ScratchFile { file: context.io.create_scratch(dir)?, end: 0, is_ram });
        }
        self.runs_written += 1;
        let ScratchFile { file, end, is_ram } = &mut self.files[turn];

        let mut checksums = Checksums::new(*end);
        let start = *end + Checksums::table_size(context, most);
        let mut writer = Writer::new(context, batches, file, start, context.bytes(most));
        writer.write_all(|out| {
            let size = fill(out)?;
            context.in_current_pool(|| checksums.append(context, file, &out[..size]))?;
            Ok(size)
        })?;
        checksums.finish_segment(context, file)?;
        let size = writer.finish()? - start;
        *end = (start + size).next_multiple_of(page_size(context) as u64);

        let budget = context.settings.means.memory;
        if *is_ram && self.in_ram <= budget {
            self.in_ram += size;
            if self.in_ram > budget {
                context.report().warnings.push(format!(
                    "{}: this temp directory is RAM, so the sort used more memory than its budget; \
                     choose one on a disk",
                    dir.display()
                ));
            }
        }
        let place = Place::Scratch { file: file.clone(), start, checksums };
        Ok(Run { records: size / context.record_size as u64, passes: 0, place })
    }
}
