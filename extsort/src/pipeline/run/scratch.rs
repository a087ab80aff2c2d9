//! Scratch: one unlinked file in each temp directory, and the runs that are written to them.

use std::ops::Range;
use std::path::PathBuf;

use super::Run;
use super::index::{Entry, Index, IndexFile, PAGE_MEMORY};
use super::packer::Packer;
use super::writer::RunWriter;
use crate::Result;
use crate::io::{File, Io, Stripes, Volume};
use crate::parallel;
use crate::pipeline::runtime::{Batches, Meter, PageWriter, Runtime};
use crate::pipeline::sequence::{Sequence, Slice};
use crate::pipeline::spec::Spec;
use crate::plan::WritePlan;

/// A run has about this many stripes in each directory at least, so that they share it evenly.
const STRIPES_PER_DIRECTORY: u64 = 8;

/// Space is short unless the temp directories have room for so many times the input, or else the runs
/// so far. Pairs are larger than their records, and the output may need the same disk.
const AMPLE_SPACE: u64 = 4;

pub struct Scratch {
    spec: Spec,
    plan: WritePlan,
    meter: Meter,
    dirs: Vec<TempDir>,
    index_file: Option<IndexFile>,
    /// The memory that is left for the full pages of indexes.
    index_memory: usize,
    /// Kept from run to run, so that one's last writes overlap with sorting the next.
    /// There is one for each region.
    batches: Vec<Batches>,
    /// The packer of runs that are not written as regions, which learns from one for the next.
    packer: Option<Packer>,
    runs_written: usize,
    /// What an output would have of all runs so far.
    in_output: u64,
    /// The stored bytes of the last run for each byte of its records. The next is expected to be alike.
    last_ratio: Option<f64>,
    /// How much more may go to temp directories that are RAM before the report warns of it.
    ram_allowance: Option<u64>,
}

struct TempDir {
    path: PathBuf,
    /// Created on first use.
    file: Option<File>,
    /// Where the next run starts: a page boundary.
    end: u64,
}

/// What one thread has written of a run.
struct Region {
    bytes: Range<u64>,
    entries: Vec<Entry>,
    /// Its last writes, which may still be in flight.
    batches: Batches,
}

impl Scratch {
    pub fn new(dirs: &[PathBuf], budget: u64, spec: &Spec, plan: WritePlan, meter: &Meter) -> Self {
        let dir = |path: &PathBuf| TempDir { path: path.clone(), file: None, end: 0 };
        Self {
            spec: spec.clone(),
            plan,
            meter: meter.clone(),
            dirs: dirs.iter().map(dir).collect(),
            index_file: None,
            index_memory: plan.index_memory,
            batches: Vec::new(),
            packer: None,
            runs_written: 0,
            in_output: 0,
            last_ratio: (!plan.compresses).then_some(1.0),
            ram_allowance: Some(budget),
        }
    }

    /// The descriptors that it may hold.
    pub fn descriptors(&self) -> usize {
        self.dirs.len() + 1
    }

