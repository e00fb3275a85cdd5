//! Reads and writes belfry's own JSON files, refusing those of a later format.

use std::fs;
use std::path::Path;

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::error::{Context, Error, Kind, Result};
use crate::model::version::NEWER;
use crate::os::{Durability, file};

pub fn read_json<T: DeserializeOwned>(path: &Path) -> Result<Option<T>> {
    let Some(bytes) = file::if_present(fs::read(path)).doing("read", path)? else {
        return Ok(None);
    };
    parse_json(path, &bytes).map(Some)
}

/// For a file that the next look makes again, so that a corrupt one is as good as none.
pub fn read_derived<T: DeserializeOwned>(path: &Path) -> Result<Option<T>> {
    read_json(path).or_else(|error| if error.kind == Kind::Corrupt { Ok(None) } else { Err(error) })
}

pub fn parse_json<T: DeserializeOwned>(path: &Path, bytes: &[u8]) -> Result<T> {
    // Checking all of it at once is quicker than checking each string.
    let text = str::from_utf8(bytes).map_err(|cause| Error::in_file(path, cause))?;
    serde_json::from_str(text).map_err(|cause| match Error::in_file(path, cause) {
        error if error.message.contains(NEWER) => {
            Error { kind: Kind::TooNew, ..error }.hint("upgrade belfry")
        }
        error => error,
    })
}

pub fn write_json(path: &Path, value: &impl Serialize, durability: Durability) -> Result<()> {
    file::replace_with(path, durability, |out| Ok(serde_json::to_writer(out, value)?))
}
