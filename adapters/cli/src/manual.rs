//! The commands `completions` and `man`.

use std::io::{self, Write};
use std::path::Path;

use clap::{Arg, Command, CommandFactory};
use clap_complete::Shell;
use clap_mangen::Man;
use clap_mangen::roff::{Roff, roman};
use extsort::Result;

use crate::args::Cli;
use crate::output::Output;

pub fn completions(shell: Shell) -> Result<()> {
    // The generators panic if a write fails.
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Cli::command(), "extsort", &mut script);
    Output::create(Path::new("-"))?.write_with(|out| out.write_all(&script))
}

/// One page for all commands, so that there is one file to install.
pub fn man_page() -> Result<()> {
    let mut program = Cli::command().disable_help_subcommand(true);
    program.build();
    Output::create(Path::new("-"))?.write_with(|out| {
        let man = Man::new(program.clone());
        man.render_title(out)?;
        man.render_name_section(out)?;
        man.render_synopsis_section(out)?;
        after_help(&program, "SH", out)?;
        program.get_subcommands().try_for_each(|command| section(command, out))
    })
}

fn section(command: &Command, out: &mut dyn Write) -> io::Result<()> {
    let title = format!("extsort {}", command.get_name()).to_uppercase();
    Roff::new().control("SH", [&*title]).to_writer(out)?;
    let (man, mut text) = (Man::new(command.clone().mut_args(name_alias)), Vec::new());
    man.render_synopsis_section(&mut text)?;
    man.render_description_section(&mut text)?;
    if !matches!(command.get_name(), "merge" | "man") {
        man.render_options_section(&mut text)?;
    }
    out.write_all(String::from_utf8_lossy(&text).replace("\n.SH ", "\n.SS ").as_bytes())?;
    after_help(command, "SS", out)
}

/// The renderer leaves aliases out.
fn name_alias(arg: Arg) -> Arg {
    let help = arg.get_help().zip(arg.get_visible_aliases());
    match help.map(|(help, aliases)| format!("{help} [alias: --{}]", aliases.join(", --"))) {
        Some(help) => arg.help(help),
        None => arg,
    }
}

/// Keeps the lines of examples as they are. A line that is not indented is a heading.
fn after_help(command: &Command, heading: &str, out: &mut dyn Write) -> io::Result<()> {
    let mut roff = Roff::new();
    for line in command.get_after_help().map(ToString::to_string).unwrap_or_default().lines() {
        match line.strip_prefix("  ") {
            Some(line) => roff.text([roman(line)]),
            None if line.is_empty() => roff.control("sp", []),
            None => {
                let title = line.trim_end_matches(':').to_uppercase();
                roff.control(heading, [&*title]).control("nf", [])
            }
        };
    }
    roff.control("fi", []).to_writer(out)
}
