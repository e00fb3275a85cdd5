//! An undelivered message, as its file name describes it.

use crate::model::{
    AgentId, ConversationKey, Message, MessageId, Priority, ProcessId, Reason, Time,
};
use crate::os::process;

/// Entries sort in order of delivery.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct QueueEntry {
    pub priority: Priority,
    pub id: MessageId,
    pub mailbox: AgentId,
    pub stage: Stage,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Stage {
    /// By the loop guard.
    Held,
    Queued,
    Claimed(ProcessId),
    Handed(ConversationKey),
}

impl QueueEntry {
    pub fn queued(message: &Message) -> Self {
        let Message { priority, id, mailbox, .. } = *message;
        Self {
            priority,
            id,
            mailbox,
            stage: if message.parked { Stage::Held } else { Stage::Queued },
        }
    }

    #[must_use]
    pub fn at(self, stage: Stage) -> Self {
        Self { stage, ..self }
    }

    /// A channel has it, and its agent has yet to confirm it.
    pub fn is_under_way(&self) -> bool {
        matches!(self.stage, Stage::Claimed(_) | Stage::Handed(_))
    }

    /// Its reader has died with it in hand.
    pub fn is_abandoned(&self) -> bool {
        matches!(self.stage, Stage::Claimed(holder) if !process::is_alive(holder))
    }

    /// It calls for a turn.
    pub fn is_pressing(&self) -> bool {
        self.priority != Priority::Low
    }

    /// The same, but for the reminder of mail that a rate-limited agent has had by this time.
    pub fn is_new_work(&self, reason: Option<Reason>, delivered: Option<Time>) -> bool {
        self.is_pressing()
            && (reason != Some(Reason::RateLimit) || Some(self.id.time()) > delivered)
    }

    pub(super) fn parse(mailbox: AgentId, folder: &str, name: &str) -> Option<Self> {
        let mut parts = name.split('.');
        let (id, priority) = (parts.next()?.parse().ok()?, parts.next()?.parse().ok()?);
        let stage = match (folder, parts.next()) {
            ("held", None) => Stage::Held,
            ("queued", None) => Stage::Queued,
            ("claimed", Some(holder)) => Stage::Claimed(holder.parse().ok()?),
            ("handed", Some(key)) => Stage::Handed(key.parse().ok()?),
            _ => return None,
        };
        Some(Self { priority, id, mailbox, stage })
    }
}
