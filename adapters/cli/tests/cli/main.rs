//! Runs the real program, as its users do: from a shell, on real files.
//!
//! `EXTSORT_TEST_PATH` names a directory with another `extsort` to test, such as a script that starts
//! the one for Windows under Wine.

#![cfg(unix)]

mod compressed;
mod csv;
mod faults;
mod formats;
mod gensort;
mod gnu;
mod harness;
mod jsonl;
mod lines;
mod manual;
mod options;
mod real_files;
mod terminal;
