//! The plan of writing: batches of records, on their way to scratch or to a sink.

use super::PlanInput;
use super::budget::{
    BATCH_PER_THREAD, BATCHES_PER_DISK, BATCHES_PER_REGION, BATCHES_SHARE, BLOCKS_PER_THREAD,
    BYTES_PER_HANDLE, COMPRESSION_BATCHES, ENCODER_BATCHES, FEW_RUNS_SHARE, INDEX_SHARE,
    INDEX_SHARE_OF_STREAM, LARGE_REQUEST, LARGE_SEGMENT, MANY_BATCHES_SHARE, MOST_SEGMENTS_PER_RUN,
    PAGE, PAIRS_WRITER_DEPTH, RANGE_BATCH, RANGE_DEPTH, RESERVATION, RUN_IN_TABLE, RUN_SHARE,
    SEGMENT_SHARE, SEGMENTS_PER_RUN, SMALLEST, TABLE_SHARE, WRITER_DEPTH,
};

#[derive(Clone, Copy, Debug)]
pub struct WritePlan {
    /// The records that the threads gather or merge at once.
    pub batch_size: usize,
    /// The records in a block for the caller. It divides `batch_size`.
    pub block_size: usize,
    /// The records under one checksum.
    pub segment_size: usize,
    /// The batches that may be in memory at once.
    pub depth: usize,
    /// The largest write: whole pages.
    pub request_size: usize,
    /// What the offsets of writes are multiples of.
    pub page_size: usize,
    /// What the backend needs the size of a file's last write to be a multiple of.
    pub alignment: usize,
    pub compresses: bool,
    /// The least room on disk that is reserved at once.
    pub reservation: u64,
    /// The bytes in all inputs. 0 if that is not known.
    pub input_size: u64,
    /// What the indexes of runs may keep in memory. It is a part of the table of runs.
    pub index_memory: usize,
    record_size: usize,
    has_pairs: bool,
    /// The smallest batch of a region.
    region_batch: u64,
}

impl WritePlan {
    pub(super) fn new(request: &PlanInput<'_>, scale: u64, threads: u64) -> Option<Self> {
        let tuning = &request.tuning;
        let has_pairs = request.pair_cap.is_some();
        let depth = tuning.writer_depth.unwrap_or(if has_pairs {
            PAIRS_WRITER_DEPTH
        } else {
            WRITER_DEPTH
        });
        let for_regions = threads.checked_mul(RANGE_DEPTH as u64 * RANGE_BATCH)?;
        let for_disks = (request.temp_dirs as u64).saturating_sub(1) * BATCHES_PER_DISK;
        let memory =
            for_regions.max(for_disks).clamp(scale / BATCHES_SHARE, scale / MANY_BATCHES_SHARE);
        let affordable = memory / batches(request, depth)?;
        let batch = affordable.min(threads.checked_mul(BATCH_PER_THREAD)?).max(SMALLEST);
        let write_size = tuning.write_size.unwrap_or(batch.min(LARGE_REQUEST));

        let block_records = tuning.block_records.map_or(u64::MAX, |records| records as u64);
        let block_cap = block_records.saturating_mul(request.record_size as u64);
        let block_size = request.whole_records(write_size).min(block_cap);
        let batch_size = (batch / block_size).clamp(1, BLOCKS_PER_THREAD * threads) * block_size;
        // Only a walk through pairs would find where they end, so a batch of them is one block.
        let growth = request.pair_cap.map_or(1, |cap| cap.growth() as u64);
        let batch_size = batch_size.max(request.largest_pair().checked_mul(growth)?);
        let block_size = if has_pairs { batch_size } else { block_size };

        let run_size = tuning.chunk_size.unwrap_or(scale / RUN_SHARE).max(1);
        let runs = request.input_size.unwrap_or(0) / run_size;
        let share = SEGMENT_SHARE.max(runs.saturating_mul(SEGMENTS_PER_RUN));
        let segment = (scale / share).clamp(SMALLEST, LARGE_SEGMENT);
        let for_reads = tuning.read_size.unwrap_or(u64::MAX).max(run_size / MOST_SEGMENTS_PER_RUN);
        let segment = segment.min(for_reads);
        let table_size = scale / TABLE_SHARE;
        let index_memory = match request.input_size {
            None => table_size / INDEX_SHARE_OF_STREAM,
            Some(_) if runs.saturating_mul(RUN_IN_TABLE) > table_size / FEW_RUNS_SHARE => 0,
            Some(_) => table_size / INDEX_SHARE,
        };
        let alignment = request.backend.alignment();
        let page_size = alignment.max(PAGE);
        Some(Self {
            batch_size: usize::try_from(batch_size).ok()?,
            block_size: block_size as usize,
            segment_size: request.whole_records(segment) as usize,
            depth,
            request_size: usize::try_from(write_size).ok()?.checked_next_multiple_of(page_size)?,
            page_size,
            alignment,
            compresses: request.compresses,
            reservation: RESERVATION,
            index_memory: usize::try_from(index_memory).ok()?,
            input_size: request.input_size.unwrap_or(0),
            record_size: request.record_size,
            region_batch: tuning.write_size.unwrap_or(RANGE_BATCH).max(request.record_size as u64),
            has_pairs,
        })
    }

