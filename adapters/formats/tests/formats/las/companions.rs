//! The files beside an output, and the input that it replaces.

use std::fs;

use extsort::{Input, Sorter};
use extsort_formats::{FileFormat, Metadata};
use tempfile::TempDir;

use super::build::{GLOBAL_ENCODING, Las, POINT_FORMAT, cloud, point, record};
use crate::{assert_says, patched};

struct Directory(TempDir);

impl Directory {
    fn with(files: &[(&str, &[u8])]) -> Self {
        let directory = Self(tempfile::tempdir().unwrap());
        files.iter().for_each(|(name, bytes)| directory.write(name, bytes));
        directory
    }

    fn write(&self, name: &str, bytes: &[u8]) {
        fs::write(self.0.path().join(name), bytes).unwrap();
    }

    fn read(&self, name: &str) -> Las {
        Las::parse(&fs::read(self.0.path().join(name)).unwrap())
    }

    fn sort(&self, format: FileFormat, inputs: &[&str], output: &str) -> extsort::Result<()> {
        let inputs = inputs.iter().map(|name| self.0.path().join(name));
        let sort = Sorter::new().memory(64 << 20).threads(1).format(format.key("x"));
        sort.sort(inputs).write_file(self.0.path().join(output)).map(drop)
    }
}

impl Directory {
    /// The `name` of a file, and that of a new symlink to it where any user may make one.
    fn names_for(&self, name: &'static str) -> Vec<&'static str> {
        #[cfg(unix)]
        std::os::unix::fs::symlink(name, self.0.path().join("link.las")).unwrap();
        [name].into_iter().chain(cfg!(unix).then_some("link.las")).collect()
    }
}

#[test]
fn an_output_beside_a_spatial_index_is_refused() {
    let directory = Directory::with(&[("c.las", &cloud(&[2, 1]).bytes()), ("c.lax", b"LASX")]);
    let error = directory.sort(FileFormat::new(), &["c.las"], "c.las").unwrap_err();
    assert_says(&error, &["c.lax: this spatial index", "delete it"]);
    assert_eq!(directory.read("c.las").xs(), [2, 1]);

    for name in directory.names_for("c.las") {
        let error = directory.sort(FileFormat::new(), &["c.las"], name).unwrap_err();
        assert_says(&error, &["c.lax: this spatial index"]);
    }

    directory.sort(FileFormat::new(), &["c.las"], "d.las").unwrap();
    assert_eq!(directory.read("d.las").xs(), [1, 2]);
}

#[test]
fn external_waveforms_must_be_beside_the_output() {
    const EXTERNAL_WAVEFORMS: u8 = 4;
    let points = vec![point(2, &[0; 29]), point(1, &[0; 29])];
    let input = patched(&Las { points, ..Las::default() }.bytes(), POINT_FORMAT, &[9]);
    let input = patched(&input, GLOBAL_ENCODING, &[EXTERNAL_WAVEFORMS]);
    let directory = Directory::with(&[("in.las", &input), ("in.wdp", b"waves")]);
    let sort_to = |output| directory.sort(FileFormat::new(), &["in.las"], output);

    assert_says(&sort_to("out.las").unwrap_err(), &["in.las: its points refer to", "out.wdp"]);
    for others in [&b"other waves"[..], b"caves"] {
        directory.write("out.wdp", others);
        assert_says(&sort_to("out.las").unwrap_err(), &["out.wdp holds others", "in.wdp"]);
    }
    directory.write("out.wdp", b"waves");
    for output in ["out.las", "in.las"] {
        sort_to(output).unwrap();
        assert_eq!(directory.read(output).xs(), [1, 2]);
    }

    let sort = Sorter::new().memory(64 << 20).threads(1).format(FileFormat::new());
    let job = || sort.sort([Input::reader("in", &*input)]);
    let to_stream = job().write_to(&mut Vec::new()).unwrap_err();
    let to_parts = job().write_parts(directory.0.path().join("parts"), 2).unwrap_err();
    for error in [to_stream, to_parts] {
        assert_says(&error, &["write one regular file"]);
    }
    let from_pipe = job().write_file(directory.0.path().join("out.las")).unwrap_err();
    assert_says(&from_pipe, &["a file that lies beside its .wdp"]);
}

#[test]
fn a_later_input_is_not_replaced_by_an_output_that_lacks_its_records() {
    let later = Las { extended: vec![record("vendor", 5, b"notes")], ..cloud(&[1]) };
    let directory = Directory::with(&[("a.las", &cloud(&[2]).bytes()), ("b.las", &later.bytes())]);
    for name in directory.names_for("b.las") {
        let error = directory.sort(FileFormat::new(), &["a.las", name], "b.las").unwrap_err();
        assert_says(&error, &["would replace it", "record 5 of \"vendor\"", "--metadata first"]);
        assert_eq!(directory.read("b.las"), later);
    }
    let [first, replaced] = ["a.las", "b.las"].map(|name| directory.0.path().join(name));
    let piped = [Input::file(first), Input::reader("pipe", fs::File::open(&replaced).unwrap())];
    let outcome = Sorter::new().format(FileFormat::new()).sort(piped).write_file(replaced);
    assert_says(&outcome.unwrap_err(), &["pipe: the output would replace it"]);

    let first_only = FileFormat::new().metadata(Metadata::First);
    directory.sort(first_only, &["a.las", "b.las"], "b.las").unwrap();
    assert_eq!(directory.read("b.las"), cloud(&[1, 2]));
}
