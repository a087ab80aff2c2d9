//! The same for lines of any length.

use super::{READS, SPILLS, Task, WRITES, settler};
use crate::support::{lines, on_each_backend};

#[test]
fn a_sort_in_place() {
    on_each_backend(|stage| {
        let text = lines::text();
        let inputs = [stage.path("out")];
        let task = Task {
            name: "sort of lines",
            inputs: &inputs,
            output: stage.path("out"),
            calls: &[&READS, &SPILLS, &WRITES],
            run: &|sorter| lines::in_many_passes(sorter).sort_file(&inputs[0], &inputs[0]),
            settle: &settler(stage, Some(&text), lines::sorted(&text)),
        };
        task.sweep(stage);
    });
}

#[test]
fn a_merge_of_more_files_than_the_fan_in() {
    on_each_backend(|stage| {
        let texts = ["b\nd\n", "\na\ne\n", "c\n", "a\nab\n", "b\nf\n"];
        let put = |(number, text)| stage.put(&format!("in-{number}"), text);
        let inputs: Vec<_> = texts.iter().enumerate().map(put).collect();
        let task = Task {
            name: "merge of lines",
            inputs: &inputs,
            output: stage.path("out"),
            calls: &[&READS, &SPILLS[..3], &WRITES],
            run: &|sorter| {
                lines::in_many_passes(sorter).merge(&inputs).write_file(stage.path("out"))
            },
            settle: &settler(stage, None, lines::sorted(texts.concat().as_bytes())),
        };
        task.sweep(stage);
    });
}
