//! Tells an orchestrator, once, when its worker is done, waits, fails, stalls or just ends.

use super::inputs::Inputs;
use super::outbox::Outbox;
use crate::error::Result;
use crate::fleet::faults::Job;
use crate::fleet::mailboxes::Mailboxes;
use crate::model::mail_memory::Notice;
use crate::model::{
    Agent, AgentName, Basis, Ending, MailMemory, Message, MessageId, Origin, Priority, Reason,
    Recipient, Record, Row, Snapshot, State, text,
};

/// Sends and withdraws notices to match the snapshot. True if any mail moved.
pub fn send(outbox: &mut Outbox, snapshot: &Snapshot, inputs: Inputs) -> bool {
    let Inputs { cx, roster, .. } = inputs;
    let MailMemory { notices, withdrawn, .. } = &mut outbox.memory;
    let (before, mut id, mut due) = (withdrawn.len(), MessageId::fresh(cx.now), Vec::new());
    for agent in snapshot.agents.iter().filter(|agent| agent.row.host.is_none()) {
        let (Row { id: worker, basis, request, .. }, state) = (&agent.row, state_to_tell(agent));
        let is_over = |old: &&Notice| {
            let began_again =
                agent.since > old.at && *basis != Basis::Signal && state == agent.row.state;
            old.state != state || old.request != *request || began_again
        };
        if let Some(old) = notices.get(worker).filter(is_over) {
            // Finished work stays finished, and an agent's own words are never taken back.
            withdrawn
                .extend((old.signal.is_none() && old.state != State::Done).then_some(old.message));
            notices.remove(worker);
        }
        if let Some(mailbox) = roster
            .lead_of(*worker)
            .filter(|_| !notices.contains_key(worker) && is_news(agent, &outbox.mailboxes, inputs))
        {
            id = id.next();
            let (at, request) = (cx.now.max(agent.since), request.clone());
            notices.insert(
                *worker,
                Notice { state, at, mailbox, message: id, posted: false, signal: None, request },
            );
        }
        due.extend(notices.get(worker).filter(|notice| !notice.posted).map(|_| agent));
    }
    let is_news = !due.is_empty() || withdrawn.len() > before;
    let result = if is_news { outbox.commit(inputs) } else { Ok(()) }.and_then(|()| {
        let withdrawn = outbox.withdraw_outdated();
        due.into_iter().try_for_each(|agent| post(outbox, agent, inputs)).and(withdrawn)
    });
    cx.note(Job::Notices, result.err());
    is_news || outbox.memory.withdrawn.len() != before
}

/// Whether an agent is in a state that its orchestrator should hear of.
fn is_news(
    agent: &Agent,
    mailboxes: &Mailboxes,
    Inputs { cx, seen, roster, registry, .. }: Inputs,
) -> bool {
    let row = &agent.row;
    if agent.hidden && row.state != State::Exited
        || row.basis == Basis::Signal
        || topic(row.state, None).is_none()
    {
        return false;
    }
    let Some(worker) = registry.get(row.id) else { return false };
    let concerns = |lead: &Record| match worker.ending {
        Some(Ending::Killed) if row.state == State::Exited => false,
        None if row.state == State::Exited && worker.awaits_ending() => false,
        // A team that went down together comes back together.
        Some(Ending::WithServer | Ending::Lost) if row.state == State::Exited => {
            lead.is_present() && lead.started() < worker.ended()
        }
        _ => true,
    };
    roster.orchestrator(worker).is_some_and(|lead| agent.since >= lead.created && concerns(lead))
        && cx.age(agent.since) < cx.settings.forget
        && match state_to_tell(agent) {
            // A person who has opened a menu needs no orchestrator to tell them so.
            State::Waiting if row.reason == Some(Reason::Dialog) && seen.is_in_view(worker) => {
                false
            }
            State::Waiting if row.request.is_some() => {
                cx.age(agent.since) >= cx.settings.alerts.grace
            }
            // A person quitting an agent that merely shares the project is nobody's news.
            State::Exited => {
                worker.origin != Origin::Found
                    || mailboxes.get(row.id).is_some_and(|own| own.recent.work.is_some())
            }
            _ => true,
        }
}

fn post(
    Outbox { mailboxes, memory, .. }: &mut Outbox,
    agent: &Agent,
    Inputs { cx, registry, .. }: Inputs,
) -> Result<()> {
    let Some(notice) = memory.notices.get_mut(&agent.row.id) else { return Ok(()) };
    if let Some((worker, lead)) = registry.get(agent.row.id).zip(registry.get(notice.mailbox))
        && let Some(topic) = topic(notice.state, agent.row.reason)
    {
        let message = Message::notice(
            notice.message,
            Recipient::role_of(lead),
            topic,
            body(agent, &worker.name_for(lead)),
        );
        mailboxes.post(&Message {
            priority: priority(lead, worker, cx.settings.mail.wake_on.contains(&notice.state)),
            ..message
        })?;
    }
    notice.posted = true;
    Ok(())
}

/// Waking an orchestrator costs tokens, so only one that the user named is woken.
pub fn priority(lead: &Record, worker: &Record, is_worth_waking: bool) -> Priority {
    let by_link = worker.origin == Origin::Registered && worker.orchestrator == Some(lead.id);
    let was_named = lead.origin == Origin::Registered || by_link;
    if was_named && is_worth_waking { Priority::Normal } else { Priority::Low }
}

/// A crash stays news for an orchestrator after its pane has closed.
fn state_to_tell(agent: &Agent) -> State {
    if agent.row.reason == Some(Reason::Crashed) { State::Error } else { agent.row.state }
}

fn topic(state: State, reason: Option<Reason>) -> Option<&'static str> {
    Some(match state {
        State::Done => "COMPLETE",
        State::Waiting if reason == Some(Reason::Question) => "QUESTION",
        State::Waiting => "BLOCKED",
        State::Error => "ERROR",
        State::Stalled => "STALLED",
        State::Exited => "EXITED",
        _ => return None,
    })
}

/// It quotes only an open request: a status file is a project's data, and its text is never mailed.
fn body(agent: &Agent, name: &AgentName) -> String {
    let row = &agent.row;
    let reason = text::aside(row.reason);
    let asked = row.message.as_ref().filter(|_| row.request.is_some());
    let what = match state_to_tell(agent) {
        State::Done if row.basis == Basis::Registry => {
            "is marked completed by orch, unconfirmed: its window may just have closed".into()
        }
        State::Done if row.basis == Basis::Beads => "is done, by its beads issue".into(),
        State::Done => format!("is done, by its {}", row.basis),
        State::Waiting => format!("is waiting for a person{reason}"),
        State::Error => format!("has failed{reason}"),
        State::Stalled => "has stalled: it is working, but makes no progress".into(),
        _ => "has exited, unconfirmed: it never said that its task was done".into(),
    };
    // By the time this is read, a new agent may have the name of one that has ended.
    let handle = agent.ended.map_or(name.to_string(), |_| row.id.to_string());
    match asked {
        Some(asked) => {
            format!("{name} {what}: {asked}\n`belfry read {name} --screen` shows all that it asks.")
        }
        None => format!("{name} {what}. `belfry show {handle}` has the details."),
    }
}
