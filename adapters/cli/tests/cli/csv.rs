//! CSV and TSV, as programs and spreadsheets save them.

use crate::harness::{Dir, Random};

/// Asserts that `rows` under a `header` come out in this `order`, from a file and from a pipe.
#[track_caller]
fn orders(options: &str, header: &str, rows: &[&str], order: &[usize]) {
    let dir = Dir::new();
    let table = |rows: Vec<&str>| {
        [header].into_iter().chain(rows).map(|row| format!("{row}\n")).collect::<String>()
    };
    dir.write("in.csv", table(rows.into()));
    let expected = table(order.iter().map(|&number| rows[number]).collect());
    assert_eq!(dir.text(&format!("extsort sort in.csv {options}")), expected);
    assert_eq!(dir.text(&format!("cat in.csv | extsort sort {options}")), expected);
}

#[track_caller]
fn refuses(options: &str, text: impl AsRef<[u8]>, phrases: &[&str]) {
    let dir = Dir::new();
    dir.write("in.csv", text);
    dir.fails(&format!("extsort sort in.csv -o out.csv {options}"), phrases);
    dir.assert_only(&["in.csv"]);
}

#[test]
fn a_table_that_spills_equals_its_model() {
    let (dir, random) = (Dir::new(), &mut Random(3));
    let cities = [
        ("", ""),
        ("Oslo", "Oslo"),
        ("\"Oslo\"", "Oslo"),
        ("\"A, \"\"B\"\"\"", "A, \"B\""),
        ("\"A\n\"", "A\n"),
    ];
    let mut rows: Vec<_> = (0..30_000)
        .map(|id| {
            let ((cell, city), cents) = (random.pick(&cities), random.below(200_000) as i64 - 1000);
            let amount = (random.below(20) > 0).then_some(cents);
            let text = amount.map_or("NA".into(), |cents| format!("{:.2}", cents as f64 / 100.0));
            (city, amount, format!("{id},{cell},{text}\r\n"))
        })
        .collect();
    let table = |rows: &[(_, _, String)]| {
        rows.iter().fold(String::from("id,city,amount\r\n"), |all, row| all + &row.2)
    };
    dir.write("in.csv", table(&rows));
    rows.sort_by_key(|&(city, amount, _)| (city.is_empty(), city, std::cmp::Reverse(amount)));
    let sort = "extsort sort -k city -k amount:desc -S 4M --chunk-size 100kB";
    dir.gives(&format!("{sort} in.csv"), table(&rows).as_bytes());
    dir.gives(&format!("{sort} in.csv --limit 7"), table(&rows[..7]).as_bytes());
    dir.ok(&format!(
        "{sort} in.csv --parts 2 -o parts; extsort check -q -k city -k amount:desc parts/*"
    ));
    assert_eq!(dir.list("parts"), ["part-00000.csv", "part-00001.csv"]);
    dir.gives("extsort merge -k city -k amount:desc parts/*", table(&rows).as_bytes());

    let totals = dir.text("extsort sort in.csv -k city --sum amount --count --chunk-size 100kB");
    assert!(totals.starts_with("id,city,amount,count\r\n"));
    for group in rows.chunk_by(|a, b| a.0 == b.0) {
        let cents: i64 = group.iter().filter_map(|row| row.1).sum();
        assert!(totals.contains(&format!(
            ",{}.{:02},{}\r\n",
            cents / 100,
            cents % 100,
            group.len()
        )));
    }
}

#[test]
fn nulls_go_last_in_both_directions() {
    let rows = ["a,", "b,10", "c,NA", "d,9", "e,NaN", "f,-1e2", "g"];
    orders("-k n", "id,n", &rows, &[5, 3, 1, 4, 0, 2, 6]);
    orders("-k n -r", "id,n", &rows, &[4, 1, 3, 5, 0, 2, 6]);
    orders("-k n:desc:nulls-first", "id,n", &rows, &[0, 2, 6, 4, 1, 3, 5]);
    orders("-k n --null 10", "id,n", &rows, &[5, 3, 4, 0, 1, 2, 6]);
    orders("-k code", "code,n", &["NO,1", ",2", "NA,3", "ZA,4"], &[2, 0, 3, 1]);
}

