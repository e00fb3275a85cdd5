//! Hands a mailbox's mail to a command: claimed first, and delivered once it has been printed.

use std::collections::HashSet;
use std::time::Duration;

use super::Context;
use super::caller::{self, Caller};
use crate::error::{Error, Kind, Result};
use crate::fleet::Powers;
use crate::model::id::{AgentId, MessageId};
use crate::model::mail::{MailState, Message};
use crate::os::watch::Vigil;
use crate::os::{self, file, process};
use crate::store::change::{self, Change, Trust};
use crate::store::doorbell::Depth;
use crate::store::mailbox::{self, Slip, Stage};

/// Mail in hand. If it is dropped unconfirmed, it goes back to the queue when this process ends.
#[derive(Default)]
pub struct Batch {
    pub mail: Vec<(Slip, Message)>,
    /// Files in the mailbox that could not be read.
    pub faults: Vec<Error>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Reading {
    Peek,
    Take,
}

impl Context {
    /// The mailbox that is named, else the caller's. A script that merely is no agent must
    /// not read the person's mail by accident, so that takes a terminal.
    pub fn own_mailbox(&self, name: Option<&str>, at_terminal: bool) -> Result<AgentId> {
        let registry = self.registry(Powers::TakeSignals)?;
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

    /// The queued mail, urgent first.
    pub fn collect(&self, mailbox: AgentId, reading: Reading) -> Result<Batch> {
        let mut slips = self.store.slips(mailbox)?;
        if slips.iter().any(mailbox::is_abandoned)
            && let Ok(lock) = self.store.lock()
        {
            self.store.recover(&slips, &lock)?;
            slips = self.store.slips(mailbox)?;
        }
        let receipted = self.receipted();
        slips.retain(|slip| slip.stage == Stage::Queued && !receipted.contains(&slip.id));
        let claim = Stage::Claimed(process::own_id()?);
        let mut batch = Batch::default();
        for slip in slips {
            let slip = match (reading == Reading::Take).then(|| self.store.restage(slip, claim)) {
                Some(Ok(Some(claimed))) => claimed,
                Some(Ok(None)) => continue,
                Some(Err(error)) if error.kind != Kind::Denied => return Err(error),
                // A sandbox reads without claiming, and leaves a receipt.
                Some(Err(_)) | None => slip,
            };
            match self.store.message(slip) {
                Ok(message) => batch.mail.extend(message.map(|message| (slip, message))),
                Err(error) => {
                    if slip.stage == claim && error.kind == Kind::Corrupt {
                        self.store.reject(&self.store.slip_path(slip), &error, os::now())?;
                    }
                    batch.faults.push(error);
                }
            }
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
        let vigil = Vigil::new(&[&queue], timeout);
        let mut listening = false;
        loop {
            let batch = self.collect(mailbox, reading)?;
            if !batch.mail.is_empty() {
                return Ok(batch);
            }
            listening = listening || self.store.listen(mailbox).is_ok();
            if !vigil.wait() {
                return Err(Error::new(Kind::TimedOut, "no mail came in time"));
            }
            if file::names(&queue)?.is_empty() && !self.has_monitor()? {
                self.scan(Powers::TakeSignals, None)?;
            }
        }
    }

    /// Marks mail as delivered.
    pub fn confirm(&self, mailbox: AgentId, batch: &Batch) -> Result<()> {
        let (unclaimed, claimed): (Vec<_>, Vec<_>) =
            batch.mail.iter().partition(|(slip, _)| slip.stage == Stage::Queued);
        for (slip, message) in claimed {
            self.store.close(*slip, message, MailState::Delivered)?;
        }
        if !unclaimed.is_empty() {
            self.drop_off(&Change::Receipt {
                mailbox,
                ids: unclaimed.iter().map(|(slip, _)| slip.id).collect(),
            })?;
        }
        if !batch.mail.is_empty() {
            self.store.settle(Depth::Files);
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
