//! Every option that is not about the layout.

use std::cmp::Reverse;

use crate::harness::{Dir, SPILLING, backends, sorted_by};

#[test]
fn files_and_pipes_work_both_ways() {
    let (dir, sorted) = Dir::with_records(5000);
    for rest in ["in", "< in", "- -o - < in", "<(cat in)", "in --output out; cat out"] {
        dir.gives(&format!("{SPILLING} {rest}"), &sorted);
    }
    dir.gives(&format!("cat in | {SPILLING} | cat"), &sorted);
    dir.gives(&format!("echo x > out; {SPILLING} in >> out; tail -c +3 out"), &sorted);
    dir.gives(&format!("{SPILLING} < /dev/null"), b"");
    dir.fails(&format!("{SPILLING} - - < in"), &["standard input", "once"]);
}

#[test]
fn standard_input_is_read_from_where_it_stands() {
    let dir = Dir::new();
    dir.write("in", "title\nb\na\n");
    assert_eq!(dir.text("{ read -r; extsort sort --format text; } < in"), "a\nb\n");
}

#[test]
fn reverse_unique_and_limit_keep_the_input_order_of_equal_keys() {
    let (dir, _) = Dir::with_records(5000);
    let input = dir.read("in");
    let firsts = |sorted: &[u8]| {
        let mut records: Vec<_> = sorted.chunks(100).collect();
        records.dedup_by_key(|record| record[0]);
        records.concat()
    };
    let (up, down) = (sorted_by(&input, 100, |r| r[0]), sorted_by(&input, 100, |r| Reverse(r[0])));
    for (options, expected) in [
        ("-r", &down[..]),
        ("-u", &firsts(&up)),
        ("--limit 1500", &up[..150_000]),
        ("--limit 0", b""),
        ("--reverse --unique --limit 7", &firsts(&down)[..700]),
    ] {
        dir.gives(&format!("{SPILLING} in -k 0:u8 {options}"), expected);
    }
    dir.fails(&format!("{SPILLING} in -u --sum 20:u32"), &["--unique", "--sum"]);
}

#[test]
fn parts_are_in_key_order_and_need_a_new_or_empty_directory() {
    let (dir, sorted) = Dir::with_records(3000);
    dir.gives(&format!("cat in | {SPILLING} --parts 3 -o parts; cat parts/*"), &sorted);
    assert_eq!(dir.list("parts"), ["part-00000", "part-00001", "part-00002"]);
    dir.fails(&format!("{SPILLING} in --parts 2 -o parts"), &["parts: ", "not empty"]);
    dir.fails(&format!("{SPILLING} in --parts 2"), &["-o"]);
    dir.fails(&format!("{SPILLING} in --parts 0 -o none"), &["not 0"]);
    dir.assert_only(&["in", "parts"]);
}

#[test]
fn merge_prefers_the_earlier_input_and_refuses_an_unsorted_one() {
    let dir = Dir::new();
    dir.ok("printf a1c1 > one; printf a2b2 > two; printf a3c3b3 > bad");
    let merge = "extsort merge --record-size 2 -k 0:bytes1";
    assert_eq!(dir.text(&format!("{merge} two one")), "a2a1b2c1");
    assert_eq!(dir.text(&format!("{merge} -u one - < two")), "a1b2c1");
    assert_eq!(dir.text(&format!("{merge} --sum 1:dec1 --limit 2 one two")), "a3b2");
    assert_eq!(dir.text(&format!("{merge} -r <(printf c1a1) <(printf b2)")), "c1b2a1");
    dir.fails(&format!("{merge} one bad -o out"), &["bad: ", "record 3"]);
    dir.fails(merge, &["INPUT"]);
    dir.assert_only(&["one", "two", "bad"]);
}

#[test]
fn means_and_tuning_show_in_the_report_and_never_in_the_result() {
    let (dir, sorted) = Dir::with_records(5000);
    let report = |options: &str| {
        let sort = "extsort sort --format gensort in -o out --stats stats";
        dir.gives(&format!("{sort} {options}; cat out"), &sorted);
        dir.json("stats")
    };
    for backend in backends() {
        let options = format!("--chunk-size 50kB --backend {}", backend.to_uppercase());
        assert_eq!(report(&options)["backend"], backend);
    }
    for (size, bytes) in [("8m", 8 << 20), ("8MiB", 8 << 20), ("1.5g", 3 << 29), ("4MB", 4_000_000)]
    {
        assert_eq!(report(&format!("-S {size}"))["memory"], bytes);
    }
    assert_eq!(report("--memory 25%")["memory"], report("")["memory"]);
    assert_eq!(report("--threads 3")["threads"], 3);
    assert_eq!(report("--parallel=1")["threads"], 1);
    for merger in ["loser-tree", "priority-queue", "range-sort"] {
        let tuning = "--chunk-size 50kB --read-size 8K --write-size 12k --writer-depth 1";
        let report = report(&format!("--merger {merger} {tuning}"));
        assert_eq!([&report["records"], &report["runs"], &report["passes"]], [5000, 10, 1]);
    }
}

