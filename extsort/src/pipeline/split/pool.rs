//! The pool of chunks. It keeps the one count of the split's memory:
//!
//! ```text
//! | the chunk that fills | the chunk that is sorted | its workspace | held runs |
//! ```
//!
//! Held runs get whatever the others leave, and are written to make way for them.

use super::chunk::Chunk;
use crate::io::Block;
use crate::plan::{ChunkPlan, SplitPlan};

#[derive(Default)]
pub struct ChunkPool {
    /// A chunk whose records have become a run, to be filled again.
    spare: Chunk,
    /// The run strategy's, kept from chunk to chunk.
    pub workspace: Block,
    /// The memory of the chunk that fills while another is sorted. 0 if the filler waits.
    lent: u64,
}

impl ChunkPool {
    /// The `next` chunk, if it may fill while `full` is sorted and runs of `held` bytes are in memory. It
    /// may have no capacity yet.
    pub fn lend(
        &mut self,
        plan: &SplitPlan,
        next: ChunkPlan,
        full: &Chunk,
        held: u64,
    ) -> Option<Chunk> {
        let needed = memory_of(plan, next);
        let mut chunk = self.take_spare();
        // A held chunk must take no more memory than it needs.
        if chunk.memory() == needed || chunk.memory() > needed && !next.is_held {
            chunk.reset(next.size);
        } else {
            chunk = Chunk::default();
        }
        let lent = needed.max(chunk.memory());
        let kept = self.workspace.len() as u64;
        let workspace = workspace_for(plan, full).max(kept);
        let beside_chunks = match plan.spills() {
            // Held runs make way for the workspace before it is touched.
            true => workspace.max(held + kept),
            // None need make way if the filler waits, even for a copy of the chunk.
            false => workspace + held + lent,
        };
        let fits = full.memory() + lent + beside_chunks <= plan.room;
        self.lent = if fits { lent } else { 0 };
        fits.then_some(chunk)
    }

    /// Notes that no chunk fills, and frees the spare one.
    pub fn lend_none(&mut self) {
        self.spare = Chunk::default();
        self.lent = 0;
    }

    /// Whether a chunk fills meanwhile.
    pub fn has_lent(&self) -> bool {
        self.lent > 0
    }

    pub fn give_back(&mut self, chunk: Chunk) {
        self.spare = chunk;
    }

    pub fn take_spare(&mut self) -> Chunk {
        std::mem::take(&mut self.spare)
    }

    /// Frees all that it keeps. Returns what held runs may then take beside the `next` chunk.
    pub fn clear_for(&mut self, plan: &SplitPlan, next: ChunkPlan) -> u64 {
        self.spare = Chunk::default();
        self.workspace = Block::default();
        plan.room.saturating_sub(memory_of(plan, next))
    }

    /// What held runs may take while `chunk` is sorted to join them, and while it is copied.
    pub fn room_beside(&self, plan: &SplitPlan, chunk: &Chunk) -> (u64, u64) {
        let sorting = self.lent + chunk.memory() + workspace_for(plan, chunk);
        // If the chunk becomes the run, the one after the next needs memory of its own.
        let afterwards = 2 * self.lent + chunk.memory();
        let copying = sorting + chunk.records().len() as u64;
        let left = |taken: u64| plan.room.saturating_sub(taken);
        (left(sorting.max(afterwards)), left(copying))
    }
}

fn memory_of(plan: &SplitPlan, chunk: ChunkPlan) -> u64 {
    (chunk.size + plan.chunk_slack) as u64
}

fn workspace_for(plan: &SplitPlan, chunk: &Chunk) -> u64 {
    plan.workspace_size(chunk.records().len())
}
