//! What `setup` did to each file, kept so that `uninstall` can give back the very same bytes.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::binary::Binary;
use crate::error::{Error, Result};
use crate::model::{Version, id};
use crate::os::{Durability, Links, file};
use crate::store::Store;

const FOLDER: &str = "setup";

/// What a file is to belfry.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Role {
    /// For this kind of agent.
    Hooks(String),
    TmuxConf,
    /// An agent's second settings file, as `KIND-config`.
    #[serde(untagged)]
    Config(String),
}

impl Role {
    pub fn config_of(kind: &str) -> Self {
        Self::Config(format!("{kind}-config"))
    }

    pub fn kind(&self) -> &str {
        match self {
            Self::Hooks(kind) => kind,
            Self::Config(name) => name.trim_end_matches("-config"),
            Self::TmuxConf => "",
        }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Receipt {
    pub version: Version,
    pub path: PathBuf,
    pub role: Role,
    pub binary: Binary,
    /// The file without anything of belfry's. `None` if there was no file.
    pub before: Option<String>,
    pub after: String,
    /// The folders that were made for it, innermost first.
    pub made: Vec<PathBuf>,
}

impl Receipt {
    /// Those that can be read. Without its receipt a file is still cleaned, entry by entry.
    pub fn all(store: &Store) -> Result<Vec<Self>> {
        let folder = store.path(FOLDER);
        let read = |name: String| {
            let (bytes, _) = file::read(&folder.join(name), Links::Follow).ok()??;
            serde_json::from_slice(&bytes).ok()
        };
        Ok(file::names(&folder)?.into_iter().filter_map(read).collect())
    }

    pub fn text_before(&self) -> &str {
        self.before.as_deref().unwrap_or_default()
    }

    pub fn save(&self, store: &Store) -> Result<()> {
        let bytes = serde_json::to_vec(self).map_err(|cause| Error::in_file(&self.path, cause))?;
        file::replace(&place(store, &self.path), &bytes, Durability::Synced)
    }

    pub fn discard(store: &Store, path: &Path) -> Result<()> {
        file::remove(&place(store, path))
    }
}

fn place(store: &Store, path: &Path) -> PathBuf {
    store.path(FOLDER).join(format!("{}.json", id::digest(&path.to_string_lossy())))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_receipt_of_format_1_is_read() {
        let root = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/format-1");
        let receipts = Receipt::all(&Store::at(root.into()).unwrap()).unwrap();
        assert_eq!(serde_json::from_str::<Role>(r#""codex-config""#).unwrap().kind(), "codex");
        assert_eq!(receipts[0].text_before(), "{\"theme\": \"dark\"}\n");
    }
}
