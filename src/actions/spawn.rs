//! Starts an agent in a new window. If that fails, nothing that was made for it is left.

use std::path::{Path, PathBuf};
use std::time::Instant;

use serde::{Deserialize, Serialize};

use super::caller::Caller;
use super::context::Context;
use super::hosts::request::{self, FarHost, Request};
use super::register::{self, Details, FoundPane, in_use, running_pane};
use super::worktree::Worktree;
use super::{look, sandbox, startup, worktree};
use crate::agents::Profiles;

use crate::error::{Context as _, Error, Result};
use crate::fleet::Access;
use crate::git::Git;
use crate::model::recent_mail::Update;
use crate::model::{
    AgentId, AgentName, Base, HostName, Origin, PaneId, Place, Record, Server, Start,
};
use crate::os::{self, child, file, place};
use crate::sources::status::Report;
use crate::store::{doorbell, recent_mail, servers};
use crate::tmux::open::{self, Program, Progress, Spot};
use crate::tmux::{self, Pane, pipe, window};

pub struct Spawn {
    pub name: AgentName,
    pub command: Vec<String>,
    pub details: Details,
    /// Stands for the caller's folder.
    pub from: Option<PathBuf>,
    pub worktree: Option<Worktree>,
    pub session: Option<String>,
}

#[derive(Serialize, Deserialize)]
pub struct Spawned {
    pub id: AgentId,
    pub name: AgentName,
    pub pane: Option<PaneId>,
    pub folder: Option<PathBuf>,
}

/// Starts a command in a new background window, with the calling agent as its orchestrator.
/// `tell` gets remarks for the person.
pub fn spawn(context: &Context, asked: &Spawn, tell: &dyn Fn(String)) -> Result<Spawned> {
    if let Some(host) = asked.name.host() {
        return spawn_there(context, &host.parse().map_err(Error::failed)?, asked, tell);
    }
    let server = context.server().map_err(sandbox::no_tmux)?;
    let Record { id, name, pane, start, .. } =
        spawn_on(context, &server, asked, tell).map_err(sandbox::blamed)?;
    Ok(Spawned {
        id,
        name,
        pane: pane.map(|pane| pane.id),
        folder: start.map(|start| start.folder),
    })
}

fn spawn_there(
    context: &Context,
    host: &HostName,
    asked: &Spawn,
    tell: &dyn Fn(String),
) -> Result<Spawned> {
    let far = FarHost::named(context, host)?;
    let Details { role, project, lifecycle, may_type, .. } = asked.details.clone();
    let lead = register::lead(context, &far.registry, &asked.details)?
        .and_then(|lead| far.registry.get(lead));
    let request = request::Spawn {
        name: asked.name.bare(),
        command: asked.command.clone(),
        role,
        orchestrator: lead.map(|lead| far.name_there(lead)),
        project: project.map(|place| place.folder).or(asked.from.clone()),
        lifecycle,
        may_type,
        worktree: asked.worktree.as_ref().map(|own| (own.branch.clone(), own.base.clone())),
        session: asked.session.clone(),
    };
    let (theirs, notes): (Spawned, Vec<String>) =
        far.ask(context, Request::Spawn(request.into()))?;
    notes.into_iter().for_each(tell);
    Ok(Spawned { id: far.link.id_here(theirs.id), name: theirs.name.on(host), ..theirs })
}

