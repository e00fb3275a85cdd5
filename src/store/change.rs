//! Changes that are accepted as one synced file and applied later, by whoever holds the lock.
//!
//! Mail for several recipients goes through `changes/`, so that all get it or none. A
//! sandboxed command can write only `incoming/`, and nothing found there is trusted.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::folder::Store;
use crate::error::Result;
use crate::model::{AgentId, Mark, Message, MessageId, Reply, Time, Version};
use crate::os::{Durability, Links, file};
use crate::sources::status::Report;

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Change {
    Mail(Vec<Message>),
    /// These messages have been read.
    Receipt {
        mailbox: AgentId,
        ids: Vec<MessageId>,
    },
    Report(Report),
    Mark {
        agent: AgentId,
        mark: Mark,
        at: Time,
    },
    /// The end of a turn whose reply holds mail. Only a hook can make one.
    Reply(Reply),
}

#[derive(Serialize, Deserialize)]
struct Stored<C> {
    version: Version,
    change: C,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Trust {
    Verified,
    Unverified,
}

pub(super) fn write(path: &Path, change: &Change) -> Result<()> {
    super::json::write_json(path, &Stored { version: Version, change }, Durability::Synced)
}

pub fn submit(store: &Store, change: &Change, trust: Trust) -> Result<PathBuf> {
    let id = MessageId::fresh(crate::os::now());
    let path = change_dir(store, trust).join(format!("{id}.json"));
    let bytes = serde_json::to_vec(&Stored { version: Version, change })?;
    if trust == Trust::Unverified && bytes.len() as u64 > file::MAX_BYTES {
        return Err(failed!("that is over the limit of 8 MiB at once from a sandbox")
            .hint("send it in parts"));
    }
    file::replace(&path, &bytes, Durability::Synced)?;
    Ok(path)
}

/// The files waiting to be applied, oldest first.
pub fn pending(store: &Store, trust: Trust) -> Result<Vec<PathBuf>> {
    let dir = change_dir(store, trust);
    // A sandbox may mount over `.git` and the like in each folder that it may write, and
    // can run no command if they are moved away.
    let names = file::names(&dir)?.into_iter().filter(|name| !name.starts_with('.'));
    Ok(names.map(|name| dir.join(name)).collect())
}

fn change_dir(store: &Store, trust: Trust) -> PathBuf {
    match trust {
        Trust::Verified => store.path("changes"),
        Trust::Unverified => store.incoming(),
    }
}

/// `None` if someone else has applied it.
pub fn read(path: &Path, trust: Trust) -> Result<Option<Change>> {
    let stored: Option<Stored<Change>> = match trust {
        Trust::Verified => super::json::read_json(path)?,
        Trust::Unverified => file::read(path, Links::Refuse)?
            .map(|(bytes, _)| super::json::parse_json(path, &bytes))
            .transpose()?,
    };
    Ok(stored.map(|stored| stored.change))
}
