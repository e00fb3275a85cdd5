//! Writes an agent's status and signals, in the same files that any other program can write.

use std::path::PathBuf;

use super::Context;
use super::caller::{self, Caller};
use super::register::Details;
use crate::error::{Error, Kind, Result};
use crate::fleet::Access;
use crate::model::id::PaneId;
use crate::model::name::AgentName;
use crate::model::registry::{Origin, Place, Presence, Record, Registry};
use crate::model::team::only;
use crate::os::{self, file, place};
use crate::settings::Settings;
use crate::sources::signal::Signal;
use crate::sources::status::{self, Report};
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
                self.find(&self.registry(Access::Record)?, pane)?.name.clone()
            }
            Some(name) => name.parse().map_err(Error::usage)?,
            None => self.calling_agent()?,
        };
        if name.is_reserved() {
            return Err(Error::failed(format!("{name} is a reserved name, not an agent")));
        }
        Ok(name)
    }

    /// Whom an entry in a ledger is by: the name given, else the caller. It needs no tmux.
    pub fn author(&self, given: Option<&str>) -> Result<AgentName> {
        match given {
            Some(pane) if pane.parse::<PaneId>().is_ok() => self.subject(given),
            Some(name) => name.parse().map_err(Error::usage),
            None => Caller::identify(&self.store.registry()?)?.name("--agent"),
        }
    }

    /// Returns the file that was written.
    pub fn report(&self, report: Report, destination: Option<Destination>) -> Result<PathBuf> {
        self.has_monitor()?;
        let here = place::current();
        let registry = self.store.registry()?;
        let known = only(registry.named(report.name.as_str(), here.as_ref()));
        let place = known.and_then(|record| record.place.clone()).or(here);
        let in_project = |place: Place| {
            let dirs = [place.folder, place.project].map(|dir| dir.join("runtime/agent_status"));
            dirs.into_iter().find(|dir| dir.is_dir()).map(Destination::Dir)
        };
        let name = report.name.clone();
        let path = match destination.or_else(|| place.and_then(in_project)) {
            Some(Destination::File(file)) => {
                report.write_into(&file)?;
                self.have_read(file, &name, &registry)?
            }
            Some(Destination::Dir(dir)) => {
                self.have_read(report.write_in(&dir, false)?, &name, &registry)?
            }
            None => self.report_to_store(report)?,
        };
        self.store.await_monitor(Depth::Files);
        Ok(std::path::absolute(path)?)
    }

    /// Returns the file that was written, which a running monitor has taken by then.
    pub fn notify(&self, signal: &Signal) -> Result<PathBuf> {
        let path = signal.write_in(&Settings::load()?.signal_dir())?;
        // The signal is safe on disk, whatever becomes of the monitor.
        if self.has_monitor().unwrap_or(false) {
            self.store.await_monitor(Depth::Files);
        }
        Ok(path)
    }

    fn calling_agent(&self) -> Result<AgentName> {
        let registry = self.registry(Access::Record)?;
        let in_unnamed_pane = || {
            Surroundings::read().is_some_and(|here| here.pane.is_some())
                && caller::in_pane(&registry).is_none()
        };
        match Caller::identify(&registry)? {
            Caller::Agent(record) => Ok(record.name.clone()),
            Caller::Named(name) => {
                if in_unnamed_pane() {
                    // Without the pane, as in a sandbox, the name is still all that is needed.
                    self.register(&name, None, &Details::default()).ok();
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

    /// Has the file that an agent reported to read from now on, wherever it is.
    fn have_read(&self, path: PathBuf, name: &AgentName, registry: &Registry) -> Result<PathBuf> {
        let folder = place::exactly(file::folder_of(&path)).folder;
        let real = folder.join(path.file_name().unwrap_or_default());
        let project = status::Place::of_file(&real).project().map(place::exactly);
        let of_file = Record::from_file(name.clone(), project, os::now());
        let known = only(registry.named(name.as_str(), place::current().as_ref()));
        let record = known.filter(|known| known.origin != Origin::File).unwrap_or(&of_file);
        let is_read = |record: &Record| {
            record.status_file.as_ref() == Some(&real) && record.presence != Presence::Dormant
        };
        if registry.get(record.id).is_some_and(is_read) {
            return Ok(path);
        }
        let noted = self.change_registry(|registry, _| {
            let record = registry.add(record.clone());
            record.status_file = Some(real);
            if record.presence == Presence::Dormant {
                record.presence = Presence::Present;
            }
            Ok(())
        });
        match noted {
            // The status is written, and a sandbox can do no more.
            Err(error) if error.kind != Kind::Denied => Err(error),
            _ => Ok(path),
        }
    }
}
