//! Mail: one file for each recipient, moved between states by rename.
//!
//! ```text
//! mail/<mailbox>/held/<id>.<priority>                 held by the loop guard
//! mail/<mailbox>/queued/<id>.<priority>
//! mail/<mailbox>/claimed/<id>.<priority>.<process>   being handed over by that process
//! mail/<mailbox>/handed/<id>.<priority>.<talk>       handed over; its next prompt is the receipt
//! mail/<state>/<id>                                  delivered, answered, undeliverable, cancelled
//! ```
//!
//! Of all who rename a file at once exactly one succeeds, so readers need no lock. A search
//! goes in the direction that mail moves, and so cannot miss a file; one moves backwards
//! only from a claim that came to nothing.

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};

use super::entry::{QueueEntry, Stage};
use super::{Store, read_json, write_json};
use crate::error::{Error, Result};
use crate::model::id::{AgentId, MessageId};
use crate::model::journal::Entry;
use crate::model::mail::{MAX_QUEUED, MailState, Message, Recipient};
use crate::model::time::Time;
use crate::os::file::{self, Durability, Stamp};
use crate::os::lock::Lock;
use crate::os::{self, process};

const OPEN: [&str; 4] = ["held", "queued", "claimed", "handed"];
const CLOSED: [MailState; 4] =
    [MailState::Delivered, MailState::Answered, MailState::Undeliverable, MailState::Cancelled];

impl Store {
    /// Puts a message in its mailbox, unless it has been there before.
    pub fn post(&self, message: &Message) -> Result<QueueEntry> {
        self.post_at(message, QueueEntry::queued(message).stage)
    }

    pub fn post_at(&self, message: &Message, stage: Stage) -> Result<QueueEntry> {
        let entry = QueueEntry::queued(message).at(stage);
        let is_in = |folder| {
            self.entries_in(entry.mailbox, folder)
                .map(|all| all.iter().any(|other| other.id == entry.id))
        };
        let known = [Stage::Held, Stage::Queued]
            .iter()
            .any(|&stage| self.entry_path(entry.at(stage)).exists())
            || is_in("claimed")?
            || is_in("handed")?
            || CLOSED.iter().any(|&state| self.closed_path(state, entry.id).exists());
        if !known {
            write_json(&self.entry_path(entry), message, Durability::Synced)?;
        }
        self.announce(message, MailState::Queued, message.sent);
        self.mark_all_answered(message).map(|()| entry)
    }

    /// Posts a message for the first and only time. Its reader need not wait for the disk, as
    /// its sender does.
    pub fn post_new(&self, message: &Message) -> Result<()> {
        let announce = || self.announce(message, MailState::Queued, message.sent);
        file::publish(
            &self.entry_path(QueueEntry::queued(message)),
            &serde_json::to_vec(message)?,
            announce,
        )?;
        self.mark_all_answered(message)
    }

    fn mark_all_answered(&self, answer: &Message) -> Result<()> {
        answer.answers.iter().try_for_each(|&id| self.mark_answered(id, answer.sender))
    }

    /// Refuses messages that would overfill a mailbox, counting those that it has let through.
    pub fn room_check(&self) -> impl FnMut(&[Message]) -> Result<()> {
        let mut counts = HashMap::new();
        move |messages| {
            for Message { mailbox, to, .. } in messages {
                let count = match counts.get(mailbox) {
                    Some(&count) => count,
                    None => file::names(&self.queue_dir(*mailbox))?.len(),
                };
                counts.insert(*mailbox, count + 1);
                if count >= MAX_QUEUED {
                    return Err(Error::failed(format!(
                        "{to} would have more than the limit of 10,000 queued messages"
                    ))
                    .hint(format!("read them with `belfry inbox {to}`")));
                }
            }
            Ok(())
        }
    }

    /// Every mailbox that has ever had mail.
    pub fn mailboxes(&self) -> Result<Vec<AgentId>> {
        Ok(file::names(&self.path("mail"))?.iter().filter_map(|name| name.parse().ok()).collect())
    }

    pub fn queue_dir(&self, mailbox: AgentId) -> PathBuf {
        self.mailbox_path(mailbox, "queued")
    }

