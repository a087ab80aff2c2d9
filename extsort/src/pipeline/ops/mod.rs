//! The operations. This is the only folder that joins the split, the merge and the sinks.

mod check;
mod describe;
mod iterators;
mod last_pass;
mod lookup;
mod open;
mod presorted;
mod push;
mod run_files;
mod scan;
mod sharder;
mod sort;
mod sorted_inputs;
mod space;

pub use check::{check, is_sorted};
pub use iterators::Splitters;
pub use lookup::{BoundKey, lookup};
pub use push::Intake;
pub use run_files::write_run_files;
pub use scan::Scan;
pub use sharder::Sharder;
pub use sort::Job;
