//! The files that stand alone in the state folder, and that cost little to lose.

use std::path::PathBuf;

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::Store;
use super::json::{read_derived, write_json};
use crate::error::{Kind, Result};
use crate::model::{Alerted, InOldMemory, LastJump, MailMemory, Memory, Segment, Snapshot};
use crate::os::Durability;

pub trait Derived: DeserializeOwned {
    const FILE: &str;
}

impl<A: DeserializeOwned> Derived for Snapshot<A> {
    const FILE: &str = "snapshot.json";
}
impl Derived for Segment {
    const FILE: &str = "segment.json";
}
impl Derived for Memory {
    const FILE: &str = "memory.json";
}
impl Derived for MailMemory {
    const FILE: &str = "notices.json";
}
impl Derived for Alerted {
    const FILE: &str = "alerted.json";
}
impl Derived for LastJump {
    const FILE: &str = "jump.json";
}

pub fn path<T: Derived>(store: &Store) -> PathBuf {
    store.path(T::FILE)
}

/// `None` if the file is missing or corrupt.
pub fn read<T: Derived>(store: &Store) -> Result<Option<T>> {
    read_derived(&path::<T>(store))
}

pub fn save<T: Derived + Serialize>(store: &Store, value: &T) -> Result<()> {
    write_json(&path::<T>(store), value, Durability::Unsynced)
}

pub fn save_synced<T: Derived + Serialize>(store: &Store, value: &T) -> Result<()> {
    write_json(&path::<T>(store), value, Durability::Synced)
}

/// The first release kept it in `memory.json`.
pub fn mail_memory(store: &Store) -> Result<MailMemory> {
    let old = || read_derived::<InOldMemory>(&path::<Memory>(store));
    read(store)?.map_or_else(|| Ok(old()?.map(Into::into).unwrap_or_default()), Ok)
}

/// Fails if a file that the monitor would write over is of a newer format.
pub fn check_formats(store: &Store) -> Result<()> {
    let faults = [
        read::<Snapshot>(store).err(),
        read::<Segment>(store).err(),
        read::<Alerted>(store).err(),
        read::<Memory>(store).err(),
        mail_memory(store).err(),
    ];
    faults.into_iter().flatten().find(|error| error.kind == Kind::TooNew).map_or(Ok(()), Err)
}
