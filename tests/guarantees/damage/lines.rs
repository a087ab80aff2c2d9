//! The same for lines of any length.

use extsort::{Compress, Input};

use super::sweep_sorter;
use crate::support::{lines, on_each_backend};

#[test]
fn a_stream_gets_only_sound_lines() {
    on_each_backend(|stage| {
        let text = lines::text();
        for compress in [Compress::Auto, Compress::None] {
            let run = |sorter, seen: &mut Vec<u8>| {
                let input = Input::reader("in", &text[..]);
                lines::in_many_passes(sorter).sort([input]).write_to(seen).map(drop)
            };
            let sorter = stage.sorter().compress(compress);
            assert!(sweep_sorter(stage, &sorter, &stage.backend, &lines::sorted(&text), run) > 5);
        }
    });
}
