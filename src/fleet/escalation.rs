//! Tells the person of mail that is stuck: unread for too long, or held by the loop guard.

use super::{Fleet, Job};
use crate::error::Result;
use crate::model::time::short;
use crate::model::{AgentId, MailKind, Message, MessageId, Priority, Recipient, Time, age, text};
use crate::store::entry::{QueueEntry, Stage};
use crate::store::mailbox;

const ESCALATED: &str = "ESCALATED";
const LOOP: &str = "LOOP";

impl Fleet {
    /// True if any mail moved.
    pub(super) fn escalate(&mut self, now: Time) -> bool {
        let before = self.unread(AgentId::ADMIN);
        let result = self.escalate_unread(now).and_then(|()| self.tell_of_loop(now));
        self.note(Job::Escalation, result.err());
        self.unread(AgentId::ADMIN) != before
    }

    fn escalate_unread(&mut self, now: Time) -> Result<()> {
        let read: Vec<_> = self
            .memory
            .escalated
            .iter()
            .filter(|&(&id, &mailbox)| !self.is_open(mailbox, id))
            .map(|(&id, _)| id)
            .collect();
        for id in read {
            self.withdraw(AgentId::ADMIN, MessageId::about(id, ESCALATED))?;
            self.memory.escalated.remove(&id);
        }
        let patience = self.settings.alerts.escalate;
        let is_overdue = |entry: &&QueueEntry| {
            entry.mailbox != AgentId::ADMIN
                && entry.stage != Stage::Held
                && age(entry.id.time(), now) >= patience
        };
        let overdue = || self.mailboxes.values().flat_map(|own| &own.entries).filter(is_overdue);
        let due: Vec<_> =
            overdue().filter(|entry| !self.examined.contains(&entry.id)).copied().collect();
        if due.is_empty() {
            return Ok(());
        }
        let examined = overdue().map(|entry| entry.id).collect();
        for entry in due {
            // Whoever reads the mailbox reports a file that cannot be read.
            let Ok(Some(message)) = &mailbox::read(&self.store, entry) else { continue };
            let matters = message.priority == Priority::Urgent
                || message.kind == MailKind::Notice && !message.is_lifecycle_task();
            if matters && !self.memory.escalated.contains_key(&message.id) {
                let Message { id, from, to, .. } = message;
                let waited = short(age(message.sent, now));
                let body = format!(
                    "{to} has not read this from {from} in {waited}: {}",
                    text::summary(&message.body)
                );
                let notice = Message::notice(
                    MessageId::about(*id, ESCALATED),
                    Recipient::admin(),
                    ESCALATED,
                    body,
                );
                self.post(&Message { sent: now, reply_to: Some(*id), ..notice })?;
                self.memory.escalated.insert(*id, message.mailbox);
            }
        }
        self.examined = examined;
        Ok(())
    }

    /// Once for all that is held, however much more joins it.
    fn tell_of_loop(&mut self, now: Time) -> Result<()> {
        let held = self
            .mailboxes
            .values()
            .flat_map(|mailbox| &mailbox.entries)
            .filter(|entry| entry.stage == Stage::Held);
        let first = held.min_by_key(|entry| entry.id).copied();
        match (first, self.memory.loop_notice) {
            (None, Some(notice)) => {
                self.withdraw(AgentId::ADMIN, notice)?;
                self.memory.loop_notice = None;
            }
            (Some(first), None) => {
                let Some(Message { from, to, depth, .. }) = mailbox::read(&self.store, first)?
                else {
                    return Ok(());
                };
                let body = format!(
                    "Mail from {from} to {to} is held: it is number {depth} in a row between agents, and hop_limit is {}. \
                     `belfry messages` shows it, and `belfry messages release` lets it go on.",
                    self.settings.mail.hop_limit
                );
                let id = MessageId::about(first.id, LOOP);
                self.post(&Message {
                    sent: now,
                    ..Message::notice(id, Recipient::admin(), LOOP, body)
                })?;
                self.memory.loop_notice = Some(id);
            }
            _ => {}
        }
        Ok(())
    }
}
