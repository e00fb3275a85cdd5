//! Where status files are, which folders hear of new ones, and which agent a path names.

use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};
use std::str::FromStr;

use crate::error::{Context, Error};
use crate::os::file;

const RUNTIME: &str = "runtime";
const OWN_FILES: &str = "agent_status";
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
    /// A folder that the user named: a project, or any of the folders of its layouts.
    Given(PathBuf),
}

impl Place {
    /// The place through which a file at this absolute path is read.
    pub fn of_file(path: &Path) -> Self {
        match project_of(path) {
            Some(root) => Self::Project(root.into()),
            None => Self::Pattern(path.to_string_lossy().into_owned()),
        }
    }

    pub fn project(&self) -> Option<&Path> {
        if let Self::Project(root) = self { Some(root) } else { None }
    }
}

/// A line of research, which has a folder of its own.
#[derive(Clone, Debug)]
pub struct Topic(String);

impl Topic {
    /// Relative to the project.
    pub fn folder(&self) -> PathBuf {
        Path::new(RESEARCH).join(&self.0)
    }
}

impl FromStr for Topic {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let name = text.trim_end_matches('/');
        let is_name = Path::new(name).file_name() == Some(name.as_ref());
        is_name.then(|| Self(name.into())).ok_or(format!("a topic is one folder in {RESEARCH}/"))
    }
}

/// Where a status file's ids are unique: in its topic's folder, its project, or only in itself.
pub fn team_of(path: &Path) -> PathBuf {
    let path = path.canonicalize().unwrap_or_else(|_| path.into());
    let Some(root) = project_of(&path) else { return path };
    let topic = path.ancestors().find(|dir| dir.parent() == Some(&root.join(RESEARCH)));
    topic.unwrap_or(root).into()
}

/// The project in which a path is one of the three layouts.
fn project_of(path: &Path) -> Option<&Path> {
    let names: Vec<_> = path.iter().map(|name| name.to_str().unwrap_or_default()).collect();
    let depth = match names[..] {
        [.., RUNTIME, OWN_FILES, name] if name.ends_with(OWN_FILE_SUFFIX) => 3,
        [.., WORKSPACES, _, WORKSPACE_FILE] | [.., RESEARCH, _, TEAM_FILE] => 3,
        [.., RESEARCH, _, NOTES, TEAM_FILE] => 4,
        [.., NOTES, TEAM_FILE] => 2,
        _ => return None,
    };
    path.ancestors().nth(depth)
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