#[test]
#[cfg(target_os = "linux")]
fn each_tuning_option_reaches_the_plan() {
    let dir = Dir::new();
    dir.ok("extsort gen 40960 in");
    let sort = "extsort sort --format gensort --backend pread in -o out";
    // The shell's counts include those of the children that it has waited for.
    let calls = |counter: &str, option: &str| -> u64 {
        let count = dir.text(&format!("{sort} {option}; sed -n 's/{counter}: //p' /proc/$$/io"));
        count.trim().parse().unwrap()
    };
    // The file is 1000 times 4K, and 250 times 16K.
    for (counter, option) in [("syscr", "--read-size"), ("syscw", "--write-size")] {
        let more =
            calls(counter, &format!("{option} 4K")) - calls(counter, &format!("{option} 16K"));
        assert!((700..=900).contains(&more), "{option}: {more}");
    }
    let minimum = |depth: u32| -> u64 {
        let message = dir.fails(&format!("{sort} -S 1 --writer-depth {depth}"), &["minimum"]);
        message.split_whitespace().last().unwrap().trim_end_matches('K').parse().unwrap()
    };
    assert!(minimum(1) < minimum(100) && minimum(100) < minimum(200));
}

#[test]
fn a_tuning_option_of_0_is_refused() {
    let (dir, _) = Dir::with_records(10);
    for (option, name) in [
        ("--threads", "threads"),
        ("--chunk-size", "chunk size"),
        ("--read-size", "read size"),
        ("--write-size", "write size"),
        ("--writer-depth", "writer's depth"),
    ] {
        dir.fails(&format!("extsort sort --format gensort in {option} 0"), &[name, "at least 1"]);
    }
}

#[test]
fn every_temp_directory_is_used() {
    let (dir, sorted) = Dir::with_records(5000);
    dir.gives(&format!("mkdir a b; {SPILLING} in -T a --temp-dir b; rmdir a b"), &sorted);
    dir.fails(&format!("{SPILLING} in -T tmp -T absent"), &["absent: "]);
    dir.fails(&format!("{SPILLING} in -T absent -T tmp"), &["absent: "]);
    dir.fails(&format!("TMPDIR=absent {SPILLING} in"), &["absent: "]);
}

#[test]
fn stats_fail_early_replace_no_data_and_appear_only_on_success() {
    let (dir, _) = Dir::with_records(10);
    dir.fails(&format!("{SPILLING} in -o out --stats absent/stats"), &["absent/stats: "]);
    dir.fails(&format!("head -c 150 in | {SPILLING} -o out --stats stats"), &["50 left"]);
    for options in ["-o out --stats ./in", "-o out --stats tmp/../out", "--stats -"] {
        dir.fails(&format!("{SPILLING} in {options}"), &["a file of its own"]);
    }
    dir.assert_only(&["in"]);
    dir.ok(&format!("{SPILLING} --limit 3 -o out --stats - < in > stats"));
    assert_eq!([&dir.json("stats")["records"], &dir.json("stats")["records_out"]], [10, 3]);
}

#[test]
fn stats_under_a_name_that_differs_only_in_case_leave_the_output_whole() {
    let dir = Dir::new();
    // The file system decides whether the two are one, and so whether the report is refused.
    let sort = "printf 'b\\na\\n' | extsort sort -o Out --stats out 2> /dev/null || true; cat Out";
    assert_eq!(dir.text(sort), "a\nb\n");
}

#[test]
fn stats_do_not_reach_the_output_through_a_symlink() {
    let (dir, _) = Dir::with_records(10);
    let sort = format!("{SPILLING} in -o out --stats link");
    dir.fails(&format!("ln -s out link; {sort}"), &["a file of its own"]);
    dir.fails(&format!("echo old > out; chmod 200 out; {sort}"), &["a file of its own"]);
}

