//! belfry: a tmux plugin that shows which AI agent needs you, and carries mail between agents.

mod actions;
mod cli;
mod error;
mod fleet;
mod model;
mod monitor;
mod os;
mod settings;
mod setup;
mod sources;
mod store;
mod tmux;
mod ui;

use std::process::ExitCode;

fn main() -> ExitCode {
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
