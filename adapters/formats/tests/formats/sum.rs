//! What a sum does to the key. The totals are tested beside the fold.

use extsort_formats::{FileFormat, FormatKind};

use crate::{assert_refused, sorted};

#[test]
fn the_default_key_is_everything_else() {
    let input = b"b1aa7ba2aa1b";
    assert_eq!(sorted(&FileFormat::new().record_size(3).sum("1:dec1"), &[input]), b"a2aa8bb1a");
    // As bytes, the digits 7 and 1 add up to an h.
    let output = b"a2aahbb1a";
    assert_eq!(sorted(&FileFormat::new().dtype("('u1', 3)").sum("1"), &[input]), output);
    let named = FileFormat::new().dtype("[('a', 'S1'), ('n', 'u1'), ('b', 'S1')]").sum("n");
    assert_eq!(sorted(&named, &[input]), output);
    let text = FileFormat::new().kind(FormatKind::Text).sum("1:dec1");
    assert_eq!(sorted(&text, &[b"a7\na1\n"]), b"a8\n");
    assert_eq!(sorted(&text, &[b""]), b"");
}

#[test]
fn several_sums_are_all_kept_out_of_the_key() {
    let both = FileFormat::new().record_size(4).sum("3:dec1").sum("1:dec1");
    assert_eq!(sorted(&both, &[b"b1b1b3a5a1b1b1a2"]), b"a1b1b4a7b1b1");
    assert_refused(&both.clone().sum("2:u16"), &[], &["overlaps \"3:dec1\""]);
    assert_refused(&both.key("0:bytes2"), &[], &["\"1:dec1\"", "overlaps the key"]);
}

#[test]
fn what_cannot_be_summed_is_refused() {
    let raw = FileFormat::new().record_size(4);
    let dtype = FileFormat::new()
        .dtype("[('flag', '|b1'), ('letter', '<U1'), ('at', '<M8[s]'), ('xy', '<f4', (2,))]");
    for name in ["flag", "letter", "at", "xy", "0:bytes2"] {
        assert_refused(&dtype.clone().sum(name), &[], &[name, "not one integer, float or decimal"]);
    }
    assert_refused(&dtype.sum("14:u8"), &[], &["the dtype has 13:f32le"]);
    let bytes = FileFormat::new().dtype("[('a', 'i1'), ('b', 'u1'), ('c', 'i1')]");
    assert_refused(&bytes.key("a").sum("1:u16"), &[], &["the dtype has 2:i8"]);
    assert_refused(
        &raw.clone().key("0:u16").sum("1:u16"),
        &[],
        &["overlaps the key field 0:u16le"],
    );
    assert_refused(&FileFormat::new().kind(FormatKind::Gensort).sum("9:u16"), &[], &["overlaps"]);
    assert_refused(&raw.clone().sum("0:u32"), &[], &["no key"]);
    assert_refused(&raw.clone().sum("3:u16"), &[], &["ends after"]);
    assert_refused(&raw.clone().sum("0:u8:desc"), &[], &["direction"]);
    assert_refused(
        &raw.sum("2:dec2"),
        &[b"aa 1bb  "],
        &["record 2:", "is blank", "in every record"],
    );
}
