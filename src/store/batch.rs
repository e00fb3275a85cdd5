//! Mail for several recipients costs the disk one file.
//!
//! The copies in the mailboxes are not synced. One synced file in `batches/` holds them all until
//! the next pruning, and after a power cut they are written again from that.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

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
    posted.and_then(|_| file::rename(&path, &path_of(store, messages))).ok();
    Ok(())
}

/// Posts those of a change that have not been in their mailboxes before.
pub fn post(store: &Store, messages: &[Message], lock: &Lock) -> Result<Vec<QueueEntry>> {
    if messages.len() < 2 {
        return messages.iter().map(|message| mailbox::post(store, message)).collect();
    }
    change::write(&path_of(store, messages), &Change::Mail(messages.to_vec()))?;
    post_copies(store, messages, lock)
}

/// Writes the copies again that are missing or cut short.
pub fn mend(store: &Store, lock: &Lock) -> Result<()> {
    mend_all(store, &batches(store)?, lock).map(drop)
}

/// Syncs the copies, and so has no more need of the batches. False if a copy was on the move, and
/// they are needed until next time.
pub fn retire(store: &Store, lock: &Lock) -> Result<bool> {
    let batches = batches(store)?;
    let copies = mend_all(store, &batches, lock)?;
    let are_synced = file::sync_all(copies.iter().inspect(|_| lock.keep()))?;
    batches.iter().filter(|_| are_synced).try_for_each(|path| file::remove(path))?;
    Ok(are_synced)
}

/// A change that is tried again writes the same file.
fn path_of(store: &Store, messages: &[Message]) -> PathBuf {
    let first = messages.first().map(|message| message.id.to_string()).unwrap_or_default();
    store.path(&format!("batches/{first}.json"))
}

fn batches(store: &Store) -> Result<Vec<PathBuf>> {
    let dir = store.path("batches");
    Ok(file::names(&dir)?.into_iter().map(|name| dir.join(name)).collect())
}

fn post_copies(store: &Store, messages: &[Message], lock: &Lock) -> Result<Vec<QueueEntry>> {
    messages.iter().inspect(|_| lock.keep()).map(|one| mailbox::post_unsynced(store, one)).collect()
}

/// Returns the copies that it found whole.
fn mend_all(store: &Store, batches: &[PathBuf], lock: &Lock) -> Result<Vec<PathBuf>> {
    // A listing misses a copy that a reader puts back at that very moment, but not twice.
    let mut open = HashMap::new();
    for _ in 0..if batches.is_empty() { 0 } else { 2 } {
        open.extend(mailbox::all_entries(store)?.into_iter().map(|entry| (entry.id, entry)));
    }
    let find = |id: MessageId| match open.get(&id) {
        Some(&entry) => Some(mailbox::entry_path(store, entry)),
        None => {
            mailbox::closed_state(store, id).map(|state| mailbox::closed_path(store, state, id))
        }
    };
    let is_cut =
        |copy: &Path| read_json::<Message>(copy).is_err_and(|error| error.kind == Kind::Corrupt);
    let mut whole = Vec::new();
    for path in batches {
        let messages = match change::read(path, Trust::Verified) {
            Ok(Some(Change::Mail(messages))) => messages,
            Err(error) if error.kind != Kind::Corrupt => return Err(error),
            _ => continue,
        };
        for message in messages.iter().inspect(|_| lock.keep()) {
            match find(message.id) {
                None => drop(mailbox::post(store, message)?),
                Some(copy) if is_cut(&copy) => write_json(&copy, message, Durability::Synced)?,
                Some(copy) => whole.push(copy),
            }
        }
    }
    Ok(whole)
}
