//! Routes mail, and tells the truth about where it is.

use super::caller::Caller;
use super::{Context, declare, look, messages};
use crate::error::{Kind, Result};
use crate::fleet::Access;
use crate::model::mail::Volume;
use crate::model::routing::{self, Sender};
use crate::model::{
    AgentId, Envelope, MailRow, MailState, Message, MessageId, Priority, Registry, Snapshot,
};
use crate::os::{self, file, place};
use crate::settings::Settings;
use crate::store::change::{self, Change, Trust};
use crate::store::doorbell::{self, Depth};
use crate::store::{mailbox, recent_mail};

/// Makes a message for every recipient of every envelope, and stores nothing.
pub fn address(
    context: &Context,
    registry: &Registry,
    caller: &Caller,
    envelopes: &[Envelope],
    reply_to: Option<MessageId>,
) -> Result<Vec<Message>> {
    let place = place::current();
    let sender = Sender { agent: caller.agent(), place: place.as_ref() };
    let answered =
        reply_to.map(|id| messages::message(context, id)).transpose()?.map(|(message, _)| message);
    // Mail must get through whatever has become of the settings.
    let hop_limit = Settings::load().unwrap_or_default().mail.hop_limit;
    let (mut messages, mut volume) = (Vec::<Message>::new(), Volume::default());
    for envelope in envelopes {
        let first =
            messages.last().map_or_else(|| MessageId::fresh(os::now()), |last| last.id.next());
        let copies = routing::address(registry, envelope, sender, first)?;
        volume.add(copies.len(), &envelope.body)?;
        messages.extend(copies);
    }
    for message in &mut messages {
        // Following up one's own message does not answer it.
        let is_answer =
            |old: &&Message| old.sender != message.sender || old.sender == Some(old.mailbox);
        message.answers = answered.iter().filter(is_answer).map(|old| old.id).collect();
        message.reply_to = reply_to;
        let writer = sender
            .agent
            .map(|agent| agent.id)
            .or(message.sender)
            .filter(|&id| id != AgentId::ADMIN);
        if let Some(writer) = writer {
            let mut recent_mail =
                recent_mail::unanswered(&context.store, recent_mail::read(&context.store, writer));
            recent_mail.depth =
                recent_mail.depth.max(answered.as_ref().map_or(0, |answered| answered.depth));
            let signal = registry.get(writer).and_then(|writer| writer.signal.as_ref());
            recent_mail.given(signal).stamp(message, hop_limit);
        }
    }
    Ok(messages)
}

/// Stores a message for every recipient of every envelope, or none at all.
pub fn send(
    context: &Context,
    registry: &Registry,
    envelopes: &[Envelope],
    reply_to: Option<MessageId>,
) -> Result<Vec<Message>> {
    dispatch(
        context,
        address(context, registry, &Caller::identify(registry)?, envelopes, reply_to)?,
    )
}

/// Stores all of these messages, or none.
pub fn dispatch(context: &Context, messages: Vec<Message>) -> Result<Vec<Message>> {
    mailbox::room_check(&context.store)(&messages)?;
    match post_all(context, &messages) {
        Err(error) if error.kind == Kind::Denied => {
            messages.iter().try_for_each(Message::check_unverified).map_err(|_| error)?;
            declare::drop_off(context, &Change::Mail(messages.clone()))?;
        }
        other => other?,
    }
    doorbell::await_monitor(&context.store, Depth::Files);
    Ok(messages)
}

/// Where messages that were just sent are now.
pub fn follow_up(context: &Context, messages: Vec<Message>) -> Result<Vec<MailRow>> {
    // They are stored, so a fleet that cannot be looked at must not fail the command.
    let snapshot =
        look::at_fleet(context, Access::Record).map(|look| look.snapshot).unwrap_or_default();
    let row = |message: Message| {
        let closed = mailbox::find_closed(&context.store, message.id).ok().flatten();
        row(&snapshot, message, closed.map_or(MailState::Queued, |(_, state)| state))
    };
    Ok(messages.into_iter().map(row).collect())
}

fn post_all(context: &Context, messages: &[Message]) -> Result<()> {
    context.store.prepare()?;
    if let [message] = messages {
        return mailbox::post_new(&context.store, message);
    }
    let lock = context.store.lock()?;
    let path = change::submit(&context.store, &Change::Mail(messages.to_vec()), Trust::Verified)?;
    // It is accepted now: if this fails, the next holder of the lock finishes it.
    let posted = messages
        .iter()
        .inspect(|_| lock.keep())
        .try_for_each(|message| mailbox::post(&context.store, message).map(drop));
    posted.and_then(|()| file::remove(&path)).ok();
    Ok(())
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
