//! The `extsort` program: a thin client of the library.

mod args;
mod check;
mod generate;
mod help;
mod input;
mod manual;
mod messages;
mod output;
mod progress;
mod settings;
mod show;
mod signals;
mod sort;
mod stats;
mod stdout;
mod terminal;

use std::process::ExitCode;

use clap::Parser;
use extsort::Result;

use crate::args::{Cli, Command};

const DISORDER: u8 = 1;
const FAILURE: u8 = 2;

fn main() -> ExitCode {
    let outcome = match Cli::try_parse() {
        Ok(cli) => run(cli.command),
        Err(error) => return messages::usage(&error),
    };
    signals::die_if_caught();
    match outcome {
        Ok(status) => status,
        Err(error) if output::is_unread(&error) => ExitCode::SUCCESS,
        Err(error) => {
            messages::say(error);
            ExitCode::from(FAILURE)
        }
    }
}

fn run(command: Command) -> Result<ExitCode> {
    signals::install()?;
    match command {
        Command::Sort { inputs, options } => sort::run(sort::Mode::Sort, &inputs, &options)?,
        Command::Merge { inputs, options } => sort::run(sort::Mode::Merge, &inputs, &options)?,
        Command::Check(options) => {
            if !check::run(&options)? {
                return Ok(ExitCode::from(DISORDER));
            }
        }
        Command::Show(options) => show::run(&options)?,
        Command::Gen(options) => generate::run(&options)?,
        Command::Completions { shell } => manual::completions(shell)?,
        Command::Man => manual::man_page()?,
    }
    Ok(ExitCode::SUCCESS)
}
