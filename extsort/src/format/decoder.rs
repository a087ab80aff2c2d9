//! Decoders: how records of varying length get from a file into the engine.

use std::sync::Arc;

use crate::pairs::PairBatch;

/// Finds the records in the bytes of a file, and turns each into a pair of a key and a value. Keys
/// order as their bytes do.
///
/// The engine reads the input, and calls [`whole_records`](Self::whole_records) on one thread to
/// cut it into pieces. All threads then [`decode`](Self::decode) pieces at once.
///
/// The value of a pair is what goes to the output, unless the format has an
/// [`Encoder`](crate::Encoder). Input that is in order is written only once if the values are whole
/// records that decode to the same pairs again. The engine tries that on a sample. If it holds there
/// and not for others, the sort may fail.
pub trait Decoder: Send + Sync {
    /// The size of all whole records at the start of `bytes`, which start with a record. If `is_last`,
    /// the input ends with them, and any bytes that are left out are an error.
    ///
    /// This is the only work that threads cannot share, so it should look at as little as it can.
    fn whole_records(&self, bytes: &[u8], is_last: bool) -> usize;

    /// Adds the pair of the first of `records` to `out`. It may go on with the next ones, until `out`
    /// [is full](PairBatch::is_full). Returns the size of the records that it has taken.
    ///
    /// `records` are whole, and there is one at least. An error is the cause why the next record has
    /// no pair. The engine adds the file and [the record](Self::name_record).
    fn decode(&self, records: &[u8], out: &mut PairBatch) -> Result<usize, String>;

    /// What messages call the record that has this `number` in its input, from 0.
    fn name_record(&self, number: u64) -> String {
        format!("record {}", number + 1)
    }

    /// Why the record with this `start` may go on and on, such as a quote that is not closed. It is
    /// asked for the error, once a record has outgrown the budget.
    fn explain_long_record(&self, _start: &[u8]) -> Option<String> {
        None
    }

    /// A byte that ends every record and is nowhere else, as the LF of lines. With one, a record can
    /// be found from anywhere in a file, and the error for one that is too long states its size.
    fn terminator(&self) -> Option<u8> {
        None
    }

    /// Whether each key is the start of its record, and the value only the rest. The output then gets
    /// both, and the key takes no memory of its own.
    fn key_starts_record(&self) -> bool {
        false
    }

    /// Whether each key ends with the start of its record, as [`PairBatch::push_overlapping`] makes
    /// it. A record that breaks ties by its own bytes is then stored once.
    fn key_overlaps_record(&self) -> bool {
        false
    }

    /// Whether each value is its record, unchanged, so that an output can be an input again. Only then
    /// can a sort be split into run files.
    fn keeps_records(&self) -> bool {
        true
    }

    /// The most bytes by which a key and its value exceed their record. Buffers have room for the
    /// largest record and so much. With `None`, the two may be twice as large as the largest record.
    fn largest_key(&self) -> Option<usize> {
        None
    }

    /// The key of pairs that are no records, such as comments, if there may be any. A limit does not
    /// count them.
    fn uncounted_key(&self) -> Option<&[u8]> {
        None
    }

    /// The bytes that a call of [`decode`](Self::decode) allocates, besides its pairs. They come out
    /// of the budget, once for each thread.
    fn thread_memory(&self) -> usize {
        0
    }

    /// The decoder whose order a reversed sort turns round, if that is not this one. See
    /// [`Layout::for_reverse`](crate::Layout::for_reverse).
    fn for_reverse(&self) -> Option<Arc<dyn Decoder>> {
        None
    }
}