    /// Writes `records` as a run. It can be read after a [`flush`](Self::flush).
    pub fn write(&mut self, records: &mut dyn Sequence, runtime: &Runtime) -> Result<Run> {
        let most = records.most().bytes;
        let size = (most as f64 * self.last_ratio.unwrap_or(1.0)) as u64;
        let (volumes, mut chosen) = self.choose_dirs(most, size, &runtime.io)?;
        let turn = self.runs_written % chosen.len();
        chosen.rotate_left(turn);
        self.runs_written += 1;
        let has_ample_space = self.has_ample_space(&volumes, most);
        // Keys make pairs larger than their records, and the limit on disk space goes by the records.
        let is_too_large = self.meter.report().scratch_bytes_stored > self.in_output;
        let is_space_short = !has_ample_space || is_too_large;

        let stripes = self.stripes(&chosen, size, &runtime.io)?;
        let mut writer = RunWriter::new(&self.spec, self.plan, stripes.clone(), has_ample_space);
        let shared_plan = self.plan.for_regions_of_run();
        let count = shared_plan.regions(most, runtime.threads());
        let region_plan = shared_plan.for_one_of(count);
        let slices =
            if count > 1 { records.divide(count, region_plan.segment_size)? } else { None };
        let mut written = Vec::new();
        if let Some(slices) = slices {
            for region in
                self.write_regions(slices, region_plan, &stripes, is_space_short, runtime)?
            {
                for entry in region.entries {
                    writer.add(entry, self, &runtime.io)?;
                }
                self.batches.push(region.batches);
                written.push(region.bytes);
            }
        } else {
            drop(slices);
            let batches = self.take_batches(1)?.remove(0);
            let mut pages =
                PageWriter::new(self.plan, stripes.clone(), 0, self.expected(records), batches);
            let mut packer =
                self.packer.take().unwrap_or_else(|| Packer::new(&self.spec, self.plan));
            packer.share_with(runtime);
            packer.write(records, &mut pages, is_space_short, &mut |entry| {
                writer.add(entry, self, &runtime.io)
            })?;
            self.packer = Some(packer);
            written.push(0..pages.end());
            self.batches.push(pages.finish()?);
        }
        let run = writer.lies_in(&written).finish();
        self.count(&run);

        let end = written
            .last()
            .map_or(0, |bytes: &Range<u64>| bytes.end)
            .next_multiple_of(self.plan.page_size as u64);
        let shares = chosen.len() as u64;
        for (dir, (_, bytes)) in chosen.into_iter().zip(stripes.parts(0..end)) {
            self.dirs[dir].end = bytes.end;
            if volumes[dir].is_some_and(|volume| volume.is_ram) {
                self.count_ram(dir, run.size().stored / shares);
            }
        }
        Ok(run)
    }

    /// The volumes of all directories, and the numbers of those that get the next run. It takes `most`
    /// bytes if it does not shrink, and is expected to take `expected`.
    fn choose_dirs(
        &mut self,
        most: u64,
        expected: u64,
        io: &Io,
    ) -> Result<(Vec<Option<Volume>>, Vec<usize>)> {
        let volumes = self.volumes(io);
        // The last run's batches may have yet to take their room.
        let in_flight = (self.plan.batch_size * self.plan.depth) as u64;
        if let Some(chosen) = with_room(&volumes, most, in_flight) {
            return Ok((volumes, chosen));
        }
        self.flush()?;
        let volumes = self.volumes(io);
        let chosen = with_room(&volumes, most, 0)
            .or_else(|| with_room(&volumes, expected, 0))
            .unwrap_or_else(|| vec![roomiest(&volumes)]);
        Ok((volumes, chosen))
    }

    /// Whether all runs would fit however little they shrink, given that the next has `size` bytes.
    /// RAM is never ample, nor is a volume that the backend knows nothing of.
    fn has_ample_space(&self, volumes: &[Option<Volume>], size: u64) -> bool {
        let so_far = self.meter.report().scratch_bytes.saturating_add(size);
        let wanted = so_far.max(self.plan.input_size).saturating_mul(AMPLE_SPACE);
        volumes.iter().all(|volume| volume.is_some_and(|volume| !volume.is_ram))
            && with_room(volumes, wanted, 0).is_some()
    }

    /// Writes all `slices` at once, so that no thread waits for another. Each gets the room that it would need if it did not shrink.
    fn write_regions(
        &mut self,
        slices: Vec<Slice<'_>>,
        plan: WritePlan,
        stripes: &Stripes,
        is_space_short: bool,
        runtime: &Runtime,
    ) -> Result<Vec<Region>> {
        self.packer.iter_mut().for_each(Packer::free_memory);

        let mut tasks = Vec::new();
        let mut start = 0;
        for (batches, slice) in self.take_batches(slices.len())?.into_iter().zip(slices) {
            let pages =
                PageWriter::new(plan, stripes.clone(), start, self.expected(&*slice), batches);
            start += slice.most().bytes.next_multiple_of(plan.page_size as u64);
            tasks.push((slice, pages));
        }
        let spec = &self.spec;
        let write = |(mut slice, mut pages): (Slice<'_>, PageWriter)| {
            let start = pages.end();
            let mut entries = Vec::new();
            let mut note = |entry| {
                entries.push(entry);
                Ok(())
            };
            Packer::new(spec, plan).write(&mut *slice, &mut pages, is_space_short, &mut note)?;
            Ok(Region { bytes: start..pages.end(), entries, batches: pages.finish()? })
        };
        runtime.in_pool(|| parallel::map(tasks, write).collect())
    }

