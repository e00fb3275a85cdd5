//! Store and forward, the same at both ends.
//!
//! A message stays in its sender's store until a receipt says that its journey has ended, and is
//! offered again on each connection. The receiver takes an id once. So nothing about a link has to
//! be remembered, and either end can be killed at any moment.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use chrono::TimeDelta;

use super::line::Line;
use super::wire::Wire;
use crate::error::{Kind, Result};
use crate::model::host::Names;
use crate::model::mail::{MAX_QUEUED, MAX_QUEUED_ABROAD};
use crate::model::{
    AgentId, ConversationKey, Link, MailKind, MailState, Message, MessageId, Recipient, Registry,
};
use crate::store::bounce::bounce;
use crate::store::{QueueEntry, Stage, Store, hosts, mailbox};

/// Offers that have yet to be taken. A request or a changed row waits behind no more than these.
const WINDOW: usize = 32;
/// Beyond these, mail goes back as undeliverable. Each sender's own host stops it far sooner.
const MOST_IN_MAILBOX: usize = 2 * MAX_QUEUED_ABROAD;
const MOST_IN_ALL: usize = 10 * MAX_QUEUED;

/// A file takes at least this much.
const BLOCK: usize = 4 << 10;

/// Our mail for the other host.
#[derive(Default)]
pub struct Outgoing {
    waiting: BTreeMap<MessageId, QueueEntry>,
    offered: BTreeMap<MessageId, QueueEntry>,
    untaken: BTreeSet<MessageId>,
    /// What cannot be read, and the person's mail that came over a link itself.
    staying: BTreeSet<MessageId>,
    /// Where mail was found that an earlier connection had offered, perhaps to an agent now gone.
    mailboxes: Option<BTreeSet<AgentId>>,
}

/// The other host's mail that is in our mailboxes, and so is owed a receipt.
#[derive(Default)]
pub struct Incoming {
    unread: BTreeMap<MessageId, QueueEntry>,
    /// About how many bytes of the disk new mail has taken.
    pub stored: usize,
}

/// What the store holds, read once for the lines that have come together.
pub struct Contents {
    registry: Registry,
    open: HashMap<MessageId, QueueEntry>,
    counts: HashMap<AgentId, usize>,
}

impl Outgoing {
    /// Finds what is new in the other host's mailboxes, and withdraws what has left them.
    pub fn look(&mut self, store: &Store, names: &Names, wire: &mut Wire) -> Result<()> {
        let handed = Stage::Handed(ConversationKey::of_link(&names.link.host));
        let earlier = match &self.mailboxes {
            Some(earlier) => earlier,
            None => {
                let all =
                    mailbox::all_entries(store)?.into_iter().filter(|entry| entry.stage == handed);
                self.mailboxes.insert(all.map(|entry| entry.mailbox).collect())
            }
        };
        let is_theirs = |id: AgentId| names.has(id) || id == AgentId::ADMIN && names.link.dials_us;
        let mut mailboxes =
            BTreeSet::from_iter(mailbox::all(store)?.into_iter().filter(|&id| is_theirs(id)));
        mailboxes.extend(
            earlier.iter().copied().chain(self.offered.values().map(|entry| entry.mailbox)),
        );
        let mut open = BTreeMap::new();
        for id in mailboxes {
            open.extend(mailbox::entries(store, id)?.into_iter().map(|entry| (entry.id, entry)));
        }

        for (id, entry) in self.offered.extract_if(.., |id, _| !open.contains_key(id)) {
            if entry.stage == Stage::Queued {
                wire.send(&Line::Withdraw(id))?;
            }
        }
        self.staying.retain(|id| open.contains_key(id));
        open.retain(|id, entry| {
            let is_due =
                entry.stage == handed || entry.stage == Stage::Queued && is_theirs(entry.mailbox);
            is_due && !self.offered.contains_key(id) && !self.staying.contains(id)
        });
        self.waiting = open;
        Ok(())
    }

    /// Offers as much as the link has room for, oldest first.
    pub fn offer(&mut self, store: &Store, names: &Names, wire: &mut Wire) -> Result<()> {
        while self.untaken.len() < WINDOW
            && !wire.is_busy()
            && let Some((id, entry)) = self.waiting.pop_first()
        {
            let message = match mailbox::read(store, entry) {
                Ok(None) => continue,
                Ok(Some(message))
                    if entry.mailbox != AgentId::ADMIN || message.came_from.is_none() =>
                {
                    message
                }
                Err(error) if error.kind != Kind::Corrupt => return Err(error),
                _ => {
                    self.staying.insert(id);
                    continue;
                }
            };
            // A letter that may have been read cannot be cancelled. A notice can still be taken
            // back, and the person may read their mail at either end.
            let stage = match message.kind {
                MailKind::Letter if entry.mailbox != AgentId::ADMIN => {
                    Stage::Handed(ConversationKey::of_link(&names.link.host))
                }
                _ => entry.stage,
            };
            if let Some(entry) = mailbox::restage(store, entry, stage)? {
                wire.send(&Line::Mail(names.message_for_them(message).into()))?;
                self.offered.insert(id, entry);
                self.untaken.insert(id);
            }
        }
        Ok(())
    }

