//! The reading side of a mailbox: claiming mail, confirming it, and what is kept about its owner.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::entry::{QueueEntry, Stage};
use super::folder::Store;
use super::json::{read_json, write_json};
use super::{doorbell, mailbox, recent_mail, rejected};
use crate::error::{Error, Kind, Result};
use crate::model::recent_mail::Update;
use crate::model::{AgentId, MailState, Message, MessageId, ProcessId, Time, Version, text};
use crate::os::{self, Durability, file, process};

/// Mail in hand. If it is never confirmed, it goes back to the queue when this process ends.
#[derive(Default)]
pub struct Batch {
    pub mail: Vec<(QueueEntry, Message)>,
    /// Files in the mailbox that could not be read.
    pub faults: Vec<Error>,
}

/// A process that is blocked in one of belfry's waits, and so is not at work.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Listener {
    version: Version,
    pub process: ProcessId,
    pub since: Time,
    /// It waits for this mailbox's mail, not for other agents.
    pub for_mail: bool,
}

#[derive(Serialize, Deserialize)]
struct Gate {
    version: Version,
    only: MessageId,
}

impl Listener {
    pub fn is_alive(&self) -> bool {
        process::is_alive(self.process)
    }
}

impl Batch {
    /// Keeps only the start of each body, since those of one mailbox can add up to gigabytes.
    pub fn add_abridged(&mut self, more: Self) {
        for (entry, message) in more.mail {
            self.mail.push((entry, Message { body: text::summary(&message.body), ..message }));
        }
        self.faults.extend(more.faults);
    }

    pub fn messages(&self) -> impl ExactSizeIterator<Item = &Message> + Clone {
        self.mail.iter().map(|(_, message)| message)
    }
}

/// The mail that may be handed over now, in order of delivery.
pub fn deliverable(store: &Store, mailbox: AgentId) -> Result<Vec<QueueEntry>> {
    let mut entries = mailbox::entries_in(store, mailbox, "queued")?;
    if !entries.is_empty()
        && let Some(only) = gate(store, mailbox)
    {
        entries.retain(|entry| entry.id == only);
    }
    entries.sort_unstable();
    Ok(entries)
}

/// Reads messages without claiming them.
pub fn peek(store: &Store, entries: &[QueueEntry]) -> Batch {
    let mut batch = Batch::default();
    for &entry in entries {
        match mailbox::read(store, entry) {
            Ok(message) => batch.mail.extend(message.map(|message| (entry, message))),
            Err(error) => batch.faults.push(error),
        }
    }
    batch
}

/// The same with only the start of each body.
pub fn skim(store: &Store, entries: &[QueueEntry]) -> Batch {
    let mut batch = Batch::default();
    entries.iter().for_each(|&entry| batch.add_abridged(peek(store, &[entry])));
    batch
}

/// Claims those of these messages that nobody else has, for this process.
pub fn claim(store: &Store, entries: &[QueueEntry]) -> Result<Batch> {
    store.check_in_sight()?;
    claim_as(store, entries, Stage::Claimed(process::own_id()?))
}

pub(super) fn claim_as(store: &Store, entries: &[QueueEntry], stage: Stage) -> Result<Batch> {
    let mut batch = Batch::default();
    for &entry in entries {
        let Some(entry) = mailbox::restage(store, entry, stage)? else {
            continue;
        };
        match mailbox::read(store, entry) {
            Ok(message) => batch.mail.extend(message.map(|message| (entry, message))),
            Err(error) => {
                if error.kind == Kind::Corrupt {
                    rejected::reject(store, &mailbox::entry_path(store, entry), &error, os::now())?;
                }
                batch.faults.push(error);
            }
        }
    }
    // The monitor puts back the claims of a reader that dies, if it knows of them.
    batch.mail.first().inspect(|(entry, _)| doorbell::ring_for_mail(store, entry.mailbox));
    Ok(batch)
}

/// Moves a batch on to another stage, or back to the queue.
pub fn restage_all(store: &Store, mail: &[(QueueEntry, Message)], stage: Stage) -> Result<()> {
    for (entry, _) in mail {
        mailbox::restage(store, *entry, stage)?;
    }
    mail.first().inspect(|(entry, _)| doorbell::ring_for_mail(store, entry.mailbox));
    Ok(())
}

/// Marks a batch as delivered.
pub fn confirm(store: &Store, batch: &Batch) -> Result<()> {
    confirm_as_of(store, batch, os::now())
}

pub fn confirm_as_of(store: &Store, batch: &Batch, at: Time) -> Result<()> {
    let Some((QueueEntry { mailbox, .. }, _)) = batch.mail.first() else { return Ok(()) };
    // Written first, so that nobody sees an empty mailbox and an agent without work. It is
    // only a hint, and a full disk must not have the mail delivered twice for its sake.
    recent_mail::update(store, *mailbox, &[Update::read(batch.messages(), at)]).ok();
    batch.mail.iter().try_for_each(|(entry, message)| {
        mailbox::close(store, *entry, message, MailState::Delivered).map(drop)
    })
}

pub fn listen(store: &Store, mailbox: AgentId, for_mail: bool) -> Result<()> {
    store.check_in_sight()?;
    let listener =
        Listener { version: Version, process: process::own_id()?, since: os::now(), for_mail };
    write_json(&store.mailbox_path(mailbox, "listener"), &listener, Durability::Unsynced)?;
    doorbell::ring_for_mail(store, mailbox);
    Ok(())
}

/// The last process that waited for a mailbox's owner, running or not.
pub fn listener(store: &Store, mailbox: AgentId) -> Option<Listener> {
    read_json(&store.mailbox_path(mailbox, "listener")).ok().flatten()
}

/// While an agent restores its context, the one message that it may have.
pub fn gate(store: &Store, mailbox: AgentId) -> Option<MessageId> {
    read_json::<Gate>(&store.mailbox_path(mailbox, "gate")).ok().flatten().map(|gate| gate.only)
}

pub fn set_gate(store: &Store, mailbox: AgentId, only: Option<MessageId>) -> Result<()> {
    let path = store.mailbox_path(mailbox, "gate");
    match only {
        Some(only) => write_json(&path, &Gate { version: Version, only }, Durability::Unsynced),
        None => file::remove(&path),
    }
}

/// Under `max_working`, a waiting `inbox` takes its mail only once this file appears.
pub fn permit_path(store: &Store, mailbox: AgentId) -> PathBuf {
    store.mailbox_path(mailbox, "queued/.permit")
}
