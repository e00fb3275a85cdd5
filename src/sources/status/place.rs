//! Where status files are, which folders hear of new ones, and which agent a path names.

use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};

use crate::error::{Context, Error};
use crate::os::file;

const RUNTIME: &str = "runtime";
const WORKSPACES: &str = "agent_workspaces";
const NOTES: &str = "research_notes";
const RESEARCH: &str = "RESEARCH";
const WORKSPACE_FILE: &str = "status.json";
const TEAM_FILE: &str = "agent_status.json";
pub const OWN_FILE_SUFFIX: &str = ".status.json";

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Place {
    /// The three layouts inside a project.
    Project(PathBuf),
    /// Every `*.json` directly in a folder.
    Folder(PathBuf),
    /// A file or a glob.
    Pattern(String),
}

/// Whether a change to this name, directly inside a project's root, could matter.
pub fn matters_in_root(file_name: &OsStr) -> bool {
    [RUNTIME, WORKSPACES, NOTES, RESEARCH, ".beads"]
        .iter()
        .any(|name| file_name.eq_ignore_ascii_case(name))
}

/// The id that a path suggests, and whether the path is that of one agent's own file.
pub fn id_in_path(path: &Path) -> (String, bool) {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let folder = || {
        let path = std::path::absolute(path).unwrap_or_else(|_| path.to_owned());
        let mut folders = path.ancestors().skip(1).filter_map(Path::file_name);
        folders.find(|name| *name != NOTES).unwrap_or_default().to_string_lossy().into_owned()
    };
    if let Some(stem) = without_suffix(&name, OWN_FILE_SUFFIX) {
        // `agent-builder` is the file of `builder`, but `agent-7` is that of `agent-7`.
        let id = stem.strip_prefix("agent-").filter(|id| id.starts_with(char::is_alphabetic));
        (id.unwrap_or(stem).to_owned(), true)
    } else if name.eq_ignore_ascii_case(WORKSPACE_FILE) {
        (folder(), true)
    } else if name.eq_ignore_ascii_case(TEAM_FILE) {
        (folder(), false)
    } else {
        (without_suffix(&name, ".json").unwrap_or(&name).to_owned(), false)
    }
}

fn without_suffix<'a>(name: &'a str, suffix: &str) -> Option<&'a str> {
    let (stem, end) = name.split_at_checked(name.len().checked_sub(suffix.len())?)?;
    end.eq_ignore_ascii_case(suffix).then_some(stem)
}

/// As editors' and writers' temporary files are.
fn is_hidden(path: &Path) -> bool {
    path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."))
}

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
            self.files_in(&root.join(RUNTIME).join("agent_status"), OWN_FILE_SUFFIX);
        }
        for workspace in self.folders_in(&root.join(WORKSPACES)) {
            self.files.push((workspace.join(WORKSPACE_FILE), Origin::Workspace));
        }
        self.team_file_in(&root.join(NOTES));
        for topic in self.folders_in(&root.join(RESEARCH)) {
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
