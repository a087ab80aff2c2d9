//! Every backend passes the public suite, on a real file system.

mod common;

use std::sync::Arc;

use extsort_backends::conformance::check;
use extsort_backends::{Memory, backend_named, default_backend, preferred_backend};

const DIR: &str = env!("CARGO_TARGET_TMPDIR");

#[test]
fn in_memory() {
    for alignment in [1, 4096, 1 << 16] {
        check(Arc::new(Memory::new().alignment(alignment)), "memory", DIR);
    }
}

#[test]
fn asked_for_by_name() {
    for name in common::names() {
        check(backend_named(&name.to_uppercase()).unwrap(), name, DIR);
    }
}

#[test]
fn preferred() {
    for name in common::names() {
        check(preferred_backend(name).unwrap(), name, DIR);
    }
}

#[test]
fn the_features_choose_the_default() {
    assert_eq!(default_backend().name(), *common::names().last().unwrap());
}

#[test]
fn a_wrong_name_lists_the_choices() {
    for outcome in [backend_named("mmap"), preferred_backend("mmap")] {
        let expected = "unknown backend \"mmap\": choose pread, bypass or glommio";
        assert_eq!(outcome.err().unwrap().to_string(), expected);
    }
}

#[test]
#[cfg(not(feature = "bypass"))]
fn a_backend_that_is_not_built_names_its_feature() {
    assert!(backend_named("bypass").err().unwrap().to_string().contains("--features bypass"));
    let backend = preferred_backend("bypass").unwrap();
    assert_eq!(backend.name(), "pread");
    assert!(backend.fallback().unwrap().contains("--features bypass"));
}

#[test]
#[should_panic = "came back changed"]
fn the_suite_finds_a_backend_that_forgets_to_cut_the_padding() {
    use extsort_core::io::{IoBackend, IoFile, Opened, OpenedInput, OpenedOutput};
    use std::io::Result;
    use std::path::Path;

    struct Padding<T>(T);
    impl IoBackend for Padding<Memory> {
        fn name(&self) -> &str {
            "padding"
        }
        fn open(&self, path: &Path) -> Result<OpenedInput> {
            self.0.open(path)
        }
        fn create_scratch(&self, dir: &Path) -> Result<Box<dyn IoFile>> {
            self.0.create_scratch(dir)
        }
        fn create(&self, path: &Path) -> Result<OpenedOutput> {
            Ok(Opened::File(Box::new(Padding(common::regular(self.0.create(path)?)))))
        }
        fn alignment(&self) -> usize {
            512
        }
    }
    impl IoFile for Padding<Box<dyn IoFile>> {
        fn size(&self) -> Result<u64> {
            self.0.size()
        }
        fn read_at(&self, buffer: &mut [u8], offset: u64) -> Result<usize> {
            self.0.read_at(buffer, offset)
        }
        fn write_at(&self, buffer: &[u8], offset: u64) -> Result<usize> {
            self.0.write_at(buffer, offset)
        }
        fn commit(&self, _: u64) -> Result<()> {
            self.0.commit(self.0.size()?)
        }
    }
    check(Arc::new(Padding(Memory::new())), "padding", DIR);
}
