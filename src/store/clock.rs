//! Mends the state folder after the clock was set back.

use std::fs;
use std::path::Path;

use serde_json::Value;

use super::{Store, write_json};
use crate::error::{Context, Result};
use crate::model::time::Time;
use crate::os::file::{self, Durability};
use crate::os::lock::Lock;

impl Store {
    /// Changes every time that states are judged by. Left in the future, each would outrank
    /// whatever happened until the clock caught up. Mail and the journal keep their dates.
    pub fn redate(&self, change: &dyn Fn(Time) -> Time, _: &Lock) -> Result<()> {
        // A file that cannot be read is dealt with by whoever needs it.
        let redated = |path: &Path| {
            let bytes = fs::read(path).ok()?;
            let mut value =
                serde_json::Deserializer::from_slice(&bytes).into_iter().next()?.ok()?;
            redate(&mut value, change);
            Some(value)
        };
        let mut paths = vec![self.registry_path()];
        paths.extend(["memory.json", "alerted.json"].map(|name| self.path(name)));
        for mailbox in self.mailboxes()? {
            paths.extend(["intake", "listener"].map(|name| self.mailbox_path(mailbox, name)));
        }
        for path in paths {
            redated(&path).map_or(Ok(()), |value| write_json(&path, &value, Durability::Synced))?;
        }
        for path in self.slots()?.iter().map(|slot| self.events_dir().join(slot)) {
            let write = |value| file::overwrite(&path, format!("{value}\n").as_bytes());
            redated(&path).map_or(Ok(()), write).doing("write", &path)?;
        }
        Ok(())
    }
}

/// Goes through the JSON and not the types, so that no field added later is forgotten.
fn redate(value: &mut Value, change: &dyn Fn(Time) -> Time) {
    const WORDS: [&str; 5] = ["text", "message", "progress", "role", "conversation"];
    match value {
        Value::Array(items) => items.iter_mut().for_each(|item| redate(item, change)),
        Value::Object(fields) => fields
            .iter_mut()
            .filter(|(name, _)| !WORDS.contains(&name.as_str()))
            .for_each(|(_, field)| redate(field, change)),
        Value::String(text) => {
            if let Ok(time) = text.parse() {
                *value = serde_json::json!(change(time));
            }
        }
        _ => {}
    }
}