#[test]
fn mistakes_in_usage_get_a_line_or_two() {
    let dir = Dir::new();
    dir.fails("extsort srt", &["'sort'"]);
    dir.fails("extsort sort --uniqe", &["'--unique'"]);
    dir.fails("extsort sort -x", &["'-x'", "--help"]);
    dir.fails("extsort sort --backend mmap", &["pread, bypass, glommio"]);
    dir.fails("extsort sort --merger heap", &["loser-tree, priority-queue"]);
    dir.fails("extsort sort --chunk-size 1x", &["--chunk-size", "not a unit"]);
    dir.fails("extsort sort --format text $'two\\nlines\\n'", &["two\\nlines\\n: cannot open"]);
    dir.fails("extsort check --format text tmp", &["tmp: ", "directory"]);
}

#[test]
fn the_last_of_a_repeated_option_counts() {
    let (dir, sorted) = Dir::with_records(10);
    dir.gives(&format!("{SPILLING} in -S 8M --stats stats"), &sorted);
    assert_eq!(dir.json("stats")["memory"], 8 << 20);
}

#[test]
fn check_tells_its_verdict_though_nobody_reads_the_report() {
    let (dir, _) = Dir::with_records(10);
    // bash cannot wait for a child that it has reaped already.
    let closed = "exec > >(true); wait $! || true";
    let ran = dir.run(&format!("{closed}; extsort check -q --format gensort in --stats -"));
    assert_eq!((ran.status, &*ran.stderr), (Some(1), ""));
}

#[test]
fn a_likely_mistake_gets_a_warning() {
    let dir = Dir::new();
    dir.ok(r"printf 'id\nb\n' > one; printf 'id\nc\n' > two; printf 'a\nd\n' > bare");
    dir.write("layout", "fields = [{ name = 'a', offset = 0, type = 'u8' }]");
    assert_eq!(dir.text("extsort sort --format text --header 1 one two"), "id\nb\nc\n");
    dir.fails("extsort sort --format text --header 1 one bare", &["bare: ", "--metadata first"]);
    for (options, warning) in
        [("<(printf ccbbaa)", "it has no line end"), ("--layout layout bare", "no key")]
    {
        for command in ["sort", "check"] {
            let ran = dir.run(&format!("extsort {command} --format text {options}"));
            assert!(ran.status == Some(0) && ran.stderr.contains(warning), "{options}: {ran:?}");
        }
    }
}

#[test]
fn gnu_sort_s_stable_option_is_accepted() {
    let dir = Dir::new();
    dir.write("in", "b1\na2\na1\n");
    let layout = "--format text -k 0:bytes1";
    assert_eq!(dir.text(&format!("extsort sort -s {layout} in | tee out")), "a2\na1\nb1\n");
    assert_eq!(dir.text(&format!("extsort merge -su {layout} out")), "a2\nb1\n");
    dir.ok(&format!("extsort check -q --stable {layout} out"));
}

#[test]
fn characters_that_a_terminal_would_obey_are_escaped() {
    let dir = Dir::new();
    for character in ['\u{202E}', '\u{2066}', '\u{2028}', '\u{9B}', '\u{7F}'] {
        let name = format!("é{character}x");
        let shown = format!("é{}x: ", character.escape_unicode());
        dir.fails(&format!("extsort sort --format text '{name}'"), &[&shown]);

        dir.write(&name, "no line end");
        let ran = dir.run(&format!("extsort sort --format text '{name}' --stats stats"));
        assert!(ran.stderr.contains(&shown), "{ran:?}");
        assert!(!dir.text("cat stats").contains(character));
        assert!(dir.json("stats")["warnings"][0].as_str().unwrap().starts_with(&name));
    }
}

#[test]
fn a_quiet_check_ends_at_the_first_disorder() {
    let ran = Dir::new().run("extsort check -q --format text <(echo b; echo a; yes c)");
    assert_eq!((ran.status, &*ran.stderr), (Some(1), ""));
}

#[test]
fn compress_decides_what_scratch_takes() {
    let dir = Dir::new();
    dir.ok("extsort gen --ascii 5000 in");
    let ratio = |options: &str| {
        dir.ok(&format!("{SPILLING} in -o out --stats stats {options}"));
        let bytes = |name: &str| dir.json("stats")[name].as_f64().unwrap();
        bytes("scratch_bytes_stored") / bytes("scratch_bytes")
    };
    assert!(ratio("") < 0.5 && ratio("--compress auto") < 0.5 && ratio("--compress none") >= 1.0);
}

#[test]
fn the_smallest_budgets_of_release_0_1_still_sort() {
    let dir = Dir::new();
    dir.ok("extsort gen 20000 in && extsort sort --format gensort in -o expected");
    for resources in ["-S 881K", "-S 7124K --write-size 1M"] {
        dir.ok(&format!("extsort sort --format gensort in {resources} | cmp - expected"));
        dir.ok(&format!("extsort check -q --format gensort expected {resources}"));
    }
}
