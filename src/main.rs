//! belfry: a tmux plugin that shows which AI agent needs you, and carries mail between agents.

mod error;
mod model;
mod os;

fn main() {}

/// Property tests use one seed, so that a failure can be repeated.
#[cfg(test)]
fn seeded() -> proptest::test_runner::Config {
    use proptest::test_runner::{Config, RngSeed};
    Config { rng_seed: RngSeed::Fixed(7391), failure_persistence: None, ..Config::default() }
}
