//! What a conversation's hooks need to know of its agent, in one small file that they can afford.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::folder::Store;
use super::json::{read_json, write_json};
use crate::error::{Context, Result};
use crate::model::{AgentId, ConversationKey, Version, digest};
use crate::os::{Durability, file};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Binding {
    pub version: Version,
    pub agent: AgentId,
    pub briefing: Option<String>,
    pub route_replies: bool,
}

/// Something that is done once in a conversation, or once in a turn.
#[derive(Clone, Copy)]
pub enum Once {
    Briefing,
    Reply,
}

pub fn read(store: &Store, key: ConversationKey) -> Option<Binding> {
    read_json(&store.conversation_path(key, "binding")).ok().flatten()
}

pub fn write(store: &Store, key: ConversationKey, binding: Option<&Binding>) -> Result<()> {
    let path = store.conversation_path(key, "binding");
    binding.map_or_else(
        || file::remove(&path),
        |binding| write_json(&path, binding, Durability::Unsynced),
    )
}

/// The file that a conversation's agent watches. Its folder is there after this call.
pub fn doorbell(store: &Store, key: ConversationKey) -> Result<PathBuf> {
    file::create_private_dir(&store.conversation_path(key, ""))
        .map(|()| store.conversation_path(key, "bell"))
}

pub fn ring(store: &Store, key: ConversationKey) -> Result<()> {
    let path = doorbell(store, key)?;
    file::overwrite(&path, crate::os::now().format("%s%.6f\n").to_string().as_bytes())
        .doing("write", &path)
}

pub fn was_done(store: &Store, key: ConversationKey, once: Once, text: &str) -> bool {
    std::fs::read_to_string(once_path(store, key, once)).is_ok_and(|done| done == digest(text))
}

/// With `None`, it may be done again.
pub fn note_done(
    store: &Store,
    key: ConversationKey,
    once: Once,
    text: Option<&str>,
) -> Result<()> {
    let path = once_path(store, key, once);
    text.map_or_else(
        || file::remove(&path),
        |text| file::replace(&path, digest(text).as_bytes(), Durability::Unsynced),
    )
}

fn once_path(store: &Store, key: ConversationKey, once: Once) -> PathBuf {
    store.conversation_path(
        key,
        match once {
            Once::Briefing => "briefed",
            Once::Reply => "routed",
        },
    )
}
