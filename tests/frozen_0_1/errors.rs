//! The variants and fields of errors, for failures that no release could turn into a result.

use std::io;
use std::path::Path;
use std::sync::Arc;

use extsort::backend::Pread;
use extsort::formats::FieldLayout;
use extsort::{CancelToken, Error, Result};

use crate::backends::Masked;
use crate::extensions::Ticket;
use crate::records::{Note, note};
use crate::support::{Reading, Stage, text};

macro_rules! assert_fails {
    ($outcome:expr, $error:pat $(if $guard:expr)?) => {
        match $outcome.err().expect("an error") {
            $error $(if $guard)? => {}
            other => panic!("{other:?}"),
        }
    };
}

#[test]
fn bad_inputs_are_named() {
    let stage = Stage::new();
    let sorter = stage.sorter();
    assert_fails!(
        sorter.sort_file::<Reading>(stage.at("absent"), stage.at("out")),
        Error::Io { path, action: "open", cause, .. }
            if path == stage.at("absent") && cause.kind() == io::ErrorKind::NotFound
    );
    assert_fails!(
        sorter.records::<Reading>().check(text(&[0; 17])),
        Error::PartialRecord { path, size: 17u64, record_size: 16usize, left_over: 1usize, .. }
            if path == Path::new("text")
    );
    assert_fails!(
        sorter.records::<Ticket>().check(text(&[0xff; 4])),
        Error::InvalidInput { path, reason, .. }
            if path == Path::new("text") && reason.contains("ticket 1 is void")
    );
    assert_fails!(
        sorter.records::<u8>().merge(text(b"acb")).write_to(io::sink()),
        Error::Unsorted { path, record: 2u64, .. } if path == Path::new("text")
    );
}

#[test]
fn what_cannot_fit_says_so() -> Result<()> {
    let stage = Stage::new();
    assert_fails!(
        FieldLayout::new(1, ["0:u16".parse()?]),
        Error::InvalidOption { reason, .. } if !reason.is_empty()
    );
    assert_fails!(
        stage.untuned().memory(9).records::<u8>().start(),
        Error::BudgetTooSmall { budget: 9u64, minimum, .. } if minimum > 9u64
    );
    let on_full_disk = stage.untuned().backend(Arc::new(Masked(Pread::new())));
    assert_fails!(
        on_full_disk.sort_file::<Reading>(stage.at("in"), stage.at("full")),
        Error::NoSpace { path, need, have: 10u64, .. } if path == stage.at("full") && need > 10u64
    );
    let mut pusher = stage.sorter().serde(12, |_: &Note| 0u8)?.start()?;
    assert_fails!(
        pusher.push(note(None, "far too long to fit")),
        Error::Overflow { reason, .. } if !reason.is_empty()
    );
    Ok(())
}

#[test]
fn a_cancelled_sort_has_no_output() {
    let stage = Stage::new();
    let token = CancelToken::new();
    token.clone().cancel();
    assert!(token.is_cancelled());
    let sorter = stage.sorter().cancel_token(token);
    assert_fails!(sorter.sort_file::<Reading>(stage.at("in"), stage.at("out")), Error::Cancelled);
    assert!(!stage.at("out").exists());
}

#[test]
fn your_own_error_comes_back_and_ends_the_sort() {
    let stage = Stage::new();
    let sort = stage.sorter().records::<Reading>();
    let mut failed = sort.try_sort_iter([Err::<Reading, _>(io::Error::other("mine"))]).into_iter();
    assert_fails!(failed.next().unwrap(), Error::Other(error) if error.is::<io::Error>());
    assert_fails!(failed.finish(), Error::AlreadyFailed { cause, .. } if cause.contains("mine"));
}

#[test]
fn an_error_of_your_making_is_one_line() {
    for error in [
        Error::io("path", "poke", io::Error::other("cause")),
        Error::invalid_input("path", "reason"),
        Error::invalid_option("reason"),
        Error::overflow("reason"),
        Error::backend_unavailable("backend", "reason"),
        Error::other("cause"),
        Error::InconsistentKey,
    ] {
        assert_eq!(error.to_string().lines().count(), 1);
        // No test can bring this one about cheaply, so only its fields are pinned.
        if let Error::OutOfMemory { what, cause, .. } = error {
            let _: (String, io::Error) = (what, cause);
        }
    }
}
