//! The same for sorted files.

use extsort::Report;

use super::{READS, Task};
use crate::support::on_each_backend;
use extsort::backend::Call;

#[test]
fn a_merge_into_a_sorted_file() {
    on_each_backend(|stage| {
        let write = |name: &str, first: u32| {
            let pairs = (first..6000).step_by(2).map(|n| (n.to_be_bytes(), [7; 9]));
            stage.sorter().pairs().sort_iter(pairs).write_sorted_file(stage.path(name)).unwrap();
            stage.path(name)
        };
        let inputs = [write("even", 0), write("odd", 1), stage.path("out")];
        let task = Task {
            name: "merge of sorted files",
            inputs: &inputs,
            output: stage.path("out"),
            calls: &[&READS, &[Call::Create, Call::Write, Call::Commit]],
            run: &|sorter| {
                let files =
                    [sorter.open_sorted_file(&inputs[0])?, sorter.open_sorted_file(&inputs[1])?];
                sorter.pairs().merge_sorted(files).write_sorted_file(&inputs[2])?;
                let mut report = Report::default();
                report.backend = stage.name.into();
                Ok(report)
            },
            // The file is opened after its commit, so it may be there after an error. It is whole then too.
            settle: &|has_succeeded| {
                if let Ok(file) = stage.sorter().open_sorted_file(&inputs[2]) {
                    let mut pairs = file.cursor();
                    assert!(
                        (0..6000_u32).all(|n| pairs.next().unwrap().unwrap().0 == n.to_be_bytes())
                    );
                    stage.take("out");
                } else {
                    assert!(!has_succeeded && !inputs[2].exists());
                }
            },
        };
        task.sweep(stage);
    });
}