    /// A mailbox's undelivered mail, urgent first.
    pub fn entries(&self, mailbox: AgentId) -> Result<Vec<QueueEntry>> {
        // One that moves on while they are listed is seen twice, and the later sight counts.
        let mut found = BTreeMap::new();
        for folder in OPEN {
            found.extend(
                self.entries_in(mailbox, folder)?
                    .into_iter()
                    .map(|entry| ((entry.priority, entry.id), entry)),
            );
        }
        Ok(found.into_values().collect())
    }

    /// `None` if it has moved on.
    pub fn message(&self, entry: QueueEntry) -> Result<Option<Message>> {
        read_json(&self.entry_path(entry))
    }

    /// Moves a message to another stage. `None` if someone else moved it first.
    pub fn restage(&self, entry: QueueEntry, stage: Stage) -> Result<Option<QueueEntry>> {
        let moved = QueueEntry { stage, ..entry };
        Ok(file::rename(&self.entry_path(entry), &self.entry_path(moved))?.then_some(moved))
    }

    /// Puts back what a reader claimed and did not live to hand over.
    pub fn recover(&self, entries: &[QueueEntry], _: &Lock) -> Result<()> {
        for &entry in entries.iter().filter(|entry| entry.is_abandoned()) {
            self.restage(entry, Stage::Queued)?;
        }
        Ok(())
    }

    /// Ends a message's journey. False if someone else moved it first.
    pub fn close(&self, entry: QueueEntry, message: &Message, state: MailState) -> Result<bool> {
        let moved = close_file(&self.entry_path(entry), &self.closed_path(state, entry.id))?;
        if moved {
            self.announce(message, state, os::now());
        }
        Ok(moved)
    }

    /// Notes that a message has had its reply.
    fn mark_answered(&self, id: MessageId, writer: Option<AgentId>) -> Result<()> {
        // Its reader may be quicker to answer than to confirm it, or may only have peeked.
        if let Some(writer) = writer
            && !self.closed_path(MailState::Delivered, id).exists()
            && let Some(entry) = self.entries(writer)?.into_iter().find(|entry| entry.id == id)
            && let Some(message) = self.message(entry)?
        {
            self.close(entry, &message, MailState::Delivered)?;
        }
        let answered = self.closed_path(MailState::Answered, id);
        if close_file(&self.closed_path(MailState::Delivered, id), &answered)?
            && let Some(message) = read_json::<Message>(&answered)?
        {
            self.announce(&message, MailState::Answered, os::now());
        }
        Ok(())
    }

    /// Moves queued mail to another mailbox, under the same id.
    pub fn forward(&self, entry: QueueEntry, to: &Recipient, lock: &Lock) -> Result<()> {
        self.requeue(entry, lock, |old| Message {
            to: to.name.clone(),
            mailbox: to.mailbox,
            note: to.note.clone().or(old.note.clone()),
            ..old
        })
    }

    /// Lets a message that the loop guard holds go on, as the first of a new chain.
    pub fn release(&self, entry: QueueEntry, lock: &Lock) -> Result<()> {
        self.requeue(entry, lock, |old| Message { parked: false, depth: 0, ..old })
    }

    fn requeue(
        &self,
        entry: QueueEntry,
        _: &Lock,
        change: impl FnOnce(Message) -> Message,
    ) -> Result<()> {
        let Some(claimed) = self.restage(entry, Stage::Claimed(process::own_id()?))? else {
            return Ok(());
        };
        let Some(message) = self.message(claimed)?.map(change) else { return Ok(()) };
        write_json(&self.entry_path(claimed), &message, Durability::Synced)?;
        file::rename(&self.entry_path(claimed), &self.entry_path(QueueEntry::queued(&message)))?;
        self.ring_for_mail(entry.mailbox);
        self.ring_for_mail(message.mailbox);
        Ok(())
    }

    /// Where a message is while it is undelivered.
    pub fn find_entry(&self, id: MessageId) -> Result<Option<QueueEntry>> {
        for mailbox in self.mailboxes()? {
            if let Some(entry) = self.entries(mailbox)?.into_iter().find(|entry| entry.id == id) {
                return Ok(Some(entry));
            }
        }
        Ok(None)
    }

