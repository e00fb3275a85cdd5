//! What people and agents can ask belfry to do. The command line and the dashboard both call
//! these, with or without a monitor.

pub mod caller;
pub mod courier;
pub mod declare;
pub mod enrol;
pub mod health;
pub mod hook;
pub mod inbox;
pub mod jump;
mod marks;
pub mod read;
pub mod send;
mod target;
pub mod typing;
pub mod wait;

use std::path::{Path, PathBuf};

use crate::error::{Error, Kind, Result};
use crate::fleet::{Fleet, Powers};
use crate::model::id::{AgentId, PaneId};
use crate::model::registry::{Record, Registry};
use crate::model::server::Server;
use crate::model::snapshot::{Agent, Segment, Snapshot, Verbatim};
use crate::model::track::Track;
use crate::monitor::launch;
use crate::os::lock::Holder;
use crate::os::process::Process;
use crate::os::{file, place};
use crate::settings::Settings;
use crate::store::Store;
use crate::store::doorbell::Depth;
use crate::tmux::{self, Surroundings};
use crate::ui;

pub struct Context {
    pub store: Store,
    /// From `--socket`.
    socket: Option<PathBuf>,
}

/// A snapshot, and whether a monitor made it.
pub struct Look {
    pub snapshot: Snapshot,
    pub monitor: bool,
}

pub struct Examined {
    pub agent: Agent,
    pub track: Track,
    pub monitor: bool,
    pub warnings: Vec<String>,
}

impl Context {
    pub fn open(socket: Option<PathBuf>) -> Result<Self> {
        Ok(Self { store: Store::open()?, socket })
    }

    pub fn server(&self) -> Result<Server> {
        tmux::current(self.socket.as_deref())
    }

    /// Having no tmux is ordinary; being inside one that does not answer is not.
    pub fn expects_tmux(&self) -> bool {
        Surroundings::read().is_some() || self.socket.is_some()
    }

    /// Whether a monitor runs, starting one again if it has crashed.
    pub fn has_monitor(&self) -> Result<bool> {
        // A sandbox cannot start one, and a new one may die too. Commands work without it, and
        // `start` is the one that says why it will not run.
        launch::revive(&self.store).or_else(|_| self.store.monitor().map(|m| m.is_some()))
    }

    /// The monitor's snapshot, else a look of our own.
    pub fn look(&self, powers: Powers) -> Result<Look> {
        if self.has_monitor()? {
            if let Some(trouble) = self.monitor_trouble()? {
                let mut snapshot = self.scan(Powers::Read, None)?.snapshot;
                snapshot.warnings.push(trouble);
                return Ok(Look { snapshot, monitor: true });
            }
            let published = || self.store.snapshot().ok().flatten();
            let awaited = || self.store.settle(Depth::Files).then(published).flatten();
            return match published().or_else(awaited) {
                // A monitor that cannot read the registry knows of nobody, which is not "none".
                Some(snapshot) if snapshot.agents.is_empty() => {
                    self.store.registry().map(|_| Look { snapshot, monitor: true })
                }
                Some(snapshot) => Ok(Look { snapshot, monitor: true }),
                None => {
                    Ok(Look { snapshot: self.scan(Powers::Read, None)?.snapshot, monitor: true })
                }
            };
        }
        Ok(Look { snapshot: self.scan(powers, None)?.snapshot, monitor: false })
    }

    /// A short cut through [`Self::look`], if a healthy monitor has published some agents.
    pub fn glance(&self) -> Result<Option<Snapshot<Vec<Verbatim>>>> {
        let is_current = self.has_monitor()? && self.monitor_trouble()?.is_none();
        let snapshot = is_current.then(|| self.store.verbatim_snapshot().ok()?).flatten();
        Ok(snapshot.filter(|snapshot| !snapshot.agents.is_empty()))
    }

    /// Why a monitor's snapshot only gets older, if it does.
    fn monitor_trouble(&self) -> Result<Option<String>> {
        let Some(Holder { pid, behind }) = self.store.monitor()? else { return Ok(None) };
        let process = pid.and_then(|pid| Process::read(pid.as_raw_nonzero().get().unsigned_abs()));
        if let Some(pid) = process.filter(|process| process.stopped).map(|process| process.id.pid) {
            return Ok(Some(format!("the monitor is suspended; `kill -CONT {pid}` resumes it")));
        }
        Ok(behind.then(|| {
            let cause = file::probe(&self.store.snapshot_path()).err().map(|error| error.message);
            let cause = cause.as_deref().unwrap_or("its log has the cause");
            format!("the monitor cannot save what it sees: {cause}")
        }))
    }

