//! belfry: a tmux plugin that shows which AI agent needs you, and carries mail between agents.

#[macro_use]
mod error;

mod actions;
mod agents;
mod cli;
mod dashboard;
mod fleet;
mod git;
mod hosts;
mod launch;
mod ledger;
mod model;
mod monitor;
mod os;
mod render;
mod settings;
mod setup;
mod sources;
mod store;
mod tmux;

use std::process::ExitCode;

fn main() -> ExitCode {
    os::limit_user_lookups();
    let mut arguments = std::env::args_os().skip(1);
    let mut next_word = || loop {
        let word = arguments.next()?;
        match word.as_encoded_bytes() {
            b"--socket" => drop(arguments.next()),
            b"--json" | b"--" => {}
            option if option.starts_with(b"--socket=") => {}
            _ => return Some(word),
        }
    };
    // The parser's status for wrong usage would make an agent block its user's prompt.
    if next_word().is_some_and(|command| command == "hook") {
        let kind = next_word();
        if kind.as_ref().is_none_or(|kind| kind != "--help" && kind != "-h") {
            return cli::hook::run(kind);
        }
    }
    match cli::run() {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            cli::output::report(&error);
            error.kind.exit_status().into()
        }
    }
}

/// Property tests use one seed, so that a failure can be repeated.
#[cfg(test)]
fn seeded() -> proptest::test_runner::Config {
    use proptest::test_runner::{Config, RngSeed};
    Config { rng_seed: RngSeed::Fixed(7391), failure_persistence: None, ..Config::default() }
}
