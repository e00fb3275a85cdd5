//! Gives agents names, and takes them away.

use super::context::Context;
use super::{caller, look};
use crate::error::{Error, Result};
use crate::fleet::{Access, Names, pane_ref};
use crate::model::record::ORCHESTRATOR_ROLE;
use crate::model::{
    AgentId, AgentName, Origin, PaneId, PaneRef, Place, Presence, Recipient, Record, Registry,
    Server, text,
};
use crate::os::{self, Lock, Process, file, place, process};
use crate::sources::status::Report;
use crate::store::{Depth, doorbell, mailbox, servers};
use crate::tmux::{self, Pane, TmuxEnv};

/// What `register` and `spawn` can say about an agent. What is left out stays as it was.
#[derive(Clone, Debug, Default)]
pub struct Details {
    pub role: Option<String>,
    pub orchestrator: Option<String>,
    pub project: Option<Place>,
    pub lifecycle: bool,
    pub may_type: bool,
}

pub struct Unregistered {
    pub name: AgentName,
    /// Another program's file that brings the name back.
    pub still_in: Option<String>,
}

/// A pane as it is now, ready to be given to an agent.
pub(super) struct FoundPane {
    pub(super) pane: PaneRef,
    pub(super) place: Option<Place>,
    pub(super) listed: Pane,
}

/// Names the agent in a pane: by default the calling one, and outside tmux none.
pub fn register(
    context: &Context,
    name: &AgentName,
    pane: Option<PaneId>,
    details: &Details,
) -> Result<Record> {
    let found = match pane {
        Some(pane) => Some(describe_pane(context, &context.server()?, pane)?),
        None => calling_pane(context)?,
    };
    let lead = lead(context, &look::registry(context, Access::Record)?, details)?;
    let record = change_registry(context, |registry, lock| {
        let record = give_name(context, registry, lock, name, found, details, lead)?;
        registry.get_mut(record.id).into_iter().for_each(|record| record.spawned = false);
        Ok(record)
    })?;
    if !doorbell::await_monitor(&context.store, Depth::FilesAndTmux)
        && record.conversation().is_some()
    {
        // Its hooks must learn the new name.
        look::scan(context, Access::Record, None)?;
    }
    Ok(record)
}

/// Gives the calling pane an automatic name, unless its agent has one.
pub fn register_calling_pane(context: &Context) -> Result<Option<AgentName>> {
    let Some(FoundPane { pane, place, listed }) = calling_pane(context)? else { return Ok(None) };
    let name = change_registry(context, |registry, _| {
        if let Some(record) = registry.in_pane(pane.key()) {
            return Ok(record.name.clone());
        }
        let name = Names::of(registry).allot(&listed, place.as_ref());
        let found =
            Record::new(AgentId::fresh(pane.taken), name.clone(), Origin::Found, pane.taken);
        registry.add(Record { pane: Some(pane), place, ..found });
        Ok(name)
    })?;
    doorbell::await_monitor(&context.store, Depth::FilesAndTmux);
    Ok(Some(name))
}

/// Forgets an agent. Whoever sent it mail that is still queued is told.
pub fn unregister(context: &Context, name: &str) -> Result<Unregistered> {
    let Record { id, name, .. } = look::find(context, name)?;
    check_is_here(&name)?;
    change_registry(context, |registry, _| {
        // Its last report would bring it back, as an agent without a pane.
        file::remove(&context.store.status_dir().join(Report::file_name_of(&name)))?;
        registry.agents.retain(|record| record.id != id);
        Ok(())
    })?;
    look::catch_up(context)?;
    let of_file = |record: Record| match record.origin {
        Origin::File => Some(match record.project() {
            Some(project) => format!("a status file in {}", project.display()),
            None => "a status or signal file".into(),
        }),
        Origin::Orch => Some("orch's registry".into()),
        Origin::Registered | Origin::Found => None,
    };
    let namesakes = context.store.registry()?.agents.into_iter().filter(|r| r.name == name);
    let still_in = namesakes.filter_map(of_file).next();
    Ok(Unregistered { name, still_in })
}

pub(super) fn change_registry<T>(
    context: &Context,
    change: impl FnOnce(&mut Registry, &Lock) -> Result<T>,
) -> Result<T> {
    let lock = context.store.lock()?;
    let mut registry = context.store.registry()?;
    let result = change(&mut registry, &lock)?;
    context.store.save_registry(&registry, &lock)?;
    Ok(result)
}

pub(super) fn change_record(
    context: &Context,
    agent: AgentId,
    change: impl FnOnce(&mut Record),
) -> Result<()> {
    change_registry(context, |registry, _| {
        registry
            .get_mut(agent)
            .map(change)
            .ok_or_else(|| failed!("the agent has been unregistered"))
    })
}

fn calling_pane(context: &Context) -> Result<Option<FoundPane>> {
    if TmuxEnv::read().is_none_or(|here| here.pane.is_none()) {
        return Ok(None);
    }
    let server = context.server()?;
    tmux::calling_pane(&server).map(|pane| describe_pane(context, &server, pane)).transpose()
}

