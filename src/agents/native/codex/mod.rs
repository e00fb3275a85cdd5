//! Codex.

mod config;
mod sandbox;
mod session;
mod trust;

pub use self::session::Codex;
