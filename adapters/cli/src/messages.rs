//! What the program says on standard error: a line or two.

use std::fmt::Display;
use std::io::{self, Write};

use clap::error::ErrorKind;
use extsort::printable;

use crate::FAILURE;

/// Prints one line, whatever a path in it holds.
pub fn say(message: impl Display) {
    let line = format!("extsort: {}\n", printable(message));
    // There is nowhere left to report a failure to.
    let _ = io::stderr().write_all(line.as_bytes());
}

pub fn warn(warnings: &[String]) {
    warnings.iter().for_each(|warning| say(format_args!("warning: {warning}")));
}

/// Prints the help or the version, or boils clap's paragraphs down to the cause and the cure.
pub fn usage(error: &clap::Error) -> u8 {
    if !error.use_stderr() || error.kind() == ErrorKind::DisplayHelpOnMissingArgumentOrSubcommand {
        error.exit();
    }
    let text = error.render().to_string();
    let (cause, rest) = text.split_once("\n\n").unwrap_or((&text, ""));
    let cause: Vec<_> = cause.trim_start_matches("error: ").lines().map(str::trim).collect();
    say(cause.join(" "));
    let tip = rest.lines().find_map(|line| line.trim().strip_prefix("tip: "));
    // Clap offers to take any unknown option for a file's name, which is seldom what was meant.
    let tip = tip.filter(|tip| !tip.starts_with("to pass"));
    say(tip.unwrap_or("add --help for the options and examples"));
    FAILURE
}
