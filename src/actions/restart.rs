//! Reopens the conversation of an agent that is at rest or has ended, in its own pane.

use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use super::context::Context;
use super::hosts::request::{Far, Request};
use super::places::Places;
use super::reopen::{Closed, Destination, Reopened};
use super::{caller, kill, look, read, sandbox, shell, startup};
use crate::agents::{Profiles, Prompt};
use crate::error::{Context as _, Error, Result};
use crate::model::{AgentName, Record, Server, State};
use crate::os::{Process, child, poll, process};
use crate::tmux::{Pane, open, panes, window};

const PATIENCE: Duration = Duration::from_secs(3);
/// tmux and the shell set these anew.
const NOT_INHERITED: [&str; 6] = ["TMUX", "TMUX_PANE", "SHLVL", "PWD", "OLDPWD", "_"];

pub fn restart(context: &Context, name: &str) -> Result<(AgentName, Reopened)> {
    context.store.check_in_sight().map_err(sandbox::blamed)?;
    if let Some(far) = Far::find(context, name)? {
        let (pane, note) = far.ask(context, Request::Restart(far.id))?;
        return Ok((far.record.name, Reopened { pane, note }));
    }
    let _lock = context.store.lock_reopening()?;
    startup::look_again(context)?;
    let (registry, all) = (context.store.registry()?, context.store.resumables()?);
    let record = context.find(&registry, name)?;
    let profiles = Profiles::load(&Profiles::dir()).0;
    caller::check_may_end(&registry, record)?;
    let about = |error: Error| Error {
        message: format!("cannot restart {}: {error}", record.name),
        ..error
    };
    let closed = Closed::of(record, &all, &profiles).map_err(about)?;
    let _typing = context.store.lock_typing(record.id, PATIENCE)?;
    let own_pane = own_pane(context, record)?;

    if let Some((server, pane)) = &own_pane {
        if record.is_present() {
            check_is_at_rest(context, &closed, server, pane)?;
        }
        if !poll::until(PATIENCE, || other_job(record, pane).is_none()) {
            let job = other_job(record, pane).map(|job| job.name).unwrap_or_default();
            return Err(refused!(
                "the pane of {} runs {job} too, which would be ended",
                record.name
            ));
        }
        if Process::current().is_some_and(|own| {
            own.terminal.is_some() && own.ancestors().any(|above| above.id.pid == pane.pid)
        }) {
            go_on_outside(context, record, server)?;
            return Ok((record.name.clone(), Reopened { pane: pane.id, note: closed.note() }));
        }
    }
    let old = closed.known.process;
    let mut environment =
        if process::is_alive(old) { process::environment(old.pid) } else { Default::default() };
    environment.retain(|name, _| !NOT_INHERITED.contains(&name.as_str()));
    let mut places = Places::default();
    let to = match own_pane {
        Some((server, pane)) => {
            // The pane would close with a CLI that is its first process.
            open::hold(&server, pane.id)?;
            Destination { server, pane, is_new: false }
        }
        None => places.pane_for(context, &registry, &closed, Instant::now()).map_err(about)?,
    };
    let (server, pane) = (to.server.clone(), to.pane.id);
    let reopened = kill::end_unnoticed(context, record, true, || process::end(old))
        .and_then(|()| closed.reopen(context, to, Vec::from_iter(environment)))
        .and_then(|mut reopening| reopening.await_start(context, 0));
    let released = open::release(&server, pane);
    places.close_first_panes()?;
    startup::finish(context, &[record.id])?;
    let reopened = reopened.map_err(about)?;
    released?;
    Ok((context.store.registry()?.get(record.id).unwrap_or(record).name.clone(), reopened))
}

/// `None` if that has closed, or another agent has it now.
fn own_pane(context: &Context, record: &Record) -> Result<Option<(Server, Pane)>> {
    let Some(pane) = record.pane.as_ref().filter(|pane| process::is_alive(pane.server)) else {
        return Ok(None);
    };
    let is_taken = context
        .store
        .registry()?
        .in_pane(pane.key())
        .is_some_and(|other| other.id != record.id && other.is_present());
    let (server, _) = read::locate(context, record)?;
    let listed = panes::list(&server).map_err(sandbox::no_tmux)?.remove(&pane.id);
    Ok(listed.filter(|_| !is_taken).map(|listed| (server, listed)))
}

fn check_is_at_rest(
    context: &Context,
    closed: &Closed,
    server: &Server,
    pane: &Pane,
) -> Result<()> {
    let row = look::at_agent(context, &closed.record.id.to_string())?.agent.row;
    kill::check_is_at_rest(&row)?;
    let shown = window::screen(server, pane.id)?
        .map(|(pane, screen)| closed.profile.read(&screen, &pane.title));
    match shown {
        Some(shown) if shown.state == State::Waiting => {
            Err(refused!("{} has a dialog open", row.name))
        }
        Some(shown) if shown.prompt == Prompt::Draft => {
            Err(refused!("{} has a draft in its input box, which would be lost", row.name))
        }
        _ => Ok(()),
    }
}

/// What would go with the pane's shell, beside the agent and this command.
fn other_job(record: &Record, pane: &Pane) -> Option<Process> {
    let running =
        record.process().filter(|&id| process::is_alive(id)).and_then(|id| Process::read(id.pid));
    let line = |own: Process| own.ancestors().chain([own]).map(|process| process.id.pid);
    let spared = Vec::from_iter(running.into_iter().chain(Process::current()).flat_map(line));
    let root = Process::read(pane.pid).filter(|_| !pane.dead)?;
    match shell::interactive(pane.pid) {
        Some(own) => shell::jobs(&own).into_iter().find(|job| !spared.contains(&job.id.pid)),
        None => Some(root).filter(|_| !spared.contains(&pane.pid)),
    }
}

/// This command runs in the pane that it would start anew, and so would end itself.
fn go_on_outside(context: &Context, record: &Record, server: &Server) -> Result<()> {
    let program = child::own_program()?;
    let mut again = Command::new(&program);
    again.arg("--socket").arg(&server.socket).args(["restart", &record.id.to_string()]);
    again.env("BELFRY_HOME", context.store.root()).envs(startup::environment());
    again.env_remove("TMUX_PANE").stderr(Stdio::null());
    child::detach(&mut again).spawn().doing("run", &program).map(drop)
}
