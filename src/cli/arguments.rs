//! How every command reads its arguments, so that no command has habits of its own.

use std::any::TypeId;
use std::ffi::OsString;
use std::path::PathBuf;
use std::time::Duration;

use clap::builder::{PathBufValueParser, TypedValueParser};
use clap::{Arg, Command, Parser};

use crate::error::{Error, Result};
use crate::settings;

pub fn parse<P: Parser>(words: impl IntoIterator<Item = OsString>) -> Result<P, clap::Error> {
    P::from_arg_matches_mut(&mut lenient(P::command()).try_get_matches_from(words)?)
}

fn lenient(command: Command) -> Command {
    command.mut_args(lenient_argument).mut_subcommands(lenient)
}

fn lenient_argument(mut argument: Arg) -> Arg {
    let (id, kind) = (argument.get_id().clone(), argument.get_value_parser().type_id());
    // An alias or a wrapper may have given it already. A second name or text stays an error,
    // since one of the two would be lost.
    if kind == TypeId::of::<bool>() || kind == TypeId::of::<Duration>() {
        argument = argument.overrides_with(id);
    }
    // A shell leaves the `~` of `--dir=~/x` alone.
    if kind == TypeId::of::<PathBuf>() {
        let expand = |path: PathBuf| match path.strip_prefix("~") {
            Ok(rest) => settings::home().join(rest),
            Err(_) => path,
        };
        argument = argument.value_parser(PathBufValueParser::new().map(expand));
    }
    if argument.get_action().takes_values() {
        argument = argument.ignore_case(true).allow_negative_numbers(true);
    }
    argument
}

/// The command line, with the `--json` that came before the command among the command's options.
pub fn with_json_last() -> Vec<OsString> {
    let mut words = Vec::from_iter(std::env::args_os());
    let end = words.iter().position(|word| word == "--").unwrap_or(words.len());
    if let Some(start) = words[..end].iter().position(|word| word == "--json") {
        words[start..end].rotate_left(1);
    }
    words
}

/// Text may start with a hyphen, but a lone `--word` is a mistyped option unless it follows `--`.
pub fn check_is_no_option(text: &str) -> Result<()> {
    let is_word =
        |rest: &str| rest.starts_with(char::is_alphabetic) && !rest.contains(char::is_whitespace);
    let follows_dashes =
        || std::env::args_os().skip_while(|word| word != "--").any(|word| word == text);
    if text.strip_prefix("--").is_some_and(is_word) && !follows_dashes() {
        return Err(Error::usage(format!("unknown option {text}"))
            .hint(format!("if it is the text, write `-- {text}`")));
    }
    Ok(())
}

/// A file that is updated in place cannot be a stream.
pub fn named_file(file: Option<PathBuf>) -> Result<Option<PathBuf>> {
    if file.as_ref().is_some_and(|file| file.as_os_str() == "-") {
        return Err(Error::usage("--file takes a file, and not standard input or output")
            .hint("for a file of that name, write `./-`"));
    }
    Ok(file)
}
