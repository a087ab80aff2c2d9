//! The library's table of options as arguments of the program.

use std::marker::PhantomData;
use std::path::PathBuf;

use clap::builder::PossibleValuesParser;
use clap::{Arg, ArgAction, ArgMatches, Args, Command, FromArgMatches, ValueHint, value_parser};
use extsort::options::{Definition, Group, Options, Setter, definitions};
use extsort::{Error, Result, parse_size};

use crate::input;
use crate::output::SPACE_ADVICE;

/// The budget is parsed late, so that a message about it can state the minimum for the job.
const MEMORY: &str = "memory";

/// The groups of options that a command takes.
pub trait Groups {
    const GROUPS: &[Group];
    /// The short options that mean something else to it.
    const OWN_SHORTS: &[char] = &[];
}

/// The values of the options that the command `C` takes.
pub struct Settings<C> {
    matches: ArgMatches,
    command: PhantomData<C>,
}

impl<C: Groups> Settings<C> {
    fn definitions() -> impl Iterator<Item = &'static Definition> {
        definitions().filter(|definition| C::GROUPS.contains(&definition.group))
    }

    pub fn options(&self) -> Result<Options> {
        Self::definitions().try_fold(Options::new()?, |options, one| self.apply(one, options))
    }

    fn apply(&self, definition: &Definition, options: Options) -> Result<Options> {
        let name = definition.name;
        let matches = &self.matches;
        let texts = || matches.get_many::<String>(name).into_iter().flatten().map(String::as_str);
        let paths =
            || matches.get_many::<PathBuf>(name).into_iter().flatten().map(PathBuf::as_path);
        Ok(match definition.setter {
            Setter::Flag(set) if matches.get_flag(name) => set(options),
            Setter::Flag(_) => options,
            Setter::Count(set) => matches.get_one(name).copied().into_iter().fold(options, set),
            // The plan refuses a budget of 0 before any work, and `explain` names the real cause.
            Setter::Size(set) if name == MEMORY => {
                texts().map(|text| parse_size(text).unwrap_or(0)).fold(options, set)
            }
            Setter::Size(set) => matches.get_one(name).copied().into_iter().fold(options, set),
            Setter::Choice(_, set) => texts().try_fold(options, set)?,
            Setter::Text(set) | Setter::Texts(set) => texts().fold(options, set),
            Setter::File(set) if definition.group == Group::Inputs => {
                paths().map(input::path_of).try_fold(options, set)?
            }
            Setter::File(set) => paths().try_fold(options, set)?,
            Setter::Directories(set) => paths().fold(options, set),
        })
    }

    /// Words a refused budget, or a lack of space, in terms of the options.
    pub fn explain(&self, error: Error) -> Error {
        if matches!(error, Error::NoSpace { .. }) {
            return Error::other(format!("{error}; {SPACE_ADVICE}"));
        }
        let given = self.matches.get_one::<String>(MEMORY);
        let (Error::BudgetTooSmall { minimum, .. }, Some(text)) = (&error, given) else {
            return error;
        };
        let cause = match parse_size(text) {
            Err(cause) => cause.to_string(),
            // To GNU sort, a bare number counts KiB.
            Ok(1..) if text.parse::<u64>().is_ok() => {
                format!("{text} is too small, as a number without a unit counts bytes")
            }
            Ok(_) => format!("{text} is too small"),
        };
        let minimum = minimum.div_ceil(1024);
        Error::invalid_option(format!("--memory {cause}; the minimum for this job is {minimum}K"))
    }
}

fn argument(definition: &Definition) -> Arg {
    let heading = match definition.group {
        Group::Inputs => "Inputs",
        Group::Layout | Group::PythonLayout => "Key and format",
        Group::Text => "Text",
        Group::Orderings => "Orderings of lines, as in GNU sort",
        Group::Direction | Group::Result => "Result",
        Group::Resources => "Resources",
        Group::Tuning => "Tuning",
    };
    let flag = Arg::new(definition.name)
        .long(definition.name.replace('_', "-"))
        .short(definition.short)
        .help(definition.help)
        .help_heading(heading);
    let valued = flag.clone().value_name(definition.value_name);
    let path = valued.clone().value_parser(value_parser!(PathBuf));
    let argument = match definition.setter {
        Setter::Flag(_) => flag.action(ArgAction::SetTrue),
        Setter::Count(_) => valued.value_parser(value_parser!(usize)),
        Setter::Size(_) if definition.name == MEMORY => valued,
        Setter::Size(_) => valued.value_parser(parse_size),
        Setter::Choice(words, _) => {
            valued.value_parser(PossibleValuesParser::new(words())).ignore_case(true)
        }
        Setter::Text(_) => valued,
        Setter::Texts(_) => valued.action(ArgAction::Append),
        Setter::File(_) => path.value_hint(ValueHint::FilePath),
        Setter::Directories(_) => path.value_hint(ValueHint::DirPath).action(ArgAction::Append),
    };
    match definition.name {
        // GNU sort's names for them.
        "threads" => argument.visible_alias("parallel"),
        MEMORY => argument.visible_alias("buffer-size"),
        "temp_dir" => argument.visible_alias("temporary-directory"),
        "field_separator" | "comment" | "null" => argument.allow_hyphen_values(true),
        // The library refuses the pair too, but only once the inputs are open.
        "sum" | "count" => argument.conflicts_with("unique"),
        _ => argument,
    }
}

impl<C: Groups> Args for Settings<C> {
    fn augment_args(command: Command) -> Command {
        let yield_short = |argument: Arg| match argument.get_short() {
            Some(short) if C::OWN_SHORTS.contains(&short) => argument.short(None),
            _ => argument,
        };
        // GNU sort's -h is an ordering.
        let help = Arg::new("help").long("help").action(ArgAction::Help).help("Print help");
        let command = command.disable_help_flag(true).arg(help.help_heading(None));
        command.args(Self::definitions().map(argument).map(yield_short))
    }

    fn augment_args_for_update(command: Command) -> Command {
        Self::augment_args(command)
    }
}

impl<C> FromArgMatches for Settings<C> {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        Ok(Self { matches: matches.clone(), command: PhantomData })
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        self.matches.clone_from(matches);
        Ok(())
    }
}
