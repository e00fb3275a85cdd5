//! Finds, lists, withdraws and releases mail that has been sent.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use super::context::Context;
use super::hosts::request::{FarHost, Request};
use super::look;
use crate::error::Result;
use crate::fleet::Access;
use crate::model::recent_mail::Update;
use crate::model::{
    AgentId, HostName, HostRow, Link, LinkState, MailRow, MailState, Message, MessageId, Priority,
    Snapshot, whole_seconds,
};
use crate::os;
use crate::store::{Depth, QueueEntry, Stage, doorbell, mailbox, reader, recent_mail};

/// The message that an id, a short id or the start of either means.
pub fn message(context: &Context, id: &str) -> Result<(Message, MailState)> {
    let store = &context.store;
    let named: BTreeSet<_> = match id.parse::<MessageId>() {
        Ok(whole) => [whole].into(),
        Err(_) => {
            let open = mailbox::all_entries(store)?.into_iter().map(|entry| entry.id);
            open.chain(mailbox::closed_ids(store)?).filter(|own| own.is_named(id)).collect()
        }
    };
    if named.len() > 1 {
        let some: Vec<_> = named.iter().take(5).map(|id| id.short()).collect();
        return Err(failed!("{id} is the start of {} ids", named.len())
            .hint(format!("give more of it, or a short id such as {}", some.join(", "))));
    }
    let found = named.first().map_or(Ok(None), |&id| mailbox::find_message(store, id))?;
    found.ok_or_else(|| failed!("no message has the id {id}").hint("`belfry messages` lists them"))
}

pub fn show(context: &Context, id: &str) -> Result<MailRow> {
    let snapshot = look::at_fleet(context, Access::TakeSignals)?.snapshot;
    message(context, id).map(|(message, state)| row(&snapshot, message, state))
}

/// Which mail to list.
pub struct Filter<'a> {
    /// To or from this agent.
    pub name: Option<&'a str>,
    pub since: Option<Duration>,
    /// In its heading or its body, in any case.
    pub search: Option<&'a str>,
}

/// Mail in the order of sending.
pub fn list(
    context: &Context,
    Filter { name, since, search }: Filter,
) -> Result<impl Iterator<Item = Result<MailRow>>> {
    let find = |name| context.find_mailbox(&look::registry(context, Access::TakeSignals)?, name);
    let of = name.map(find).transpose()?;
    let snapshot = look::at_fleet(context, Access::TakeSignals)?.snapshot;
    let open = mailbox::all_entries(&context.store)?.into_iter();
    let mut found: BTreeMap<_, _> = open.map(|entry| (entry.id, Some(entry))).collect();
    found.extend(mailbox::closed_ids(&context.store)?.into_iter().map(|id| (id, None)));
    let (since, search) = (since.map(|span| os::now() - span), search.map(str::to_lowercase));
    let is_wanted = move |row: &MailRow| {
        row.sent >= since.map(whole_seconds)
            && search.as_ref().is_none_or(|words| {
                format!("{} {}", row.heading(), row.body).to_lowercase().contains(words)
            })
    };
    Ok(rows(context, snapshot, found, of).filter(move |row| row.as_ref().map_or(true, &is_wanted)))
}

/// Reads each message only when it is asked for, since together they can be gigabytes.
fn rows(
    context: &Context,
    snapshot: Snapshot,
    found: BTreeMap<MessageId, Option<QueueEntry>>,
    of: Option<AgentId>,
) -> impl Iterator<Item = Result<MailRow>> {
    let read = found
        .into_iter()
        .filter_map(|(id, entry)| mailbox::reread(&context.store, id, entry).transpose());
    read.filter(move |read| read.as_ref().map_or(true, |(message, _)| concerns(message, of)))
        .map(move |read| read.map(|(message, state)| row(&snapshot, message, state)))
}

