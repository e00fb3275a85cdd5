//! Hands a mailbox's mail to a command: claimed first, and delivered once it has been printed.

use std::collections::HashSet;
use std::time::Duration;

use super::Context;
use super::caller::{self, Caller};
use crate::error::{Error, Kind, Result};
use crate::fleet::Access;
use crate::model::id::{AgentId, MessageId};
use crate::os::file;
use crate::os::watch::FolderWatch;
use crate::settings::Settings;
use crate::store::change::{self, Change, Trust};
use crate::store::doorbell::Depth;
use crate::store::entry::{QueueEntry, Stage};
use crate::store::reader::Batch;

/// That many of the longest bodies are 2 MiB.
const READ_AT_ONCE: usize = 8;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Reading {
    Peek,
    Take,
}

impl Context {
    /// The mailbox that is named, else the caller's. A script that merely is no agent must
    /// not read the person's mail by accident, so that takes a terminal.
    pub fn own_mailbox(&self, name: Option<&str>, at_terminal: bool) -> Result<AgentId> {
        let registry = self.registry(Access::TakeSignals)?;
        if let Some(name) = name {
            return self.find_mailbox(&registry, name);
        }
        match Caller::identify(&registry)? {
            Caller::Agent(record) => Ok(record.id),
            Caller::Named(name) => self.find_mailbox(&registry, name.as_str()),
            Caller::Person if at_terminal => Ok(AgentId::ADMIN),
            Caller::Person | Caller::Stranger => {
                Err(caller::nameless("`belfry inbox NAME` (ADMIN for the person)"))
            }
        }
    }

    /// The queued mail, urgent first, with only the start of each body.
    pub fn collect(&self, mailbox: AgentId, reading: Reading) -> Result<Batch> {
        let entries = self.store.entries(mailbox)?;
        if entries.iter().any(QueueEntry::is_abandoned)
            && let Ok(lock) = self.store.lock()
        {
            self.store.recover(&entries, &lock)?;
        }
        let mut entries = self.store.deliverable(mailbox)?;
        let receipted = self.receipted();
        entries.retain(|entry| !receipted.contains(&entry.id));
        let take = |entries: &[QueueEntry]| match reading {
            Reading::Peek => Ok(self.store.peek(entries)),
            Reading::Take => match self.store.claim(entries) {
                // A sandbox reads without claiming, and leaves a receipt.
                Err(error) if error.kind == Kind::Denied => Ok(self.store.peek(entries)),
                claimed => claimed,
            },
        };
        let mut batch = Batch::default();
        for entries in entries.chunks(READ_AT_ONCE) {
            batch.add_abridged(take(entries)?);
        }
        Ok(batch)
    }

    /// Waits until there is some mail.
    pub fn await_mail(
        &self,
        mailbox: AgentId,
        reading: Reading,
        timeout: Option<Duration>,
    ) -> Result<Batch> {
        let queue = self.store.queue_dir(mailbox);
        // A sandbox can do neither, and is served by polling.
        file::create_private_dir(&queue).ok();
        let watch = FolderWatch::new(&[&queue], timeout);
        // Under `max_working`, the monitor says whose turn it is.
        let is_limited = mailbox != AgentId::ADMIN
            && Settings::load().is_ok_and(|settings| settings.mail.max_working > 0);
        let permit = self.store.permit_path(mailbox);
        let mut listening = is_limited
            && file::remove(&permit).and_then(|()| self.store.listen(mailbox, true)).is_ok();
        let must_wait = || std::fs::remove_file(&permit).is_err() && self.store.has_monitor();
        let is_limited = listening;
        loop {
            let batch = if is_limited && must_wait() {
                Batch::default()
            } else {
                self.collect(mailbox, reading)?
            };
            if !batch.mail.is_empty() {
                return Ok(batch);
            }
            listening = listening || self.store.listen(mailbox, true).is_ok();
            if !watch.wait() {
                return Err(Error::new(Kind::TimedOut, "no mail came in time"));
            }
            if self.store.deliverable(mailbox)?.is_empty() && !self.has_monitor()? {
                self.scan(Access::TakeSignals, None)?;
            }
        }
    }

    /// Marks mail as delivered.
    pub fn confirm(&self, mailbox: AgentId, batch: &Batch) -> Result<()> {
        if batch.mail.iter().any(|(entry, _)| entry.stage == Stage::Queued) {
            self.drop_off(&Change::Receipt {
                mailbox,
                ids: batch.messages().map(|message| message.id).collect(),
            })?;
        } else {
            self.store.confirm(batch)?;
        }
        if !batch.mail.is_empty() {
            self.store.await_monitor(Depth::Files);
        }
        Ok(())
    }

    /// Mail that a sandbox has read, and whose receipt has not been applied yet.
    fn receipted(&self) -> HashSet<MessageId> {
        let ids = |path: std::path::PathBuf| match change::read(&path, Trust::Unverified) {
            Ok(Some(Change::Receipt { mailbox, ids })) if mailbox != AgentId::ADMIN => ids,
            _ => Vec::new(),
        };
        self.store.pending(Trust::Unverified).into_iter().flatten().flat_map(ids).collect()
    }
}
