//! belfry's own files. They are the only channel between its processes.
//!
//! ```text
//! format          the version of this layout
//! registry.json   who the agents are          servers/    the tmux servers to watch
//! snapshot.json   the fleet as last seen      memory.json what the next look builds on
//! mail/           a folder for each mailbox   journal/    a file for each day
//! changes/        accepted, not yet applied   incoming/   the same, from sandboxes
//! status/         written by `report`         rejected/   files that could not be used
//! events/         the last hook events        talks/      a folder for each conversation
//! backups/        files as before `setup`     setup/      what `uninstall` needs
//! doorbell/       touched to wake the monitor segment.json the status line, ready to print
//! alerted.json    what has been alerted       jump.json   where `jump` last went
//! machine         whose processes these are   machines/   the folders of others with this home
//! pruned          when a command last pruned  unwatched   when a turn last had no monitor
//! ```

mod attention;
pub mod binding;
pub mod change;
pub mod clock;
pub mod doorbell;
pub mod entry;
pub mod events;
pub mod journal;
mod machine;
mod mailbox;
mod prune;
pub mod reader;
pub mod recent_mail;
pub mod rejected;
pub mod servers;
#[cfg(test)]
mod tests;
mod unwatched;

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::error::{Context, Error, Kind, Result};
use crate::model::history::Memory;
use crate::model::id::AgentId;
use crate::model::registry::Registry;
use crate::model::snapshot::{Segment, Snapshot, Verbatim};
use crate::model::version::{NEWER, Version};
use crate::os;
use crate::os::file::{self, Durability};
use crate::os::lock::{HeldLock, Holder, Lock};
use crate::settings;

/// Nobody holds the store lock across a call to another program, so this is generous.
const LOCK_PATIENCE: Duration = Duration::from_secs(10);

#[derive(Clone, Debug)]
pub struct Store {
    root: PathBuf,
    /// Set where the folder's processes cannot be seen from here, as in a container.
    out_of_sight: Option<Error>,
}

impl Store {
    /// The user's state folder, which need not exist yet.
    pub fn open() -> Result<Self> {
        Self::at(Self::locate()?.root)?.for_this_machine()
    }

    /// The same without reading it, for a command that can do without it.
    pub fn locate() -> Result<Self> {
        let state = || dirs::state_dir().unwrap_or_else(|| settings::home().join(".local/state"));
        let root = os::env("BELFRY_HOME").map_or_else(|| state().join("belfry"), PathBuf::from);
        Ok(Self::unread(std::path::absolute(&root).doing("open", &root)?))
    }

    fn unread(root: PathBuf) -> Self {
        Self { root, out_of_sight: None }
    }

    pub fn at(root: PathBuf) -> Result<Self> {
        let store = Self::unread(root);
        read_json::<Version>(&store.path("format"))?;
        Ok(store)
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.root.join(name)
    }

    /// Creates whatever is missing of the folders that others write to and the monitor watches.
    pub fn prepare(&self) -> Result<()> {
        self.check_in_sight()?;
        if !self.root.exists() {
            let parent = file::folder_of(&self.root);
            fs::create_dir_all(parent).doing("create", parent)?;
        }
        for dir in self.watched() {
            file::create_private_dir(&dir)?;
        }
        if !self.path("format").exists() {
            write_json(&self.path("format"), &Version, Durability::Synced)?;
        }
        if !self.path("machine").exists() {
            self.claim_for_this_machine()?;
        }
        Ok(())
    }

    pub fn watched(&self) -> [PathBuf; 5] {
        [
            self.doorbell(),
            self.incoming(),
            self.path("changes"),
            self.status_dir(),
            self.events_dir(),
        ]
    }

    pub fn status_dir(&self) -> PathBuf {
        self.path("status")
    }

    /// Guards the registry, and the applying of changes and signals.
    pub fn lock(&self) -> Result<Lock> {
        self.lock_within(LOCK_PATIENCE)
    }

    pub fn lock_within(&self, patience: Duration) -> Result<Lock> {
        self.prepare()?;
        Lock::take(&self.path("store.lock"), patience)
    }

