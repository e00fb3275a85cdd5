//! Mail: one file for each recipient, moved between states by rename.
//!
//! ```text
//! mail/<mailbox>/held/<id>.<priority>                 held by the loop guard
//! mail/<mailbox>/queued/<id>.<priority>
//! mail/<mailbox>/claimed/<id>.<priority>.<process>   being handed over by that process
//! mail/<mailbox>/handed/<id>.<priority>.<key>        handed to a conversation or a link, until its receipt
//! mail/<state>/<id>                                  delivered, answered, undeliverable, cancelled
//! ```
//!
//! Of all who rename a file at once exactly one succeeds, so readers need no lock. A search
//! goes in the direction that mail moves, and so cannot miss a file; one moves backwards
//! only from a claim that came to nothing.

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};
use std::time::Duration;

use super::entry::{QueueEntry, Stage};
use super::folder::Store;
use super::json::{read_json, write_json};
use super::{doorbell, journal};
use crate::error::Result;
use crate::model::mail::{MAX_QUEUED, MAX_QUEUED_ABROAD};
use crate::model::{AgentId, Entry, MailState, Message, MessageId, Recipient, Time};
use crate::os::{self, Durability, Lock, Stamp, file, process};

const OPEN: [&str; 4] = ["held", "queued", "claimed", "handed"];
const CLOSED: [MailState; 4] =
    [MailState::Delivered, MailState::Answered, MailState::Undeliverable, MailState::Cancelled];
/// A waiting reader takes about this long. The monitor and the sync would get in its way.
const HEAD_START: Duration = Duration::from_micros(600);

/// Puts a message in its mailbox, unless it has been there before.
pub fn post(store: &Store, message: &Message) -> Result<QueueEntry> {
    post_at(store, message, QueueEntry::queued(message).stage)
}

pub fn post_at(store: &Store, message: &Message, stage: Stage) -> Result<QueueEntry> {
    put(store, message, QueueEntry::queued(message).at(stage), Durability::Synced)
}

/// For a message that is on the disk in another file.
pub(super) fn post_unsynced(store: &Store, message: &Message) -> Result<QueueEntry> {
    put(store, message, QueueEntry::queued(message), Durability::Unsynced)
}

fn put(
    store: &Store,
    message: &Message,
    entry: QueueEntry,
    durability: Durability,
) -> Result<QueueEntry> {
    let is_in = |folder| {
        entries_in(store, entry.mailbox, folder)
            .map(|all| all.iter().any(|other| other.id == entry.id))
    };
    let known = [Stage::Held, Stage::Queued]
        .iter()
        .any(|&stage| entry_path(store, entry.at(stage)).exists())
        || is_in("claimed")?
        || is_in("handed")?
        || CLOSED.iter().any(|&state| closed_path(store, state, entry.id).exists());
    if !known {
        write_json(&entry_path(store, entry), message, durability)?;
    }
    announce(store, message, MailState::Queued, message.sent);
    mark_all_answered(store, message).map(|()| entry)
}

/// Posts a message for the first and only time. Its reader need not wait for the disk, as
/// its sender does.
pub fn post_new(store: &Store, message: &Message, is_awaited: bool) -> Result<()> {
    let announce = || {
        if is_awaited {
            std::thread::sleep(HEAD_START);
        }
        announce(store, message, MailState::Queued, message.sent)
    };
    file::publish(
        &entry_path(store, QueueEntry::queued(message)),
        &serde_json::to_vec(message)?,
        announce,
    )?;
    mark_all_answered(store, message)
}

fn mark_all_answered(store: &Store, answer: &Message) -> Result<()> {
    answer.answers.iter().try_for_each(|&id| mark_answered(store, id, answer.sender))
}

/// Refuses messages that would overfill a mailbox, counting those that it has let through.
pub fn room_check(store: &Store) -> impl FnMut(&[Message]) -> Result<()> {
    let mut counts = HashMap::new();
    move |messages| {
        for Message { mailbox, to, .. } in messages {
            let count = match counts.get(mailbox) {
                Some(&count) => count,
                // Mail for another host waits in `handed/` until it has been read there.
                None if to.host().is_some() => entries(store, *mailbox)?.len(),
                None => file::names(&queue_dir(store, *mailbox))?.len(),
            };
            counts.insert(*mailbox, count + 1);
            if to.host().is_some() && count >= MAX_QUEUED_ABROAD {
                return Err(failed!(
                    "{to} would have more than the limit of 4,000 unread messages from this host"
                ));
            }
            if count >= MAX_QUEUED {
                return Err(failed!(
                    "{to} would have more than the limit of 10,000 queued messages"
                )
                .hint(format!("read them with `belfry inbox {to}`")));
            }
        }
        Ok(())
    }
}

