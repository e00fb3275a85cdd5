//! What is kept of each other host.
//!
//! ```text
//! hosts/<host>/names.json        its agents, which stay addressable while the link is down
//! hosts/<host>/rows.json         of a host that we dial: its rows, and how far its journal is read
//! hosts/<host>/environment.json  of the same: what `host add` had for logging in
//! hosts/<host>/requests/         of the same: what commands are asking of it just now
//! hosts/<host>/states.json       of a host that dials us: its agents' states
//! hosts/<host>/caller.json       of the same: which machine it is, and its name for this one
//! hosts/<host>/lock              of the same: held while it is connected
//! ```

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::folder::Store;
use super::journal::Position;
use super::json::{read_derived, write_json};
use crate::error::{Context, Result};
use crate::model::host::{Brief, FarRow, Names};
use crate::model::{HostName, Version};
use crate::os::{Durability, HeldLock, file};

pub trait Kept: DeserializeOwned + Serialize {
    const FILE: &str;
    const DURABILITY: Durability = Durability::Unsynced;
}

#[derive(Default, Serialize, Deserialize)]
pub struct Rows {
    pub version: Version,
    pub rows: Vec<Arc<FarRow>>,
    pub journal: Option<Position>,
}

#[derive(Default, Serialize, Deserialize)]
pub struct States {
    pub version: Version,
    pub states: Vec<Brief>,
}

#[derive(Default, Serialize, Deserialize)]
pub struct Environment {
    pub version: Version,
    pub variables: BTreeMap<String, String>,
}

/// Which of the machines that may have this name is connected.
#[derive(Serialize, Deserialize)]
pub struct Caller {
    pub version: Version,
    pub fleet: String,
    pub calls_us: HostName,
}

impl Kept for Caller {
    const FILE: &str = "caller.json";
}

impl Kept for Names {
    const FILE: &str = super::folder::HOST_NAMES;
    // Mail for a name that has been lost would go back to its sender.
    const DURABILITY: Durability = Durability::Synced;
}

impl Kept for Rows {
    const FILE: &str = "rows.json";
}

impl Kept for States {
    const FILE: &str = "states.json";
}

impl Kept for Environment {
    const FILE: &str = "environment.json";
}

/// `None` if the file is missing or corrupt. The next connection writes it again.
pub fn read<T: Kept>(store: &Store, host: &HostName) -> Result<Option<T>> {
    read_derived(&store.host_path(host, T::FILE))
}

pub fn has<T: Kept>(store: &Store, host: &HostName) -> bool {
    store.host_path(host, T::FILE).exists()
}

pub fn save<T: Kept>(store: &Store, host: &HostName, value: &T) -> Result<()> {
    write_json(&store.host_path(host, T::FILE), value, T::DURABILITY)
}

pub fn lock_path(store: &Store, host: &HostName) -> PathBuf {
    store.host_path(host, "lock")
}

pub fn requests_dir(store: &Store, host: &HostName) -> PathBuf {
    store.host_path(host, "requests")
}

/// The hosts that have dialled this one.
pub fn callers(store: &Store) -> Result<Vec<HostName>> {
    Ok(store.hosts()?.into_iter().filter(|host| is_caller(store, host)).collect())
}

pub fn is_caller(store: &Store, host: &HostName) -> bool {
    lock_path(store, host).exists()
}

/// Whether a host that dials this one is connected. The link's own process must not ask.
pub fn is_calling(store: &Store, host: &HostName) -> bool {
    HeldLock::holder(&lock_path(store, host)).is_ok_and(|holder| holder.is_some())
}

/// Whoever has mail queued for its agents is then told, as for any agent that has gone.
pub fn forget(store: &Store, host: &HostName) -> Result<()> {
    let dir = store.host_path(host, "");
    file::if_present(std::fs::remove_dir_all(&dir)).doing("remove", &dir)?;
    super::doorbell::ring_for_names(store);
    Ok(())
}