#[test]
fn numbers_are_read_as_they_are_saved() {
    orders("-k n", "id;n", &["a;1.234,5", "b;999,9", "c;-2"], &[2, 1, 0]);
    orders("-k n", "id;n;x", &["a;1.234;0,5", "b;999;1"], &[1, 0]);
    orders("-k n", "id;n", &["a;1\u{A0}234,5", "b;\u{2212}3", "c;7-", "d;20"], &[2, 1, 3, 0]);
    orders("-k n", "id,n", &["a,\"$1,234.50\"", "b,($5.00)", "c,$99", "d,#DIV/0!"], &[1, 2, 0, 3]);
    orders("-k n", "id,n", &["a,10 kg", "b,9 kg"], &[1, 0]);
    orders("-k n", "id,n", &["a,9007199254740993", "b,9007199254740992"], &[1, 0]);
    orders("-k zip", "zip,n", &["10,a", "9,b", "08,c"], &[2, 0, 1]);
    orders("-k zip:num", "zip,n", &["10,a", "9,b", "08,c"], &[2, 1, 0]);
    orders("-k v:version", "v,n", &["1.10,a", "1.9,b"], &[1, 0]);
    orders("-k n --decimal-mark ,", "id;n", &["a;1.234", "b;999"], &[1, 0]);
    refuses("-k n", "id;n\na;1.234\nb;999\n", &["line 2", "\"1.234\"", "--decimal-mark"]);
}

#[test]
fn dates_are_read_as_they_are_saved() {
    for dates in [
        ["2024-12-31", "2025-01-02", "2025-04-03"],
        ["31/12/2024", "02/01/2025", "03/04/2025"],
        ["12/31/24", "1/2/25", "4/3/25"],
        ["11.12.2024", "2.1.2025", "03.04.2025"],
        ["31 Dec 2024", "2-Jan-25", "\"Thu, 3 April 2025\""],
        ["\"Dec 31, 2024\"", "Jan 2025", "2025/4/3"],
        ["2025-01-02T01:00+05:30", "2025-01-01 20:00:00Z", "2025-01-01T15:00:00.5-0500"],
        ["12:05 AM", "9:30", "1:00 PM"],
    ] {
        let rows = [2, 0, 1].map(|number| format!("{},x", dates[number]));
        orders("-k day", "day,n", &rows.each_ref().map(String::as_str), &[1, 2, 0]);
    }
    let rows = ["03/04/2025,a", "04/03/2025 10:00,b"];
    orders("-k day:date=%d/%m/%Y", "day,n", &rows, &[1, 0]);
    orders("-k day:date=%m/%d/%Y:desc", "day,n", &rows, &[1, 0]);
    orders(
        "-k 'day:date=%Hh%M %Y-%j'",
        "day,n",
        &["10h00 2025-002,a", "11h00 2025-001,b"],
        &[1, 0],
    );
    refuses("-k day", "day\n03/04/2025\n", &["line 2", "day:date=%d/%m/%Y", "day:date=%m/%d/%Y"]);
}

#[test]
fn a_format_reads_fractions_and_zones_by_their_meaning() {
    let fractions = ["10:00:00.5", "10:00:00.25", "10:00:00.05", "10:00:00.250001"];
    orders("-k t:date=%H:%M:%S.%f", "t", &fractions, &[2, 1, 3, 0]);
    let zones = ["10:00 -0500 2025", "12:00 UTC 2025", "19:00 GMT+9 2025"];
    orders("-k 't:date=%H:%M %Z %Y'", "t", &zones, &[2, 1, 0]);
    // Beside an offset, any name will do.
    let both = ["10:00 -0500 EST", "11:00 -0300 -03", "12:00 +0000 UTC"];
    orders("-k 't:date=%H:%M %z %Z'", "t", &both, &[2, 1, 0]);
    orders("-k 't:date=%H:%M %Z%z'", "t", &["10:00 UTC-0500", "12:00 UTC+0000"], &[1, 0]);
}

#[test]
fn the_name_of_a_zone_is_ambiguous() {
    let rows = ["12 Apr 2025 10:00 CST", "3 Apr 2025 10:00 CST"];
    for options in ["-k t", "-k t:date", "-k 't:date=%d %b %Y %H:%M %Z'"] {
        refuses(options, format!("t\n{}\n", rows.join("\n")), &["line 2", "name of a zone"]);
    }
    orders("-k 't:date=%d %b %Y %H:%M CST'", "t", &rows, &[1, 0]);
    orders("-k t:text", "t", &rows, &[0, 1]);
}

