//! How a command sees the fleet: through the monitor's files, else by a look of its own.

use std::path::{Path, PathBuf};

use super::caller::Caller;
use super::context::Context;
use super::hosts::callers;
use crate::error::{Kind, Result};
use crate::fleet::{Access, Due, Fleet, Job, RoundContext};
use crate::model::{
    Agent, AgentName, History, Memory, Record, Registry, Segment, Snapshot, Verbatim,
};
use crate::os::{self, Holder, Process, file, place};
use crate::render;
use crate::settings::Settings;
use crate::store::{Depth, derived, doorbell, hosts, prune};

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

/// The monitor's snapshot, else a look of our own.
pub fn at_fleet(context: &Context, access: Access) -> Result<Look> {
    let mut look = at_own_fleet(context, access)?;
    callers::join(&context.store, &mut look.snapshot).map(|()| look)
}

/// The same without the agents of hosts that dial this one.
pub(super) fn at_own_fleet(context: &Context, access: Access) -> Result<Look> {
    if !context.has_monitor()? {
        return Ok(Look { snapshot: scan(context, access, None)?.snapshot, monitor: false });
    }
    let trouble = monitor_trouble(context)?;
    let published = || derived::read::<Snapshot>(&context.store).ok().flatten();
    let awaited = || {
        published()
            .or_else(|| doorbell::await_monitor(&context.store, Depth::Files).then(published)?)
    };
    let mut snapshot = match trouble.is_none().then(awaited).flatten() {
        // A monitor that cannot read the registry knows of nobody, which is not "none".
        Some(empty) if empty.agents.is_empty() => context.store.registry().map(|_| empty)?,
        Some(snapshot) => snapshot,
        None => scan(context, Access::Read, None)?.snapshot,
    };
    snapshot.warnings.extend(trouble);
    Ok(Look { snapshot, monitor: true })
}

/// A short cut through [`at_fleet`], if a healthy monitor has published some agents.
pub fn published(context: &Context, all: bool) -> Result<Option<Snapshot<Vec<Verbatim>>>> {
    let is_current = context.has_monitor()?
        && monitor_trouble(context)?.is_none()
        && hosts::callers(&context.store)?.is_empty();
    let snapshot = is_current
        .then(|| derived::read::<Snapshot<Vec<Verbatim>>>(&context.store).ok()?)
        .flatten();
    let Some(mut snapshot) = snapshot.filter(|all| !all.agents.is_empty()) else { return Ok(None) };
    snapshot.agents.retain(|agent| all && !agent.dismissed || !agent.hidden);
    Ok(Some(snapshot))
}

/// Why a monitor's snapshot only gets older, if it does.
pub(super) fn monitor_trouble(context: &Context) -> Result<Option<String>> {
    let Some(Holder { pid, behind }) = context.store.monitor()? else { return Ok(None) };
    let process = pid.and_then(|pid| Process::read(pid.as_raw_nonzero().get().unsigned_abs()));
    if let Some(pid) = process.filter(|process| process.stopped).map(|process| process.id.pid) {
        return Ok(Some(format!("the monitor is suspended; `kill -CONT {pid}` resumes it")));
    }
    Ok(behind.then(|| {
        let cause = file::probe(&derived::path::<Snapshot>(&context.store))
            .err()
            .map(|error| error.message);
        let cause = cause.as_deref().unwrap_or("its log has the cause");
        format!("the monitor cannot save what it sees: {cause}")
    }))
}

/// The same as [`at_fleet`], making sure that a folder's status files are among those read.
pub fn at_project(context: &Context, project: &Path) -> Result<Look> {
    let look = at_fleet(context, Access::Record)?;
    if look.snapshot.projects.iter().any(|known| known == project) {
        return Ok(look);
    }
    let mut snapshot = scan(context, Access::Read, Some(project))?.snapshot;
    let Snapshot { agents, hosts, mut warnings, .. } = look.snapshot;
    snapshot.agents.extend(agents.into_iter().filter(|agent| agent.row.host.is_some()));
    warnings.retain(|warning| !hosts.is_empty() && !snapshot.warnings.contains(warning));
    snapshot.warnings.extend(warnings);
    snapshot.hosts = hosts;
    snapshot.sort();
    Ok(Look { snapshot, monitor: look.monitor })
}

