//! GNU sort's command lines give the bytes that GNU sort gives.

use std::process::Command;

use crate::harness::{Dir, Random};

const WORDS: &[&str] = &[
    "",
    "0",
    "-0",
    "00",
    "1",
    "01",
    "1.0",
    "1.10",
    "1.9",
    "-1",
    "-.5",
    ".5",
    "10",
    "9",
    "+3",
    "1e3",
    "1E-2",
    "0x1F",
    "inf",
    "-inf",
    "1,000",
    "2K",
    "2k",
    "1M",
    "-3G",
    "0K",
    "1.5T",
    "1023",
    "JAN",
    "feb",
    "March",
    "dec",
    "a",
    "A",
    "b",
    "B",
    "ab",
    "aB",
    "a-b",
    "a_b",
    "a.b",
    "a1",
    "a10",
    "a2",
    "a~",
    "~",
    ".",
    "..",
    ".a",
    "v1.2.3",
    "v1.10",
    "x.tar.gz",
    "x1.tar",
    "é",
    "\u{1}",
    "\u{7f}z",
    "-",
    "--1",
    "123456789012345678901234567890",
    "123456789012345678901234567891",
    "0.10000000000000000001",
];

fn has_gnu_sort() -> bool {
    let version = Command::new("sort").arg("--version").output();
    let is_gnu = version.is_ok_and(|version| version.stdout.starts_with(b"sort (GNU"));
    if !is_gnu {
        eprintln!("there is no GNU sort to compare with");
    }
    is_gnu
}

fn lines(random: &mut Random, count: usize, gaps: &[&str], end: &str) -> String {
    let mut text = String::new();
    for _ in 0..count {
        for field in 0..random.below(5) {
            if field > 0 || random.below(4) == 0 {
                text += random.pick(gaps);
            }
            text += random.pick(WORDS);
        }
        text += end;
    }
    text
}

fn ordering(random: &mut Random) -> String {
    let reading = random.pick(&["", "", "", "n", "n", "g", "h", "M", "V", "d", "i", "di", "Vd"]);
    let others = ["b", "f", "r"].into_iter().filter(|_| random.below(4) == 0);
    [reading].into_iter().chain(others).collect()
}

fn options(random: &mut Random) -> String {
    let mut options = Vec::new();
    for _ in 0..random.below(4) {
        let mut position = |first_character: usize| match random.below(3) {
            0 => format!("{}.{}", 1 + random.below(4), first_character + random.below(4)),
            _ => (1 + random.below(4)).to_string(),
        };
        let (start, end) = (position(1), position(0));
        options.push(match random.below(4) {
            0 => format!("-k{start}{}", ordering(random)),
            1 => format!("-k{start},{end}"),
            2 => format!("-k {start}{},{end}", ordering(random)),
            _ => format!("--key={start},{end}{}", ordering(random)),
        });
    }
    let global = ordering(random);
    options.extend((!global.is_empty() && random.below(2) == 0).then(|| format!("-{global}")));
    options.push(random.pick(&["", "", "-s", "-u", "-su"]).into());
    options.join(" ")
}

#[test]
fn random_command_lines_give_the_bytes_of_gnu_sort() {
    if !has_gnu_sort() {
        return;
    }
    let (dir, random) = (Dir::new(), &mut Random(1));
    for case in 0..400 {
        let (gaps, end, style): (&[_], _, _) = match case % 4 {
            0 => (&[":", ":", ": ", " :"], "\n", "-t:"),
            1 => (&[" ", "\n", "\t"], "\0", "-z"),
            _ => (&[" ", " ", "  ", "\t"], "\n", ""),
        };
        // Some spill, and some lack their last end.
        let (count, resources) =
            if case % 25 == 0 { (6000, "--chunk-size 20kB") } else { (150, "") };
        let options = format!("{style} {}", options(random));
        let mut text = lines(random, count, gaps, end);
        // GNU's -g rounds to the widest float of its machine, and ours does not.
        if options.contains('g') {
            text = text.replace("12345678901234567890", "").replace("0000000000000000001", "1");
        }
        dir.write("in", &text[..text.len() - case % 2]);
        let expected = dir.ok(&format!("LC_ALL=C sort {options} in"));
        dir.gives(&format!("extsort sort {options} {resources} in"), &expected);
        if case % 5 == 0 {
            dir.ok(&format!(
                "LC_ALL=C sort {options} in > sorted; extsort sort -c {options} sorted"
            ));
            let expected = dir.ok(&format!("LC_ALL=C sort -m {options} sorted sorted"));
            dir.gives(&format!("extsort sort -m {options} sorted - < sorted"), &expected);
        }
    }
}

#[test]
fn counts_are_those_of_uniq() {
    let dir = Dir::new();
    dir.write("in", lines(&mut Random(2), 20_000, &[" "], "\n"));
    let expected = dir.ok("extsort sort in | LC_ALL=C uniq -c");
    dir.gives("extsort sort --count --chunk-size 20kB in", &expected);
    dir.gives(
        "printf 'b 1\\na 2\\nb 3' | extsort sort -k1,1 --count --keep last",
        b"      1 a 2\n      2 b 3\n",
    );
}

