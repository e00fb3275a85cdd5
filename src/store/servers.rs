//! The tmux servers that the monitor watches: one file for each.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::{Store, read_json, write_json};
use crate::error::Result;
use crate::model::id::ProcessId;
use crate::model::server::Server;
use crate::model::version::Version;
use crate::os::file::{self, Durability};
use crate::os::process::is_alive;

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

impl Store {
    /// Every server on file, running or not, and the fault of each file that cannot be read.
    pub fn servers(&self) -> Result<Vec<Result<Known>>> {
        let dir = self.path("servers");
        let read = |name: String| read_json(&dir.join(name)).transpose();
        let names = file::names(&dir)?.into_iter().filter(|name| !name.ends_with(STOPPED));
        Ok(names.filter_map(read).collect())
    }

    pub fn server(&self, process: ProcessId) -> Result<Option<Known>> {
        read_json(&self.server_path(process))
    }

    pub fn save_server(&self, known: &Known) -> Result<()> {
        write_json(&self.server_path(known.server.process), known, Durability::Synced)?;
        file::remove(&self.stopped_path(known.server.process))
    }

    /// Has a server watched, leaving the plugin as it is.
    pub fn note_server(&self, server: &Server) -> Result<()> {
        if self.server_path(server.process).exists() {
            return Ok(());
        }
        let _lock = self.lock_plugin()?;
        match self.server(server.process)? {
            Some(_) => Ok(()),
            None => self.save_server(&Known::unloaded(server.clone())),
        }
    }

    /// Has a server no longer watched, in a way that the monitor can tell from an accident.
    pub fn stop_server(&self, process: ProcessId) -> Result<()> {
        let names = file::names(&self.path("servers"))?;
        let stopped = names.iter().filter_map(|name| name.strip_suffix(STOPPED)?.parse().ok());
        for ended in stopped.filter(|&earlier| !is_alive(earlier)) {
            file::remove(&self.stopped_path(ended))?;
        }
        let path = self.server_path(process);
        if path.exists() {
            file::rename(&path, &self.stopped_path(process))?;
        }
        Ok(())
    }

    pub fn was_stopped(&self, process: ProcessId) -> bool {
        self.stopped_path(process).exists()
    }

    /// Whether a server's file has gone without `stop`.
    pub fn has_lost(&self, process: ProcessId) -> bool {
        let is_missing = |path: PathBuf| path.try_exists().is_ok_and(|exists| !exists);
        is_missing(self.server_path(process)) && is_missing(self.stopped_path(process))
    }

    pub fn forget_server(&self, process: ProcessId) -> Result<()> {
        file::remove(&self.server_path(process))
    }

    fn stopped_path(&self, process: ProcessId) -> PathBuf {
        self.path(&format!("servers/{process}{STOPPED}"))
    }

    fn server_path(&self, process: ProcessId) -> PathBuf {
        self.path(&format!("servers/{process}.json"))
    }
}
