//! What every action starts from: the state folder, and the tmux server that is meant.

use std::path::{Path, PathBuf};

use crate::error::Result;
use crate::launch;
use crate::model::{AgentId, PaneId, Record, Registry, Server};
use crate::os::place;
use crate::store::Store;
use crate::tmux::{self, TmuxEnv};

pub struct Context {
    pub store: Store,
    /// From `--socket`.
    socket: Option<PathBuf>,
}

impl Context {
    pub fn open(socket: Option<PathBuf>) -> Result<Self> {
        Ok(Self { store: crate::store::machine::open()?, socket })
    }

    pub fn server(&self) -> Result<Server> {
        tmux::current(self.socket.as_deref())
    }

    pub fn socket(&self) -> Option<&Path> {
        self.socket.as_deref()
    }

    /// Having no tmux is ordinary; being inside one that does not answer is not.
    pub fn expects_tmux(&self) -> bool {
        TmuxEnv::read().is_some() || self.socket.is_some()
    }

    /// Whether a monitor runs, starting one again if it has crashed.
    pub fn has_monitor(&self) -> Result<bool> {
        // A sandbox cannot start one, and a new one may die too. Commands work without it, and
        // `start` is the one that says why it will not run.
        launch::revive(&self.store).or_else(|_| self.store.monitor().map(|m| m.is_some()))
    }

    /// The agent that a name, an alias, an id or a pane id means.
    pub fn find<'a>(&self, registry: &'a Registry, name: &str) -> Result<&'a Record> {
        let Ok(pane) = name.parse::<PaneId>() else {
            return registry.find(name, place::current().as_ref());
        };
        let in_it = |record: &&Record| record.pane.as_ref().is_some_and(|own| own.id == pane);
        let found = match self.server() {
            Ok(server) => registry.in_pane((server.process, pane)),
            Err(_) => crate::model::team::only(
                registry.agents.iter().filter(|r| r.is_present()).filter(in_it),
            ),
        };
        found.ok_or_else(|| {
            failed!("no agent is in pane {pane}")
                .hint(format!("`belfry register NAME --pane {pane}` names one"))
        })
    }

    /// Like [`Self::find`], where `ADMIN` is the person.
    pub fn find_mailbox(&self, registry: &Registry, name: &str) -> Result<AgentId> {
        if name.trim_start_matches('@').eq_ignore_ascii_case(crate::model::name::ADMIN) {
            return Ok(AgentId::ADMIN);
        }
        self.find(registry, name).map(|record| record.id)
    }
}
