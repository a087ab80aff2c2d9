//! The `extsort` program: a thin client of the library.
//!
//! It is a library only so that the Python package can bring the same program. This is no stable
//! interface.

mod args;
mod check;
mod generate;
mod gnu;
mod help;
mod input;
mod manual;
mod messages;
mod output;
mod progress;
mod settings;
mod show;
mod sort;
mod stats;
mod stdout;
mod terminal;

use std::ffi::OsString;

use clap::Parser;
use extsort::{Error, Result};
use extsort_backends::staged;

use crate::args::{Cli, Command};

const SUCCESS: u8 = 0;
const DISORDER: u8 = 1;
const FAILURE: u8 = 2;

/// Runs a command line, whose first word is the program's name, and returns the exit status. It
/// takes over the signals of the process, and may end it.
pub fn main(arguments: impl IntoIterator<Item = OsString>) -> u8 {
    let outcome = match Cli::try_parse_from(gnu::keep_equals_sign(arguments)) {
        Ok(cli) => run(cli.command),
        Err(error) => return messages::usage(&error),
    };
    staged::die_if_signalled();
    match outcome {
        Ok(status) => status,
        Err(error) if output::is_unread(&error) => SUCCESS,
        Err(error) => {
            messages::say(error);
            FAILURE
        }
    }
}

fn run(command: Command) -> Result<u8> {
    staged::catch_signals()
        .map_err(|cause| Error::other(format!("cannot prepare for signals: {cause}")))?;
    let is_in_order = match command {
        Command::Sort { inputs, options } => sort::run(sort::Mode::Sort, &inputs, &options)?,
        Command::Merge { inputs, options } => sort::run(sort::Mode::Merge, &inputs, &options)?,
        Command::Check(options) => check::run(&options)?,
        Command::Show(options) => show::run(&options).map(|()| true)?,
        Command::Gen(options) => generate::run(&options).map(|()| true)?,
        Command::Completions { shell } => manual::completions(shell).map(|()| true)?,
        Command::Man => manual::man_page().map(|()| true)?,
    };
    Ok(if is_in_order { SUCCESS } else { DISORDER })
}
