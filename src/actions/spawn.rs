//! Starts an agent in a new window.

use std::path::Path;

use super::caller::Caller;
use super::context::Context;
use super::look;
use super::register::{self, Details, FoundPane, in_use, running_pane};
use crate::error::Result;
use crate::fleet::{Access, pane_ref};
use crate::model::recent_mail::Update;
use crate::model::{AgentName, Origin, PaneRef, Presence, ProcessId, Record};
use crate::os::{self, Process, child, place};
use crate::store::{Depth, doorbell, recent_mail, servers};
use crate::tmux;
use crate::tmux::window::{self, Window};

/// Starts a command in a new background window, with the calling agent as its orchestrator.
pub fn spawn(
    context: &Context,
    name: &AgentName,
    command: &[String],
    details: &Details,
) -> Result<Record> {
    let server = context.server()?;
    let registry = look::registry(context, Access::Record)?;
    let caller = Caller::identify(&registry)?.agent().map(|agent| agent.id);
    let lead = register::lead(context, &registry, details)?.or(caller);
    let folder = details
        .project
        .as_ref()
        .map_or_else(std::env::current_dir, |place| Ok(place.folder.clone()))?;
    let command = runnable(command, &folder)?;
    let calling_pane =
        tmux::calling_pane(&server).and_then(|pane| window::describe(&server, pane).ok());

    // Named first, since the command may use belfry before its window is known.
    let (before, record) = register::change_registry(context, |registry, lock| {
        let before = registry.named(name.as_str(), None).first().map(|&record| record.clone());
        if let Some(pane) = before.as_ref().and_then(running_pane) {
            return Err(in_use(name, pane));
        }
        let is_spawns = before.as_ref().is_none_or(|r| r.spawned || r.origin != Origin::Registered);
        let id = register::give_name(context, registry, lock, name, None, details, lead)?.id;
        let record = registry.get_mut(id).ok_or_else(|| failed!("the agent has gone"))?;
        record.leave_pane(Presence::Present);
        record.signal = None;
        record.spawned = is_spawns;
        Ok((before, record.clone()))
    })?;
    let mut environment = vec![("BELFRY_AGENT", name.to_string())];
    let absolute =
        |name| Some((name, std::path::absolute(os::env(name)?).ok()?.display().to_string()));
    environment.extend(["BELFRY_HOME", "BELFRY_CONFIG"].into_iter().filter_map(absolute));
    let session = calling_pane.map(|pane| pane.links[0].session);
    let opened_at = os::now();
    let is_prompt = |pair: &[String]| pair[0] != "-c" && pair[1].contains(char::is_whitespace);
    let has_prompt = command.windows(2).any(is_prompt);
    recent_mail::update(
        &context.store,
        record.id,
        &[Update::Spawned(has_prompt.then_some(opened_at))],
    )?;
    doorbell::ring_for_mail(&context.store, record.id);
    let window =
        Window { name, folder: &folder, environment: &environment, command: &command, session };
    let opened =
        servers::note(&context.store, &server).and_then(|()| window::open(&server, &window));

    let record = register::change_registry(context, |registry, lock| match &opened {
        Ok(pane) => {
            // A command that has ended already gets an id that no process has.
            let ended = ProcessId { pid: pane.pid, start: 0 };
            let root = Process::read(pane.pid).map_or(ended, |process| process.id);
            let listed = pane.clone();
            let pane = PaneRef { started: opened_at, ..pane_ref(&server, pane, root, os::now()) };
            let found = FoundPane { pane, place: Some(place::of(&folder)), listed };
            register::give_name(context, registry, lock, name, Some(found), details, lead)
        }
        Err(_) => {
            registry.agents.retain(|other| other.id != record.id);
            registry.agents.extend(before.filter(|before| before.id == record.id));
            Ok(record)
        }
    })?;
    doorbell::await_monitor(&context.store, Depth::FilesAndTmux);
    opened.map(|_| record)
}

/// The command as tmux should get it. tmux gives a single word to a shell, so one that names
/// a program goes through `env`; anything else in one word is a shell command, as in tmux itself.
fn runnable(command: &[String], folder: &Path) -> Result<Vec<String>> {
    let program = command.first().map_or("", String::as_str);
    let from_folder = if program.contains('/') { folder.join(program) } else { program.into() };
    match (child::which(&from_folder.to_string_lossy()), command) {
        (Some(_), [_]) => Ok(vec!["env".into(), program.into()]),
        (None, [script]) if script.contains(char::is_whitespace) => Ok(command.to_vec()),
        (Some(_), _) => Ok(command.to_vec()),
        (None, _) => Err(failed!("cannot run {program:?}: no such program")),
    }
}
