//! Lists the status files in a place, and the folders in which new ones can appear.

use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};

use super::place::{
    NOTES, OWN_FILE_SUFFIX, OWN_FILES, Place, RESEARCH, RUNTIME, TEAM_FILE, WORKSPACE_FILE,
    WORKSPACES, without_suffix,
};
use crate::error::Error;
use crate::os::file;
use crate::sources::glob::{self, Matches};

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
        if glob::is_plain(path) {
            self.files.push((path.to_owned(), Origin::Named));
        } else {
            let found = glob::expand(path).map_err(|fault| self.faults.push(fault));
            let Matches { files, folders, faults } = found.unwrap_or_default();
            self.files.extend(files.into_iter().map(|path| (path, Origin::Found)));
            self.folders.extend(folders);
            self.faults.extend(faults.into_values());
        }
        let mut above = path.ancestors().skip(1).filter(|dir| glob::is_plain(dir));
        above.find(|dir| self.enter(if *dir == "" { Path::new(".") } else { dir }));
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
        names.into_iter().filter(|name| !glob::is_hidden(name.as_ref()))
    }
}