/// Does once what the monitor does all the time. For a `project`, it leaves other hosts out.
pub fn scan(context: &Context, access: Access, project: Option<&Path>) -> Result<Fleet> {
    let (store, mut settings, server) = (&context.store, Settings::load()?, context.server());
    settings.hosts.retain(|_, _| project.is_none());
    // Where the folder's processes cannot be seen, each would be taken for dead.
    let access = store.check_in_sight().map_or(Access::Read, |()| access);
    let prune = access > Access::Read
        && prune::is_due_for_pruning(store, settings.prune_every(), os::now());
    let cx = RoundContext::new(store.clone(), settings, access);
    let fault = |error| failed!("cannot tell what tmux's panes are doing: {error}");
    let mute = server.clone().err().filter(|_| context.expects_tmux()).map(fault);
    cx.note(Job::Tmux, mute.into_iter().chain(store.check_in_sight().err()));
    let here = place::current().into_iter().flat_map(|place| [place.folder, place.project]);
    let mut fleet = Fleet::new(cx, server.ok(), here.chain(project.map(PathBuf::from)).collect());
    let mut due = Due { ask_tmux: true, prune, ..Due::default() };
    due.rescan();
    fleet.round(&mut due);
    match fleet.cx.faults.first(Job::Store) {
        // What cannot be saved can still be shown.
        Some(error) if error.kind == Kind::Full && access > Access::Read => {
            fleet = scan(context, Access::Read, project)?;
            fleet.snapshot.warnings.push(error.message);
        }
        Some(error) => return Err(error),
        None => {}
    }
    Ok(fleet)
}

/// The registry, brought up to date first if no monitor does that.
pub fn registry(context: &Context, access: Access) -> Result<Registry> {
    if !context.has_monitor()? {
        scan(context, access, None)?;
    }
    context.store.registry()
}

/// Has what was just written taken in, by the monitor or else by a look of our own.
pub fn catch_up(context: &Context) -> Result<()> {
    if doorbell::await_monitor(&context.store, Depth::Files) {
        return Ok(());
    }
    registry(context, Access::Record).map(drop)
}

/// One agent as it is now, with what is remembered of it.
pub fn at_agent(context: &Context, name: &str) -> Result<Examined> {
    let monitor = context.has_monitor()?;
    let is_current = monitor && monitor_trouble(context)?.is_none();
    let (registry, mut snapshot, mut memory) =
        if is_current && derived::read::<Snapshot>(&context.store).is_ok_and(|s| s.is_some()) {
            doorbell::await_monitor(&context.store, Depth::Files);
            (
                context.store.registry()?,
                derived::read::<Snapshot>(&context.store)?.unwrap_or_default(),
                derived::read::<Memory>(&context.store)?.unwrap_or_default(),
            )
        } else {
            let fleet = scan(context, if monitor { Access::Read } else { Access::Record }, None)?;
            (fleet.roster.registry().clone(), fleet.snapshot, fleet.status.memory().clone())
        };
    let record = context.find(&registry, name)?.clone();
    callers::join(&context.store, &mut snapshot)?;
    let agent = snapshot.get(record.id).cloned().ok_or_else(|| {
        failed!("the monitor has not looked at {} yet", record.name).hint("it may be suspended")
    })?;
    let history = memory.histories.remove(&record.id).unwrap_or_default();
    Ok(Examined { agent, history, monitor, warnings: snapshot.warnings })
}

pub fn find(context: &Context, name: &str) -> Result<Record> {
    context.find(&registry(context, Access::Record)?, name).cloned()
}

pub fn own_name(context: &Context) -> Result<AgentName> {
    Caller::identify(&registry(context, Access::Record)?)?.name("`belfry register NAME`")
}

/// The monitor keeps this in a file of its own, so that a prompt can afford to ask.
pub fn segment(context: &Context) -> Result<Segment> {
    let monitor = context.has_monitor()?;
    let is_current = monitor && context.store.monitor()?.is_some_and(|monitor| !monitor.behind);
    if let Some(segment) =
        is_current.then(|| derived::read(&context.store).ok().flatten()).flatten()
    {
        return Ok(segment);
    }
    let fleet = scan(context, if monitor { Access::Read } else { Access::Record }, None)?;
    Ok(render::segment::for_commands(&fleet.snapshot, fleet.observer.seen().options()))
}
