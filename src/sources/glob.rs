//! Expands a glob. The `glob` crate's own walk never ends where links lead back to a folder.

use std::collections::{BTreeMap, HashSet, VecDeque};
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use glob::Pattern;

use crate::error::{Error, Result};
use crate::os::file;

const MAX_FOLDERS: usize = 100_000;

#[derive(Default)]
pub struct Matches {
    pub files: Vec<PathBuf>,
    /// Those on the way, in which more may appear.
    pub folders: Vec<PathBuf>,
    /// Folders that could not be read.
    pub faults: BTreeMap<PathBuf, Error>,
}

/// A real path may hold brackets, and then it is meant as it stands.
pub fn is_plain(path: &Path) -> bool {
    path.exists() || !path.to_string_lossy().contains(['*', '?', '['])
}

/// As editors' and writers' temporary files are.
pub fn is_hidden(path: &Path) -> bool {
    path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."))
}

/// Follows links, but enters a folder only once for each part of the glob.
pub fn expand(glob: &Path) -> Result<Matches> {
    let start = glob.ancestors().skip(1).find(|path| is_plain(path)).unwrap_or(glob);
    let parts = glob.strip_prefix(start).unwrap_or(glob).iter().map(|part| {
        Pattern::new(&part.to_string_lossy())
            .map_err(|error| Error::in_file(glob, format!("is not a glob: {}", error.msg)))
    });
    let parts = parts.collect::<Result<Vec<_>>>()?;
    let mut found = Matches::default();
    let Some((last, parts)) = parts.split_last() else { return Ok(found) };
    let mut dirs = Vec::from_iter(Path::new(".").join(start).is_dir().then(|| start.to_owned()));
    for part in parts {
        dirs = found.descend(dirs, part).ok_or_else(|| {
            Error::in_file(glob, "matches more than the limit of 100,000 folders")
        })?;
        found.folders.extend(dirs.iter().filter(|dir| is_shown(dir, part)).cloned());
    }
    for dir in dirs {
        let paths = found.matching(&dir, last).into_iter();
        found.files.extend(paths.filter(|path| is_shown(path, last) && !path.is_dir()));
    }
    found.files.sort_unstable();
    Ok(found)
}

impl Matches {
    /// The folders that one part of a glob leads to from these. `None` if there are too many.
    fn descend(&mut self, from: Vec<PathBuf>, part: &Pattern) -> Option<Vec<PathBuf>> {
        let (mut dirs, mut seen) = (Vec::new(), HashSet::new());
        let mut is_new = |path: &PathBuf| {
            fs::metadata(Path::new(".").join(path))
                .is_ok_and(|meta| meta.is_dir() && seen.insert((meta.dev(), meta.ino())))
        };
        let mut pending = VecDeque::from(from);
        let is_any_depth = part.as_str() == "**";
        if is_any_depth {
            pending.retain(&mut is_new);
            dirs.extend(pending.clone());
        }
        while let Some(dir) = pending.pop_front() {
            let mut paths = self.matching(&dir, part);
            // A folder's name can be an agent's, so its own goes before that of a link to it.
            paths.sort_by_cached_key(|path| (path.is_symlink(), path.clone()));
            paths.retain(&mut is_new);
            pending.extend(paths.iter().filter(|_| is_any_depth).cloned());
            dirs.append(&mut paths);
            (dirs.len() <= MAX_FOLDERS).then_some(())?;
        }
        Some(dirs)
    }

    fn matching(&mut self, dir: &Path, part: &Pattern) -> Vec<PathBuf> {
        if Pattern::escape(part.as_str()) == part.as_str() {
            let path = dir.join(part.as_str());
            return Vec::from_iter(path.symlink_metadata().is_ok().then_some(path));
        }
        let names = file::raw_names(if dir == "" { Path::new(".") } else { dir });
        let names = names.map_err(|fault| self.faults.insert(dir.into(), fault));
        let names = names.unwrap_or_default().into_iter();
        names.filter(|name| part.matches(&name.to_string_lossy())).map(|n| dir.join(n)).collect()
    }
}

fn is_shown(path: &Path, part: &Pattern) -> bool {
    part.as_str().starts_with('.') || !is_hidden(path)
}
