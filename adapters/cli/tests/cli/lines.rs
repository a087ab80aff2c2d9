//! `--format lines`, beside GNU sort and on files as people save them.

use crate::harness::{Dir, backends, gensort};

const SORT: &str = "extsort sort --format lines";

/// What the program makes of `input`, which must be the same from a file and from a pipe.
#[track_caller]
fn assert_sorts(input: &str, options: &str, expected: &str) {
    let dir = Dir::new();
    dir.write("in", input);
    assert_eq!(dir.text(&format!("{SORT} {options} in")), expected);
    assert_eq!(dir.text(&format!("cat in | {SORT} {options} -o out; cat out")), expected);
}

/// Random bytes, and the same as short lines of few different bytes. No line ends in CR.
fn dir_with_random_lines() -> Dir {
    let dir = Dir::new();
    let random: Vec<u8> =
        gensort(90_000).chunks(100).flat_map(|record| &record[..10]).copied().collect();
    let any = random.iter().map(|&byte| if byte == b'\r' { b'\n' } else { byte });
    let few = random.iter().map(|&byte| b"\0\0ab\t\xFF\n\n"[byte as usize % 8]);
    dir.write("in", any.chain(few).chain(*b"no newline").collect::<Vec<_>>());
    dir
}

#[test]
fn the_result_is_that_of_gnu_sort() {
    let dir = dir_with_random_lines();
    let options = [
        ("", "-s"),
        ("-r", "-s -r"),
        ("-u", "-u"),
        ("--limit 100000", "-s | sed -n 1,100000p"),
        ("-k 1:bytes2", "-s -t $'\\r' -k1.2,1.3"),
        ("-k 2:bytes9:desc -k 0:bytes1 -u", "-u -t $'\\r' -k1.3,1.11r -k1.1,1.1"),
    ];
    for ((ours, theirs), backend) in options.into_iter().zip(backends().into_iter().cycle()) {
        let expected = dir.ok(&format!("< in LC_ALL=C sort {theirs}"));
        dir.gives(&format!("cat in | {SORT} {ours}"), &expected);
        let spilling = format!("{SORT} {ours} -S 4M --backend {backend} --stats stats");
        dir.gives(&format!("{spilling} in -o out; cat out"), &expected);
        assert!(dir.json("stats")["runs"].as_u64() > Some(1), "{ours}");
    }
}

#[test]
fn parts_are_checked_and_merged() {
    let dir = dir_with_random_lines();
    dir.ok(&format!("{SORT} -S 4M in --parts 3 -o parts; extsort check -q --format lines parts/*"));
    let merge = "extsort merge --format lines parts/part-00002 <(cat parts/part-0000[01])";
    dir.gives(merge, &dir.ok("LC_ALL=C sort in"));
    assert_eq!(dir.run("extsort check -q --format lines in").status, Some(1));
}

#[test]
fn line_ends_are_kept_and_completed() {
    assert_sorts("", "", "");
    assert_sorts("\n", "", "\n");
    assert_sorts("b\n\na\n\n", "", "\n\na\nb\n");
    assert_sorts("b\na", "", "a\nb\n");
    assert_sorts("b\r\na", "", "a\r\nb\r\n");
    assert_sorts("b\na\r", "", "a\r\nb\n");
    // A tab is less than a CR, so it would go first if the CR were in the key.
    assert_sorts("a\t\r\na\r\na\n", "", "a\r\na\na\t\r\n");
    assert_sorts("a\r\na\n", "-u --keep last", "a\n");
}

#[test]
fn a_header_and_a_trailer_stay_where_they_are() {
    let options = "--header 1 --trailer 1";
    assert_sorts("HDR\nzed\nabe\nTRL", options, "HDR\nabe\nzed\nTRL\n");
    assert_sorts(
        "\u{FEFF}HDR\r\nzed\r\nabe\r\nTRL",
        options,
        "\u{FEFF}HDR\r\nabe\r\nzed\r\nTRL\r\n",
    );
    assert_sorts("", options, "");
    assert_sorts("HDR\nb 2\na 1\nTOTAL\n\n", options, "HDR\na 1\nb 2\nTOTAL\n");
    assert_sorts("HDR", "--header 1", "HDR\n");
    assert_sorts("\u{FEFF}b\na\n", "-k 0:bytes1", "\u{FEFF}a\nb\n");
}

#[test]
fn fields_may_reach_past_the_end_of_a_line() {
    assert_sorts("k3 north\nk1\n", "-k 3:bytes5", "k1\nk3 north\n");
    assert_sorts("a 12\nb\nc -3\nd 5\n", "-k 1:dec3:nulls-last", "c -3\nd 5\na 12\nb\n");
    assert_sorts("a 12\nb\nc -3\n", "-r -k 1:dec3:nulls-last", "a 12\nc -3\nb\n");
}

#[test]
fn chars_counts_characters() {
    assert_sorts("Zoë 2\nAnn 3\nÅsa 1\n", "--chars -k 4:dec1", "Åsa 1\nZoë 2\nAnn 3\n");
    let dir = Dir::new();
    dir.write("in", "Zoë 2\nÅsa\nAnn 1\n");
    let fields = r#"fields = [{ name = "rank", offset = 4, type = "dec1" }]"#;
    dir.write("layout", format!("format = 'lines'\nchars = true\n{fields}"));
    dir.gives(
        "extsort sort in --layout layout -k rank:nulls-first",
        "Åsa\nAnn 1\nZoë 2\n".as_bytes(),
    );
    let shown = dir.text("extsort show in --layout layout -k rank -k 1:bytes3 -n 2");
    let rows = "1:bytes3  rank  line\n\"oë \"        2  \"Zoë 2\"\n\"sa\"      null  \"Åsa\"\n";
    assert!(shown.ends_with(rows), "{shown}");
}

#[test]
fn a_refusal_names_the_cause() {
    let dir = Dir::new();
    dir.write("in", "head\na 1\nb\n");
    dir.write("latin", b"Zo\xEB 2\n");
    dir.write("wide", b"\xFF\xFEb\0\n\0a\0\n\0");
    dir.write("mac", "H\rb 2\rT\r");
    dir.ok("gzip < in | head -c 20 > in.gz");
    let refusals: [(&str, &[&str]); 10] = [
        ("in --header 1 -k 2:dec1", &["in: record 2 (line 3)", "blank", ":nulls-last"]),
        ("in --header 4", &["3 lines, fewer than its 4-line header"]),
        ("in --trailer 4", &["4-line trailer"]),
        ("in --sum 2:dec1", &["sum", "lines"]),
        ("in --record-size 4", &["record size"]),
        ("in -k 0:i32", &["binary"]),
        ("latin --chars -k 4:dec1", &["line 1", "UTF-8"]),
        ("wide", &["UTF-16"]),
        ("mac --header 1 --trailer 1", &["line 1 ends in CR alone"]),
        ("in.gz", &["gzip"]),
    ];
    for (arguments, phrases) in refusals {
        dir.fails(&format!("{SORT} {arguments}"), phrases);
    }
    dir.fails("extsort sort --format text --chars in", &["chars", "lines"]);
    dir.fails("extsort sort --format text in", &["--format lines"]);
}

#[test]
fn a_trailer_that_may_be_out_of_date_is_refused_unless_it_is_asked_for() {
    let (dir, sort) = (Dir::new(), format!(r"printf 'a\na\n2\n' | {SORT} -u --trailer 1"));
    dir.fails(&format!("{sort} -o out"), &["a count or a total", "--metadata first"]);
    dir.gives(&format!("{sort} --metadata first"), b"a\n2\n");
}
