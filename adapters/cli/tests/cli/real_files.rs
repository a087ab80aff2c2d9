//! Files as scientists and mainframes write them, and the options that they need.

use crate::formats::with_fixtures;
use crate::harness::{Dir, SPILLING, backends, sorted_by};

#[test]
fn numbers_as_text_sort_by_value_and_blanks_where_they_are_told() {
    let dir = Dir::new();
    let numbers = "printf '%6.2f\\n' 12.5 -3.25 7 | extsort sort --format text -k 0:num6";
    assert_eq!(dir.text(numbers), " -3.25\n  7.00\n 12.50\n");

    dir.write("in", "a 12\nb   \nc -3\n");
    let sort = "extsort sort in --format text -k 1:dec3";
    dir.fails(sort, &["line 2", ":nulls-last"]);
    assert_eq!(dir.text(&format!("{sort}:nulls-last")), "c -3\na 12\nb   \n");
    assert_eq!(dir.text(&format!("{sort}:nulls-last -r")), "a 12\nc -3\nb   \n");

    dir.write("in", [3.0, f64::NAN, 9.0, f64::NAN, 7.0].map(f64::to_le_bytes).concat());
    let best = "extsort sort in --record-size 8 -k 0:f64:desc:nulls-last --limit 2";
    dir.gives(best, &[9.0, 7.0].map(f64::to_le_bytes).concat());
}

#[test]
fn cobol_s_signs_and_widths_sort_by_value() {
    let dir = Dir::new();
    let widest = |digit: u8, sign: u8| [&[0; 18][..], &[digit, sign]].concat();
    let cases: [(&str, &[u8], &[u8]); _] = [
        ("zoned4", b"001r", b"0005"),
        ("zoned3", b"\x60\xF1\xF2", b"\x4E\xF0\xF5"),
        ("zoned3", b"\xF1\xF2\x60", b"\xF0\xF5\x4E"),
        ("zoned3", b"\xD0\xF1\xF2", b"\xC0\xF0\xF5"),
        ("packed20", &widest(0x01, 0x2D), &widest(0x00, 0x5C)),
        ("i24be", b"\xFF\xFF\xF4", b"\0\0\x05"),
        ("i72be", &[0xFF; 9], &[1; 9]),
        ("i96", &[0xFF; 12], &[1; 12]),
    ];
    for (kind, low, high) in cases {
        dir.write("in", [high, low].concat());
        let sort = format!("extsort sort in --record-size {} -k 0:{kind}", low.len());
        dir.gives(&sort, &[low, high].concat());
    }
    dir.gives("printf a0005a001r | extsort sort --record-size 5 --sum 1:zoned4", b"a000w");
}

#[test]
fn a_trailer_ends_every_kind_of_output() {
    let (dir, sorted) = Dir::with_records(5000);
    dir.ok("{ printf HEAD; cat in; printf TRAILER; } > framed");
    let framed = |records: &[u8]| [b"HEAD", records, b"TRAILER"].concat();
    let layout = "--record-size 100 -k 0:bytes10 --header 4 --trailer 7 -S 16M --chunk-size 100kB";
    for backend in backends() {
        let sort = format!("extsort sort {layout} --backend {backend}");
        dir.gives(&format!("cp framed out; {sort} out -o out; cat out"), &framed(&sorted));
    }
    let sort = format!("extsort sort -q {layout}");
    let merge = format!("extsort merge -q {layout}");
    for input in ["framed", "< framed", "out", "< out"] {
        dir.gives(&format!("{sort} {input}"), &framed(&sorted));
        dir.gives(&format!("{sort} {input} --limit 2 -o few; cat few"), &framed(&sorted[..200]));
    }
    // Input that is in order at first goes to an output that is then abandoned.
    dir.write("half", framed(&[&sorted[250_000..], &sorted[..250_000]].concat()));
    dir.gives(&format!("{sort} -o again < half; cat again"), &framed(&sorted));
    for output in ["", "-o few; cat few"] {
        dir.gives(&format!("{merge} - --limit 2 < out {output}"), &framed(&sorted[..200]));
        dir.gives(&format!("{merge} - --limit 0 < out {output}"), &framed(b""));
    }
    let halves = [framed(&sorted[..250_000]), framed(&sorted[250_000..])].concat();
    dir.gives(&format!("{merge} - --parts 2 -o parts < out; cat parts/*"), &halves);
    dir.gives(&format!("{merge} parts/*"), &framed(&sorted));
    dir.ok(&format!("extsort check -q {layout} parts/*"));
}

