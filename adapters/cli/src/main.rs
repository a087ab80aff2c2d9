//! The `extsort` program.

use std::process::ExitCode;

fn main() -> ExitCode {
    // The shells of Windows leave `*.csv` for the program to expand.
    extsort_cli::main(wild::args_os()).into()
}