#[test]
fn long_names_and_checks_are_gnu_sorts() {
    let dir = Dir::new();
    dir.write("in", "x;10\ny;9\nz;9\n");
    let long =
        "--field-separator=';' --key=2 --sort=numeric --buffer-size=16M --temporary-directory=tmp";
    dir.ok(&format!(
        "extsort sort {long} --batch-size=4 --compress-program=gzip --rev --output=out in"
    ));
    assert_eq!(dir.read("out"), b"x;10\nz;9\ny;9\n");
    dir.gives("printf 'in\\0' | extsort sort --files0-from=- -t';' -hk2", b"y;9\nz;9\nx;10\n");
    for (options, status, message) in [
        ("-c", 0, ""),
        ("-c -t';' -nk2", 1, "extsort: disorder: record 2 belongs before the one ahead of it\n"),
        ("--check=quiet -t';' -nk2", 1, ""),
        ("-C -t';' -k2", 0, ""),
        ("-Cu -t';' -k2", 1, ""),
    ] {
        let ran = dir.run(&format!("extsort sort {options} in"));
        assert_eq!((ran.status, &*ran.stderr, &*ran.stdout), (Some(status), message, &b""[..]));
    }
}

#[test]
fn what_we_do_not_do_is_refused_by_name() {
    let dir = Dir::new();
    dir.write("in", "a\n");
    for (options, phrase) in [
        ("-R", "-R"),
        ("-k1R", "random order"),
        ("--sort=random", "--random-sort"),
        ("--debug", "--debug"),
        ("-k0", "count from 1"),
        ("-gn", "incompatible"),
        ("-tab", "not one byte"),
        ("-n -k 0:bytes1", "GNU sort's kind"),
        ("-n --record-size 2", "--numeric-sort is not for the raw format"),
    ] {
        dir.fails(&format!("extsort sort {options} in"), &[phrase]);
    }
}

#[test]
fn a_cr_and_a_byte_order_mark_are_no_part_of_a_key() {
    let dir = Dir::new();
    dir.write("in", "\u{FEFF}b\r\na\tz\r\na\r\n");
    dir.gives("extsort sort -k1 in", "\u{FEFF}a\r\na\tz\r\nb\r\n".as_bytes());
}

#[test]
fn keys_that_would_misread_csv_are_refused() {
    let dir = Dir::new();
    dir.write("a.csv", "b,\"x,y\",2\na,z,1\n");
    dir.write("b.csv", "b,\"x\ny\"\n");
    dir.fails("extsort sort -k2,2 a.csv", &["without -t", "name the column"]);
    dir.fails("extsort sort -t, -k3n a.csv", &["line 1", "the separator", "name the column"]);
    dir.fails("extsort sort -t, -k1,1 b.csv", &["a line break"]);
    dir.gives("extsort sort -t, -k1,1 a.csv", b"a,z,1\nb,\"x,y\",2\n");
    dir.gives("extsort sort --format lines -k1,1 b.csv", b"b,\"x\ny\"\n");
}

#[test]
fn comments_do_not_use_up_a_limit_in_a_sort_that_spills() {
    let dir = Dir::new();
    let lines = |line: fn(u32) -> String| (0..20_000).rev().map(line).collect::<String>();
    dir.write("in", lines(|n| format!("{n}\n#{n}\n")));
    let expected = lines(|n| format!("#{n}\n")) + "0\n1\n2\n";
    let options = "--comment '#' -n --limit 3";
    for command in [
        format!("extsort sort {options} in --chunk-size 100kB"),
        format!("extsort sort {options} in -S 4M -o out; cat out"),
        format!("extsort sort {options} in --parts 2 -o parts; cat parts/*"),
        format!("extsort sort --comment '#' -n in -o out; extsort merge {options} out"),
    ] {
        dir.gives(&command, expected.as_bytes());
    }
}

#[test]
fn comments_come_first_in_their_order() {
    let dir = Dir::new();
    dir.write("a", "##v4\n#CHROM\n2 5\n#note\n10 1\n2 5\n#note\n");
    dir.write("b", "##v4\n#CHROM\n1 7\n");
    let head = "##v4\n#CHROM\n#note\n#note\n";
    let gives = |options: &str, rest: &str| {
        dir.gives(
            &format!("extsort sort --comment '#' {options} a b"),
            [head, rest].concat().as_bytes(),
        );
    };
    gives("-n", "1 7\n2 5\n2 5\n10 1\n");
    gives("-nru", "10 1\n2 5\n1 7\n");
    gives("--count", "      1 1 7\n      1 10 1\n      2 2 5\n");
    // They do not count towards a limit.
    gives("--limit 2", "1 7\n10 1\n");
    gives("-nr --limit 1", "10 1\n");
    gives("--count --limit 1", "      1 1 7\n");
    dir.ok("extsort sort --comment '#' -n a -o out; extsort sort -c --comment '#' -n out");
}

#[test]
fn text_needs_no_option_and_binary_does() {
    let dir = Dir::new();
    dir.write("big.txt", "b\na\n");
    dir.gives("extsort sort big.txt", b"a\nb\n");
    dir.write("data", b"\x01\0\x93\n\0\0\x07\xff\n");
    dir.fails("extsort sort data", &["binary", "--record-size", "--format"]);
    dir.fails("extsort sort big.txt data", &["data: it is binary"]);
    assert!(dir.text("extsort show big.txt -k1.1,1.1f").contains("\"b\""));
}

#[test]
fn an_equals_sign_can_separate_and_version_is_no_ordering() {
    let dir = Dir::new();
    dir.gives("printf 'a=2\\nb=1\\n' | extsort sort -nt= -k2", b"b=1\na=2\n");
    assert!(dir.text("extsort sort --version").contains(env!("CARGO_PKG_VERSION")));
}
