//! The state folder: where each thing is, its locks, and the registry.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::json::{read_derived, read_json, write_json};
use crate::error::{Context, Error, Kind, Result};
use crate::model::host::Names;
use crate::model::{
    AgentId, ConversationKey, HostName, Record, Registry, Resumables, Time, Version, digest,
};
use crate::os::{self, Durability, HeldLock, Holder, Lock, Machine, file};
use crate::settings;

/// The machine whose processes the folder names.
#[derive(Serialize, Deserialize)]
pub(super) struct Owner {
    version: Version,
    #[serde(flatten)]
    pub machine: Machine,
}

pub(super) const HOST_NAMES: &str = "names.json";

/// Nobody holds the store lock across a call to another program, so this is generous.
const LOCK_PATIENCE: Duration = Duration::from_secs(10);

#[derive(Clone, Debug)]
pub struct Store {
    pub(super) root: PathBuf,
    /// Set where the folder's processes cannot be seen from here, as in a container.
    pub(super) out_of_sight: Option<Error>,
}

impl Store {
    /// The same without reading it, for a command that can do without it.
    pub fn locate() -> Result<Self> {
        // Taking it for unset would quietly join another fleet.
        if let Err(std::env::VarError::NotUnicode(root)) = std::env::var("BELFRY_HOME") {
            return Err(failed!("BELFRY_HOME is not UTF-8: {}", root.display()));
        }
        let state = || dirs::state_dir().unwrap_or_else(|| settings::home().join(".local/state"));
        let root = os::env("BELFRY_HOME").map_or_else(|| state().join("belfry"), PathBuf::from);
        Ok(Self::unread(std::path::absolute(&root).doing("open", &root)?))
    }

    pub(super) fn unread(root: PathBuf) -> Self {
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

    /// When the folder was set up.
    pub fn made(&self) -> Option<Time> {
        self.path("format").metadata().and_then(|meta| meta.created()).ok().map(Time::from)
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

    /// Held while conversations are reopened, so that none is opened twice.
    pub fn lock_reopening(&self) -> Result<Lock> {
        self.prepare()?;
        Lock::take(&self.path("resume.lock"), 6 * LOCK_PATIENCE)
    }

    /// Held while a branch's worktree is made and set up. Branches share a few files, so that none
    /// need be removed.
    pub fn lock_worktree(&self, repository: &Path, branch: &str) -> Result<Lock> {
        let name = &digest(&format!("{} {branch}", repository.display()))[..2];
        file::create_private_dir(&self.path("worktrees"))?;
        Lock::take(&self.path("worktrees").join(name), Duration::from_secs(30 * 60))
    }

    /// Held while someone types to an agent, or wakes it.
    pub fn lock_typing(&self, agent: AgentId, patience: Duration) -> Result<Lock> {
        file::create_private_dir(&self.mailbox_path(agent, ""))?;
        Lock::take(&self.mailbox_path(agent, "typing"), patience)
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

    pub fn doorbell(&self) -> PathBuf {
        self.path("doorbell")
    }

    pub fn incoming(&self) -> PathBuf {
        self.path("incoming")
    }

    pub fn events_dir(&self) -> PathBuf {
        self.path("events")
    }

    pub(super) fn conversation_path(&self, key: ConversationKey, name: &str) -> PathBuf {
        self.path(&format!("talks/{key}/{name}"))
    }

    pub fn journal_dir(&self) -> PathBuf {
        self.path("journal")
    }

    pub(super) fn mailbox_path(&self, mailbox: AgentId, part: &str) -> PathBuf {
        self.path(&format!("mail/{mailbox}/{part}"))
    }

    pub(super) fn claim_for_this_machine(&self) -> Result<()> {
        let owner = Owner { version: Version, machine: Machine::this() };
        write_json(&self.path("machine"), &owner, Durability::Synced)
    }

    /// Refuses as a sandbox would, so that mail and reports go by `incoming/`.
    pub fn check_in_sight(&self) -> Result<()> {
        self.out_of_sight.clone().map_or(Ok(()), Err)
    }

    pub fn registry_path(&self) -> PathBuf {
        self.path("registry.json")
    }

    pub fn registry(&self) -> Result<Registry> {
        Ok(Registry { abroad: self.agents_abroad()?, ..self.own_registry()? })
    }

    pub fn hosts(&self) -> Result<Vec<HostName>> {
        Ok(file::names(&self.path("hosts"))?.iter().filter_map(|name| name.parse().ok()).collect())
    }

    pub(super) fn host_path(&self, host: &HostName, name: &str) -> PathBuf {
        self.path(&format!("hosts/{host}/{name}"))
    }

    /// The files that name the agents of other hosts.
    pub fn names_paths(&self) -> Result<Vec<PathBuf>> {
        Ok(self.hosts()?.iter().map(|host| self.host_path(host, HOST_NAMES)).collect())
    }

    pub fn agents_abroad(&self) -> Result<Vec<Record>> {
        let mut all = Vec::new();
        for path in self.names_paths()? {
            all.extend(read_derived(&path)?.into_iter().flat_map(Names::into_records));
        }
        Ok(all)
    }

    /// Without the agents of other hosts.
    pub fn own_registry(&self) -> Result<Registry> {
        let advise = |error: Error| match error.kind {
            Kind::Corrupt => error.hint("mend it, or delete it and register the agents again"),
            _ => error,
        };
        read_json(&self.registry_path()).map(Option::unwrap_or_default).map_err(advise)
    }

    pub fn save_registry(&self, registry: &Registry, _: &Lock) -> Result<()> {
        write_json(&self.registry_path(), registry, Durability::Synced)
    }

    pub fn resumables_path(&self) -> PathBuf {
        self.path("resume.json")
    }

    pub fn resumables(&self) -> Result<Resumables> {
        read_json(&self.resumables_path()).map(Option::unwrap_or_default)
    }

    pub fn save_resumables(&self, all: &Resumables, _: &Lock) -> Result<()> {
        write_json(&self.resumables_path(), all, Durability::Synced)
    }
}