/// Every mailbox that has ever had mail.
pub fn all(store: &Store) -> Result<Vec<AgentId>> {
    Ok(file::names(&store.path("mail"))?.iter().filter_map(|name| name.parse().ok()).collect())
}

pub fn queue_dir(store: &Store, mailbox: AgentId) -> PathBuf {
    store.mailbox_path(mailbox, "queued")
}

/// A mailbox's undelivered mail, urgent first.
pub fn entries(store: &Store, mailbox: AgentId) -> Result<Vec<QueueEntry>> {
    // One that moves on while they are listed is seen twice, and the later sight counts.
    let mut found = BTreeMap::new();
    for folder in OPEN {
        found.extend(
            entries_in(store, mailbox, folder)?
                .into_iter()
                .map(|entry| ((entry.priority, entry.id), entry)),
        );
    }
    Ok(found.into_values().collect())
}

/// `None` if it has moved on.
pub fn read(store: &Store, entry: QueueEntry) -> Result<Option<Message>> {
    read_json(&entry_path(store, entry))
}

/// Moves a message to another stage. `None` if someone else moved it first.
pub fn restage(store: &Store, entry: QueueEntry, stage: Stage) -> Result<Option<QueueEntry>> {
    let moved = QueueEntry { stage, ..entry };
    Ok(file::rename(&entry_path(store, entry), &entry_path(store, moved))?.then_some(moved))
}

/// Puts back what a reader claimed and did not live to hand over.
pub fn recover(store: &Store, entries: &[QueueEntry], _: &Lock) -> Result<()> {
    for &entry in entries.iter().filter(|entry| entry.is_abandoned()) {
        restage(store, entry, Stage::Queued)?;
    }
    Ok(())
}

/// Ends a message's journey. False if someone else moved it first.
pub fn close(
    store: &Store,
    entry: QueueEntry,
    message: &Message,
    state: MailState,
) -> Result<bool> {
    let moved = close_file(&entry_path(store, entry), &closed_path(store, state, entry.id))?;
    if moved {
        announce(store, message, state, os::now());
    }
    Ok(moved)
}

/// Notes that a message has had its reply.
fn mark_answered(store: &Store, id: MessageId, writer: Option<AgentId>) -> Result<()> {
    // Its reader may be quicker to answer than to confirm it, or may only have peeked.
    if let Some(writer) = writer
        && !closed_path(store, MailState::Delivered, id).exists()
        && let Some(entry) = entries(store, writer)?.into_iter().find(|entry| entry.id == id)
        && let Some(message) = read(store, entry)?
    {
        close(store, entry, &message, MailState::Delivered)?;
    }
    let answered = closed_path(store, MailState::Answered, id);
    if close_file(&closed_path(store, MailState::Delivered, id), &answered)?
        && let Some(message) = read_json::<Message>(&answered)?
    {
        announce(store, &message, MailState::Answered, os::now());
    }
    Ok(())
}

/// Moves queued mail to another mailbox, under the same id.
pub fn forward(store: &Store, entry: QueueEntry, to: &Recipient, lock: &Lock) -> Result<()> {
    requeue(store, entry, lock, |old| Message {
        to: to.name.clone(),
        mailbox: to.mailbox,
        note: to.note.clone().or(old.note.clone()),
        ..old
    })
}

/// Lets a message that the loop guard holds go on, as the first of a new chain.
pub fn release(store: &Store, entry: QueueEntry, lock: &Lock) -> Result<()> {
    requeue(store, entry, lock, |old| Message { parked: false, depth: 0, ..old })
}

fn requeue(
    store: &Store,
    entry: QueueEntry,
    _: &Lock,
    change: impl FnOnce(Message) -> Message,
) -> Result<()> {
    let Some(claimed) = restage(store, entry, Stage::Claimed(process::own_id()?))? else {
        return Ok(());
    };
    let Some(message) = read(store, claimed)?.map(change) else { return Ok(()) };
    write_json(&entry_path(store, claimed), &message, Durability::Synced)?;
    file::rename(&entry_path(store, claimed), &entry_path(store, QueueEntry::queued(&message)))?;
    doorbell::ring_for_mail(store, entry.mailbox);
    doorbell::ring_for_mail(store, message.mailbox);
    Ok(())
}

/// Every mailbox's undelivered mail.
pub fn all_entries(store: &Store) -> Result<Vec<QueueEntry>> {
    Ok(all(store)?
        .into_iter()
        .map(|mailbox| entries(store, mailbox))
        .collect::<Result<Vec<_>>>()?
        .concat())
}

