//! The tmux servers that the monitor watches: one file for each.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::folder::Store;
use super::json::{read_json, write_json};
use crate::error::Result;
use crate::model::{ProcessId, Server, Version};
use crate::os::process::is_alive;
use crate::os::{Durability, file};

/// Ends the name of the file that `stop` leaves in place of a server's.
const STOPPED: &str = ".stopped";

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Known {
    pub version: Version,
    pub server: Server,
    /// Present once `start` has loaded the plugin. Without it the server is only looked at.
    pub launch: Option<Launch>,
}

/// How to start the monitor again, whoever finds it dead.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Launch {
    pub program: PathBuf,
    pub environment: BTreeMap<String, String>,
}

impl Known {
    pub fn unloaded(server: Server) -> Self {
        Self { version: Version, server, launch: None }
    }
}

/// Every server on file, running or not, and the fault of each file that cannot be read.
pub fn all(store: &Store) -> Result<Vec<Result<Known>>> {
    let dir = store.path("servers");
    let read = |name: String| read_json(&dir.join(name)).transpose();
    let names = file::names(&dir)?.into_iter().filter(|name| !name.ends_with(STOPPED));
    Ok(names.filter_map(read).collect())
}

pub fn read(store: &Store, process: ProcessId) -> Result<Option<Known>> {
    read_json(&server_path(store, process))
}

pub fn save(store: &Store, known: &Known) -> Result<()> {
    write_json(&server_path(store, known.server.process), known, Durability::Synced)?;
    file::remove(&stopped_path(store, known.server.process))
}

/// Has a server watched, leaving the plugin as it is.
pub fn note(store: &Store, server: &Server) -> Result<()> {
    if server_path(store, server.process).exists() {
        return Ok(());
    }
    let _lock = store.lock_plugin()?;
    match read(store, server.process)? {
        Some(_) => Ok(()),
        None => save(store, &Known::unloaded(server.clone())),
    }
}

/// Has a server no longer watched, in a way that the monitor can tell from an accident.
pub fn stop(store: &Store, process: ProcessId) -> Result<()> {
    let names = file::names(&store.path("servers"))?;
    let stopped = names.iter().filter_map(|name| name.strip_suffix(STOPPED)?.parse().ok());
    for ended in stopped.filter(|&earlier| !is_alive(earlier)) {
        file::remove(&stopped_path(store, ended))?;
    }
    let path = server_path(store, process);
    if path.exists() {
        file::rename(&path, &stopped_path(store, process))?;
    }
    Ok(())
}

pub fn was_stopped(store: &Store, process: ProcessId) -> bool {
    stopped_path(store, process).exists()
}

/// Whether a server's file has gone without `stop`.
pub fn has_lost(store: &Store, process: ProcessId) -> bool {
    let is_missing = |path: PathBuf| path.try_exists().is_ok_and(|exists| !exists);
    is_missing(server_path(store, process)) && is_missing(stopped_path(store, process))
}

pub fn forget(store: &Store, process: ProcessId) -> Result<()> {
    file::remove(&server_path(store, process))
}

fn stopped_path(store: &Store, process: ProcessId) -> PathBuf {
    store.path(&format!("servers/{process}{STOPPED}"))
}

fn server_path(store: &Store, process: ProcessId) -> PathBuf {
    store.path(&format!("servers/{process}.json"))
}
