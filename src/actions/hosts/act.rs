//! Carries out the near host's request, through the same actions and guards as any command here.
//!
//! It is a process of its own, so that a link that goes down cannot leave a pane half typed into.

use std::time::Duration;

use serde::Serialize;
use serde_json::Value;

use super::request::{self, Asked, Failure, Request, as_text};
use crate::actions::question::Answers;
use crate::actions::register::Details;
use crate::actions::typing::{self, Answer};
use crate::actions::worktree::Worktree;
use crate::actions::{
    Context, approval, diff, interrupt, kill, look, marks, messages, question, read, restart, spawn,
};
use crate::error::{Kind, Result};
use crate::model::{AgentId, Typing};
use crate::os::file::MAX_BYTES;
use crate::os::{self, place};
use crate::settings;
use crate::store::hosts;
use crate::tmux::{open, view_session};

/// The near host does the rest of the waiting, so that none goes on here once the link is down.
const TURN_OF_WAITING: Duration = Duration::from_secs(1);

pub fn act(context: &Context, json: &str) -> Result<Value, Failure> {
    let asked: Asked<Request> = serde_json::from_str(json).map_err(|cause| {
        failed!("it does not know that request: {cause}").hint("upgrade belfry there")
    })?;
    Ok(perform(context, asked.request)?)
}

fn perform(context: &Context, request: Request) -> Result<Value> {
    let name = |agent: AgentId| agent.to_string();
    match request {
        Request::Show(agent) => {
            json((look::at_agent(context, &name(agent))?.history.evidence, os::now()))
        }
        Request::Reply(agent) => {
            let last = read::last_reply(context, &name(agent))?;
            json((last.reply, last.at, last.is_old, os::now()))
        }
        Request::Text(agent) => json(read::pane_text(context, &name(agent))?),
        Request::Screen(agent) => json(read::pane_screen(context, agent)?),
        Request::Diff { agent, as_stat } => match diff::diff(context, &name(agent), as_stat)? {
            found if found.bytes.len() as u64 > MAX_BYTES => {
                Err(failed!("the diff is over the limit of 8 MiB for another host")
                    .hint("--stat lists the files"))
            }
            found => json((as_text(&found.bytes), found.warning)),
        },
        Request::Type { agent, text, force, waits } => {
            match typing::await_prompt(
                context,
                &name(agent),
                force,
                waits.then_some(TURN_OF_WAITING),
            ) {
                Err(not_yet) if not_yet.kind == Kind::TimedOut => json(not_yet.message),
                ready => json(typing::type_at(context, ready?, &text)?),
            }
        }
        Request::Approval { agent, answer, request } => {
            let answer = match answer {
                Typing::Approve => Answer::Approve,
                Typing::Always => Answer::Always,
                _ => Answer::Deny,
            };
            json(approval::answer(context, &name(agent), answer, request.as_deref())?)
        }
        Request::Deny { agent, request, reason } => {
            json(approval::deny_with_reason(context, &name(agent), request.as_deref(), &reason)?)
        }
        Request::Answer { agent, choices, text, request, is_one_page } => {
            let answers = Answers {
                choices: &choices,
                text: text.as_deref(),
                request: request.as_deref(),
                is_one_page,
            };
            json(question::answer(context, &name(agent), &answers)?)
        }
        Request::Select(agent) => {
            let record = look::find(context, &name(agent))?;
            let (server, pane) = read::locate(context, &record)?;
            json(view_session::select(&server, pane.id)?)
        }
        Request::Interrupt(agent) => json(interrupt::interrupt(context, &name(agent))?),
        Request::Kill { agents, force, remove_worktree } => {
            let (names, mut done) = (Vec::from_iter(agents.into_iter().map(name)), Vec::new());
            let killed =
                kill::kill(context, &names, kill::Options { force, remove_worktree }, |line| {
                    done.push(line)
                });
            killed.and(json(done))
        }
        Request::Restart(agent) => {
            let (_, reopened) = restart::restart(context, &name(agent))?;
            json((reopened.pane, reopened.note))
        }
        Request::Mark(agent, mark) => json(marks::mark(context, agent, mark)?),
        Request::Dismiss(agent) => json(marks::dismiss(context, &[name(agent)]).map(drop)?),
        Request::Spawn(asked) => json(spawn_here(context, *asked)?),
        Request::Release(agent) => {
            json(Vec::from_iter(messages::release(context, agent.as_deref())?.flatten()))
        }
        Request::Forget(host) => json(hosts::forget(&context.store, &host)?),
    }
}

fn json(value: impl Serialize) -> Result<Value> {
    Ok(serde_json::to_value(value)?)
}

/// Nobody may have started tmux on this host yet.
fn spawn_here(context: &Context, asked: request::Spawn) -> Result<(spawn::Spawned, Vec<String>)> {
    let request::Spawn {
        name,
        command,
        role,
        orchestrator,
        project,
        lifecycle,
        may_type,
        worktree,
        session,
    } = asked;
    let project = project.map(|dir| place::given(&settings::home().join(dir))).transpose()?;
    let first = context.server().is_err().then(|| open::server(None)).transpose()?;
    let asked = spawn::Spawn {
        name,
        command,
        details: Details { role, orchestrator, project, lifecycle, may_type },
        from: Some(settings::home()),
        worktree: worktree.map(|(branch, base)| Worktree { branch, base }),
        session: session.or_else(|| first.as_ref().map(|_| open::DEFAULT_SESSION.into())),
    };
    let notes = std::cell::RefCell::new(Vec::new());
    let spawned = spawn::spawn(context, &asked, &|note| notes.borrow_mut().push(note));
    first.map_or(Ok(()), |(server, pane)| open::close(&server, pane))?;
    Ok((spawned?, notes.into_inner()))
}
