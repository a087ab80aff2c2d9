//! Checksums are not verified in a build for fuzzing, so this reaches what lies behind them.

#![no_main]

use std::sync::Arc;

use extsort::Sorter;
use extsort::backend::Memory;
use extsort::sorted_file::FileCursor;

fn count(mut cursor: FileCursor) -> Option<u64> {
    let mut count = 0;
    while cursor.next().ok()?.is_some() {
        count += 1;
    }
    Some(count)
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let disk = Memory::new();
    let sorter =
        Sorter::new().backend(Arc::new(disk.clone())).memory(8 << 20).threads(1).temp_dir("tmp");
    let mut sound = sorter.create_sorted_file("file").unwrap();
    (0..24_u8).try_for_each(|n| sound.push(vec![n; 1 + 50 * usize::from(n)], [n; 1500])).unwrap();
    sound.commit().unwrap();

    // Each three bytes say where another byte goes: near the start, near the end, or anywhere.
    let mut file = disk.get("file").unwrap();
    for &[high, low, byte] in bytes.as_chunks().0 {
        let place = usize::from(u16::from_be_bytes([high, low]));
        let place = if high < 8 {
            file.len() - 1 - place
        } else {
            place.saturating_sub(8 << 8) % file.len()
        };
        file[place] = byte;
    }
    disk.insert("file", file);
    let Ok(file) = sorter.open_sorted_file("file") else { return };
    assert!(count(file.cursor()).is_none_or(|count| count == file.len()));
    count(file.range([3]..[9]));
    count(file.range([23]..));
    let _ = sorter.pairs().merge_sorted([&file, &file]).write_sorted_file("out");
});
