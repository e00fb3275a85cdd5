//! Blocks until agents reach a state, or mail reaches its reader.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::time::Duration;

use super::Context;
use super::caller::Caller;
use super::look::{self, Look};
use crate::error::{Error, Kind, Result};
use crate::fleet::Access;
use crate::model::team::team;
use crate::model::waiting::{Goal, LAST_WORD, STEADY, Standing};
use crate::model::{
    Agent, AgentId, AgentName, MailState, Message, PaneId, Record, Registry, State, age,
};
use crate::os;
use crate::os::watch::FolderWatch;
use crate::store::change::{self, Change, Trust};
use crate::store::doorbell::{self, Depth};
use crate::store::entry::QueueEntry;
use crate::store::reader::{self, Batch};
use crate::store::{mailbox, recent_mail};

/// With neither names nor a team: the caller's team, or for the person every agent.
pub struct Awaited<'a> {
    pub names: &'a [String],
    pub team: Option<&'a str>,
}

/// How things stood when a wait ended.
pub struct Ending {
    pub look: Look,
    pub agents: Vec<(Agent, Standing)>,
    /// `Pending` if the time ran out.
    pub outcome: Standing,
    pub unseen: Vec<String>,
}

/// `note` is told once of each name that no agent has yet.
pub fn wait(
    context: &Context,
    awaited: &Awaited,
    goal: &Goal,
    timeout: Option<Duration>,
    note: impl Fn(&Error),
) -> Result<Ending> {
    doorbell::await_monitor(&context.store, Depth::Files);
    let registry = look::registry(context, Access::TakeSignals)?;
    let caller = Caller::identify(&registry)?.agent().map(|agent| agent.id);
    stand_by(context, caller);
    let watch = FolderWatch::new(&[context.store.root()], timeout);
    let (mut noted, mut members) = (BTreeSet::new(), BTreeSet::new());
    loop {
        let (look, registry) =
            (look::at_fleet(context, Access::TakeSignals)?, context.store.registry()?);
        let (mut ids, mut unseen) = (Vec::new(), Vec::new());
        for name in awaited.names {
            match context.find(&registry, name).map(|record| record.id) {
                Ok(id) if look.snapshot.get(id).is_some() => ids.push(id),
                Ok(_) => unseen.push(name.clone()),
                Err(error) if registry.named(name, None).len() > 1 => return Err(error),
                Err(error) => {
                    check_possible(name)?;
                    unseen.push(name.clone());
                    if noted.insert(name) {
                        note(&error);
                    }
                }
            }
        }
        // A member stays one after it has exited.
        let is_shown = |id: &AgentId| look.snapshot.get(*id).is_some_and(|agent| !agent.hidden);
        members.extend(
            team_members(context, &registry, awaited, caller)?.into_iter().filter(is_shown),
        );
        ids.extend(members.iter().filter(|id| !ids.contains(id)).copied().collect::<Vec<_>>());
        if ids.is_empty() && unseen.is_empty() {
            return Err(
                Error::failed("there is no agent to wait for").hint("name one, or start one first")
            );
        }

        let now = os::now();
        let judge = |agent: &Agent| {
            let settled = agent.settled && !has_newer_mail(context, agent);
            let agent = Agent { settled, ..agent.clone() };
            let standing = goal.standing(&agent, now);
            (agent, standing)
        };
        let agents: Vec<_> =
            ids.iter().filter_map(|&id| look.snapshot.get(id)).map(judge).collect();
        let standings = agents
            .iter()
            .map(|(_, standing)| *standing)
            .chain(unseen.iter().map(|_| Standing::Pending));
        let outcome = goal.outcome(&standings.collect::<Vec<_>>());
        // With no monitor, our own look is what changes the folder.
        let pause =
            || if look.monitor { watch.wait_at_most(STEADY) } else { watch.sleep(STEADY * 2) };
        if outcome != Standing::Pending || !pause() {
            return Ok(Ending { look, agents, outcome, unseen });
        }
    }
}

/// Waits until every message has reached a state. False if the time ran out.
pub fn await_receipts(
    context: &Context,
    messages: &[Message],
    wanted: MailState,
    timeout: Option<Duration>,
) -> Result<bool> {
    stand_by(context, messages.first().and_then(|message| message.sender));
    let watch = FolderWatch::new(&[&context.store.journal_dir()], timeout);
    for message @ Message { id, to, .. } in messages {
        loop {
            // Asked first, so that an answer in its last words is not missed.
            let end = end_of_reader(context, message)?;
            match mailbox::find_closed(&context.store, *id)?.map(|(_, state)| state) {
                Some(state) if state == wanted || state == MailState::Answered => break,
                Some(state @ (MailState::Undeliverable | MailState::Cancelled)) => {
                    return Err(Error::new(
                        Kind::AgentFailed,
                        format!("the message to {to} is {state}"),
                    ));
                }
                Some(MailState::Delivered) if end.is_some() => {
                    let why = format!("{to} has {} without answering", end.unwrap_or_default());
                    return Err(Error::new(Kind::AgentFailed, why));
                }
                _ if !watch.wait() => return Ok(false),
                _ => {}
            }
        }
    }
    Ok(true)
}

