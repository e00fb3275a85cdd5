//! Where status files are, and which agent a path names.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::str::FromStr;

pub const RUNTIME: &str = "runtime";
pub const OWN_FILES: &str = "agent_status";
pub const WORKSPACES: &str = "agent_workspaces";
pub const NOTES: &str = "research_notes";
pub const RESEARCH: &str = "RESEARCH";
pub const WORKSPACE_FILE: &str = "status.json";
pub const TEAM_FILE: &str = "agent_status.json";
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

pub fn without_suffix<'a>(name: &'a str, suffix: &str) -> Option<&'a str> {
    let (stem, end) = name.split_at_checked(name.len().checked_sub(suffix.len())?)?;
    end.eq_ignore_ascii_case(suffix).then_some(stem)
}