    /// Guards changes to tmux's options and hooks.
    pub fn lock_plugin(&self) -> Result<Lock> {
        self.prepare()?;
        Lock::take(&self.path("plugin.lock"), LOCK_PATIENCE)
    }

    /// Held while someone types to an agent, or wakes it.
    pub fn lock_typing(&self, agent: AgentId, patience: Duration) -> Result<Lock> {
        file::create_private_dir(&self.mailbox_path(agent, ""))?;
        Lock::take(&self.mailbox_path(agent, "typing"), patience)
    }

    /// Fails if a file that the monitor writes without reading it is of a newer format.
    pub fn check_formats(&self) -> Result<()> {
        let faults = [self.snapshot().err(), self.segment().err(), self.alerted().err()];
        faults.into_iter().flatten().find(|error| error.kind == Kind::TooNew).map_or(Ok(()), Err)
    }

    /// Makes this process the monitor, unless there is one.
    pub fn become_monitor(&self) -> Result<Option<HeldLock>> {
        self.prepare()?;
        HeldLock::take(&self.path("monitor.lock"))
    }

    /// The running monitor. The monitor itself must not ask.
    pub fn monitor(&self) -> Result<Option<Holder>> {
        HeldLock::holder(&self.path("monitor.lock"))
    }

    pub fn has_monitor(&self) -> bool {
        self.monitor().is_ok_and(|monitor| monitor.is_some())
    }

    pub fn registry_path(&self) -> PathBuf {
        self.path("registry.json")
    }

    pub fn registry(&self) -> Result<Registry> {
        let advise = |error: Error| match error.kind {
            Kind::Corrupt => error.hint("mend it, or delete it and register the agents again"),
            _ => error,
        };
        read_json(&self.registry_path()).map(Option::unwrap_or_default).map_err(advise)
    }

    pub fn save_registry(&self, registry: &Registry, _: &Lock) -> Result<()> {
        write_json(&self.registry_path(), registry, Durability::Synced)
    }

    pub fn snapshot_path(&self) -> PathBuf {
        self.path("snapshot.json")
    }

    pub fn snapshot(&self) -> Result<Option<Snapshot>> {
        read_derived(&self.snapshot_path())
    }

    pub fn verbatim_snapshot(&self) -> Result<Option<Snapshot<Vec<Verbatim>>>> {
        read_derived(&self.snapshot_path())
    }

    pub fn save_snapshot(&self, snapshot: &Snapshot) -> Result<()> {
        write_json(&self.snapshot_path(), snapshot, Durability::Unsynced)
    }

    pub fn segment(&self) -> Result<Option<Segment>> {
        read_derived(&self.path("segment.json"))
    }

    pub fn save_segment(&self, segment: &Segment) -> Result<()> {
        write_json(&self.path("segment.json"), segment, Durability::Unsynced)
    }

    pub fn memory(&self) -> Result<Memory> {
        read_derived(&self.path("memory.json")).map(Option::unwrap_or_default)
    }

    pub fn save_memory(&self, memory: &Memory, durability: Durability) -> Result<()> {
        write_json(&self.path("memory.json"), memory, durability)
    }
}

fn read_json<T: DeserializeOwned>(path: &Path) -> Result<Option<T>> {
    let Some(bytes) = file::if_present(fs::read(path)).doing("read", path)? else {
        return Ok(None);
    };
    parse_json(path, &bytes).map(Some)
}

/// For a file that the next look makes again, so that a corrupt one is as good as none.
fn read_derived<T: DeserializeOwned>(path: &Path) -> Result<Option<T>> {
    read_json(path).or_else(|error| if error.kind == Kind::Corrupt { Ok(None) } else { Err(error) })
}

fn parse_json<T: DeserializeOwned>(path: &Path, bytes: &[u8]) -> Result<T> {
    serde_json::from_slice(bytes).map_err(|cause| match Error::in_file(path, cause) {
        error if error.message.contains(NEWER) => {
            Error { kind: Kind::TooNew, ..error }.hint("upgrade belfry")
        }
        error => error,
    })
}

fn write_json(path: &Path, value: &impl Serialize, durability: Durability) -> Result<()> {
    file::replace(path, &serde_json::to_vec(value).doing("write", path)?, durability)
}