/// A message whose journey has ended.
pub fn find_closed(store: &Store, id: MessageId) -> Result<Option<(Message, MailState)>> {
    for state in CLOSED {
        if let Some(message) = read_json(&closed_path(store, state, id))? {
            return Ok(Some((message, state)));
        }
    }
    Ok(None)
}

pub fn closed_state(store: &Store, id: MessageId) -> Option<MailState> {
    CLOSED.into_iter().find(|&state| closed_path(store, state, id).exists())
}

/// A message that was listed in a mailbox, or else as closed, and may have moved on since.
pub fn reread(
    store: &Store,
    id: MessageId,
    entry: Option<QueueEntry>,
) -> Result<Option<(Message, MailState)>> {
    if let Some(message) = entry.map_or(Ok(None), |entry| read(store, entry))? {
        return Ok(Some((message, MailState::Queued)));
    }
    match find_closed(store, id)? {
        // This lists every mailbox, so it comes last.
        None if entry.is_some() => find_message(store, id),
        closed => Ok(closed),
    }
}

/// A message, wherever it is.
pub fn find_message(store: &Store, id: MessageId) -> Result<Option<(Message, MailState)>> {
    while let Some(entry) = all_entries(store)?.into_iter().find(|entry| entry.id == id) {
        if let Some(message) = read(store, entry)? {
            return Ok(Some((message, MailState::Queued)));
        }
    }
    find_closed(store, id)
}

/// The ids of all mail whose journey has ended.
pub fn closed_ids(store: &Store) -> Result<Vec<MessageId>> {
    let mut ids = Vec::new();
    for state in CLOSED {
        let names = file::names(&store.path(&format!("mail/{state}")))?;
        ids.extend(names.iter().filter_map(|name| name.parse::<MessageId>().ok()));
    }
    Ok(ids)
}

/// Deletes the mail that was closed before a time. Queued mail is never pruned.
pub fn prune_mail(store: &Store, before: Time, now: Time) -> Result<()> {
    for state in CLOSED {
        let dir = store.path(&format!("mail/{state}"));
        // Streamed, since there may be far more than the monitor should hold at once.
        for entry in std::fs::read_dir(dir).into_iter().flatten().flatten() {
            let id = entry.file_name().to_str().and_then(|name| name.parse::<MessageId>().ok());
            let is_old = || Stamp::of(&entry.path()).is_some_and(|file| file.modified < before);
            // Another host may have dated an id in the future.
            if id.is_some_and(|id| !(before..=now).contains(&id.time())) && is_old() {
                file::remove(&entry.path())?;
            }
        }
    }
    Ok(())
}

/// Removes the folders of a mailbox that has no owner, if they are empty.
pub fn prune_mailbox(store: &Store, mailbox: AgentId) -> Result<()> {
    let names = file::names(&store.mailbox_path(mailbox, ""))?;
    let notes = names.iter().map(String::as_str).filter(|name| !OPEN.contains(name));
    for name in notes.chain(["queued/.permit"]) {
        file::remove(&store.mailbox_path(mailbox, name))?;
    }
    for part in OPEN.into_iter().chain([""]) {
        // Fails, rightly, if mail has just come.
        std::fs::remove_dir(store.mailbox_path(mailbox, part)).ok();
    }
    Ok(())
}

pub fn entry_path(
    store: &Store,
    QueueEntry { priority, id, mailbox, stage }: QueueEntry,
) -> PathBuf {
    let name = match stage {
        Stage::Held => format!("held/{id}.{priority}"),
        Stage::Handed(key) => format!("handed/{id}.{priority}.{key}"),
        Stage::Queued => format!("queued/{id}.{priority}"),
        Stage::Claimed(holder) => format!("claimed/{id}.{priority}.{holder}"),
    };
    store.mailbox_path(mailbox, &name)
}

/// The mail itself is safe by now, so a journal that cannot be written fails nothing.
fn announce(store: &Store, message: &Message, state: MailState, at: Time) {
    journal::record(store, &[Entry::mail(message, state, at)]).ok();
    doorbell::ring_for_mail(store, message.mailbox);
}

pub fn entries_in(store: &Store, mailbox: AgentId, part: &str) -> Result<Vec<QueueEntry>> {
    let names = file::names(&store.mailbox_path(mailbox, part))?;
    Ok(names.iter().filter_map(|name| QueueEntry::parse(mailbox, part, name)).collect())
}

pub(super) fn closed_path(store: &Store, state: MailState, id: MessageId) -> PathBuf {
    store.path(&format!("mail/{state}/{id}"))
}

/// The file's time becomes that of its closing, from which `keep` counts.
fn close_file(from: &Path, to: &Path) -> Result<bool> {
    file::touch(from);
    file::rename(from, to)
}