fn describe_pane(context: &Context, server: &Server, pane: PaneId) -> Result<FoundPane> {
    let pane = tmux::window::describe(server, pane)?;
    let root = Process::read(pane.pid).filter(|_| !pane.dead);
    let root = root.ok_or_else(|| failed!("nothing is running in pane {}", pane.id))?;
    servers::note(&context.store, server)?;
    let place = pane.folder.as_deref().map(place::of);
    Ok(FoundPane { pane: pane_ref(server, &pane, root.id, os::now()), place, listed: pane })
}

/// Checks the terms, and returns the orchestrator that they name.
pub(super) fn lead(
    context: &Context,
    registry: &Registry,
    details: &Details,
) -> Result<Option<AgentId>> {
    if details.may_type && caller::agent_cli(registry)?.is_some() {
        return Err(refused!("only a person can let an agent type"));
    }
    details
        .orchestrator
        .as_ref()
        .map(|name| context.find(registry, name).map(|lead| lead.id))
        .transpose()
}

/// For what only an agent's own host can do.
pub(super) fn check_is_here(name: &AgentName) -> Result<()> {
    name.host().map_or(Ok(()), |host| {
        Err(failed!("{name} is on another host").hint(format!("run this on {host}")))
    })
}

pub(super) fn check_is_not_reserved(name: &AgentName) -> Result<()> {
    if !name.is_reserved() {
        return Ok(());
    }
    Err(failed!("{name} is a reserved name").hint(match name.is(ORCHESTRATOR_ROLE) {
        true => "choose another name, and add `--role orchestrator`",
        false => "ALL, ADMIN, ORCHESTRATOR and BELFRY are addresses, not agents",
    }))
}

/// Registers a name, reusing the record that has it, else the record of the pane.
pub(super) fn give_name(
    context: &Context,
    registry: &mut Registry,
    lock: &Lock,
    name: &AgentName,
    found: Option<FoundPane>,
    details: &Details,
    lead: Option<AgentId>,
) -> Result<Record> {
    check_is_not_reserved(name)?;
    check_is_here(name)?;
    let now = os::now();
    let place = details
        .project
        .clone()
        .or_else(|| found.as_ref().map_or_else(place::current, |s| s.place.clone()));
    let elsewhere = |r: &Record| {
        r.origin == Origin::File
            && r.project().zip(place.as_ref()).is_some_and(|(dir, p)| !p.is_in(dir))
    };
    let holders = registry.named(name.as_str(), place.as_ref());
    let holder = holders.into_iter().find(|r| r.name == *name && !r.has_lapsed() && !elsewhere(r));
    let in_pane = found.as_ref().and_then(|found| registry.in_pane(found.pane.key()));
    if let Some((pane, found)) = holder.and_then(running_pane).zip(found.as_ref())
        && pane.key() != found.pane.key()
    {
        return Err(in_use(name, pane));
    }
    let id = holder.or(in_pane).map_or_else(|| AgentId::fresh(now), |record| record.id);
    if lead == Some(id) {
        return Err(failed!("{name} cannot be its own orchestrator"));
    }
    if let Some(displaced) = in_pane.filter(|in_pane| in_pane.id != id).cloned() {
        displace(context, registry, lock, &displaced, &Recipient::new(name, id))?;
    }

    let record = registry.add(Record::new(id, name.clone(), Origin::Registered, now));
    record.pinned &= record.origin == Origin::Registered && record.is_present();
    (record.name, record.origin) = (name.clone(), Origin::Registered);
    record.role = details.role.as_deref().map(text::summary).or(record.role.take());
    record.orchestrator = lead.or(record.orchestrator);
    record.lifecycle |= details.lifecycle;
    record.may_type |= details.may_type;
    let keeps_place = record.pinned || found.is_none() && record.live_pane().is_some();
    if details.project.is_some() || !keeps_place {
        record.place = place;
    }
    // An orchestrator keeps its project when its shell wanders off.
    record.pinned |= details.project.is_some() || record.is_orchestrator();
    match found {
        Some(found) if record.pane.as_ref().is_none_or(|pane| pane.root != found.pane.root) => {
            record.move_to(found.pane)
        }
        None if record.live_pane().is_none() => record.leave_pane(Presence::Present),
        _ => {}
    }
    Ok(record.clone())
}

/// Clears a pane for a name that already has a record. An automatic name hands over its
/// mail and its workers; a chosen one keeps them, and loses only the pane.
fn displace(
    context: &Context,
    registry: &mut Registry,
    lock: &Lock,
    old: &Record,
    heir: &Recipient,
) -> Result<()> {
    if old.origin != Origin::Found {
        if let Some(record) = registry.get_mut(old.id) {
            record.leave_pane(Presence::Gone(os::now()));
        }
        return Ok(());
    }
    for entry in
        mailbox::entries(&context.store, old.id)?.into_iter().filter(|entry| !entry.is_under_way())
    {
        mailbox::forward(&context.store, entry, heir, lock)?;
    }
    registry.agents.retain(|record| record.id != old.id);
    for worker in registry.agents.iter_mut().filter(|record| record.orchestrator == Some(old.id)) {
        worker.orchestrator = Some(heir.mailbox);
    }
    Ok(())
}

pub(super) fn running_pane(record: &Record) -> Option<&PaneRef> {
    record.live_pane().filter(|pane| process::is_alive(pane.root))
}

pub(super) fn in_use(name: &AgentName, pane: &PaneRef) -> Error {
    failed!("the name {name} is in use in pane {}", pane.id)
        .hint(format!("choose another, or free it with `belfry unregister {name}`"))
}
