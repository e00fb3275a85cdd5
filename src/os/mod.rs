//! The operating system: files, locks, processes and git checkouts.

pub mod child;
pub mod file;
pub mod lock;
pub mod place;
pub mod process;
pub mod watch;

/// Whether to poll, and use only what every Unix offers, in place of Linux's shortcuts.
pub fn polling() -> bool {
    std::env::var_os("BELFRY_POLL").is_some_and(|value| !value.is_empty() && value != "0")
}

/// An environment variable, unless it is unset or empty.
pub fn env(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.is_empty())
}

pub fn now() -> crate::model::time::Time {
    chrono::Utc::now()
}
