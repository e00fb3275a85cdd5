//! Blocks until mail has reached its reader, or is answered.

use std::time::Duration;

use super::context::Context;
use super::look;
use super::wait::stand_by;
use crate::error::{Error, Kind, Result};
use crate::fleet::Access;
use crate::model::waiting::LAST_WORD;
use crate::model::{AgentId, MailState, Message, Record, State, age};
use crate::os::{self, FolderWatch};
use crate::store::{Batch, Depth, doorbell, mailbox, reader};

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
