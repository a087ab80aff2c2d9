//! JSON Lines.

use crate::harness::Dir;

#[track_caller]
fn orders(options: &str, lines: &[&str], order: &[usize]) {
    let dir = Dir::new();
    dir.write("in.jsonl", lines.join("\n"));
    let expected: String = order.iter().map(|&number| format!("{}\n", lines[number])).collect();
    assert_eq!(dir.text(&format!("extsort sort in.jsonl {options}")), expected);
    assert_eq!(dir.text(&format!("cat in.jsonl | extsort sort {options}")), expected);
}

#[test]
fn numbers_are_exact_and_a_missing_field_is_a_null() {
    let lines = [
        r#"{"user": {"id": 9007199254740993}}"#,
        r#"{"user": null, "id": 0}"#,
        "",
        r#"{"x": [{"user": {"id": 1}}], "user": {"id": 9007199254740992.5}}"#,
        r#"{"user.id": -1e2}"#,
        r#"{"\u0075ser": {"id": null}}"#,
    ];
    orders("-k user.id", &lines, &[4, 3, 0, 1, 5]);
    orders("-k user.id -r", &lines, &[0, 3, 4, 1, 5]);
    orders("-k user.id:nulls-first -u", &lines, &[1, 4, 3, 0]);
    orders("-k x.0.user.id --limit 2", &lines, &[3, 0]);
}

#[test]
fn strings_order_by_their_text_after_the_other_types() {
    let lines = [
        r#"{"a":"\u00e9"}"#,
        r#"{"a":"z"}"#,
        r#"{"a":"\n"}"#,
        r#"{"a":""}"#,
        r#"{"a":5}"#,
        r#"{"a":true}"#,
    ];
    orders("-k a", &lines, &[5, 4, 3, 2, 1, 0]);
    orders("-k a:num", &[r#"{"a":"10"}"#, r#"{"a":9}"#], &[1, 0]);
    orders("-k a:date", &[r#"{"a":"13/01/2025"}"#, r#"{"a":"14/12/2024"}"#], &[1, 0]);
}

#[test]
fn a_count_never_hides_a_member_that_comes_late() {
    let dir = Dir::new();
    let many = "{\"a\":1,\"b\":{\"count\":2}}\n".repeat(25_000);
    dir.write("in.jsonl", many + "{\"a\":2,\"count\":9}\n");
    dir.fails("extsort sort in.jsonl -k a --count", &["line 25001", "a member \"count\""]);
}

#[test]
fn a_count_is_a_last_member() {
    let dir = Dir::new();
    dir.write("in.ndjson", "{\"a\":1,\"count\":7}\n{ }\n{\"a\":1.0}\n");
    dir.gives(
        "extsort sort in.ndjson -k a --count",
        b"{\"a\":1,\"count\":7,\"count_2\":2}\n{ \"count_2\":1}\n",
    );
    assert!(dir.text("extsort show in.ndjson -k a").contains("1.0"));
}

#[test]
fn what_is_no_json_or_no_key_is_refused() {
    let dir = Dir::new();
    for (text, phrases) in [
        ("{\"a\":1}\n\n{\"a\":2,\"b\":}\n", &["line 3", "not JSON"][..]),
        ("{\"a\":1} x\n", &["line 1", "not JSON"]),
        ("[\n{\"a\":1}\n]\n", &["line 1", "jq -c"]),
        ("[{\"a\":1}]\n", &["one array"]),
        ("{\"b\":1}\n", &["none of its first lines has the field a"]),
        ("{\"a\":{}}\n", &["line 1", "is an object"]),
        (&format!("{{\"a\":1,\"b\":{}", "[".repeat(100_000)), &["line 1", "recursion"]),
    ] {
        dir.write("in.json", text);
        dir.fails("extsort sort in.json -k a -o out.json", phrases);
        dir.assert_only(&["in.json"]);
    }
}