fn spawn_on(
    context: &Context,
    server: &Server,
    asked: &Spawn,
    tell: &dyn Fn(String),
) -> Result<Record> {
    let Spawn { name, details, .. } = asked;
    let registry = look::registry(context, Access::Record)?;
    let caller = Caller::identify(&registry)?.agent().map(|agent| agent.id);
    let lead = register::lead(context, &registry, details)?.or(caller);
    let before = registry.named(name.as_str(), None).first().copied();
    // A worktree can take minutes, so what is sure to fail does so first.
    register::check_is_not_reserved(name)?;
    check_is_free(name, before)?;
    let earlier = before.and_then(|record| record.current_start());
    let folder = folder_for(asked, earlier)?;
    if !asked.command.first().is_some_and(|program| program.contains('/')) {
        runnable(&asked.command, &folder)?;
    }

    let Some(wanted) = &asked.worktree else {
        let start = earlier.filter(|earlier| earlier.branch.is_some() && earlier.folder == folder);
        return launch(
            context,
            server,
            asked,
            &start.cloned().unwrap_or_else(|| plain(folder)),
            lead,
        );
    };
    let branch = wanted.branch.as_deref().or(earlier.and_then(|own| own.branch.as_deref()));
    let (git, branch) = (Git::around(&folder)?, branch.unwrap_or(name.as_str()));
    // Nobody else may start in a worktree that is half made, or that may yet be taken away.
    let _lock = context.store.lock_worktree(&git.main().root, branch)?;
    let (start, is_new) = worktree::open(context, &git, branch, wanted, tell)?;
    if let Some(other) = worktree::users(&registry, &start.folder).find(|user| user.name != *name) {
        tell(format!("{} works in that worktree too", other.name));
    }
    let launched = launch(context, server, asked, &start, lead);
    launched.map_err(|error| {
        if is_new { worktree::undo(context, &git.main(), &start, error) } else { error }
    })
}

fn check_is_free(name: &AgentName, holder: Option<&Record>) -> Result<()> {
    holder.and_then(running_pane).map_or(Ok(()), |pane| {
        Err(in_use(name, pane)
            .hint(format!("choose another, or end that agent with `belfry kill {name}`")))
    })
}

/// The folder to start in, or to make a worktree from.
fn folder_for(asked: &Spawn, earlier: Option<&Start>) -> Result<PathBuf> {
    if let Some(place) = &asked.details.project {
        return Ok(place.folder.clone());
    }
    let here = || asked.from.clone().map_or_else(std::env::current_dir, Ok);
    let name = &asked.name;
    let goes_back = |start: &Start| match &asked.worktree {
        Some(worktree) => worktree.branch.is_none() && start.branch.is_some(),
        None => true,
    };
    match earlier {
        Some(start) if start.folder.is_dir() && goes_back(start) => Ok(start.folder.clone()),
        Some(Start { folder, branch: Some(_), .. }) if asked.worktree.is_none() => {
            Err(failed!("the worktree of {name}, {}, has gone", folder.display())
                .hint("--worktree makes it again, and --project names another folder"))
        }
        _ => here().doing("open", Path::new("the current folder")),
    }
}

/// A start in a folder as it is, which need not be in a repository.
fn plain(folder: PathBuf) -> Start {
    let head = Git::around(&folder).and_then(|git| git.commit("HEAD")).unwrap_or_default();
    Start { folder, base: head.map(Base::at), ..Start::default() }
}

fn launch(
    context: &Context,
    server: &Server,
    asked: &Spawn,
    start: &Start,
    lead: Option<AgentId>,
) -> Result<Record> {
    place::check_storable(&start.folder)?;
    let command = runnable(&asked.command, &start.folder)?;
    let calling = tmux::calling_pane(server).and_then(|pane| window::describe(server, pane).ok());
    let spot = match &asked.session {
        Some(session) => Spot::Named(session, None),
        None => Spot::Session(calling.map(|pane| pane.links[0].session)),
    };
    servers::note(&context.store, server)?;
    let pane = open::pane(server, spot, Some(asked.name.as_str()))?;
    // Named first, since the command may use belfry at once.
    let (before, id) = match name_pane(context, server, asked, start, lead, &pane) {
        Ok(named) => named,
        Err(error) => return open::close(server, pane.id).and(Err(error)),
    };
    if let Err(error) = run(context, server, asked, (id, &pane), &start.folder, &command) {
        return open::close(server, pane.id)
            .and(forget(context, asked, id, before))
            .and(Err(error));
    }
    startup::finish(context, &[id])?;
    context.store.registry()?.get(id).cloned().ok_or_else(|| failed!("the agent has gone"))
}

