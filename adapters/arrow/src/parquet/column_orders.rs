//! States the order of floats in a footer as all readers know it.
//!
//! arrow-rs always names the total order of IEEE 754, which is new to Parquet, and pyarrow then ignores the
//! statistics. They hold under the usual order too: both leave NaN out, and a reader of the usual one lets
//! either zero stand for both.

/// An order in Thrift's compact protocol: the id of a field, an empty struct, and the end of a union.
const USUAL_ORDER: [u8; 3] = [0x1C, 0, 0];
const TOTAL_ORDER: [u8; 3] = [0x2C, 0, 0];

/// The orders are the last field of the footer. Then come its end, its size and the magic.
const AFTER_ORDERS: usize = 1 + 4 + 4;

/// The bytes from the orders of so many `columns` to the end of the file.
pub fn tail_size(columns: usize) -> usize {
    columns * USUAL_ORDER.len() + AFTER_ORDERS
}

/// Changes the [tail](tail_size) of a file, if it is as expected.
pub fn make_usual(tail: &mut [u8]) {
    let end = tail.len().saturating_sub(AFTER_ORDERS);
    let (orders, _) = tail[..end].as_chunks_mut();
    if orders.iter().all(|order| [USUAL_ORDER, TOTAL_ORDER].contains(order)) {
        orders.fill(USUAL_ORDER);
    }
}
