//! A message as it crosses a link. On the way, its recipient has the receiver's id, and its sender
//! the sender's.

use chrono::TimeDelta;

use super::names::Names;
use super::rows::shifted;
use crate::model::id::AgentId;
use crate::model::link::Link;
use crate::model::mail::{Message, Recipient, check_body};
use crate::model::name::{ADMIN, AgentName};
use crate::model::record::Record;
use crate::model::registry::Registry;
use crate::model::text;
use crate::model::version::Version;

/// As many as an agent remembers having read.
const MOST_ANSWERS: usize = 64;

impl Names {
    /// Mail for the person, and for an agent that is no longer listed, keeps its mailbox.
    pub fn message_for_them(&self, message: Message) -> Message {
        let mailbox = self.cards.get(&message.mailbox).map_or(message.mailbox, |card| card.id);
        Message { mailbox, came_from: None, ..message }
    }
}

impl Link {
    /// `None` if it is for nobody here, or from somebody that the other host may not speak for.
    pub fn message_here(
        &self,
        theirs: Message,
        registry: &Registry,
        offset: TimeDelta,
    ) -> Option<Message> {
        check_body(&theirs.body).ok()?;
        let to = self.recipient(&theirs, registry)?;
        // A fleet has one person, who is at the near host.
        let is_ours_too = self.dials_us && theirs.from.is_reserved();
        let from = if is_ours_too { theirs.from.clone() } else { self.speaker_here(&theirs.from)? };
        let is_person = from.is(ADMIN);
        let sender = |id| if is_person && id == AgentId::ADMIN { id } else { self.id_here(id) };
        let via = |via: &AgentName| self.speaker_here(via).unwrap_or_else(|| via.on(&self.host));
        Some(Message {
            version: Version,
            id: theirs.id,
            kind: theirs.kind,
            sender: theirs.sender.map(sender),
            from,
            via: theirs.via.as_ref().map(via),
            to: to.name,
            mailbox: to.mailbox,
            for_role: theirs.for_role,
            note: theirs.note.as_deref().map(text::summary),
            topic: theirs.topic,
            priority: theirs.priority,
            body: theirs.body,
            sent: shifted(theirs.sent, offset),
            reply_to: theirs.reply_to,
            answers: theirs.answers.into_iter().take(MOST_ANSWERS).collect(),
            wants_reply: theirs.wants_reply,
            depth: theirs.depth,
            parked: false,
            by_person: theirs.by_person && is_person,
            came_from: Some(self.host.clone()),
        })
    }

    /// Only the near host passes mail on, and only to another that it dials.
    fn recipient(&self, theirs: &Message, registry: &Registry) -> Option<Recipient> {
        if theirs.mailbox == AgentId::ADMIN {
            return Some(Recipient::admin());
        }
        let is_in_reach = |record: &&Record| {
            record
                .link()
                .is_none_or(|next| !self.dials_us && !next.dials_us && next.host != self.host)
        };
        // The id is unknown if the name has been registered anew.
        let by_name =
            || registry.find(theirs.to.as_str(), None).ok().filter(|_| theirs.to.host().is_some());
        let found = registry.get(theirs.mailbox).or_else(by_name);
        found.filter(is_in_reach).filter(|record| !record.is_gone_for_good()).map(Recipient::of)
    }
}
