//! Runs the real program, as its users do: from a shell, on real files.

mod faults;
mod formats;
mod gensort;
mod harness;
mod lines;
mod manual;
mod options;
mod real_files;
mod terminal;
