//! A hermetic world for each test: its own home, tmux servers, terminals and monitor.

mod belfry;
mod command;
mod fleet;
mod keyboard;
#[cfg(target_os = "linux")]
mod machine;
mod mock;
mod pane;
mod peer;
mod process;
mod repository;
mod server;
mod shim;
#[cfg(target_os = "linux")]
mod sshd;
mod terminal;
mod wait;

pub use self::keyboard::{dialog, draft, pasted};
pub use belfry::{ago, column, fixture, has};
pub use command::{Cmd, Running, quote};
pub use fleet::TestFleet;
pub use mock::Mock;
pub use pane::Pane;
pub use peer::{Peer, letters};
pub use process::Process;
pub use serde_json::{Value, json};
pub use server::Server;
pub use shim::Fault;
#[cfg(target_os = "linux")]
pub use sshd::Sshd;
pub use terminal::Terminal;
pub use wait::{eventually, eventually_eq, eventually_shows, eventually_within};
