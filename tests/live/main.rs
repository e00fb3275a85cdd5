//! belfry against the real agent CLIs and a mock model. `scripts/test-live` runs these.
//!
//! A CLI is slow to start, so each test takes one session through many steps.

#[path = "../it/support/mod.rs"]
#[allow(dead_code, unused_imports, reason = "the ordinary tests use the rest")]
mod support;

mod agent;
mod cli;
mod model;
mod world;

mod life;
mod mail;
mod sandboxes;
mod states;
mod steer;
mod team;
