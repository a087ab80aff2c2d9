//! Layout files, as people and Windows save them.

use extsort_formats::limits::{MAX_FIELDS, MAX_LAYOUT_FILE_SIZE};
use extsort_formats::{FieldLayout, FileFormat, FormatKind};

use crate::probes::load;
use crate::{assert_refused, assert_says, fixture, sorted};

const SALES: &[u8] = b"area amount\nwest      9\neast     -4\nwest     10\n";

#[test]
fn version_1_opens_however_it_was_saved() {
    let cases: [(_, &[u8], &[u8]); 2] = [
        ("toml", SALES, b"area amount\neast     -4\nwest     10\nwest      9\n"),
        ("json", b"HHb01a10a01", b"HHa10a01b01"),
    ];
    for (extension, input, output) in cases {
        let clean = String::from_utf8(fixture(&format!("layouts/version-1.{extension}"))).unwrap();
        let windows = clean.replace('\n', "\r\n");
        let marked = format!("\u{FEFF}{windows}");
        for saved in [&clean, clean.trim_end(), &windows, &marked, &format!("{marked}\x1A")] {
            let format = load(saved.as_bytes()).unwrap();
            assert_eq!(sorted(&format, &[input]), output);
        }
        for saved in [&marked, &windows] {
            let utf16: Vec<_> = saved.encode_utf16().flat_map(u16::to_le_bytes).collect();
            assert_says(&load(&utf16).unwrap_err(), &["UTF-16"]);
        }
    }
}

#[test]
fn options_replace_the_key_and_must_agree_with_the_rest() {
    let format = load(&fixture("layouts/version-1.toml")).unwrap();
    let by_amount = sorted(&format.clone().header(1).key("amount:desc"), &[SALES]);
    assert_eq!(by_amount, b"area amount\nwest     10\nwest      9\neast     -4\n");
    assert_refused(&format.clone().key("amout"), &[SALES], &["the fields are region, amount"]);
    assert_refused(&format.clone().header(2), &[SALES], &["given as 2", "says 1"]);
    assert_refused(&format.clone().kind(FormatKind::Raw), &[SALES], &["given as raw", "says text"]);
    assert_refused(&format.key("region"), &[b"\nwest 9\n"], &["\"amount\" at 5:dec6 ends after"]);
}

#[test]
fn mistakes_are_refused_on_loading() {
    let nested = |depth| format!("key = {}{}", "[".repeat(depth), "]".repeat(depth));
    for (text, phrase) in [
        ("\nrecord-size = 8", "line 2: unknown field `record-size`"),
        ("{\"recordsize\": 8}", "`record_size`"),
        ("{\"header\": 1, \"header\": 2}", "duplicate"),
        ("fields = [{ name = 'a', offset = 0, type = 'u8', desc = true }]", "unknown field `desc`"),
        (
            "\n\nfields = [{ name = 'a', offset = 0, type = 'int' }]",
            "line 3: \"int\" is not a type",
        ),
        ("fields = [{ name = 'a', offset = -1, type = 'u8' }]", "-1"),
        ("record_size = 2\nfields = [{ name = 'a', offset = 2, type = 'u8' }]", "ends after"),
        ("format = 'text'\nkey = ['a']", "\"a\" is not a field"),
        ("format = 'xml'", "the formats are"),
        ("format = “text”", "line 1"),
        ("record_size = 0", "not 0"),
        ("shiny = true\nversion = 2", "version 2, and this release reads version 1"),
        ("{\"shiny\": true, \"version\": 2}", "version 2"),
        (&nested(70), "nested more than 64"),
        (&nested(100_000), "nested more than 64"),
        (&format!("key = [{}]", "{a=1},".repeat(80_000)), "more entries"),
        (&format!("key = [{}]", "1,".repeat(250_000)), "more entries"),
        (&format!("{}b = 1", "a.".repeat(250_000)), "more entries"),
        ("# a note\n\n  # another\r\n\r\nrecord-size = 8", "line 5: unknown field"),
        (&" ".repeat(MAX_LAYOUT_FILE_SIZE + 1), "larger than"),
    ] {
        assert_says(&load(text.as_bytes()).unwrap_err(), &[phrase]);
    }
    assert_says(&load(b"\n# gr\xF6\xDFe").unwrap_err(), &["line 2 is not UTF-8"]);
    assert_says(&FileFormat::new().layout_file("absent.toml").unwrap_err(), &["absent.toml"]);
}

#[test]
fn a_layout_file_that_says_nothing_is_named() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let name = file.path().to_str().unwrap();
    let load = |text: &str| {
        std::fs::write(&file, text).unwrap();
        FileFormat::new().layout_file(&file)
    };
    for text in ["", "\u{FEFF}", " \r\n"] {
        assert_says(&load(text).unwrap_err(), &[name, "layout file is empty"]);
    }
    for text in ["{}", "# a note", "version = 1"] {
        assert_refused(&load(text).unwrap(), &[SALES], &[name, "states no format"]);
    }
}

#[test]
fn serde_loads_and_validates_layouts() {
    use extsort_core::Layout;
    let layout: FieldLayout = toml::from_str("record_size = 9\nkey = ['1:i16:desc']").unwrap();
    assert_eq!((layout.record_size(), layout.key_size()), (9, 2));
    let with_header = fixture("layouts/version-1.json");
    assert!(serde_json::from_slice::<FileFormat>(&with_header).is_ok());
    assert_says(&serde_json::from_slice::<FieldLayout>(&with_header).unwrap_err(), &["no header"]);
    let outside = serde_json::from_str::<FieldLayout>(r#"{"record_size": 1, "key": ["0:u16"]}"#);
    assert_says(&outside.unwrap_err(), &["ends after"]);
}

#[test]
fn the_largest_layout_opens_in_every_notation() {
    let names: Vec<_> = (0..MAX_FIELDS).map(|index| format!("\"f{index}\"")).collect();
    let key = names.join(", ");
    let each = |write: fn(&String) -> String| names.iter().map(write).collect::<Vec<_>>().join(",");
    let inline = each(|name| format!("\n{{ name = {name}, offset = 1, type = 'u8', }} # note\n"));
    let json = each(|name| format!(r#"{{ "name" : {name}, "offset" : 1, "type" : "u8" }}"#));
    let table = |name| format!("\n[[fields]]\nname = {name}\noffset = 1\ntype = 'u8'\n");
    let tables: String = names.iter().map(table).collect();
    for text in [
        format!("record_size = 2\nkey = [{key}]\nfields = [{inline}]"),
        format!("record_size = 2\nkey = [{key}]\n{tables}"),
        format!(r#"{{"record_size": 2, "key": [{key}], "fields": [{json}]}}"#),
    ] {
        assert_eq!(sorted(&load(text.as_bytes()).unwrap(), &[b"a2b1"]), b"b1a2");
    }
}
