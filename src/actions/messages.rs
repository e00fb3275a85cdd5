//! Finds, lists, withdraws and releases mail that has been sent.

use super::Context;
use super::send::row;
use crate::error::{Error, Result};
use crate::fleet::Powers;
use crate::model::id::{AgentId, MessageId};
use crate::model::intake::Update;
use crate::model::mail::{MailRow, MailState, Message};
use crate::store::doorbell::Depth;
use crate::store::slip::{Slip, Stage};

impl Context {
    pub fn message(&self, id: MessageId) -> Result<(Message, MailState)> {
        self.store.find_message(id)?.ok_or_else(|| {
            Error::failed(format!("no message has the id {id}"))
                .hint("`belfry messages` lists them")
        })
    }

    /// All mail in the order of sending, or that of one mailbox, and the files that could not be read.
    pub fn messages(&self, of: Option<AgentId>) -> Result<(Vec<MailRow>, Vec<Error>)> {
        let snapshot = self.look(Powers::TakeSignals)?.snapshot;
        let (mut found, mut faults) = (std::collections::BTreeMap::new(), Vec::new());
        let mut keep = |read: Result<Option<(Message, MailState)>>| match read {
            Ok(Some((message, state)))
                if of.is_none_or(|id| message.mailbox == id || message.sender == Some(id)) =>
            {
                found.insert(message.id, row(&snapshot, message, state));
            }
            Ok(_) => {}
            Err(error) => faults.push(error),
        };
        for mailbox in self.store.mailboxes()? {
            for slip in self.store.slips(mailbox)? {
                keep(match self.store.message(slip) {
                    Ok(None) => self.store.find_message(slip.id),
                    read => read.map(|found| found.map(|message| (message, MailState::Queued))),
                });
            }
        }
        self.store.closed_ids()?.into_iter().for_each(|id| keep(self.store.find_closed(id)));
        Ok((found.into_values().collect(), faults))
    }

    /// Withdraws a message that has not been read.
    pub fn cancel(&self, id: MessageId) -> Result<Message> {
        self.registry(Powers::TakeSignals)?;
        let (message, state) = self.message(id)?;
        if state == MailState::Cancelled
            || self.store.close(Slip::queued(&message), &message, MailState::Cancelled)?
        {
            self.store.settle(Depth::Files);
            return Ok(message);
        }
        let state = if state == MailState::Queued { "being delivered" } else { state.as_str() };
        Err(Error::failed(format!("message {id} cannot be withdrawn: it is {state}")))
    }

    /// Lets what the loop guard holds go on: all of it, or that to or from one agent.
    pub fn release(&self, name: Option<&str>) -> Result<Vec<Message>> {
        let registry = self.registry(Powers::TakeSignals)?;
        let agent =
            name.map(|name| self.find(&registry, name).map(|record| record.id)).transpose()?;
        let mut released = Vec::new();
        let lock = self.store.lock()?;
        for mailbox in self.store.mailboxes()? {
            let mut slips = self.store.slips(mailbox)?;
            slips.retain(|slip| slip.stage == Stage::Held);
            for (slip, message) in self.store.peek(&slips).mail {
                if agent.is_none_or(|id| id == mailbox || Some(id) == message.sender) {
                    self.store.release(slip, &lock)?;
                    message.sender.map_or(Ok(()), |sender| {
                        self.store.update_intake(sender, &[Update::ChainEnded])
                    })?;
                    released.push(Message { parked: false, ..message });
                }
            }
        }
        drop(lock);
        self.store.settle(Depth::Files);
        Ok(released)
    }
}
