//! Ends agents, and takes away what belfry made for them.

use super::context::Context;
use super::hosts::request::{Far, Request};
use super::{caller, look, read, register, sandbox, shell, startup, worktree};
use crate::error::{Error, Result};
use crate::git::Git;
use crate::model::{Ending, PaneRef, Presence, Record, Registry, Row, text};
use crate::os::{self, Process, process};
use crate::tmux::{open, window};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Options {
    pub force: bool,
    pub remove_worktree: bool,
}

/// Ends them all, or none if any is refused. `tell` gets a line for each thing that is done.
pub fn kill(
    context: &Context,
    names: &[String],
    options: Options,
    mut tell: impl FnMut(String),
) -> Result<()> {
    context.store.check_in_sight().map_err(sandbox::blamed)?;
    let far = names.iter().map(|name| Far::find(context, name)).collect::<Result<Vec<_>>>()?;
    if far.iter().any(Option::is_some) {
        return kill_there(context, &far, options).map(|done| done.into_iter().for_each(tell));
    }
    startup::look_again(context)?;
    let registry = context.store.registry()?;
    let mut agents: Vec<&Record> = Vec::new();
    for name in names {
        let record = context.find(&registry, name)?;
        caller::check_may_end(&registry, record)?;
        check(context, record, options)?;
        agents.extend((!agents.contains(&record)).then_some(record));
    }
    let removable = |record: &&Record| removable(&registry, record, &agents);
    let to_remove = agents.iter().filter(|_| options.remove_worktree);
    let worktrees = to_remove.map(removable).collect::<Result<Vec<_>>>()?;

    for record in &agents {
        end(context, record).map_err(sandbox::blamed)?;
        let name = &record.name;
        tell(if record.is_present() {
            format!("killed {name}")
        } else {
            format!("{name} had already ended")
        });
    }
    for (record, git) in agents.iter().zip(worktrees) {
        match git {
            None => tell(format!("{} has no worktree to remove", record.name)),
            Some(git) => {
                // Two of them may have shared it.
                if git.root.exists() {
                    tell(worktree::remove(&git, record)?);
                }
                register::change_record(context, record.id, |record| record.start = None)?;
            }
        }
    }
    startup::look_again(context)
}

fn kill_there(
    context: &Context,
    agents: &[Option<Far>],
    Options { force, remove_worktree }: Options,
) -> Result<Vec<String>> {
    let all = Vec::from_iter(agents.iter().flatten());
    let (first, host) = (all[0], &all[0].host.link.host);
    if all.len() < agents.len() || all.iter().any(|far| far.host.link.host != *host) {
        return Err(Error::usage(
            "`kill` ends all of its agents or none, so they must be on one host",
        ));
    }
    let agents = all.iter().map(|far| far.id).collect();
    let done: Vec<String> = first.ask(context, Request::Kill { agents, force, remove_worktree })?;
    Ok(done.iter().map(|line| format!("on {host}: {}", text::summary(line))).collect())
}

fn check(context: &Context, record: &Record, options: Options) -> Result<()> {
    let name = &record.name;
    if record.ended().is_some() {
        return Ok(());
    }
    if record.pane.is_none() {
        return Err(failed!("{name} has no pane, so belfry does not know its process")
            .hint(format!("`belfry unregister {name}` forgets it")));
    }
    if record.is_in_own_pane() {
        read::locate(context, record)
            .and_then(|(server, pane)| window::describe(&server, pane.id))
            .map_err(sandbox::no_tmux)?;
    }
    if options.force {
        return Ok(());
    }
    let unforced = match record.cli.as_ref().and_then(|cli| cli.behind.as_ref()) {
        Some(program) => {
            Err(refused!("{name} runs behind {program}, which is all that belfry can end"))
        }
        None => check_is_at_rest(&look::at_agent(context, &record.id.to_string())?.agent.row),
    };
    unforced.map_err(|error| error.hint("--force ends it all the same"))
}

pub(super) fn check_is_at_rest(row: &Row) -> Result<()> {
    if row.is_in_turn() { Err(refused!("{} is {}", row.name, row.state)) } else { Ok(()) }
}

fn removable(registry: &Registry, record: &Record, ending: &[&Record]) -> Result<Option<Git>> {
    let Some(git) = worktree::of(record) else { return Ok(None) };
    if let Some(other) = worktree::users(registry, &git.root).find(|user| !ending.contains(user)) {
        return Err(refused!("{} works in the worktree of {} too", other.name, record.name)
            .hint("kill both, or keep the worktree"));
    }
    worktree::check_is_removable(&git, record)?;
    Ok(Some(git))
}

fn end(context: &Context, record: &Record) -> Result<()> {
    end_unnoticed(context, record, false, || end_processes(record))?;
    register::change_record(context, record.id, |own| {
        own.presence = Presence::Gone(own.ended().unwrap_or_else(os::now));
        (own.ending, own.pending) = (Some(Ending::Killed), None);
    })?;

    let is_open = |pane: &&PaneRef| record.is_in_own_pane() && process::is_alive(pane.server);
    let Some(pane) = record.pane.as_ref().filter(is_open) else { return Ok(()) };
    // The person may have gone on in the shell that an agent left.
    let is_taken =
        record.ended().is_some() && process::is_alive(pane.root) && !shell::is_idle(pane.root.pid);
    if is_taken { Ok(()) } else { open::close(&read::locate(context, record)?.0, pane.id) }
}

/// Notes first that its process is to end, so that nobody takes that for a crash.
pub(super) fn end_unnoticed(
    context: &Context,
    record: &Record,
    reopens: bool,
    end: impl FnOnce() -> Result<()>,
) -> Result<()> {
    register::change_record(context, record.id, |own| {
        own.ending = Some(Ending::Killed);
        startup::hush(own, reopens);
    })?;
    let ended = look::catch_up(context).and_then(|()| end());
    if ended.is_err() {
        register::change_record(context, record.id, |own| {
            (own.ending, own.pending) = (record.ending, None)
        })?;
    }
    ended
}

fn end_processes(record: &Record) -> Result<()> {
    let Some((pane, process)) = record.live_pane().zip(record.process()) else { return Ok(()) };
    let is_persons =
        record.cli.is_none() && !record.is_in_own_pane() && process::is_alive(pane.root);
    match shell::interactive(pane.root.pid).filter(|_| is_persons) {
        // Only the pane has the name, and the shell in it is not the agent.
        Some(own) => {
            let in_front = shell::jobs(&own).into_iter().filter(Process::is_in_foreground);
            in_front.map(|job| job.id).try_for_each(process::end)
        }
        None => process::end(process),
    }
}