    /// The memory of all batches. Each has room for the unfinished page of the one before, and ends
    /// on a page of its own.
    pub(super) fn memory(&self, request: &PlanInput<'_>) -> Option<u64> {
        let batch = (self.batch_size as u64).checked_add(2 * self.page_size as u64)?;
        batches(request, self.depth)?.checked_mul(batch)
    }

    /// The most regions that can share the memory of the batches.
    pub(super) fn most_regions(&self) -> u64 {
        (self.batch_size * self.depth / self.depth.min(RANGE_DEPTH)) as u64 / self.region_batch
    }

    /// The most regions whose batches each have room for a record of this size.
    pub(super) fn most_regions_with(&self, record: u64) -> u64 {
        self.batch_size as u64 / record.next_multiple_of(self.record_size as u64).max(1)
    }

    /// The regions that a sorted chunk of `bytes` is worth writing as, on so many `threads`.
    pub fn regions(&self, bytes: u64, threads: usize) -> usize {
        let worthwhile = bytes / BATCHES_PER_REGION / self.region_batch;
        worthwhile.min(self.most_regions()).clamp(1, threads as u64) as usize
    }

    /// The plan for one of `ranges` that are written at once.
    pub fn for_one_of(self, ranges: usize) -> Self {
        let memory = self.batch_size * self.depth / ranges;
        let fewest = self.depth.min(RANGE_DEPTH);
        let depth = (memory / self.request_size).clamp(fewest, self.depth);
        let batch_size = (memory / depth / self.record_size).max(1) * self.record_size;
        let segment_size = self.segment_size.min(batch_size);
        Self {
            batch_size,
            depth,
            segment_size,
            reservation: self.reservation / ranges as u64,
            ..self
        }
    }

    /// The plan whose batches the regions of a run share. They are compressed a segment at a time, and
    /// so have the batches of compression too.
    pub fn for_regions_of_run(self) -> Self {
        let more = if self.compresses { COMPRESSION_BATCHES as usize } else { 0 };
        Self { depth: self.depth + more, ..self }
    }

    /// The most records that are merged into `size` bytes of a batch at once.
    pub fn records_in(&self, size: usize) -> u64 {
        match self.has_pairs {
            true => (size as u64).div_ceil(BYTES_PER_HANDLE),
            false => (size / self.record_size) as u64,
        }
    }

    /// The size of a batch for a stream of at most `bytes`.
    pub fn batch_for(&self, bytes: u64) -> usize {
        bytes.clamp(self.record_size as u64, self.batch_size as u64) as usize
    }
}

/// The writer's batches, and those of compression, of a fold, of handles, of an encoder and of a container.
fn batches(request: &PlanInput<'_>, depth: usize) -> Option<u64> {
    let compression = if request.compresses { COMPRESSION_BATCHES } else { 0 };
    let handles = u64::from(request.pair_cap.is_some());
    let encoding = if request.encoder.is_some() { ENCODER_BATCHES } else { 0 };
    let container = u64::from(request.container.is_some());
    let others = compression + u64::from(request.folds) + handles + encoding + container;
    (depth as u64).checked_add(others)
}
