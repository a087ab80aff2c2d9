//! The operations. This is the only folder that joins the split, the merge and the sinks.

mod check;
mod cutter;
mod lookup;
mod open;
mod presorted;
mod scan;
mod sort;
mod sorted;
mod sorted_inputs;
mod space;

pub use check::{check, is_sorted};
pub use cutter::Cutter;
pub use lookup::{Probe, lookup};
pub use scan::Scan;
pub use sort::{Intake, Job, split};
