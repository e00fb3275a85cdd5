//! Hook events: one small file for each conversation, subagent and kind of event.
//!
//! A hook overwrites its slot in place with one write, so events cannot pile up, and no
//! temporary file is left by a hook that is killed. A reader takes only the first line, and
//! one that meets a write half done is told of the change again.

use std::collections::BTreeSet;

use super::folder::Store;
use crate::error::{Context, Result};
use crate::model::{ConversationKey, HookRecord, Time};
use crate::os::{Durability, file};

/// With more slots than this and no monitor, a prompt drops the conversations longest unheard.
const MOST_SLOTS: usize = 20_000;

/// The name of an event's file, or with an empty `event`, what a subagent's files start with.
pub fn slot(key: ConversationKey, subagent: Option<&str>, event: &str) -> String {
    let subagent = subagent.map_or("main".into(), |id| ConversationKey::of(id).to_string());
    format!("{key}.{subagent}.{event}")
}

/// Whether no hook ever clears this slot, as it does a subagent's and a failed request's.
pub fn is_lasting(slot: &str) -> bool {
    matches!(slot.split('.').collect::<Vec<_>>()[..], [_, "main", event] if event != "PostModelRequest")
}

pub fn key_of(slot: &str) -> Option<ConversationKey> {
    slot.split_once('.')?.0.parse().ok()
}

fn line(event: &HookRecord) -> Result<Vec<u8>> {
    Ok([serde_json::to_vec(event)?, b"\n".into()].concat())
}

pub fn write(store: &Store, slot: &str, event: &HookRecord) -> Result<()> {
    let path = store.events_dir().join(slot);
    file::overwrite(&path, &line(event)?).doing("write", &path)
}

/// Writes an event again, unless a hook has filled its slot meanwhile.
pub fn restore(store: &Store, slot: &str, event: &HookRecord) -> Result<()> {
    let dir = store.events_dir();
    let created = file::create(&dir, std::iter::once(slot.into()), &line(event)?);
    if dir.join(slot).exists() { Ok(()) } else { created.map(drop) }
}

/// `None` if the slot has gone.
pub fn read(store: &Store, slot: &str) -> Result<Option<HookRecord>> {
    let path = store.events_dir().join(slot);
    let Some((bytes, _)) = file::read(&path, file::Links::Refuse)? else { return Ok(None) };
    super::json::parse_json(&path, bytes.split(|&byte| byte == b'\n').next().unwrap_or_default())
        .map(Some)
}

pub fn slots(store: &Store) -> Result<Vec<String>> {
    file::names(&store.events_dir())
}

pub fn clear_slot(store: &Store, slot: &str) -> Result<()> {
    file::remove(&store.events_dir().join(slot))
}

pub fn clear_slots(store: &Store, unwanted: impl Fn(&str) -> bool) -> Result<()> {
    slots(store)?.iter().filter(|slot| unwanted(slot)).try_for_each(|slot| clear_slot(store, slot))
}

/// Keeps the folder bounded where no monitor does.
pub fn trim_slots(store: &Store) -> Result<()> {
    let mut slots = slots(store)?;
    if slots.len() <= MOST_SLOTS {
        return Ok(());
    }
    slots.sort_by_cached_key(|slot| {
        file::Stamp::of(&store.events_dir().join(slot)).map(|s| s.modified)
    });
    let conversations = |slots: &[String]| slots.iter().filter_map(|slot| key_of(slot)).collect();
    let (old, new) = slots.split_at(slots.len() - MOST_SLOTS / 2);
    let (old, new): (BTreeSet<_>, _) = (conversations(old), conversations(new));
    // A long conversation's first event is old, but is still needed.
    forget_conversations(store, &(&old - &new))
}

/// Removes conversations' events, and everything else that is kept for them.
pub fn forget_conversations(
    store: &Store,
    conversations: &BTreeSet<ConversationKey>,
) -> Result<()> {
    for dir in conversations.iter().map(|&key| store.conversation_path(key, "")) {
        file::if_present(std::fs::remove_dir_all(&dir)).doing("remove", &dir)?;
    }
    clear_slots(store, |slot| key_of(slot).is_some_and(|key| conversations.contains(&key)))
}

pub fn save_reply(store: &Store, key: ConversationKey, reply: &str) -> Result<()> {
    file::replace(&store.conversation_path(key, "reply"), reply.as_bytes(), Durability::Unsynced)
}

/// The last reply that a hook has seen, and when.
pub fn reply(store: &Store, key: ConversationKey) -> Result<Option<(String, Time)>> {
    let path = store.conversation_path(key, "reply");
    let reply = file::if_present(std::fs::read_to_string(&path)).doing("read", &path)?;
    Ok(reply.zip(file::Stamp::of(&path).map(|stamp| stamp.modified)))
}