    /// The room on disk that is reserved for `records` ahead of need. What a run leaves of that may
    /// never be used, so the first compressed run gets none.
    fn expected(&self, records: &dyn Sequence) -> u64 {
        (records.most().bytes as f64 * self.last_ratio.unwrap_or(0.0)) as u64
    }

    /// Batches for `count` writers, which share the memory of all.
    fn take_batches(&mut self, count: usize) -> Result<Vec<Batches>> {
        if self.batches.len() != count {
            self.flush()?;
            self.batches.resize_with(count, Batches::default);
        }
        Ok(std::mem::take(&mut self.batches))
    }

    /// Waits until every run is written, and frees the memory of the batches.
    pub fn flush(&mut self) -> Result<()> {
        self.packer.iter_mut().for_each(Packer::free_memory);
        self.batches.iter_mut().try_for_each(Batches::drain)
    }

    /// Finds a place for the last page of `index`, which is full.
    pub(super) fn take_page(&mut self, index: &mut Index, io: &Io) -> Result<()> {
        if let Some(rest) = self.index_memory.checked_sub(PAGE_MEMORY) {
            self.index_memory = rest;
            index.keep_page();
            return Ok(());
        }
        let file = match self.index_file.take() {
            Some(file) => file,
            None => {
                IndexFile::new(io.create_scratch(&self.dirs[roomiest(&self.volumes(io))].path)?)
            }
        };
        index.store_page(self.index_file.insert(file))
    }

    fn volumes(&self, io: &Io) -> Vec<Option<Volume>> {
        self.dirs.iter().map(|dir| io.backend().volume(&dir.path)).collect()
    }

    /// The place of a run of about `size` bytes in the `chosen` directories.
    fn stripes(&mut self, chosen: &[usize], size: u64, io: &Io) -> Result<Stripes> {
        let mut files = Vec::new();
        for &number in chosen {
            let dir = &mut self.dirs[number];
            let file = dir.file.take().map_or_else(|| io.create_scratch(&dir.path), Ok)?;
            files.push((dir.file.insert(file).clone(), dir.end));
        }
        let even = size / (STRIPES_PER_DIRECTORY * chosen.len() as u64);
        let stripe_size = even.clamp(1, self.plan.request_size as u64);
        Ok(Stripes::new(files, stripe_size.next_multiple_of(self.plan.page_size as u64)))
    }

    fn count(&mut self, run: &Run) {
        let stored = run.size().stored;
        let mut report = self.meter.report();
        report.scratch_bytes += run.amount.bytes;
        report.scratch_bytes_stored += stored;
        self.in_output += run.stored_in_output();
        if stored > 0 {
            self.last_ratio = Some(stored as f64 / run.amount.bytes as f64);
        }
    }

    fn count_ram(&mut self, dir: usize, bytes: u64) {
        let Some(allowance) = self.ram_allowance else { return };
        self.ram_allowance = allowance.checked_sub(bytes);
        if self.ram_allowance.is_none() {
            self.meter.report().warnings.push(format!(
                "{}: this temp directory is RAM, so the sort used more memory than its budget; \
                 choose one on a disk",
                self.dirs[dir].path.display()
            ));
        }
    }
}

/// The first of the directories that have the most room.
fn roomiest(volumes: &[Option<Volume>]) -> usize {
    let room = |&dir: &usize| volumes[dir].map_or(u64::MAX, |volume| volume.free);
    (0..volumes.len()).rev().max_by_key(room).expect("there is a temp directory")
}

/// The directories that have room for their share of a run of `size` bytes, and for `margin` more.
/// The fullest are left out one by one, which may leave none.
fn with_room(volumes: &[Option<Volume>], size: u64, margin: u64) -> Option<Vec<usize>> {
    let mut chosen: Vec<usize> = (0..volumes.len()).collect();
    loop {
        let room = |dir: usize| {
            let Some(volume) = volumes[dir] else { return u64::MAX };
            let shares_it = |other: &&usize| volumes[**other].is_some_and(|v| v.id == volume.id);
            volume.free / chosen.iter().filter(shares_it).count() as u64
        };
        let fullest = chosen.iter().copied().min_by_key(|&dir| room(dir))?;
        let share = size / chosen.len() as u64;
        // A directory may get one stripe more than its share.
        if room(fullest) >= share.saturating_add(share / STRIPES_PER_DIRECTORY + margin) {
            return Some(chosen);
        }
        chosen.retain(|&dir| dir != fullest);
    }
}
