//! Writes an agent's status and signals, in the same files that any other program can write.

use std::path::PathBuf;

use super::caller::{self, Caller};
use super::context::Context;
use super::look;
use super::register::{self, Details};
use crate::error::{Error, Kind, Result};
use crate::fleet::Access;
use crate::model::{
    AgentName, Origin, PaneId, Place, Presence, Record, Registry, SignalKind, mail, only,
};
use crate::os::{self, file, place};
use crate::settings::Settings;
use crate::sources::Signal;
use crate::sources::status::{self, Report};
use crate::store::{Change, Depth, Trust, change, doorbell, machine};
use crate::tmux::TmuxEnv;

/// Where a status goes, if not to the usual place.
pub enum Destination {
    Dir(PathBuf),
    File(PathBuf),
}

/// The agent that a status or a signal is about: the one given, else the caller, whose pane
/// is registered if it has no name.
pub(super) fn subject(context: &Context, given: Option<&str>) -> Result<AgentName> {
    let name = match given {
        Some(pane) if pane.parse::<PaneId>().is_ok() => {
            context.find(&look::registry(context, Access::Record)?, pane)?.name.clone()
        }
        Some(name) => name.parse().map_err(Error::usage)?,
        None => calling_agent(context)?,
    };
    register::check_is_here(&name)?;
    if name.is_reserved() {
        return Err(failed!("{name} is a reserved name, not an agent"));
    }
    Ok(name)
}

/// Returns the file that was written. `report` is given the name of the agent that it is about.
pub fn report(
    context: &Context,
    agent: Option<&str>,
    destination: Option<Destination>,
    report: impl FnOnce(AgentName) -> Report,
) -> Result<PathBuf> {
    if let Some(Destination::Dir(path) | Destination::File(path)) = &destination {
        place::check_storable(path)?;
    }
    let report = report(subject(context, agent)?);
    context.has_monitor()?;
    let here = place::current();
    let registry = context.store.registry()?;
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
            have_read(context, file, &name, &registry)?
        }
        Some(Destination::Dir(dir)) => {
            have_read(context, report.write_in(&dir, false)?, &name, &registry)?
        }
        None => report_to_store(context, report)?,
    };
    doorbell::await_monitor(&context.store, Depth::Files);
    Ok(std::path::absolute(path)?)
}

/// Returns whom the signal is about. A running monitor has taken it by then.
pub fn notify(
    context: &Context,
    agent: Option<&str>,
    kind: SignalKind,
    summary: Option<String>,
    beads_id: Option<String>,
) -> Result<AgentName> {
    summary.as_deref().map(mail::check_body).transpose()?;
    let (name, store) = (subject(context, agent)?, &context.store);
    let fleet = (!machine::neighbours(store).is_empty()).then(|| machine::label(store));
    let signal = Signal { name, kind, at: os::now(), summary, beads_id, fleet };
    signal.write_in(&Settings::load()?.signal_dir())?;
    // The signal is safe on disk, whatever becomes of the monitor.
    if context.has_monitor().unwrap_or(false) {
        doorbell::await_monitor(&context.store, Depth::Files);
    }
    Ok(signal.name)
}

fn calling_agent(context: &Context) -> Result<AgentName> {
    let registry = look::registry(context, Access::Record)?;
    let in_unnamed_pane = || {
        TmuxEnv::read().is_some_and(|here| here.pane.is_some())
            && caller::in_pane(&registry).is_none()
    };
    match Caller::identify(&registry)? {
        Caller::Agent(record) => Ok(record.name.clone()),
        Caller::Named(name) => {
            if in_unnamed_pane() {
                // Without the pane, as in a sandbox, the name is still all that is needed.
                register::register(context, &name, None, &Details::default()).ok();
            }
            Ok(name)
        }
        Caller::Stranger if caller::named_conversation().is_some() => {
            Err(caller::nameless("--agent"))
        }
        Caller::Stranger | Caller::Person => {
            register::register_calling_pane(context)?.ok_or_else(|| caller::nameless("--agent"))
        }
    }
}

fn report_to_store(context: &Context, report: Report) -> Result<PathBuf> {
    let dir = context.store.status_dir();
    match context.store.prepare().and_then(|()| report.write_in(&dir, true)) {
        Err(error) if error.kind == Kind::Denied => {
            let path = dir.join(report.file_name());
            drop_off(context, &Change::Report(report)).map(|()| path)
        }
        other => other,
    }
}

/// Leaves a change for whoever can apply it, and gives a running monitor a moment to.
pub(super) fn drop_off(context: &Context, change: &Change) -> Result<()> {
    let path = change::submit(&context.store, change, Trust::Unverified)?;
    doorbell::await_removal(&context.store, &path);
    Ok(())
}

/// Has the file that an agent reported to read from now on, wherever it is.
fn have_read(
    context: &Context,
    path: PathBuf,
    name: &AgentName,
    registry: &Registry,
) -> Result<PathBuf> {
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
    let noted = register::change_registry(context, |registry, _| {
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