/// Withdraws a message that has not been read.
pub fn cancel(context: &Context, id: &str) -> Result<MailRow> {
    look::registry(context, Access::TakeSignals)?;
    let (message, state) = message(context, id)?;
    let entry = QueueEntry::queued(&message);
    if state == MailState::Cancelled
        || mailbox::close(&context.store, entry, &message, MailState::Cancelled)?
    {
        doorbell::await_monitor(&context.store, Depth::Files);
        return Ok(MailRow::new(message, MailState::Cancelled, None));
    }
    let state = if state == MailState::Queued { "being delivered" } else { state.as_str() };
    Err(failed!("message {id} cannot be withdrawn: it is {state}"))
}

/// Lets what the loop guard holds go on: all of it, or that to or from one agent.
pub fn release(
    context: &Context,
    name: Option<&str>,
) -> Result<impl Iterator<Item = Result<MailRow>>> {
    let registry = look::registry(context, Access::TakeSignals)?;
    let agent =
        name.map(|name| context.find(&registry, name).map(|record| record.id)).transpose()?;
    let (store, mut released) = (&context.store, BTreeMap::new());
    let lock = context.store.lock()?;
    let mut entries = mailbox::all_entries(store)?;
    entries.retain(|entry| entry.stage == Stage::Held);
    for (entry, message) in reader::skim(store, &entries).mail {
        if concerns(&message, agent) {
            mailbox::release(store, entry, &lock)?;
            if let Some(sender) = message.sender {
                recent_mail::update(store, sender, &[Update::ChainEnded])?;
            }
            released.insert(entry.id, Some(entry.at(Stage::Queued)));
        }
    }
    drop(lock);
    doorbell::await_monitor(&context.store, Depth::Files);
    // They are on their way, so a fleet that cannot be looked at must not fail the command.
    let snapshot =
        look::at_fleet(context, Access::Record).map(|look| look.snapshot).unwrap_or_default();
    let there = release_there(context, &snapshot, name);
    Ok(rows(context, snapshot, released, None).chain(there))
}

/// The loop guard holds mail on its sender's host.
fn release_there(
    context: &Context,
    snapshot: &Snapshot,
    name: Option<&str>,
) -> Vec<Result<MailRow>> {
    let ask = |host: &HostName| -> Result<Vec<MailRow>> {
        let far = FarHost::named(context, host)?;
        let agent = name.map(|name| context.find(&far.registry, name)).transpose()?;
        let mut rows: Vec<MailRow> =
            far.ask(context, Request::Release(agent.map(|agent| far.name_there(agent))))?;
        for row in &mut rows {
            (row.from, row.to) = (far.link.name_here(&row.from), far.link.name_here(&row.to));
        }
        Ok(rows)
    };
    let dialled = snapshot.hosts.iter().filter(|host| !host.dials_us);
    let each = |rows: Result<Vec<_>>| {
        rows.map_or_else(|error| vec![Err(error)], |rows| rows.into_iter().map(Ok).collect())
    };
    dialled.flat_map(|host| each(ask(&host.name))).collect()
}

fn concerns(message: &Message, agent: Option<AgentId>) -> bool {
    agent.is_none_or(|id| message.mailbox == id || message.sender == Some(id))
}

/// A message with the reason, if it is queued, why it is not moving.
pub fn row(snapshot: &Snapshot, message: Message, state: MailState) -> MailRow {
    let to = &message.to;
    let held = || match snapshot.get(message.mailbox) {
        _ if message.parked => {
            Some("the loop guard holds it; `belfry messages release` lets it go on".into())
        }
        Some(agent) if message.priority == Priority::Low && agent.has_hooks => {
            Some(format!("low mail wakes nobody, and comes with the next prompt or mail of {to}"))
        }
        Some(agent) => agent.held.clone(),
        // The person's mail goes on to the near host, and has no row.
        None if message.mailbox == AgentId::ADMIN || to.host().is_some() => {
            let is_on_way = |host: &&HostRow| {
                to.host()
                    .map_or(message.came_from.is_none() && host.dials_us, |own| host.name.is(own))
            };
            let down = snapshot
                .hosts
                .iter()
                .filter(is_on_way)
                .find(|host| host.state != LinkState::Connected);
            message.note.clone().or(down.map(|host| Link::held(&host.name)))
        }
        None => message.note.clone(),
    };
    let held = (state == MailState::Queued).then(held).flatten();
    MailRow::new(message, state, held)
}
