//! A folder of files whose names are the news. tmux's hooks append to them too, so
//! one file watcher hears tmux and belfry's commands alike.

use std::path::{Path, PathBuf};
use std::time::Duration;

use super::folder::Store;
use crate::error::{Context, Result};
use crate::model::{AgentId, PaneId, Time, WindowId};
use crate::os::{Stamp, file, poll};

// File names as tmux formats, for the hooks that ring them.
pub const BELL: &str = "bell_#{pid}_#{hook_window}";
pub const PANES: &str = "panes_#{pid}";
pub const EXIT: &str = "exit_#{pid}_#{hook_pane}";
pub const CLIENTS: &str = "clients_#{pid}";
/// The pane is named here, since a quick visit is over before the monitor can ask.
pub const LOOK: &str = "#{?#{&&:#{window_active_clients},#{m:*focused*,#{client_flags}}},\
                            look_#{pid}_#{pane_id},clients_#{pid}}";

/// A suspended monitor must not hold a command up for longer.
const PATIENCE: Duration = Duration::from_secs(3);

/// Servers are named by pid, which is all that a tmux format knows.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Ring {
    Bell {
        server: u32,
        window: WindowId,
        times: u32,
        at: Time,
    },
    Look {
        server: u32,
        pane: PaneId,
        at: Time,
    },
    /// A pane has closed because its process ended.
    Exit {
        server: u32,
        pane: PaneId,
    },
    Panes {
        server: u32,
    },
    Clients {
        server: u32,
    },
    Mail(AgentId),
    /// The agents of another host have changed.
    Names,
    /// A command has a request for another host.
    Request,
    /// A command is waiting until this file is removed.
    Settle {
        depth: Depth,
        path: PathBuf,
    },
    Quit,
}

/// How much a command asks the monitor to take in.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Depth {
    Files,
    FilesAndTmux,
}

/// Says that a mailbox has changed. A lost ring only delays the news until the next rescan.
pub fn ring_for_mail(store: &Store, mailbox: AgentId) {
    ring(store, &format!("mail_{mailbox}")).ok();
}

/// The same for the names of another host's agents.
pub fn ring_for_names(store: &Store) {
    ring(store, "names").ok();
}

pub fn ring_for_request(store: &Store) -> Result<()> {
    ring(store, "request").map(drop)
}

pub fn ask_monitor_to_quit(store: &Store) -> Result<()> {
    ring(store, "quit").map(drop)
}

/// Returns once a running monitor has published everything written so far, so that the
/// next command sees it. False if there is no monitor, or it did not answer.
pub fn await_monitor(store: &Store, depth: Depth) -> bool {
    await_monitor_within(store, depth, PATIENCE)
}

pub fn await_monitor_within(store: &Store, depth: Depth, patience: Duration) -> bool {
    let word = if depth == Depth::Files { "sync" } else { "rescan" };
    let name = format!("{word}_{}", ulid::Ulid::generate());
    let Some(Ok(path)) = store.has_monitor().then(|| ring(store, &name)) else { return false };
    outwait(store, &path, patience);
    std::fs::remove_file(&path).is_err()
}

/// Waits a moment for a running monitor to deal with a file.
pub fn await_removal(store: &Store, path: &Path) {
    outwait(store, path, PATIENCE);
}

fn outwait(store: &Store, path: &Path, patience: Duration) {
    poll::until(patience, || !path.exists() || !store.has_monitor());
}

/// Takes what has rung, oldest first.
pub fn take_rings(store: &Store) -> Result<Vec<Ring>> {
    let mut rings = Vec::new();
    for name in file::names(&store.doorbell())? {
        let path = store.doorbell().join(&name);
        let Some(stamp) = Stamp::of(&path) else { continue };
        let ring = parse(&name, stamp, &path);
        if !matches!(ring, Some(Ring::Settle { .. })) {
            file::remove(&path)?;
        }
        rings.extend(ring.map(|ring| (stamp.modified, ring)));
    }
    rings.sort_by_key(|(at, _)| *at);
    Ok(rings.into_iter().map(|(_, ring)| ring).collect())
}

fn ring(store: &Store, name: &str) -> Result<PathBuf> {
    let path = store.doorbell().join(name);
    // A new name is news enough, and an empty file fits on a full disk.
    let bytes: &[u8] = if name.starts_with("mail_") { b"x" } else { b"" };
    file::overwrite(&path, bytes).doing("write", &path).map(|()| path)
}

fn parse(name: &str, stamp: Stamp, path: &Path) -> Option<Ring> {
    let at = stamp.modified;
    Some(match name.split('_').collect::<Vec<_>>()[..] {
        // The hook appends a byte for each bell, and may not have written it yet.
        ["bell", server, window] => Ring::Bell {
            server: server.parse().ok()?,
            window: window.parse().ok()?,
            times: stamp.len.max(1).try_into().ok()?,
            at,
        },
        ["look", server, pane] => {
            Ring::Look { server: server.parse().ok()?, pane: pane.parse().ok()?, at }
        }
        ["exit", server, pane] => {
            Ring::Exit { server: server.parse().ok()?, pane: pane.parse().ok()? }
        }
        ["panes", server] => Ring::Panes { server: server.parse().ok()? },
        ["clients", server] => Ring::Clients { server: server.parse().ok()? },
        ["mail", mailbox] => Ring::Mail(mailbox.parse().ok()?),
        ["sync", _] => Ring::Settle { depth: Depth::Files, path: path.into() },
        ["rescan", _] => Ring::Settle { depth: Depth::FilesAndTmux, path: path.into() },
        ["names"] => Ring::Names,
        ["request"] => Ring::Request,
        ["quit"] => Ring::Quit,
        _ => return None,
    })
}
