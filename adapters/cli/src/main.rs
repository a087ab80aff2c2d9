//! The `extsort` program.

use std::process::ExitCode;

fn main() -> ExitCode {
    extsort_cli::main(std::env::args_os()).into()
}