/// Returns the record that had the name before, and the agent's id.
fn name_pane(
    context: &Context,
    server: &Server,
    Spawn { name, details, .. }: &Spawn,
    start: &Start,
    lead: Option<AgentId>,
    listed: &Pane,
) -> Result<(Option<Record>, AgentId)> {
    let (place, pane) = (place::of(&start.folder), startup::started_in(server, listed, os::now()));
    let is_elsewhere = |given: &Place| given.folder != start.folder;
    let project =
        details.project.clone().map(|own| if is_elsewhere(&own) { place.clone() } else { own });
    let details = Details { project, ..details.clone() };
    register::change_registry(context, |registry, lock| {
        let before = registry.named(name.as_str(), None).first().map(|&record| record.clone());
        check_is_free(name, before.as_ref())?;
        let made_pane = Some(pane.key());
        let found = FoundPane { pane, place: Some(place), listed: listed.clone() };
        let id =
            register::give_name(context, registry, lock, name, Some(found), &details, lead)?.id;
        let record = registry.get_mut(id).ok_or_else(|| failed!("the agent has gone"))?;
        record.spawned =
            before.as_ref().is_none_or(|r| r.spawned || r.origin != Origin::Registered);
        (record.signal, record.start, record.made_pane) =
            (None, Some(start.clone().into()), made_pane);
        startup::begin(record, false);
        Ok((before.filter(|before| before.id == id), id))
    })
}

/// Runs the command in its pane, and fails if it dies at once. One that is merely done has not.
fn run(
    context: &Context,
    server: &Server,
    asked: &Spawn,
    (id, pane): (AgentId, &Pane),
    folder: &Path,
    command: &[String],
) -> Result<()> {
    let (opened_at, since) = (os::now(), Instant::now());
    let is_prompt = |pair: &[String]| pair[0] != "-c" && pair[1].contains(char::is_whitespace);
    let prompted = command.windows(2).any(is_prompt).then_some(opened_at);
    recent_mail::update(&context.store, id, &[Update::Spawned(prompted)])?;
    doorbell::ring_for_mail(&context.store, id);
    let mut environment = startup::environment();
    environment.push(("BELFRY_AGENT".into(), asked.name.to_string()));
    open::hold(server, pane.id)?;
    let has_pipe = pipe::keep_output(server, pane.id)?;
    let pane = open::run(server, pane.id, &Program { folder, environment: &environment, command })?;
    let running = startup::started_in(server, &pane, opened_at);
    register::change_record(context, id, |record| record.move_to(running))?;

    let profiles = Profiles::load(&Profiles::dir()).0;
    let cli = profiles.recognise(&asked.command, None);
    loop {
        let status = match open::progress(server, &pane)? {
            Progress::Exited(0) => break,
            Progress::Exited(status) => Some(status),
            Progress::Killed => None,
            Progress::Running
                if startup::has_come_up((server, pane.id), cli, since, startup::CLI_PATIENCE) =>
            {
                break;
            }
            Progress::Running => {
                std::thread::sleep(startup::LOOK_AGAIN);
                continue;
            }
        };
        return Err(startup::died(server, pane.id, &asked.command[0], status));
    }
    if has_pipe {
        pipe::close(server, pane.id)?;
    }
    open::release(server, pane.id)
}

/// Puts the name back as it was.
fn forget(context: &Context, asked: &Spawn, id: AgentId, before: Option<Record>) -> Result<()> {
    // What the command reported must be taken in first, or it would bring the name back.
    look::catch_up(context)?;
    register::change_registry(context, |registry, _| {
        if before.is_none() {
            file::remove(&context.store.status_dir().join(Report::file_name_of(&asked.name)))?;
        }
        registry.agents.retain(|record| record.id != id);
        registry.agents.extend(before);
        Ok(())
    })?;
    startup::look_again(context)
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
