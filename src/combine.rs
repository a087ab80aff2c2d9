//! The fold that `combine` makes of a closure, for fixed-width records.

use std::sync::{Arc, OnceLock};

use extsort_core::{Accumulator, Fold, Format, Schema, Source};

use crate::{Error, Layout, Result};

/// Folds the second record into the first.
pub type AddRecord = Arc<dyn Fn(&mut [u8], &[u8]) -> Result<()> + Send + Sync>;

/// The error for a `combine` that would leave records out of order, in a way that varies with the budget.
#[cold]
pub fn changed_key() -> Error {
    Error::invalid_option(
        "`combine` changed the key of a record; leave the key as it is, and sort the totals again \
         if they need another order",
    )
}

/// The fold of one sort. It refuses a total whose key has changed.
///
/// That takes the layout, which a format may learn only from the inputs. So this stands in for the
/// sort's format too, and sees what that finds.
pub struct CombineRecords {
    format: Arc<dyn Format>,
    add: AddRecord,
    layout: OnceLock<Arc<dyn Layout>>,
}

impl CombineRecords {
    pub fn new(format: Arc<dyn Format>, add: AddRecord) -> Self {
        Self { format, add, layout: OnceLock::new() }
    }
}

impl Format for CombineRecords {
    fn open(&self, sources: &mut [Source<'_>]) -> Result<Schema> {
        let schema = self.format.open(sources)?;
        self.layout.get_or_init(|| schema.layout().clone());
        Ok(schema)
    }
}

impl Fold for CombineRecords {
    fn accumulator(&self) -> Box<dyn Accumulator> {
        let layout = self.layout.get().expect("a sort opens its format before it folds").clone();
        Box::new(RecordAccumulator { add: self.add.clone(), layout })
    }

    fn is_associative(&self) -> bool {
        true
    }
}

/// It needs no state, since the total is in the group's first record.
struct RecordAccumulator {
    add: AddRecord,
    layout: Arc<dyn Layout>,
}

impl Accumulator for RecordAccumulator {
    fn add(&mut self, first: &mut [u8], next: &[u8]) -> Result<()> {
        (self.add)(first, next)?;
        if self.layout.compare(first, next).is_eq() { Ok(()) } else { Err(changed_key()) }
    }
}
