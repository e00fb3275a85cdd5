//! Codex.

mod config;
mod session;
mod trust;

pub use self::session::Codex;