    /// The same as [`Self::look`], making sure that a folder's status files are among those read.
    pub fn look_in(&self, project: &Path) -> Result<Look> {
        let look = self.look(Powers::Record)?;
        if look.snapshot.projects.iter().any(|known| known == project) {
            return Ok(look);
        }
        Ok(Look { snapshot: self.scan(Powers::Read, Some(project))?.snapshot, ..look })
    }

    /// Does once what the monitor does all the time.
    pub fn scan(&self, powers: Powers, project: Option<&Path>) -> Result<Fleet> {
        let mut fleet = Fleet::new(self.store.clone(), Settings::load()?, powers);
        let here = place::current().into_iter().flat_map(|place| [place.folder, place.project]);
        fleet.extra_projects = here.chain(project.map(PathBuf::from)).collect();
        let server = self.server();
        let expected = self.expects_tmux();
        let fault =
            |error| Error::failed(format!("cannot tell what tmux's panes are doing: {error}"));
        fleet.note("tmux", server.clone().err().filter(|_| expected).map(fault));
        match fleet.look_once(server.ok()) {
            // What cannot be saved can still be shown.
            Err(error) if error.kind == Kind::Full && powers > Powers::Read => {
                fleet = self.scan(Powers::Read, project)?;
                fleet.snapshot.warnings.push(error.message);
            }
            other => other?,
        }
        Ok(fleet)
    }

    /// The registry, brought up to date first if no monitor does that.
    pub fn registry(&self, powers: Powers) -> Result<Registry> {
        if !self.has_monitor()? {
            self.scan(powers, None)?;
        }
        self.store.registry()
    }

    /// One agent as it is now, with what is remembered of it.
    pub fn examine(&self, name: &str) -> Result<Examined> {
        let monitor = self.has_monitor()?;
        let is_current = monitor && self.monitor_trouble()?.is_none();
        let (registry, snapshot, mut memory) =
            if is_current && self.store.snapshot().is_ok_and(|s| s.is_some()) {
                self.store.settle(Depth::Files);
                (
                    self.store.registry()?,
                    self.store.snapshot()?.unwrap_or_default(),
                    self.store.memory()?,
                )
            } else {
                let fleet = self.scan(if monitor { Powers::Read } else { Powers::Record }, None)?;
                (fleet.registry, fleet.snapshot, fleet.memory)
            };
        let record = self.find(&registry, name)?.clone();
        let agent = snapshot.get(record.id).cloned().ok_or_else(|| {
            Error::failed(format!("the monitor has not looked at {} yet", record.name))
                .hint("it may be suspended")
        })?;
        let track = memory.tracks.remove(&record.id).unwrap_or_default();
        Ok(Examined { agent, track, monitor, warnings: snapshot.warnings })
    }

    /// The monitor keeps this in a file of its own, so that a prompt can afford to ask.
    pub fn segment(&self) -> Result<Segment> {
        let monitor = self.has_monitor()?;
        let is_current = monitor && self.store.monitor()?.is_some_and(|monitor| !monitor.behind);
        if let Some(segment) = is_current.then(|| self.store.segment().ok().flatten()).flatten() {
            return Ok(segment);
        }
        let fleet = self.scan(if monitor { Powers::Read } else { Powers::Record }, None)?;
        Ok(ui::segment::for_commands(&fleet.snapshot, fleet.options()))
    }

    /// The agent that a name, an alias, an id or a pane id means.
    pub fn find<'a>(&self, registry: &'a Registry, name: &str) -> Result<&'a Record> {
        let Ok(pane) = name.parse::<PaneId>() else {
            return registry.find(name, place::current().as_ref());
        };
        let seated = |record: &&Record| record.seat.as_ref().is_some_and(|seat| seat.pane == pane);
        let found = match self.server() {
            Ok(server) => registry.seated_at((server.process, pane)),
            Err(_) => crate::model::team::only(
                registry.agents.iter().filter(|r| r.is_present()).filter(seated),
            ),
        };
        found.ok_or_else(|| {
            Error::failed(format!("no agent is in pane {pane}"))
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
