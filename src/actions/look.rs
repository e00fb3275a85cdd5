//! How a command sees the fleet: through the monitor's files, else by a look of its own.

use std::path::{Path, PathBuf};

use chrono::Local;

use super::Context;
use crate::error::{Error, Kind, Result};
use crate::fleet::{Access, Fleet, Job};
use crate::model::history::History;
use crate::model::registry::Registry;
use crate::model::snapshot::{Agent, Segment, Snapshot, Verbatim};
use crate::model::time::Time;
use crate::os::lock::Holder;
use crate::os::process::Process;
use crate::os::{file, place};
use crate::render;
use crate::settings::Settings;
use crate::store::doorbell::Depth;

/// A snapshot, and whether a monitor made it.
pub struct Look {
    pub snapshot: Snapshot,
    pub monitor: bool,
}

pub struct Examined {
    pub agent: Agent,
    pub history: History,
    pub monitor: bool,
    pub warnings: Vec<String>,
}

impl Context {
    /// The monitor's snapshot, else a look of our own.
    pub fn look(&self, access: Access) -> Result<Look> {
        if !self.has_monitor()? {
            return Ok(Look { snapshot: self.scan(access, None)?.snapshot, monitor: false });
        }
        let trouble = self.monitor_trouble()?;
        let published = || self.store.snapshot().ok().flatten();
        let awaited =
            || published().or_else(|| self.store.await_monitor(Depth::Files).then(published)?);
        let mut snapshot = match trouble.is_none().then(awaited).flatten() {
            // A monitor that cannot read the registry knows of nobody, which is not "none".
            Some(empty) if empty.agents.is_empty() => self.store.registry().map(|_| empty)?,
            Some(snapshot) => snapshot,
            None => self.scan(Access::Read, None)?.snapshot,
        };
        snapshot.warnings.extend(trouble);
        Ok(Look { snapshot, monitor: true })
    }

    /// A short cut through [`Self::look`], if a healthy monitor has published some agents.
    pub fn published(&self) -> Result<Option<Snapshot<Vec<Verbatim>>>> {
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
        let look = self.look(Access::Record)?;
        if look.snapshot.projects.iter().any(|known| known == project) {
            return Ok(look);
        }
        Ok(Look { snapshot: self.scan(Access::Read, Some(project))?.snapshot, ..look })
    }

    /// Does once what the monitor does all the time.
    pub fn scan(&self, access: Access, project: Option<&Path>) -> Result<Fleet> {
        let mut fleet = Fleet::new(self.store.clone(), Settings::load()?, access);
        let here = place::current().into_iter().flat_map(|place| [place.folder, place.project]);
        fleet.extra_projects = here.chain(project.map(PathBuf::from)).collect();
        let server = self.server();
        let expected = self.expects_tmux();
        let fault =
            |error| Error::failed(format!("cannot tell what tmux's panes are doing: {error}"));
        fleet.note(Job::Tmux, server.clone().err().filter(|_| expected).map(fault));
        match fleet.look_once(server.ok()) {
            // What cannot be saved can still be shown.
            Err(error) if error.kind == Kind::Full && access > Access::Read => {
                fleet = self.scan(Access::Read, project)?;
                fleet.snapshot.warnings.push(error.message);
            }
            other => other?,
        }
        Ok(fleet)
    }

    /// The registry, brought up to date first if no monitor does that.
    pub fn registry(&self, access: Access) -> Result<Registry> {
        if !self.has_monitor()? {
            self.scan(access, None)?;
        }
        self.store.registry()
    }

    /// One agent as it is now, with what is remembered of it.
    pub fn examine(&self, name: &str) -> Result<Examined> {
        let monitor = self.has_monitor()?;
        let is_current = monitor && self.monitor_trouble()?.is_none();
        let (registry, snapshot, mut memory) =
            if is_current && self.store.snapshot().is_ok_and(|s| s.is_some()) {
                self.store.await_monitor(Depth::Files);
                (
                    self.store.registry()?,
                    self.store.snapshot()?.unwrap_or_default(),
                    self.store.memory()?,
                )
            } else {
                let fleet = self.scan(if monitor { Access::Read } else { Access::Record }, None)?;
                (fleet.registry, fleet.snapshot, fleet.memory)
            };
        let record = self.find(&registry, name)?.clone();
        let agent = snapshot.get(record.id).cloned().ok_or_else(|| {
            Error::failed(format!("the monitor has not looked at {} yet", record.name))
                .hint("it may be suspended")
        })?;
        let history = memory.histories.remove(&record.id).unwrap_or_default();
        Ok(Examined { agent, history, monitor, warnings: snapshot.warnings })
    }

    /// Says so if the journal from a time on can lack changes of state.
    pub fn gap_in_journal(&self, since: Time) -> Result<Option<String>> {
        let oldest = since.max(crate::os::now() - Settings::load().unwrap_or_default().keep);
        let when = match self.store.last_unwatched().filter(|&at| at >= oldest) {
            _ if !self.has_monitor()? => "no monitor is running".into(),
            Some(at) => format!("no monitor ran at {}", at.with_timezone(&Local).format("%F %T")),
            None => return Ok(None),
        };
        Ok(Some(format!("{when}; without one, only the states that a command sees are logged")))
    }

    /// The monitor keeps this in a file of its own, so that a prompt can afford to ask.
    pub fn segment(&self) -> Result<Segment> {
        let monitor = self.has_monitor()?;
        let is_current = monitor && self.store.monitor()?.is_some_and(|monitor| !monitor.behind);
        if let Some(segment) = is_current.then(|| self.store.segment().ok().flatten()).flatten() {
            return Ok(segment);
        }
        let fleet = self.scan(if monitor { Access::Read } else { Access::Record }, None)?;
        Ok(render::segment::for_commands(&fleet.snapshot, fleet.options()))
    }
}
