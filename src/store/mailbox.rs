//! Mail: one file for each recipient, moved between states by rename.
//!
//! ```text
//! mail/<mailbox>/queued/<id>.<priority>
//! mail/<mailbox>/claimed/<id>.<priority>.<process>   being handed over by that process
//! mail/<state>/<id>                                  delivered, answered, undeliverable, cancelled
//! ```
//!
//! Of all who rename a file at once exactly one succeeds, so readers need no lock. A search
//! goes in the direction that mail moves, and so cannot miss a file; only the holder of the
//! store lock moves one backwards.

use std::collections::HashMap;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::{Store, read_json, write_json};
use crate::error::{Error, Result};
use crate::model::id::{AgentId, MessageId, ProcessId};
use crate::model::journal::Entry;
use crate::model::mail::{MAX_QUEUED, MailKind, MailState, Message, Recipient};
use crate::model::state::Priority;
use crate::model::time::Time;
use crate::model::version::Version;
use crate::os::file::{self, Durability};
use crate::os::lock::Lock;
use crate::os::{self, process};

const CLOSED: [MailState; 4] =
    [MailState::Delivered, MailState::Answered, MailState::Undeliverable, MailState::Cancelled];

/// An undelivered message, as its file name describes it. Slips sort in order of delivery.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Slip {
    pub priority: Priority,
    pub id: MessageId,
    pub mailbox: AgentId,
    pub stage: Stage,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Stage {
    Queued,
    Claimed(ProcessId),
}

/// What a mailbox's owner has been given lately.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Intake {
    pub version: Version,
    /// When it last got mail that gives it work.
    pub work: Option<Time>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Listener {
    version: Version,
    pub process: ProcessId,
    pub since: Time,
}

impl Slip {
    pub fn queued(message: &Message) -> Self {
        let Message { priority, id, mailbox, .. } = *message;
        Self { priority, id, mailbox, stage: Stage::Queued }
    }

    fn parse(mailbox: AgentId, name: &str) -> Option<Self> {
        let mut parts = name.split('.');
        let (id, priority) = (parts.next()?.parse().ok()?, parts.next()?.parse().ok()?);
        let stage = match parts.next() {
            None => Stage::Queued,
            Some(holder) => Stage::Claimed(holder.parse().ok()?),
        };
        Some(Self { priority, id, mailbox, stage })
    }
}

impl Store {
    /// Puts a message in its mailbox, unless it has been there before.
    pub fn post(&self, message: &Message) -> Result<()> {
        let slip = Slip::queued(message);
        let claimed = || self.slips_in(slip.mailbox, "claimed");
        let known = self.slip_path(slip).exists()
            || claimed()?.iter().any(|other| other.id == slip.id)
            || CLOSED.iter().any(|&state| self.closed_path(state, slip.id).exists());
        if !known {
            write_json(&self.slip_path(slip), message, Durability::Synced)?;
        }
        self.announce(message, MailState::Queued, message.sent);
        let answered = message.reply_to.filter(|_| message.kind == MailKind::Letter);
        answered.map_or(Ok(()), |id| self.mark_answered(id))
    }

    /// Refuses messages that would overfill a mailbox.
    pub fn check_room(&self, messages: &[Message]) -> Result<()> {
        let mut counts = HashMap::new();
        for Message { mailbox, to, .. } in messages {
            let count = match counts.get(mailbox) {
                Some(&count) => count,
                None => file::names(&self.queue_dir(*mailbox))?.len(),
            };
            if count >= MAX_QUEUED {
                return Err(Error::failed(format!(
                    "{to} would have more than the limit of 10,000 queued messages"
                ))
                .hint(format!("read them with `belfry inbox {to}`")));
            }
            counts.insert(mailbox, count + 1);
        }
        Ok(())
    }

    /// Every mailbox that has ever had mail.
    pub fn mailboxes(&self) -> Result<Vec<AgentId>> {
        Ok(file::names(&self.path("mail"))?.iter().filter_map(|name| name.parse().ok()).collect())
    }

    pub fn queue_dir(&self, mailbox: AgentId) -> PathBuf {
        self.mailbox_path(mailbox, "queued")
    }

    /// A mailbox's undelivered mail, urgent first.
    pub fn slips(&self, mailbox: AgentId) -> Result<Vec<Slip>> {
        let mut slips = self.slips_in(mailbox, "claimed")?;
        let mut queued = self.slips_in(mailbox, "queued")?;
        queued.retain(|slip| slips.iter().all(|claimed| claimed.id != slip.id));
        slips.append(&mut queued);
        slips.sort_unstable();
        Ok(slips)
    }

    /// `None` if it has moved on.
    pub fn message(&self, slip: Slip) -> Result<Option<Message>> {
        read_json(&self.slip_path(slip))
    }

    /// Moves a message to another stage. `None` if someone else moved it first.
    pub fn restage(&self, slip: Slip, stage: Stage) -> Result<Option<Slip>> {
        let moved = Slip { stage, ..slip };
        Ok(file::rename(&self.slip_path(slip), &self.slip_path(moved))?.then_some(moved))
    }

    /// Puts back what a reader claimed and did not live to hand over.
    pub fn recover(&self, slips: &[Slip], _: &Lock) -> Result<()> {
        for &slip in slips.iter().filter(|slip| is_abandoned(slip)) {
            self.restage(slip, Stage::Queued)?;
        }
        Ok(())
    }