#[test]
fn what_is_around_the_table_stays_in_its_place() {
    orders("-k n", "Sales,,\n,,\nid,n,x", &["a,2,", "b,1,"], &[1, 0]);
    orders("-k N", "sep=|\n\"id\"|n ", &["a,b|2", "c,d|1"], &[1, 0]);
    orders("-k n", "id, n", &["a, \"2,5\"", "b, 1"], &[1, 0]);
    orders("-k n", "id\tn", &["a,b\t2", "", "c,d\t1"], &[2, 0]);
    orders("-k n --header 2", "id,n\n,kg", &["a,10", "b,9"], &[1, 0]);
    orders(
        "-k n --comment '#'",
        "# made, \"today\nid,n",
        &["a,2", "# a, \"note", "b,1"],
        &[1, 2, 0],
    );
    orders("-k n --trailer 1", "id,n", &["a,2", "b,-1", "Total,1"], &[1, 0, 2]);
    orders("-k '#1' --header 1", "id,n", &["a,10", "b,9"], &[1, 0]);
    orders("-k n", "n", &["1,5", "", "1,25"], &[2, 0, 1]);
    refuses("-k n", "id,n\na,2\nTotal,2\n", &["looks like a total", "--trailer 1"]);
}

#[test]
fn rows_keep_their_encoding_and_their_ends() {
    let dir = Dir::new();
    let (text, sorted) = ("größe,x\n2,😀\n1,é\n", "größe,x\n1,é\n2,😀\n");
    let encodings: [fn(&str) -> Vec<u8>; 6] = [
        |text| format!("\u{FEFF}{text}").into(),
        |text| text.replace('\n', "\r").into(),
        |text| text.replace('\n', "\r\r\n").into(),
        |text| text.chars().map(|character| character as u8).map(|byte| byte.max(b'\n')).collect(),
        |text| format!("\u{FEFF}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect(),
        |text| text.encode_utf16().flat_map(u16::to_be_bytes).collect(),
    ];
    for (number, encode) in encodings.into_iter().enumerate() {
        // Latin-1 has no emoji.
        let encode = |text: &str| {
            encode(&if number == 3 { text.replace('😀', "ÿ") } else { text.into() })
        };
        dir.write("in.csv", encode(text));
        dir.gives("extsort sort in.csv -k größe", &encode(sorted));
    }
}

#[test]
fn what_is_ambiguous_or_broken_is_refused_with_its_cause() {
    let table = "id,n\na,2\n";
    refuses("", table, &["--header 1", "--header 0"]);
    refuses("-k '#1'", table, &["--header"]);
    refuses("-k m", table, &["no column \"m\"", "\"id\", \"n\""]);
    refuses("-k n:int", table, &["text, num, date"]);
    refuses("-k n", "n,n\n1,2\n", &["two columns", "#0", "#1"]);
    refuses("-k '#0' --header 0", "1,5;2\n2,5;1\n", &["-t ','", "-t ';'"]);
    refuses("-k n", "id,n\n\"a\nb\",1\nc,d,2\n", &["line 4", "3 cells"]);
    refuses("-k n", "id,n\na,1\n\"b,2\nc,3\n", &["line 3", "not closed"]);
    refuses("-k n", "id,n\n\"a,1\n\"b\",2\n", &["line 2", "not closed"]);
    let unquoted = "n\tname\n3\t\"a\n9\tz\n2\t12\" single\n1\tx\n";
    refuses("-k n -t '\\t'", unquoted, &["line 2", "not closed", "sort it as lines"]);
    refuses("-k n -u", "n\n1.1\n1.10\n", &["\"1.1\" and \"1.10\"", "n:num", "n:text"]);
    let many = "a,1\n".repeat(300_000);
    refuses("-k n", format!("id,n\n{many}b,x1\n"), &["line 300002", "\"x1\"", "n:text"]);
    refuses("-k n", format!("id,n\n{many}b,01\n"), &["line 300002", "leading zero"]);
    refuses("-k n -S 4M", format!("id,n\na,1\n\"{many}"), &["line 3", "not closed"]);
    refuses("-k n", format!("id,n\n{}b,1\n", "a,\n".repeat(30_000)), &["all missing", "n:num"]);
}

#[test]
fn a_column_that_is_mostly_numbers_is_text_with_a_warning() {
    let dir = Dir::new();
    dir.write("in.csv", "chr\n2\nX\n10\n");
    let ran = dir.run("extsort sort in.csv -k chr");
    assert_eq!(ran.stdout, b"chr\n10\n2\nX\n");
    assert!(ran.stderr.contains("\"X\" in line 3"), "{}", ran.stderr);
}

#[test]
fn several_inputs_need_the_same_columns() {
    let dir = Dir::new();
    dir.write("a.csv", "id,n\na,10");
    dir.write("b.csv", "\u{FEFF}\"id\",\"n\"\nb,9\n");
    dir.write("c.csv", "n,id\n1,c\n");
    dir.write("empty.csv", "");
    dir.gives("extsort sort -k n empty.csv a.csv b.csv", b"id,n\nb,9\na,10\n");
    dir.gives("extsort sort -k n empty.csv", b"");
    dir.fails("extsort sort -k n a.csv c.csv", &["c.csv: its columns differ", "#0 is \"n\""]);
    dir.fails("extsort sort -k n a.csv -o out.jsonl", &["does not convert"]);
}

#[test]
fn columns_that_only_case_or_blanks_tell_apart_must_not_swap_places() {
    let dir = Dir::new();
    for (first, swapped) in [("x,X", "X,x"), ("x,x ", "x ,x"), ("x,X", "X ,x ")] {
        dir.write("a.csv", format!("{first}\n1,20\n"));
        dir.write("b.csv", format!("{swapped}\n30,2\n"));
        dir.fails("extsort sort a.csv b.csv -k x", &["b.csv: its columns differ", "#0 is"]);
    }
    dir.write("a.csv", "x,y\n3,20\n");
    dir.write("b.csv", "X,Y \n1,2\n");
    dir.gives("extsort sort a.csv b.csv -k x", b"x,y\n1,2\n3,20\n");
}

#[test]
fn totals_are_exact_and_keep_the_style_of_their_column() {
    let dir = Dir::new();
    dir.write("in.csv", "k;n;count\na;0,1 €\nb\na;1.000,25 €;x\nb;2 €\nc;;\nc;NA;\n");
    let expected = "k;n;count;count_2\na;1000,35 €;;2\nb;2 €;;2\nc;;;2\n";
    assert_eq!(dir.text("extsort sort in.csv -k k --sum n --count"), expected);
}

#[test]
fn show_prints_the_type_of_each_column() {
    let dir = Dir::new();
    dir.write("in.tsv", "zip\tday\tn\n007\t31/12/2024\t1,5\n");
    let shown = dir.text("extsort show in.tsv");
    for line in ["zip     text", "day     date, day first", "n       number, with a decimal comma"]
    {
        assert!(shown.contains(line), "{shown}");
    }
}

#[test]
fn a_spreadsheet_s_own_formats_are_read_or_asked_about() {
    orders("-k v", "v", &["25:30:00", "9:15:00", "100:00:00"], &[1, 0, 2]);
    orders("-k v", "v", &["CHF 10", "CHF 9"], &[1, 0]);
    orders("-k v", "v", &["$10", "$   9", " $-   ", "-$3"], &[3, 2, 1, 0]);
    orders("-k v:date=%b-%y", "v", &["Apr-25", "Mar-25", "Dec-24"], &[2, 1, 0]);
    refuses("-k v", "v\nApr-25\nMar-25\n", &["v:date=%b-%d", "v:date=%b-%y"]);
    refuses("-k v", "v\n3-Apr\n12-Mar\n", &["v:date=%d-%b"]);
}

#[test]
fn a_column_that_is_named_by_a_number_is_no_field() {
    refuses("-t, -k 2025", "n,2025\na,9\nb,1\n", &["-k 2025:num"]);
    orders("--format csv -k 2025:asc", "n,2025", &["a,10", "b,9"], &[1, 0]);
}

#[test]
fn an_output_that_is_named_as_a_workbook_is_refused() {
    let dir = Dir::new();
    dir.write("in.csv", "n\n1\n");
    dir.fails("extsort sort in.csv -k n -o out.xlsx", &["does not convert"]);
}
