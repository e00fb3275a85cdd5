//! One change to a file of the user's: shown as a diff, then made with a backup.

use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use similar::{ChangeTag, TextDiff};

use super::receipt::Receipt;
use crate::error::{Context, Error, Result};
use crate::os::{self, Links, file};
use crate::store::Store;

const BOM: &str = "\u{feff}";

/// `None` stands for no file.
pub struct Change {
    pub path: PathBuf,
    pub old: Option<String>,
    pub new: Option<String>,
    /// What to keep on record afterwards. `None` when uninstalling.
    pub receipt: Option<Receipt>,
    /// Folders that go with the file, if that leaves them empty.
    pub vacated: Vec<PathBuf>,
    /// What the user can paste in if belfry cannot write the file.
    pub snippet: Option<String>,
}

/// A file's text exactly as it is, byte-order mark and line ends included.
pub fn read(path: &Path) -> Result<Option<String>> {
    let text = |(bytes, _)| String::from_utf8(bytes).ok().filter(|text| !text.contains('\0'));
    let not_text = || Error::in_file(path, "is not UTF-8 text").hint("save it as UTF-8");
    file::read(path, Links::Follow)?.map(|read| text(read).ok_or_else(not_text)).transpose()
}

pub fn names_belfry(path: &Path) -> bool {
    let read = file::read(path, Links::Follow).ok().flatten();
    read.is_some_and(|(bytes, _)| String::from_utf8_lossy(&bytes).contains("belfry"))
}

/// A text's byte-order mark, if it has one, and the rest.
pub fn split_bom(text: &str) -> (&str, &str) {
    text.strip_prefix(BOM).map_or(("", text), |rest| (BOM, rest))
}

impl Change {
    pub fn diff(&self) -> String {
        let name = |text: &Option<String>| match text {
            Some(_) => self.path.to_string_lossy(),
            None => "/dev/null".into(),
        };
        self.lines().unified_diff().header(&name(&self.old), &name(&self.new)).to_string()
    }

    /// How many lines it adds, and how many it removes.
    pub fn line_counts(&self) -> [usize; 2] {
        let lines = self.lines();
        [ChangeTag::Insert, ChangeTag::Delete]
            .map(|tag| lines.iter_all_changes().filter(|line| line.tag() == tag).count())
    }

    fn lines(&self) -> TextDiff<'_, '_, '_, str> {
        let [old, new] = [&self.old, &self.new].map(|text| text.as_deref().unwrap_or_default());
        TextDiff::from_lines(old, new)
    }

    /// Fails for a read-only file, so that its diff is never offered.
    pub fn check_writable(&self) -> Result<()> {
        let read_only = fs::metadata(&self.path).is_ok_and(|meta| meta.permissions().readonly());
        if read_only {
            return Err(Error::in_file(&self.path, "is read-only")
                .hint("make it writable, or change whatever generates it"));
        }
        Ok(())
    }

    /// Makes the change, and returns where the old content was saved.
    pub fn apply(&self, store: &Store) -> Result<Option<PathBuf>> {
        // The agents rewrite their own settings, and a person may take long over the diff.
        if read(&self.path)? != self.old {
            return Err(Error::in_file(&self.path, "has changed since the diff was made")
                .hint("run the command again"));
        }
        store.prepare()?;
        let backup = self.old.as_ref().map(|old| self.back_up(store, old)).transpose()?;
        self.receipt.iter().try_for_each(|receipt| receipt.save(store))?;
        match &self.new {
            Some(new) => file::rewrite(&self.path, new.as_bytes())?,
            None => self.remove()?,
        }
        if self.receipt.is_none() {
            Receipt::discard(store, &self.path)?;
        }
        Ok(backup)
    }

    /// Backups go in the state folder: beside the file they would end up in a dotfiles repository.
    fn back_up(&self, store: &Store, old: &str) -> Result<PathBuf> {
        let [folder, name] = [file::folder_of(&self.path), &self.path].map(|path| {
            path.file_name()
                .unwrap_or_default()
                .to_string_lossy()
                .trim_start_matches('.')
                .to_owned()
        });
        let time = os::now().format("%Y%m%dT%H%M%SZ");
        let names = (1..100).map(|count| format!("{time}-{count}-{folder}-{name}"));
        file::create(&store.path("backups"), names, old.as_bytes())
    }

    fn remove(&self) -> Result<()> {
        file::remove(&file::link_target(&self.path)?)?;
        for folder in &self.vacated {
            match file::if_present(fs::remove_dir(folder)) {
                Err(error) if error.kind() == ErrorKind::DirectoryNotEmpty => break,
                removed => removed.doing("remove", folder)?,
            };
        }
        Ok(())
    }
}
