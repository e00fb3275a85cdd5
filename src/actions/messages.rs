//! Finds, lists, withdraws and releases mail that has been sent.

use std::collections::BTreeMap;

use super::context::Context;
use super::look;
use crate::error::Result;
use crate::fleet::Access;
use crate::model::recent_mail::Update;
use crate::model::{AgentId, MailRow, MailState, Message, MessageId, Priority, Snapshot};
use crate::store::{Depth, QueueEntry, Stage, doorbell, mailbox, reader, recent_mail};

pub fn message(context: &Context, id: MessageId) -> Result<(Message, MailState)> {
    mailbox::find_message(&context.store, id)?
        .ok_or_else(|| failed!("no message has the id {id}").hint("`belfry messages` lists them"))
}

pub fn show(context: &Context, id: MessageId) -> Result<MailRow> {
    let snapshot = look::at_fleet(context, Access::TakeSignals)?.snapshot;
    message(context, id).map(|(message, state)| row(&snapshot, message, state))
}

/// All mail in the order of sending, or that to and from one agent.
pub fn list(
    context: &Context,
    name: Option<&str>,
) -> Result<impl Iterator<Item = Result<MailRow>>> {
    let find = |name| context.find_mailbox(&look::registry(context, Access::TakeSignals)?, name);
    let of = name.map(find).transpose()?;
    let snapshot = look::at_fleet(context, Access::TakeSignals)?.snapshot;
    let open = mailbox::all_entries(&context.store)?.into_iter();
    let mut found: BTreeMap<_, _> = open.map(|entry| (entry.id, Some(entry))).collect();
    found.extend(mailbox::closed_ids(&context.store)?.into_iter().map(|id| (id, None)));
    Ok(rows(context, snapshot, found, of))
}

/// Reads each message only when it is asked for, since together they can be gigabytes.
fn rows(
    context: &Context,
    snapshot: Snapshot,
    found: BTreeMap<MessageId, Option<QueueEntry>>,
    of: Option<AgentId>,
) -> impl Iterator<Item = Result<MailRow>> {
    let read = found.into_iter().filter_map(|(id, entry)| reread(context, id, entry).transpose());
    read.filter(move |read| read.as_ref().map_or(true, |(message, _)| concerns(message, of)))
        .map(move |read| read.map(|(message, state)| row(&snapshot, message, state)))
}

/// A message that was listed in a mailbox, or else as closed, and may have moved on since.
pub fn reread(
    context: &Context,
    id: MessageId,
    entry: Option<QueueEntry>,
) -> Result<Option<(Message, MailState)>> {
    if let Some(message) = entry.map_or(Ok(None), |entry| mailbox::read(&context.store, entry))? {
        return Ok(Some((message, MailState::Queued)));
    }
    match mailbox::find_closed(&context.store, id)? {
        // This lists every mailbox, so it comes last.
        None if entry.is_some() => mailbox::find_message(&context.store, id),
        closed => Ok(closed),
    }
}

/// Withdraws a message that has not been read.
pub fn cancel(context: &Context, id: MessageId) -> Result<MailRow> {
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
    Ok(rows(context, snapshot, released, None))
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
        None => message.note.clone(),
    };
    let held = (state == MailState::Queued).then(held).flatten();
    MailRow::new(message, state, held)
}
