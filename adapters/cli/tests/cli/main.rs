//! Runs the real program, as its users do: from a shell, on real files.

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
