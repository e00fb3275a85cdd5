//! The monitor: waits for something to change, folds, and publishes.
//!
//! Events make it quick and a slow rescan makes it right. It keeps nothing that matters only in
//! memory, so it can be killed at any moment.

mod alerts;
mod clock;
mod command;
mod glance;
mod hosts;
mod interests;
mod link;
mod log;
mod news;
mod published;
mod run;
mod schedule;
mod upgrade;
mod waiters;
mod waker;
mod watcher;

pub use self::run::{Options, run};
