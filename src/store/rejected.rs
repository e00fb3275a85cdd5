//! Files that could not be used. They are kept, with the cause beside them, rather than deleted.

use std::fs;
use std::path::Path;

use super::folder::Store;
use crate::error::{Context, Error, Result};
use crate::model::{MessageId, Time, text};
use crate::os::{Durability, file};

const CAUSE: &str = ".why";

/// More would bury the table that they are printed under.
const MOST_WARNINGS: usize = 20;

pub fn reject(store: &Store, path: &Path, cause: &Error, now: Time) -> Result<()> {
    let id = MessageId::fresh(now);
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let kept = store.path(&format!("rejected/{id}-{}", text::prefix(&name, 200)));
    if let Err(error) = file::rename(path, &kept) {
        // Another file system, perhaps. Only what is small and plain is copied across.
        let Ok(Some((bytes, _))) = file::read(path, file::Links::Refuse) else {
            return Err(error);
        };
        file::replace(&kept, &bytes, Durability::Synced)?;
        fs::remove_file(path)
            .or_else(|e| fs::remove_file(&kept).and(Err(e)))
            .doing("move", path)?;
    }
    let warning = format!("{cause}; moved to {}", kept.display());
    file::replace(
        &store.path(&format!("rejected/{id}{CAUSE}")),
        warning.as_bytes(),
        Durability::Unsynced,
    )
}

/// The causes of the latest rejections.
pub fn rejections(store: &Store, since: Time) -> Result<Vec<Error>> {
    let dir = store.path("rejected");
    let recent = |name: &String| {
        let id = name.strip_suffix(CAUSE).and_then(|id| id.parse::<MessageId>().ok());
        id.is_some_and(|id| id.time() >= since)
    };
    let names = file::names(&dir)?.into_iter().rev().filter(recent).take(MOST_WARNINGS);
    Ok(names
        .filter_map(|name| fs::read_to_string(dir.join(name)).ok())
        .map(Error::failed)
        .collect())
}
