//! The merge strategies, which join sorted runs.

mod loser_tree;
mod priority_queue;
mod tournament;

pub use loser_tree::LoserTree;
pub use priority_queue::PriorityQueue;