    /// A message whose journey has ended.
    pub fn find_closed(&self, id: MessageId) -> Result<Option<(Message, MailState)>> {
        for state in CLOSED {
            if let Some(message) = read_json(&self.closed_path(state, id))? {
                return Ok(Some((message, state)));
            }
        }
        Ok(None)
    }

    /// A message, wherever it is.
    pub fn find_message(&self, id: MessageId) -> Result<Option<(Message, MailState)>> {
        while let Some(entry) = self.find_entry(id)? {
            if let Some(message) = self.message(entry)? {
                return Ok(Some((message, MailState::Queued)));
            }
        }
        self.find_closed(id)
    }

    /// The ids of all mail whose journey has ended.
    pub fn closed_ids(&self) -> Result<Vec<MessageId>> {
        let mut ids = Vec::new();
        for state in CLOSED {
            let names = file::names(&self.path(&format!("mail/{state}")))?;
            ids.extend(names.iter().filter_map(|name| name.parse::<MessageId>().ok()));
        }
        Ok(ids)
    }

    /// Deletes the mail that was closed before a time. Queued mail is never pruned.
    pub fn prune_mail(&self, before: Time) -> Result<()> {
        for state in CLOSED {
            let dir = self.path(&format!("mail/{state}"));
            // Streamed, since there may be far more than the monitor should hold at once.
            for entry in std::fs::read_dir(dir).into_iter().flatten().flatten() {
                let id = entry.file_name().to_str().and_then(|name| name.parse::<MessageId>().ok());
                let is_old = || Stamp::of(&entry.path()).is_some_and(|file| file.modified < before);
                if id.is_some_and(|id| id.time() < before) && is_old() {
                    file::remove(&entry.path())?;
                }
            }
        }
        Ok(())
    }

    /// Removes the folders of a mailbox that has no owner, if they are empty.
    pub fn prune_mailbox(&self, mailbox: AgentId) -> Result<()> {
        let names = file::names(&self.mailbox_path(mailbox, ""))?;
        let notes = names.iter().map(String::as_str).filter(|name| !OPEN.contains(name));
        for name in notes.chain(["queued/.permit"]) {
            file::remove(&self.mailbox_path(mailbox, name))?;
        }
        for part in OPEN.into_iter().chain([""]) {
            // Fails, rightly, if mail has just come.
            std::fs::remove_dir(self.mailbox_path(mailbox, part)).ok();
        }
        Ok(())
    }

    pub fn entry_path(&self, QueueEntry { priority, id, mailbox, stage }: QueueEntry) -> PathBuf {
        let name = match stage {
            Stage::Held => format!("held/{id}.{priority}"),
            Stage::Handed(key) => format!("handed/{id}.{priority}.{key}"),
            Stage::Queued => format!("queued/{id}.{priority}"),
            Stage::Claimed(holder) => format!("claimed/{id}.{priority}.{holder}"),
        };
        self.mailbox_path(mailbox, &name)
    }

    /// The mail itself is safe by now, so a journal that cannot be written fails nothing.
    fn announce(&self, message: &Message, state: MailState, at: Time) {
        self.record(&[Entry::mail(message, state, at)]).ok();
        self.ring_for_mail(message.mailbox);
    }

    pub fn entries_in(&self, mailbox: AgentId, part: &str) -> Result<Vec<QueueEntry>> {
        let names = file::names(&self.mailbox_path(mailbox, part))?;
        Ok(names.iter().filter_map(|name| QueueEntry::parse(mailbox, part, name)).collect())
    }

    pub(super) fn mailbox_path(&self, mailbox: AgentId, part: &str) -> PathBuf {
        self.path(&format!("mail/{mailbox}/{part}"))
    }

    pub(super) fn closed_path(&self, state: MailState, id: MessageId) -> PathBuf {
        self.path(&format!("mail/{state}/{id}"))
    }
}

/// The file's time becomes that of its closing, from which `keep` counts.
fn close_file(from: &Path, to: &Path) -> Result<bool> {
    file::touch(from);
    file::rename(from, to)
}
