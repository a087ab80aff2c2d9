//! `docs/guarantees.md` states the limits that the code has.

use extsort::limits;

const MANUAL: &str = include_str!("../../docs/guarantees.md");

#[test]
fn the_stated_limits_are_the_constants() {
    let rows = [
        ("MAX_RECORD_SIZE", format!("{} MiB", limits::MAX_RECORD_SIZE >> 20)),
        ("MAX_KEY_SIZE", format!("{} MiB", limits::MAX_KEY_SIZE >> 20)),
        ("MAX_HEADER_SIZE", format!("{} MiB", limits::MAX_HEADER_SIZE >> 20)),
        ("MAX_LINE_WIDTH", format!("{} MiB", limits::MAX_LINE_WIDTH >> 20)),
        ("MAX_LAYOUT_FILE_SIZE", format!("{} KiB", limits::MAX_LAYOUT_FILE_SIZE >> 10)),
        ("MAX_FIELDS", limits::MAX_FIELDS.to_string()),
        ("MAX_DIGITS", limits::MAX_DIGITS.to_string()),
        ("MAX_NESTING", limits::MAX_NESTING.to_string()),
    ];
    for (constant, value) in rows {
        assert!(MANUAL.contains(&format!("| {value} | `{constant}` |")), "{constant} is {value}");
    }
}
