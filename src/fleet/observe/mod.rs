//! Reads tmux, processes, screens, hook events and other programs' files, and caches them.
//!
//! A new source of evidence is a file here, a field of [`Observations`], and a line in
//! [`Observations::evidence`] or a step of the round that joins it to an agent.

mod activity;
mod agent_files;
mod agents;
mod bells;
mod branches;
mod exports;
mod hook_events;
mod observations;
mod observer;
mod own_status;
mod panes;
mod process_scan;
mod query;
mod read_ahead;
mod screens;
mod server;
mod signals;
mod status_files;

pub use self::bells::WindowBell;
pub use self::exports::exports_of;
pub use self::observations::Observations;
pub use self::observer::Observer;
pub use self::panes::panes_to_capture;
pub use self::query::{Query, Response};
pub use self::server::{ServerView, WatchedPane};
pub use self::signals::{FoundSignal, Taken};