    /// Ends a message's journey. False if someone else moved it first.
    pub fn close(&self, slip: Slip, message: &Message, state: MailState) -> Result<bool> {
        let now = os::now();
        // Written first, so that nobody sees an empty mailbox and an agent without work.
        if state == MailState::Delivered && message.is_work() {
            let intake = Intake { version: Version, work: Some(now) };
            write_json(&self.mailbox_path(slip.mailbox, "intake"), &intake, Durability::Unsynced)?;
        }
        let moved = file::rename(&self.slip_path(slip), &self.closed_path(state, slip.id))?;
        if moved {
            self.announce(message, state, now);
        }
        Ok(moved)
    }

    /// Notes that a delivered message has had its reply.
    fn mark_answered(&self, id: MessageId) -> Result<()> {
        let answered = self.closed_path(MailState::Answered, id);
        if file::rename(&self.closed_path(MailState::Delivered, id), &answered)?
            && let Some(message) = read_json::<Message>(&answered)?
        {
            self.announce(&message, MailState::Answered, os::now());
        }
        Ok(())
    }

    /// Moves queued mail to another mailbox, under the same id.
    pub fn forward(&self, slip: Slip, to: &Recipient, _: &Lock) -> Result<()> {
        let me = process::own_id()?;
        let Some(claimed) = self.restage(slip, Stage::Claimed(me))? else { return Ok(()) };
        let Some(old) = self.message(claimed)? else { return Ok(()) };
        let note = to.note.clone().or(old.note.clone());
        let message = Message { to: to.name.clone(), mailbox: to.mailbox, note, ..old };
        write_json(&self.slip_path(claimed), &message, Durability::Synced)?;
        file::rename(&self.slip_path(claimed), &self.slip_path(Slip::queued(&message)))?;
        self.ring_for_mail(slip.mailbox);
        self.ring_for_mail(to.mailbox);
        Ok(())
    }

    pub fn intake(&self, mailbox: AgentId) -> Result<Intake> {
        read_json(&self.mailbox_path(mailbox, "intake")).map(Option::unwrap_or_default)
    }

    /// Notes that this process is waiting for a mailbox's mail, and so is not at work.
    pub fn listen(&self, mailbox: AgentId) -> Result<()> {
        let listener = Listener { version: Version, process: process::own_id()?, since: os::now() };
        write_json(&self.mailbox_path(mailbox, "listener"), &listener, Durability::Unsynced)?;
        self.ring_for_mail(mailbox);
        Ok(())
    }

    /// The last process that waited on a mailbox, running or not.
    pub fn listener(&self, mailbox: AgentId) -> Result<Option<Listener>> {
        read_json(&self.mailbox_path(mailbox, "listener"))
    }

    /// Where a message is while it is undelivered.
    pub fn find_slip(&self, id: MessageId) -> Result<Option<Slip>> {
        for mailbox in self.mailboxes()? {
            if let Some(slip) = self.slips(mailbox)?.into_iter().find(|slip| slip.id == id) {
                return Ok(Some(slip));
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
        while let Some(slip) = self.find_slip(id)? {
            if let Some(message) = self.message(slip)? {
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

    /// Deletes old mail whose journey has ended. Queued mail is never pruned.
    pub fn prune_mail(&self, before: Time) -> Result<()> {
        for state in CLOSED {
            let dir = self.path(&format!("mail/{state}"));
            // Streamed, since there may be far more than the monitor should hold at once.
            for entry in std::fs::read_dir(dir).into_iter().flatten().flatten() {
                let id = entry.file_name().to_str().and_then(|name| name.parse::<MessageId>().ok());
                if id.is_some_and(|id| id.time() < before) {
                    file::remove(&entry.path())?;
                }
            }
        }
        Ok(())
    }

    /// Removes the folders of a mailbox that has no owner, if they are empty.
    pub fn prune_mailbox(&self, mailbox: AgentId) -> Result<()> {
        file::remove(&self.mailbox_path(mailbox, "intake"))?;
        file::remove(&self.mailbox_path(mailbox, "listener"))?;
        for part in ["queued", "claimed", ""] {
            // Fails, rightly, if mail has just come.
            std::fs::remove_dir(self.mailbox_path(mailbox, part)).ok();
        }
        Ok(())
    }

    pub fn slip_path(&self, Slip { priority, id, mailbox, stage }: Slip) -> PathBuf {
        let name = match stage {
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

    fn slips_in(&self, mailbox: AgentId, part: &str) -> Result<Vec<Slip>> {
        let names = file::names(&self.mailbox_path(mailbox, part))?;
        Ok(names.iter().filter_map(|name| Slip::parse(mailbox, name)).collect())
    }

    fn mailbox_path(&self, mailbox: AgentId, part: &str) -> PathBuf {
        self.path(&format!("mail/{mailbox}/{part}"))
    }

    fn closed_path(&self, state: MailState, id: MessageId) -> PathBuf {
        self.path(&format!("mail/{state}/{id}"))
    }
}

pub fn is_abandoned(slip: &Slip) -> bool {
    matches!(slip.stage, Stage::Claimed(holder) if !process::is_alive(holder))
}
