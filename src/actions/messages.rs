//! Finds, lists, withdraws and releases mail that has been sent.

use std::collections::BTreeMap;

use super::Context;
use super::send::row;
use crate::error::{Error, Result};
use crate::fleet::Access;
use crate::model::id::{AgentId, MessageId};
use crate::model::mail::{MailRow, MailState, Message};
use crate::model::recent_mail::Update;
use crate::model::snapshot::Snapshot;
use crate::store::doorbell::Depth;
use crate::store::entry::{QueueEntry, Stage};

impl Context {
    pub fn message(&self, id: MessageId) -> Result<(Message, MailState)> {
        self.store.find_message(id)?.ok_or_else(|| {
            Error::failed(format!("no message has the id {id}"))
                .hint("`belfry messages` lists them")
        })
    }

    /// All mail in the order of sending, or that of one mailbox.
    pub fn messages(&self, of: Option<AgentId>) -> Result<impl Iterator<Item = Result<MailRow>>> {
        let snapshot = self.look(Access::TakeSignals)?.snapshot;
        let mut found = BTreeMap::new();
        for mailbox in self.store.mailboxes()? {
            found.extend(
                self.store.entries(mailbox)?.into_iter().map(|entry| (entry.id, Some(entry))),
            );
        }
        found.extend(self.store.closed_ids()?.into_iter().map(|id| (id, None)));
        Ok(self.rows(snapshot, found, of))
    }

    /// Reads each message only when it is asked for, since together they can be gigabytes.
    fn rows(
        &self,
        snapshot: Snapshot,
        found: BTreeMap<MessageId, Option<QueueEntry>>,
        of: Option<AgentId>,
    ) -> impl Iterator<Item = Result<MailRow>> {
        let read = found.into_iter().filter_map(|(id, entry)| self.reread(id, entry).transpose());
        read.filter(move |read| read.as_ref().map_or(true, |(message, _)| concerns(message, of)))
            .map(move |read| read.map(|(message, state)| row(&snapshot, message, state)))
    }

    /// A message that was listed in a mailbox, or else as closed, and may have moved on since.
    pub fn reread(
        &self,
        id: MessageId,
        entry: Option<QueueEntry>,
    ) -> Result<Option<(Message, MailState)>> {
        if let Some(message) = entry.map_or(Ok(None), |entry| self.store.message(entry))? {
            return Ok(Some((message, MailState::Queued)));
        }
        match self.store.find_closed(id)? {
            // This lists every mailbox, so it comes last.
            None if entry.is_some() => self.store.find_message(id),
            closed => Ok(closed),
        }
    }

    /// Withdraws a message that has not been read.
    pub fn cancel(&self, id: MessageId) -> Result<Message> {
        self.registry(Access::TakeSignals)?;
        let (message, state) = self.message(id)?;
        if state == MailState::Cancelled
            || self.store.close(QueueEntry::queued(&message), &message, MailState::Cancelled)?
        {
            self.store.await_monitor(Depth::Files);
            return Ok(message);
        }
        let state = if state == MailState::Queued { "being delivered" } else { state.as_str() };
        Err(Error::failed(format!("message {id} cannot be withdrawn: it is {state}")))
    }

    /// Lets what the loop guard holds go on: all of it, or that to or from one agent.
    pub fn release(&self, name: Option<&str>) -> Result<impl Iterator<Item = Result<MailRow>>> {
        let registry = self.registry(Access::TakeSignals)?;
        let agent =
            name.map(|name| self.find(&registry, name).map(|record| record.id)).transpose()?;
        let mut released = BTreeMap::new();
        let lock = self.store.lock()?;
        for mailbox in self.store.mailboxes()? {
            let mut entries = self.store.entries(mailbox)?;
            entries.retain(|entry| entry.stage == Stage::Held);
            for (entry, message) in self.store.skim(&entries).mail {
                if concerns(&message, agent) {
                    self.store.release(entry, &lock)?;
                    message.sender.map_or(Ok(()), |sender| {
                        self.store.update_recent_mail(sender, &[Update::ChainEnded])
                    })?;
                    released.insert(entry.id, Some(entry.at(Stage::Queued)));
                }
            }
        }
        drop(lock);
        self.store.await_monitor(Depth::Files);
        // They are on their way, so a fleet that cannot be looked at must not fail the command.
        let snapshot = self.look(Access::Record).map(|look| look.snapshot).unwrap_or_default();
        Ok(self.rows(snapshot, released, None))
    }
}

fn concerns(message: &Message, agent: Option<AgentId>) -> bool {
    agent.is_none_or(|id| message.mailbox == id || message.sender == Some(id))
}
