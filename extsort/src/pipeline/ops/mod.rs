//! The operations. This is the only folder that joins the split, the merge and the sinks.

mod check;
mod lookup;
mod open;
mod presorted;
mod sort;
mod sorted;
mod sorted_inputs;
mod space;

pub use check::{check, is_sorted};
pub use lookup::{Probe, lookup};
pub use sort::{Intake, Job, split};
