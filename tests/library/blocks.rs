//! Records that go in and come out many at a time, and files that the caller fills.

use std::io::Write;
use std::sync::Arc;

use extsort::backend::{Fault, Faulty, Memory};
use extsort::formats::{FileFormat, FormatKind};
use extsort::{CancelToken, Error, part_names, printable};

use crate::support::*;

#[test]
fn blocks_and_single_records_mix_in_their_order() {
    let disk = Memory::new();
    let records: Vec<[u32; 2]> = (0..100_000).map(|n| [n * 7919 % 1000, n]).collect();
    let mut expected = records.clone();
    expected.sort_by_key(|record| record[0]);
    on_both_paths(&disk, size_of_val(&records[..]), |sorter| {
        let mut pusher = sorter.by_key(|record: &[u32; 2]| record[0]).start().unwrap();
        for piece in records.chunks(30_001) {
            pusher.push(piece[0]).unwrap();
            pusher.push_block(&[]).unwrap();
            pusher.push_block(&piece[1..]).unwrap();
        }
        let mut sorted = pusher.finish().unwrap().into_iter();
        let mut found = Vec::new();
        while let Some(record) = sorted.next() {
            found.push(record.unwrap());
            found.extend(sorted.next_block().transpose().unwrap().unwrap_or_default());
        }
        assert!(sorted.next_block().is_none());
        assert_same(bytes_of(&found), bytes_of(&expected));
        sorted.finish().unwrap()
    });
}

#[test]
fn a_block_with_a_partial_record_is_refused_and_the_sort_goes_on() {
    let sort = sorter(&Memory::new()).format(FileFormat::new().record_size(2));
    let mut pusher = sort.start().unwrap();
    assert_fails!(pusher.push_block(b"c3d"), Error::InvalidOption { .. });
    pusher.push_block(b"b2a1").unwrap();
    assert_eq!(pusher.finish().unwrap().into_iter().next_block().unwrap().unwrap(), b"a1b2");
}

#[test]
fn an_error_is_the_last_block() {
    let mut sorted = sorter(&Memory::new()).records::<u8>().sort(["absent"]).into_iter();
    assert_fails!(sorted.next_block().unwrap(), Error::Io { .. });
    assert!(sorted.next_block().is_none());
    assert!(sorted.into_report().is_none());
}

#[test]
fn a_cancelled_iterator_still_has_its_report() {
    let token = CancelToken::new();
    let sort = sorter(&Memory::new()).cancel_token(token.clone()).records::<u8>();
    let mut sorted = sort.sort_iter([2, 1]).into_iter();
    token.cancel();
    assert_fails!(sorted.next_block().unwrap(), Error::Cancelled);
    assert_eq!(sorted.into_report().unwrap().records, 2);
}

#[test]
fn a_scan_gives_the_valid_records_in_their_order_and_refuses_lines() {
    let disk = disk_with("title\n2\n1\n");
    disk.insert("bad", "title\n?\n");
    let text = FileFormat::new().kind(FormatKind::Text).header(1).key("0:dec1");
    let sort = sorter(&disk).format(text);
    let scan = sort.scan(["in", "in"]).unwrap();
    assert_eq!(scan.layout().record_size(), 2);
    let mut found = Vec::new();
    scan.for_each_block(|block| found.write_all(block).map_err(Error::other)).unwrap();
    assert_eq!(found, b"2\n1\n2\n1\n");
    let scanned = sort.scan(["bad"]).and_then(|scan| scan.for_each_block(|_| Ok(())));
    assert_fails!(scanned, Error::InvalidInput { .. });
    let lines = sorter(&disk).format(FileFormat::new().kind(FormatKind::Lines));
    assert_fails!(lines.scan(["in"]), Error::InvalidOption { .. });
}

#[test]
fn an_output_file_appears_at_its_commit_whatever_its_size() {
    for size in [0, 1, 2 << 20, (4 << 20) + 5] {
        let disk = Memory::new().alignment(4096);
        disk.insert("out", "old");
        let bytes: Vec<u8> = (0..size).map(|n| (n % 251) as u8).collect();
        let mut output = sorter(&disk).create_output("out").unwrap();
        bytes.chunks(70_001).for_each(|piece| output.write_all(piece).unwrap());
        assert_eq!(disk.get("out").unwrap(), b"old");
        output.commit().unwrap();
        assert_same(disk.get("out").unwrap(), bytes);
    }
}

#[test]
fn an_output_file_that_failed_or_is_cancelled_cannot_be_committed() {
    let disk = disk_with("old");
    let bytes = vec![7; 5 << 20];
    let mut failed_writes = 0;
    for call in 1.. {
        let faulty = Faulty::new(Arc::new(disk.clone())).inject(call, Fault::NoSpace);
        let failing = sorter(&disk).backend(Arc::new(faulty));
        let Ok(mut output) = failing.create_output("in") else { continue };
        failed_writes += usize::from(output.write_all(&bytes).is_err());
        if output.commit().is_ok() {
            break;
        }
        assert_eq!(disk.get("in").unwrap(), b"old");
    }
    assert!(failed_writes > 0);
    assert_same(disk.get("in").unwrap(), &bytes);

    let token = CancelToken::new();
    let output = sorter(&disk).cancel_token(token.clone()).create_output("in").unwrap();
    token.cancel();
    assert_fails!(output.commit(), Error::Cancelled);
    assert_same(disk.get("in").unwrap(), &bytes);
}

#[test]
fn names_for_parts_and_for_a_terminal() {
    assert_eq!(part_names(2).unwrap(), ["part-00000", "part-00001"]);
    assert_fails!(part_names(0), Error::InvalidOption { .. });
    assert_eq!(printable("é\n\u{202E}"), r"é\n\u{202e}");
}
