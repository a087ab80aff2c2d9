//! The operations. This is the only folder that joins the split, the merge and the sinks.

mod check;
mod cutter;
mod describe;
mod last_pass;
mod lookup;
mod open;
mod parts;
mod presorted;
mod push;
mod run_files;
mod scan;
mod sort;
mod sorted_inputs;
mod space;

pub use check::{check, is_sorted};
pub use cutter::Cutter;
pub use lookup::{BoundKey, lookup};
pub use parts::Splitters;
pub use push::Intake;
pub use run_files::split;
pub use scan::Scan;
pub use sort::Job;
