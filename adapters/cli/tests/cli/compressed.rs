//! Compressed inputs and outputs, against the usual programs.

use crate::harness::{Dir, Random};

const COMPRESSORS: [&str; 4] = ["gzip", "zstd", "xz -1", "bzip2"];

/// Holds some blocks' worth of lines as `in`, and returns them sorted.
fn with_lines() -> (Dir, Vec<u8>) {
    let (dir, mut random) = (Dir::new(), Random(4));
    let mut lines: Vec<_> =
        (0..60_000).map(|_| format!("line {}\n", random.below(1 << 30))).collect();
    dir.write("in", lines.concat());
    lines.sort();
    (dir, lines.concat().into())
}

#[test]
fn inputs_are_known_by_their_magic_in_files_and_pipes() {
    let (dir, sorted) = with_lines();
    for compress in COMPRESSORS {
        dir.ok(&format!("(head -n 100 in | {compress}; tail -n +101 in | {compress}) > packed"));
        dir.gives("extsort sort packed", &sorted);
        dir.gives("cat packed | extsort sort --format lines", &sorted);
    }
}

#[test]
fn an_input_that_is_cut_off_or_damaged_gives_no_output() {
    let (dir, _) = with_lines();
    for compress in COMPRESSORS.into_iter().chain(["extsort sort --output-codec gzip"]) {
        let packed = dir.ok(&format!("{compress} < in"));
        let mut damaged = packed.clone();
        damaged[packed.len() / 2] ^= 0x10;
        // BGZF ends with a block of 28 bytes.
        let cuts = [packed.len() / 2, packed.len() - 1, packed.len() - 28];
        for bytes in cuts.map(|size| &packed[..size]).into_iter().chain([&damaged[..]]) {
            dir.write("packed", bytes);
            dir.fails(
                "extsort sort --format lines packed -o out",
                &["packed: its", "cut off or damaged"],
            );
            dir.assert_only(&["in", "packed"]);
        }
    }
}

#[test]
fn an_input_that_is_cut_off_within_its_signature_is_known_by_its_name() {
    let (dir, _) = with_lines();
    for (name, start) in [("a.gz", &b""[..]), ("a.gz", b"\x1F\x8B"), ("a.txt.bz2", b"BZh91AY&S")] {
        dir.write(name, start);
        dir.fails(&format!("extsort sort in {name} -o out"), &[name, "cut off"]);
    }
    // A browser may have decompressed it.
    dir.write("a.gz", b"b\na\n");
    dir.gives("extsort sort a.gz", b"a\nb\n");
}

#[test]
fn the_name_of_an_output_says_how_it_is_compressed() {
    let (dir, sorted) = with_lines();
    for (name, decompress) in [("out.gz", "gzip -dc"), ("out.zst", "zstd -dc")] {
        dir.gives(&format!("extsort sort in -o {name} --threads 1; {decompress} {name}"), &sorted);
        let again =
            format!("extsort sort {name} -o {name} --threads 3 --chunk-size 100kB; cat {name}");
        dir.gives(&again, &dir.read(name));
        dir.gives(&format!("extsort sort /dev/null -o {name}; {decompress} {name}"), b"");
    }
    dir.gives("extsort sort in -o out.gz --output-codec none; cat out.gz", &sorted);
    dir.gives(
        "extsort sort in --parts 3 --output-codec zstd -o parts; zstd -dc parts/*.zst",
        &sorted,
    );
    dir.gives("extsort merge parts/*", &sorted);
    dir.fails("extsort sort in -o out.xz", &["only with gzip or zstd"]);
}

#[test]
fn gzip_is_written_as_bgzf() {
    let (dir, _) = with_lines();
    let mut rest = &dir.ok("extsort sort in --output-codec gzip")[..];
    let mut sizes = Vec::new();
    while !rest.is_empty() {
        assert_eq!((&rest[..4], &rest[10..16]), (&b"\x1F\x8B\x08\x04"[..], &b"\x06\0BC\x02\0"[..]));
        sizes.push(usize::from(u16::from_le_bytes([rest[16], rest[17]])) + 1);
        rest = &rest[sizes[sizes.len() - 1]..];
    }
    assert!(sizes.len() > 10 && sizes.ends_with(&[28]), "{sizes:?}");
}

#[test]
fn an_output_that_replaces_a_compressed_input_stays_compressed() {
    let (dir, sorted) = with_lines();
    dir.gives("gzip < in > data; extsort sort data -o data; gzip -dc < data", &sorted);
    dir.fails("xz -1 < in > data; extsort sort data -o data", &["only with gzip or zstd"]);
    dir.gives("xz -dc < data", &dir.read("in"));
}

#[test]
fn every_format_that_comes_from_a_pipe_may_be_compressed() {
    let (dir, sorted) = Dir::with_records(1000);
    dir.gives(
        "gzip -k in; extsort sort --format gensort in.gz -o out.gz; gzip -dc out.gz",
        &sorted,
    );
    dir.gives(
        "printf 'a,n\\nx,10\\ny,9\\n' | zstd > t.csv.zst; extsort sort t.csv.zst -k n",
        b"a,n\ny,9\nx,10\n",
    );
    let mut bytes = dir.read("in.gz");
    bytes.sort();
    dir.gives("extsort sort --format raw --record-size 1 in.gz", &bytes);
}

#[test]
fn a_window_comes_out_of_the_budget() {
    let (dir, sorted) = with_lines();
    dir.ok("zstd --long=26 < in > packed");
    dir.fails("extsort sort packed -S 32M", &["the minimum for this job"]);
    dir.gives("extsort sort packed -S 128M", &sorted);
    dir.fails("(echo a | zstd; cat packed) | extsort sort", &["needs more memory than its start"]);
}
