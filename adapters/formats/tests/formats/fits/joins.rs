//! What a later input must share with the first.

use extsort_formats::{FileFormat, Metadata};

use super::BLOCK;
use super::build::{Fits, card, image, integers, table};
use crate::{assert_refused, sorted, warnings};

fn one() -> Fits {
    integers(&[1])
}

/// They are refused by default, and join without a warning under the first one's metadata.
#[track_caller]
fn assert_differ(first: &[u8], later: &[u8], phrase: &str) {
    assert_refused(&FileFormat::new(), &[first, later], &["in2: ", phrase, "--metadata first"]);
    let first_only = FileFormat::new().metadata(Metadata::First);
    assert_eq!(sorted(&first_only, &[first, later]), sorted(&FileFormat::new(), &[first, first]));
    assert_eq!(warnings(&first_only, &[first, later]), "");
}

#[test]
fn keywords_that_bear_on_the_data_must_agree() {
    let shaped = |dimensions| table("6A", &["abcdef"]).with("TDIM1", dimensions).bytes();
    assert_differ(
        &shaped("'(2,3)'"),
        &shaped("'(3,2)'"),
        "TDIM1 is '(3,2)', and the first input's",
    );
    for keyword in ["MJDREF", "TIMEZERO", "TCRVL1", "EQUINOX", "EXPOSURE", "HOMEMADE"] {
        let [a, b] = [1, 2].map(|number| one().with(keyword, number).bytes());
        assert_differ(&a, &b, &format!("its table's {keyword} is 2"));
        assert_differ(&a, &one().bytes(), &format!("{keyword} is not set"));
        assert_differ(&one().bytes(), &b, "the first input's is not set");
    }
    let [a, b] = [1, 2].map(|number| one().with_primary("MJDREF", number).bytes());
    assert_differ(&a, &b, "its primary header's MJDREF is 2");
    let [a, b] = [1, 2].map(|n| one().with_line(&format!("HIERARCH DET GAIN = {n}")).bytes());
    assert_differ(&a, &b, "HIERARCH DET GAIN is 2");
    let long = |end| one().with("FILTER", "'x&'").with_line(&format!("CONTINUE  '{end}'")).bytes();
    assert_differ(&long('a'), &long('b'), "FILTER is 'xb'");
}

#[test]
fn dates_comments_and_spellings_may_differ() {
    let first = one().with("MJDREF", 50814).with("DATE", "'2020-01-01'").with("TIMESYS", "'TT'");
    let later = one().with("TIMESYS", "'TT   ' / a scale").with("MJDREF", "5.0814D4");
    let later = later.with_line("HISTORY a = b").with("TDMAX1", 1).with_primary("DATE", "'2021'");
    assert_eq!(warnings(&FileFormat::new(), &[&first.bytes(), &later.bytes()]), "");
}

#[test]
fn other_units_must_be_the_first_input_s_too() {
    let plain = one().bytes();
    let after = |unit: &[u8]| [&plain, unit].concat();
    let before = |unit: &[u8]| [&plain[..BLOCK], unit, &plain[BLOCK..]].concat();
    let second_table = &integers(&[7]).with("EXTNAME", "'GTI'").bytes()[BLOCK..];
    assert_differ(&plain, &after(second_table), "its extension 2, \"GTI\", would be lost");

    let picture = image(b"abc", card("BUNIT", "'Jy'"));
    for other in [image(b"abd", card("BUNIT", "'Jy'")), image(b"abc", card("BUNIT", "'K'"))] {
        assert_differ(&after(&picture), &after(&other), "its extension 2 would be lost");
        assert_differ(&before(&picture), &before(&other), "its extension 1 would be lost");
    }
    for later in [after(&picture), before(&picture), plain.clone()] {
        let output = sorted(&FileFormat::new(), &[&after(&picture), &later]);
        assert_eq!(output, [integers(&[1, 1]).bytes(), picture.clone()].concat());
    }
}