/// The answers to messages that the caller has sent, and whose they are to confirm. An agent
/// CLI takes them, since its own channel would bring them a second time; anyone else's stay in
/// their inbox.
pub fn answers_to(context: &Context, sent: &[Message]) -> Result<(Batch, Option<AgentId>)> {
    let Some(mailbox) = sent.first().and_then(|message| message.sender) else {
        return Ok(Default::default());
    };
    let mut found = reader::skim(&context.store, &reader::deliverable(&context.store, mailbox)?);
    found
        .mail
        .retain(|(_, answer)| sent.iter().any(|message| answer.answers.contains(&message.id)));
    let entries: Vec<_> = found.mail.iter().map(|(entry, _)| *entry).collect();
    let found = reader::peek(&context.store, &entries);
    if context.store.registry()?.get(mailbox).and_then(Record::conversation).is_none() {
        return Ok((found, None));
    }
    // A sandbox reads without claiming, and leaves a receipt.
    Ok((reader::claim(&context.store, &entries).unwrap_or(found), Some(mailbox)))
}

/// How a message's recipient has ended since it was sent, if it has. With no monitor, asking
/// also moves the mail.
fn end_of_reader(context: &Context, message: &Message) -> Result<Option<&'static str>> {
    let snapshot = look::at_fleet(context, Access::TakeSignals)?.snapshot;
    let Some(agent) = snapshot.get(message.mailbox) else { return Ok(None) };
    let (end, at) = match (agent.ended, agent.row.state) {
        (Some(at), _) => ("exited", at),
        (_, State::Error) if agent.settled => ("failed", agent.since),
        (_, State::Stalled) => ("stalled", agent.since),
        _ => return Ok(None),
    };
    if at <= message.sent || Some(at) <= agent.delivered || age(at, os::now()) < LAST_WORD {
        return Ok(None);
    }
    // Its last reply may not have been routed yet.
    doorbell::await_monitor(&context.store, Depth::Files);
    Ok(Some(end))
}

/// Whether an agent has been sent mail that a snapshot does not know of, as when the monitor
/// is slow or a sandbox cannot ask it to catch up. It looks in the direction that mail moves.
fn has_newer_mail(context: &Context, agent: &Agent) -> bool {
    let id = agent.row.id;
    let is_for_it = |path: &PathBuf| {
        matches!(change::read(path, Trust::Unverified), Ok(Some(Change::Mail(mail)))
            if mail.iter().map(QueueEntry::queued).any(|entry| entry.mailbox == id && entry.is_pressing()))
    };
    change::pending(&context.store, Trust::Unverified)
        .is_ok_and(|dropped| dropped.iter().any(is_for_it))
        || mailbox::entries(&context.store, id)
            .is_ok_and(|entries| entries.iter().any(QueueEntry::is_pressing))
        || recent_mail::read(&context.store, id).delivered > agent.delivered
}

fn team_members(
    context: &Context,
    registry: &Registry,
    awaited: &Awaited,
    caller: Option<AgentId>,
) -> Result<Vec<AgentId>> {
    let (centre, members): (_, Vec<&Record>) =
        match (awaited.team, caller.and_then(|id| registry.get(id))) {
            (Some(name), _) => context
                .find(registry, name)
                .map(|member| (Some(member.id), team(registry, member)))?,
            _ if !awaited.names.is_empty() => return Ok(Vec::new()),
            (None, Some(caller)) => (None, team(registry, caller)),
            (None, None) => (None, registry.agents.iter().collect()),
        };
    let leads = |record: &Record| {
        record.is_orchestrator()
            || Some(record.id) == centre && members.iter().any(|m| m.orchestrator == centre)
    };
    Ok(members
        .iter()
        .filter(|record| !leads(record) && Some(record.id) != caller)
        .map(|record| record.id)
        .collect())
}

/// Notes that an agent is only waiting, so that `max_working` gives its place to another.
fn stand_by(context: &Context, agent: Option<AgentId>) {
    // An `inbox --wait` that it has in the background says as much, and must be served.
    let listens =
        |agent| reader::listener(&context.store, agent).is_some_and(|l| l.for_mail && l.is_alive());
    if let Some(agent) = agent.filter(|&agent| agent != AgentId::ADMIN && !listens(agent)) {
        // A sandbox cannot say so, and then merely keeps its place.
        reader::listen(&context.store, agent, false).ok();
    }
}

/// A name that no agent can ever have must not be awaited for ever.
fn check_possible(name: &str) -> Result<()> {
    match name.parse::<AgentName>() {
        Ok(name) if name.is_reserved() => {
            Err(Error::failed(format!("{name} is a reserved name, and no agent to wait for"))
                .hint("name an agent, or use --team"))
        }
        Err(cause) if name.parse::<PaneId>().is_err() => Err(Error::failed(cause)),
        _ => Ok(()),
    }
}
