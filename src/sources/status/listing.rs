//! Lists the status files in a place, and the folders in which new ones can appear.

use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};

use super::place::{
    NOTES, OWN_FILE_SUFFIX, OWN_FILES, Place, RESEARCH, RUNTIME, TEAM_FILE, WORKSPACE_FILE,
    WORKSPACES, without_suffix,
};
use crate::error::{Context, Error};
use crate::os::file;

/// Why a path is in a listing, which decides what its absence means.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Origin {
    Found,
    /// The user named it.
    Named,
    /// Its agent has a workspace.
    Workspace,
}

/// What a place holds now.
#[derive(Default)]
pub struct Listing {
    pub files: Vec<(PathBuf, Origin)>,
    pub folders: Vec<PathBuf>,
    pub faults: Vec<Error>,
}

impl Listing {
    pub fn of(place: &Place) -> Self {
        let mut listing = Self::default();
        match place {
            Place::Project(root) => listing.project(root),
            Place::Folder(dir) => listing.files_in(dir, ".json"),
            Place::Pattern(pattern) => listing.pattern(pattern),
            Place::Given(dir) => listing.given(dir),
        }
        listing.folders.sort_unstable();
        listing.folders.dedup();
        listing
    }

    fn project(&mut self, root: &Path) {
        if !self.enter(root) {
            return;
        }
        if self.enter(&root.join(RUNTIME)) {
            self.files_in(&root.join(RUNTIME).join(OWN_FILES), OWN_FILE_SUFFIX);
        }
        self.workspaces_in(&root.join(WORKSPACES));
        self.team_file_in(&root.join(NOTES));
        self.topics_in(&root.join(RESEARCH));
    }

    fn given(&mut self, dir: &Path) {
        self.project(dir);
        self.team_file_in(dir);
        self.files_in(dir, OWN_FILE_SUFFIX);
        let real = dir.canonicalize().unwrap_or_else(|_| dir.into());
        match real.file_name().and_then(OsStr::to_str) {
            Some(RUNTIME) => self.files_in(&dir.join(OWN_FILES), OWN_FILE_SUFFIX),
            Some(WORKSPACES) => self.workspaces_in(dir),
            Some(RESEARCH) => self.topics_in(dir),
            _ if file::folder_of(&real).ends_with(WORKSPACES) => {
                self.files.push((dir.join(WORKSPACE_FILE), Origin::Workspace));
            }
            _ => {}
        }
    }

    fn workspaces_in(&mut self, dir: &Path) {
        for workspace in self.folders_in(dir) {
            self.files.push((workspace.join(WORKSPACE_FILE), Origin::Workspace));
        }
    }

    fn topics_in(&mut self, dir: &Path) {
        for topic in self.folders_in(dir) {
            self.team_file_in(&topic);
            self.team_file_in(&topic.join(NOTES));
        }
    }

    fn pattern(&mut self, pattern: &str) {
        let path = Path::new(pattern);
        // A real path may hold brackets, and then it is meant as it stands.
        let is_plain =
            |path: &&Path| path.exists() || !path.to_string_lossy().contains(['*', '?', '[']);
        if is_plain(&path) {
            self.files.push((path.to_owned(), Origin::Named));
        } else {
            let files = self.matches(path).into_iter().filter(|path| !path.is_dir());
            self.files.extend(files.map(|path| (path, Origin::Found)));
        }
        for level in path.ancestors().skip(1) {
            if !is_plain(&level) {
                let folders = self.matches(level).into_iter().filter(|path| path.is_dir());
                self.folders.extend(folders);
            } else if self.enter(if level == "" { Path::new(".") } else { level }) {
                break;
            }
        }
        self.faults.dedup();
    }

    fn matches(&mut self, pattern: &Path) -> Vec<PathBuf> {
        let paths = match glob::glob(&pattern.to_string_lossy()) {
            Ok(paths) => paths,
            Err(error) if self.faults.is_empty() => {
                self.faults.push(Error::in_file(pattern, format!("is not a glob: {}", error.msg)));
                return Vec::new();
            }
            Err(_) => return Vec::new(),
        };
        let mut found = Vec::new();
        for path in paths {
            match path {
                Ok(path) => found.push(path),
                Err(error) => {
                    let dir = error.path().to_owned();
                    self.faults.extend(Err::<(), _>(error).doing("read", &dir).err());
                }
            }
        }
        found.retain(|path| is_hidden(pattern) || !is_hidden(path));
        found
    }

    /// Notes a folder to be watched, if it is there.
    fn enter(&mut self, dir: &Path) -> bool {
        let exists = dir.is_dir();
        self.folders.extend(exists.then(|| dir.to_owned()));
        exists
    }

    fn team_file_in(&mut self, dir: &Path) {
        let path = dir.join(TEAM_FILE);
        if self.enter(dir) && !matches!(file::if_present(fs::symlink_metadata(&path)), Ok(None)) {
            self.files.push((path, Origin::Found));
        }
    }

    fn files_in(&mut self, dir: &Path, suffix: &str) {
        let names = self.names_in(dir).filter(|name| without_suffix(name, suffix).is_some());
        self.files.extend(names.map(|name| (dir.join(name), Origin::Found)));
    }

    fn folders_in(&mut self, dir: &Path) -> Vec<PathBuf> {
        self.names_in(dir).map(|name| dir.join(name)).filter(|dir| self.enter(dir)).collect()
    }

    fn names_in(&mut self, dir: &Path) -> impl Iterator<Item = String> + use<> {
        let names = if self.enter(dir) { file::names(dir) } else { Ok(Vec::new()) };
        let names = names.map_err(|fault| self.faults.push(fault)).unwrap_or_default();
        names.into_iter().filter(|name| !is_hidden(name.as_ref()))
    }
}

/// As editors' and writers' temporary files are.
fn is_hidden(path: &Path) -> bool {
    path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."))
}
