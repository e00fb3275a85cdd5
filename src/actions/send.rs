//! Routes mail, and tells the truth about where it is.

use super::Context;
use super::caller::Caller;
use crate::error::{Kind, Result};
use crate::fleet::Access;
use crate::model::envelope::Envelope;
use crate::model::id::{AgentId, MessageId};
use crate::model::mail::{MailRow, MailState, Message, Volume};
use crate::model::registry::Registry;
use crate::model::routing::{self, Sender};
use crate::model::snapshot::Snapshot;
use crate::model::state::Priority;
use crate::os::{self, file, place};
use crate::settings::Settings;
use crate::store::change::{Change, Trust};
use crate::store::doorbell::Depth;

impl Context {
    /// Makes a message for every recipient of every envelope, and stores nothing.
    pub fn address(
        &self,
        registry: &Registry,
        caller: &Caller,
        envelopes: &[Envelope],
        reply_to: Option<MessageId>,
    ) -> Result<Vec<Message>> {
        let place = place::current();
        let sender = Sender { agent: caller.agent(), place: place.as_ref() };
        let answered = reply_to.map(|id| self.message(id)).transpose()?.map(|(message, _)| message);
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
                let mut recent_mail = self.store.unanswered(self.store.recent_mail(writer));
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
        &self,
        registry: &Registry,
        envelopes: &[Envelope],
        reply_to: Option<MessageId>,
    ) -> Result<Vec<Message>> {
        self.dispatch(self.address(registry, &Caller::identify(registry)?, envelopes, reply_to)?)
    }

    /// Stores all of these messages, or none.
    pub fn dispatch(&self, messages: Vec<Message>) -> Result<Vec<Message>> {
        self.store.room_check()(&messages)?;
        match self.post_all(&messages) {
            Err(error) if error.kind == Kind::Denied => {
                messages.iter().try_for_each(Message::check_unverified).map_err(|_| error)?;
                self.drop_off(&Change::Mail(messages.clone()))?;
            }
            other => other?,
        }
        self.store.await_monitor(Depth::Files);
        Ok(messages)
    }

    /// Where messages that were just sent are now.
    pub fn follow_up(&self, messages: Vec<Message>) -> Result<Vec<MailRow>> {
        // They are stored, so a fleet that cannot be looked at must not fail the command.
        let snapshot = self.look(Access::Record).map(|look| look.snapshot).unwrap_or_default();
        let row = |message: Message| {
            let closed = self.store.find_closed(message.id).ok().flatten();
            row(&snapshot, message, closed.map_or(MailState::Queued, |(_, state)| state))
        };
        Ok(messages.into_iter().map(row).collect())
    }

    fn post_all(&self, messages: &[Message]) -> Result<()> {
        self.store.prepare()?;
        if let [message] = messages {
            return self.store.post_new(message);
        }
        let lock = self.store.lock()?;
        let path = self.store.submit(&Change::Mail(messages.to_vec()), Trust::Verified)?;
        // It is accepted now: if this fails, the next holder of the lock finishes it.
        let posted = messages
            .iter()
            .inspect(|_| lock.keep())
            .try_for_each(|message| self.store.post(message).map(drop));
        posted.and_then(|()| file::remove(&path)).ok();
        Ok(())
    }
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
