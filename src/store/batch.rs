//! Mail for several recipients costs the disk one file.
//!
//! The copies in the mailboxes are not synced. One synced file in `batches/` holds them all until
//! the next pruning, and after a power cut they are written again from that.

use std::collections::HashMap;
use std::path::PathBuf;

use super::change::{self, Change, Trust};
use super::entry::QueueEntry;
use super::folder::Store;
use super::json::{read_json, write_json};
use super::mailbox;
use crate::error::{Kind, Result};
use crate::model::{Message, MessageId};
use crate::os::{Durability, Lock, file};

/// Posts all of these, or none.
pub fn accept(store: &Store, messages: &[Message], lock: &Lock) -> Result<()> {
    let path = change::submit(store, &Change::Mail(messages.to_vec()), Trust::Verified)?;
    // It is accepted now: if this fails, the next holder of the lock finishes it.
    let posted = post_copies(store, messages, lock);
    posted.and_then(|_| file::rename(&path, &new_path(store))).ok();
    Ok(())
}

/// Posts those of a change that have not been in their mailboxes before.
pub fn post(store: &Store, messages: &[Message], lock: &Lock) -> Result<Vec<QueueEntry>> {
    if messages.len() < 2 {
        return messages.iter().map(|message| mailbox::post(store, message)).collect();
    }
    change::write(&new_path(store), &Change::Mail(messages.to_vec()))?;
    post_copies(store, messages, lock)
}

/// Writes the copies again that are missing or cut short.
pub fn mend(store: &Store, lock: &Lock) -> Result<()> {
    for_each_copy(store, lock, |_| Ok(())).map(drop)
}

/// Syncs the copies that are still unread, and so has no more need of the batches.
pub fn retire(store: &Store, lock: &Lock) -> Result<()> {
    let batches =
        for_each_copy(store, lock, |entry| file::sync(&mailbox::entry_path(store, entry)))?;
    batches.iter().try_for_each(|path| file::remove(path))
}

fn new_path(store: &Store) -> PathBuf {
    store.path(&format!("batches/{}.json", MessageId::fresh(crate::os::now())))
}

fn post_copies(store: &Store, messages: &[Message], lock: &Lock) -> Result<Vec<QueueEntry>> {
    messages.iter().inspect(|_| lock.keep()).map(|one| mailbox::post_unsynced(store, one)).collect()
}

/// Mends each copy, calls `unread` with those still in a mailbox, and returns the batches' paths.
fn for_each_copy(
    store: &Store,
    lock: &Lock,
    unread: impl Fn(QueueEntry) -> Result<()>,
) -> Result<Vec<PathBuf>> {
    let dir = store.path("batches");
    let batches = Vec::from_iter(file::names(&dir)?.into_iter().map(|name| dir.join(name)));
    let entries = if batches.is_empty() { Vec::new() } else { mailbox::all_entries(store)? };
    let open = HashMap::<_, _>::from_iter(entries.into_iter().map(|entry| (entry.id, entry)));
    for path in &batches {
        let messages = match change::read(path, Trust::Verified) {
            Ok(Some(Change::Mail(messages))) => messages,
            Err(error) if error.kind != Kind::Corrupt => return Err(error),
            _ => continue,
        };
        for message in messages.iter().inspect(|_| lock.keep()) {
            let entry = open.get(&message.id).copied();
            let closed = || {
                mailbox::closed_state(store, message.id)
                    .map(|state| mailbox::closed_path(store, state, message.id))
            };
            match entry.map(|entry| mailbox::entry_path(store, entry)).or_else(closed) {
                None => drop(mailbox::post(store, message)?),
                Some(copy)
                    if read_json::<Message>(&copy)
                        .is_err_and(|error| error.kind == Kind::Corrupt) =>
                {
                    write_json(&copy, message, Durability::Synced)?
                }
                Some(_) => entry.map_or(Ok(()), &unread)?,
            }
        }
    }
    Ok(batches)
}