#[test]
fn las_and_fits_go_to_a_stream_only_with_a_true_header() {
    let dir = with_fixtures();
    for rest in
        ["science/new.las -k x", "science/old.las science/old.las", "science/plain.fits --limit 2"]
    {
        dir.ok(&format!("extsort sort {rest} -o out; extsort sort {rest} | cmp - out"));
    }
    for rest in ["science/old.las --limit 2", "science/old.las -u", "science/heap.fits -k n"] {
        dir.fails(&format!("extsort sort {rest}"), &["write to a regular file"]);
    }
    dir.ok("extsort sort science/new.las -k y -o out; extsort merge -k y - < out | cmp - out");
}

#[test]
fn keep_last_keeps_the_latest_record_of_each_key() {
    let (dir, _) = Dir::with_records(5000);
    let sorted = sorted_by(&dir.read("in"), 100, |record| record[0]);
    let records: Vec<_> = sorted.chunks(100).collect();
    let groups = || records.chunk_by(|a, b| a[0] == b[0]);
    let firsts: Vec<_> = groups().map(|group| group[0]).collect();
    let mut lasts: Vec<_> = groups().map(|group| group[group.len() - 1]).collect();
    let sort = format!("{SPILLING} in -k 0:u8 -u --keep");
    dir.gives(&format!("{sort} first"), &firsts.concat());
    dir.gives(&format!("{sort} last"), &lasts.concat());
    lasts.reverse();
    dir.gives(&format!("{sort} LAST -r --limit 5"), &lasts[..5].concat());

    let sum = "printf a1xb2ya3z | extsort sort --record-size 3 -k 0:u8 --sum 1:dec1 --keep last";
    assert_eq!(dir.text(sum), "a4zb2y");
    dir.fails(&format!("{SPILLING} in --keep last"), &["unique, count or sum"]);
}

#[test]
fn files_from_adds_inputs_however_the_list_was_saved() {
    let dir = Dir::new();
    dir.ok(r"printf a1 > one; printf a2 > ' two '; printf a3 > -r");
    let layout = "--record-size 2 -k 0:u8";
    for list in ["-r\n  \n two \n", "\u{FEFF}-r\r\n\r\n two \r\n\x1A", "-r\n two "] {
        dir.write("list", list);
        assert_eq!(dir.text(&format!("extsort sort {layout} --files-from list one")), "a1a3a2");
        assert_eq!(dir.text(&format!("cat list | extsort merge {layout} --files-from -")), "a3a2");
        dir.ok(&format!("extsort check -q {layout} --files-from list"));
    }
    let sort = format!("extsort sort {layout} --files-from");
    dir.fails(&format!("{sort} /dev/null"), &["names no file"]);
    dir.fails(&format!(r"printf 'one\0one\0' | {sort} -"), &["line 1", "NUL"]);
    dir.fails(&format!("echo one | {sort} - -"), &["only once"]);
    dir.fails(&format!("{sort} list --stats list"), &["a file of its own"]);
    dir.fails(&format!("{sort} list --stats ' two '"), &["a file of its own"]);
}

#[test]
fn an_endless_list_of_files_is_refused_while_it_is_read() {
    let dir = Dir::new();
    // A program that kept reading would abort at this limit, with another status.
    let limited = "ulimit -v 200000; extsort";
    for options in ["--files-from - -S 4M", "-S 4M --files-from -", "--files-from -"] {
        for command in ["sort", "merge", "check"] {
            let script = format!("yes f | ({limited} {command} --format lines {options})");
            dir.fails(&script, &["too many files", "the budget is"]);
        }
    }
    let sort = format!("({limited} sort --format lines --files-from - -S 4M)");
    dir.fails(&format!("yes $(printf %4000s | tr ' ' f) | {sort}"), &["too many files", "4194304"]);
    dir.fails(&format!(r"yes f | tr -d '\n' | {sort}"), &["line 1 is no name"]);
    let most = format!("echo a > f; seq 9000 | sed s/.*/f/ | {sort} | uniq -c");
    assert_eq!(dir.text(&most).trim(), "9000 a");
}

#[test]
fn show_counts_what_is_left_over_and_reads_no_more_than_it_prints() {
    let dir = Dir::new();
    dir.write("in", "abcde");
    assert!(dir.text("extsort show in --record-size 2").contains("2, and 1 bytes left over"));
    let endless = dir.text("extsort show <(yes) --format text -n 3");
    assert!(endless.ends_with("record\n\"y\"\n\"y\"\n\"y\"\n"), "{endless}");
}
