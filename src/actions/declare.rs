//! Writes an agent's status and signals, in the same files that any other program can write.

use std::path::PathBuf;

use super::Context;
use super::caller::{self, Caller};
use super::enrol::Terms;
use crate::error::{Error, Kind, Result};
use crate::fleet::Powers;
use crate::model::id::PaneId;
use crate::model::name::AgentName;
use crate::model::registry::{Place, Record};
use crate::model::team::only;
use crate::os::{self, place};
use crate::settings::Settings;
use crate::sources::signal::Signal;
use crate::sources::status::Report;
use crate::store::change::{Change, Trust};
use crate::store::doorbell::Depth;
use crate::tmux::Surroundings;

/// Where a status goes, if not to the usual place.
pub enum Destination {
    Dir(PathBuf),
    File(PathBuf),
}

impl Context {
    /// The agent that a status or a signal is about: the one given, else the caller, whose pane
    /// is registered if it has no name.
    pub fn subject(&self, given: Option<&str>) -> Result<AgentName> {
        let name = match given {
            Some(pane) if pane.parse::<PaneId>().is_ok() => {
                self.find(&self.registry(Powers::Record)?, pane)?.name.clone()
            }
            Some(name) => name.parse().map_err(Error::usage)?,
            None => self.calling_agent()?,
        };
        if name.is_reserved() {
            return Err(Error::failed(format!("{name} is a reserved name, not an agent")));
        }
        Ok(name)
    }

    /// Returns the file that was written.
    pub fn report(&self, report: Report, destination: Option<Destination>) -> Result<PathBuf> {
        self.has_monitor()?;
        let here = place::current();
        let registry = self.store.registry()?;
        let known = only(registry.named(report.name.as_str(), here.as_ref()));
        let place = known.and_then(|record| record.place.clone()).or(here);
        let in_project = |place: &Place| {
            let dirs = [&place.folder, &place.project]
                .map(|dir| (dir.clone(), dir.join("runtime/agent_status")));
            dirs.into_iter().find(|(_, dir)| dir.is_dir())
        };
        let path = match (destination, place.as_ref().and_then(in_project)) {
            (Some(Destination::File(file)), _) => report.write_into(&file).map(|()| file)?,
            (Some(Destination::Dir(dir)), _) => report.write_in(&dir, false)?,
            (None, Some((project, dir))) => {
                let path = report.write_in(&dir, false)?;
                if known.is_none() {
                    self.remember_project(&report.name, &project)?;
                }
                path
            }
            (None, None) => self.report_to_store(report)?,
        };
        self.store.settle(Depth::Files);
        Ok(std::path::absolute(path)?)
    }

    /// Returns the file that was written, which a running monitor has taken by then.
    pub fn notify(&self, signal: &Signal) -> Result<PathBuf> {
        let path = signal.write_in(&Settings::load()?.signal_dir())?;
        // The signal is safe on disk, whatever becomes of the monitor.
        if self.has_monitor().unwrap_or(false) {
            self.store.settle(Depth::Files);
        }
        Ok(path)
    }

    fn calling_agent(&self) -> Result<AgentName> {
        let registry = self.registry(Powers::Record)?;
        let in_unnamed_pane = || {
            Surroundings::read().is_some_and(|here| here.pane.is_some())
                && caller::in_pane(&registry).is_none()
        };
        match Caller::identify(&registry)? {
            Caller::Agent(record) => Ok(record.name.clone()),
            Caller::Named(name) => {
                if in_unnamed_pane() {
                    // Without the pane, as in a sandbox, the name is still all that is needed.
                    self.register(&name, None, &Terms::default()).ok();
                }
                Ok(name)
            }
            Caller::Stranger if os::env("CODEX_THREAD_ID").is_some() => {
                Err(caller::nameless("--agent"))
            }
            Caller::Stranger | Caller::Person => {
                self.register_calling_pane()?.ok_or_else(|| caller::nameless("--agent"))
            }
        }
    }

    fn report_to_store(&self, report: Report) -> Result<PathBuf> {
        let dir = self.store.status_dir();
        match self.store.prepare().and_then(|()| report.write_in(&dir, true)) {
            Err(error) if error.kind == Kind::Denied => {
                let path = dir.join(report.file_name());
                self.drop_off(&Change::Report(report)).map(|()| path)
            }
            other => other,
        }
    }

    /// Leaves a change for whoever can apply it, and gives a running monitor a moment to.
    pub(super) fn drop_off(&self, change: &Change) -> Result<()> {
        let path = self.store.submit(change, Trust::Unverified)?;
        self.store.await_removal(&path);
        Ok(())
    }

    /// Has a project searched although no pane is in it.
    fn remember_project(&self, name: &AgentName, project: &std::path::Path) -> Result<()> {
        let record = Record::from_file(name.clone(), Some(place::exactly(project)), os::now());
        match self.change_registry(|registry, _| Ok(registry.add(record).id)) {
            Err(error) if error.kind != Kind::Denied => Err(error),
            _ => Ok(()),
        }
    }
}