    /// A receipt for anything that this connection has not offered does nothing.
    pub fn take_receipt(
        &mut self,
        store: &Store,
        link: &Link,
        id: MessageId,
        state: MailState,
    ) -> Result<()> {
        self.untaken.remove(&id);
        let Some(entry) = (state != MailState::Queued).then(|| self.offered.remove(&id)).flatten()
        else {
            return Ok(());
        };
        let Some(message) = mailbox::read(store, entry)? else { return Ok(()) };
        match state {
            MailState::Undeliverable if message.for_role && !link.dials_us => {
                mailbox::forward(store, entry, &Recipient::for_want_of(&message.to), &store.lock()?)
            }
            MailState::Undeliverable => {
                bounce(store, entry, &message, &store.registry()?).map(drop)
            }
            // The answer itself says the rest, so that whoever waits for it has it by then.
            MailState::Answered => {
                mailbox::close(store, entry, &message, MailState::Delivered).map(drop)
            }
            state => mailbox::close(store, entry, &message, state).map(drop),
        }
    }
}

impl Contents {
    pub fn read(store: &Store) -> Result<Self> {
        let (mut open, mut counts) = (HashMap::new(), HashMap::new());
        for entry in mailbox::all_entries(store)? {
            open.insert(entry.id, entry);
            *counts.entry(entry.mailbox).or_default() += 1;
        }
        Ok(Self { registry: store.registry()?, open, counts })
    }
}

impl Incoming {
    /// Returns the state for its receipt.
    pub fn take(
        &mut self,
        store: &Store,
        names: &Names,
        contents: &mut Contents,
        theirs: Message,
        offset: TimeDelta,
    ) -> Result<MailState> {
        let (id, Contents { registry, open, counts }) = (theirs.id, contents);
        if let Some((message, state)) = mailbox::reread(store, id, open.get(&id).copied())? {
            // Two hosts can make the same notice, and neither may touch the other's.
            let is_former_name = |host| names.link.dials_us && !hosts::is_caller(store, host);
            if !message
                .came_from
                .as_ref()
                .is_some_and(|host| *host == names.link.host || is_former_name(host))
            {
                return Ok(if theirs.kind == MailKind::Notice {
                    MailState::Cancelled
                } else {
                    MailState::Undeliverable
                });
            }
            self.unread
                .extend((state == MailState::Queued).then(|| (id, QueueEntry::queued(&message))));
            return Ok(state);
        }

        let has_room = |message: &Message| {
            open.len() < MOST_IN_ALL
                && counts.get(&message.mailbox).is_none_or(|&count| count < MOST_IN_MAILBOX)
        };
        let Some(mut message) = names.link.message_here(theirs, registry, offset).filter(has_room)
        else {
            return Ok(MailState::Undeliverable);
        };
        let was_for_them = |id: &MessageId| {
            let closed = || Some(mailbox::find_closed(store, *id).ok()??.0.mailbox);
            names.link.dials_us
                || open
                    .get(id)
                    .map(|entry| entry.mailbox)
                    .or_else(closed)
                    .is_some_and(|mailbox| names.has(mailbox))
        };
        message.answers.retain(was_for_them);
        let entry = mailbox::post(store, &message)?;
        self.stored += message.body.len() + BLOCK;
        open.insert(id, entry);
        *counts.entry(message.mailbox).or_default() += 1;
        self.unread.insert(id, entry);
        Ok(MailState::Queued)
    }

    pub fn withdraw(&self, store: &Store, id: MessageId) -> Result<()> {
        let Some(&entry) = self.unread.get(&id) else { return Ok(()) };
        // One that is on its way to its reader is not found under this name, and goes on.
        let Some(message) = mailbox::read(store, entry)? else { return Ok(()) };
        mailbox::close(store, entry, &message, MailState::Cancelled).map(drop)
    }

    /// The receipts for the mail whose journey has ended since the last call.
    pub fn receipts(&mut self, store: &Store) -> Result<Vec<Line>> {
        let mut open = BTreeSet::new();
        for mailbox in BTreeSet::from_iter(self.unread.values().map(|entry| entry.mailbox)) {
            open.extend(mailbox::entries(store, mailbox)?.into_iter().map(|entry| entry.id));
        }
        let mut receipts = Vec::new();
        self.unread.retain(|&id, _| {
            let state = (!open.contains(&id)).then(|| mailbox::closed_state(store, id)).flatten();
            receipts.extend(state.map(|state| Line::Receipt { id, state }));
            state.is_none()
        });
        Ok(receipts)
    }
}
