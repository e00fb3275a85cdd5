//! Mends the state folder after the clock was set back.

use std::fs;
use std::path::Path;

use serde_json::Value;

use super::folder::Store;
use super::json::write_json;
use super::{events, mailbox};
use crate::error::{Context, Result};
use crate::model::{MailMemory, Time};
use crate::os::{Durability, Lock, file};
use crate::store::derived;

/// Changes every time that states are judged by. Left in the future, each would outrank
/// whatever happened until the clock caught up. Mail and the journal keep their dates.
pub fn redate(store: &Store, change: &dyn Fn(Time) -> Time, _: &Lock) -> Result<()> {
    // A file that cannot be read is dealt with by whoever needs it.
    let redated = |path: &Path| {
        let bytes = fs::read(path).ok()?;
        let mut value = serde_json::Deserializer::from_slice(&bytes).into_iter().next()?.ok()?;
        redate_json(&mut value, change);
        Some(value)
    };
    let mut paths = vec![store.registry_path(), derived::path::<MailMemory>(store)];
    paths.extend(["memory.json", "alerted.json"].map(|name| store.path(name)));
    for mailbox in mailbox::all(store)? {
        paths.extend(["intake", "listener"].map(|name| store.mailbox_path(mailbox, name)));
    }
    for path in paths {
        redated(&path).map_or(Ok(()), |value| write_json(&path, &value, Durability::Synced))?;
    }
    for path in events::slots(store)?.iter().map(|slot| store.events_dir().join(slot)) {
        let write = |value| file::overwrite(&path, format!("{value}\n").as_bytes());
        redated(&path).map_or(Ok(()), write).doing("write", &path)?;
    }
    Ok(())
}

/// Goes through the JSON and not the types, so that no field added later is forgotten.
fn redate_json(value: &mut Value, change: &dyn Fn(Time) -> Time) {
    const WORDS: [&str; 5] = ["text", "message", "progress", "role", "conversation"];
    match value {
        Value::Array(items) => items.iter_mut().for_each(|item| redate_json(item, change)),
        Value::Object(fields) => fields
            .iter_mut()
            .filter(|(name, _)| !WORDS.contains(&name.as_str()))
            .for_each(|(_, field)| redate_json(field, change)),
        Value::String(text) => {
            if let Ok(time) = text.parse() {
                *value = serde_json::json!(change(time));
            }
        }
        _ => {}
    }
}
