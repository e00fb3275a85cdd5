//! The only code that runs git.

pub mod diff;
pub mod worktree;

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};
use std::time::Duration;

use crate::error::Result;
use crate::model::{Base, text};
use crate::os::{child, place};

/// Checking out a large repository can take minutes.
const TIMEOUT: Duration = Duration::from_secs(30 * 60);

/// git sets these for its own hooks, where they would turn a command to another checkout.
const OF_ANOTHER_CHECKOUT: [&str; 5] =
    ["GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_OBJECT_DIRECTORY"];

/// A checkout, or a bare repository.
#[derive(Clone, Debug, PartialEq)]
pub struct Git {
    pub root: PathBuf,
}

impl Git {
    pub fn around(folder: &Path) -> Result<Self> {
        let is_bare = || folder.join("HEAD").is_file() && folder.join("objects").is_dir();
        let root = place::checkout_of(folder).or_else(|| is_bare().then_some(folder));
        let root =
            root.ok_or_else(|| failed!("{} is not in a git repository", folder.display()))?;
        Ok(Self { root: root.into() })
    }

    /// The main checkout, or the bare repository.
    pub fn main(&self) -> Self {
        Self { root: place::of(&self.root).home().into() }
    }

    /// The commit that a name stands for.
    pub fn commit(&self, name: &str) -> Result<Option<String>> {
        let name = format!("{name}^{{commit}}");
        self.ask(&["rev-parse", "--verify", "--quiet", "--end-of-options", &name])
    }

    pub fn base(&self, name: &str) -> Result<Option<Base>> {
        let Some(commit) = self.commit(name)? else { return Ok(None) };
        let ask = ["rev-parse", "--verify", "--symbolic-full-name", "--end-of-options", name];
        Ok(Some(Base { commit, name: self.ask(&ask)?.filter(|full| full.starts_with("refs/")) }))
    }

    /// Those of these names that still stand for a commit.
    fn commits<'a>(&self, names: impl IntoIterator<Item = &'a str>) -> Result<Vec<String>> {
        names.into_iter().filter_map(|name| self.commit(name).transpose()).collect()
    }

    fn command(&self, args: &[impl AsRef<OsStr>]) -> Command {
        let mut command = Command::new("git");
        // Looking must neither refresh the index nor start a daemon.
        command.arg("-C").arg(&self.root).args(["--no-optional-locks", "-c", "core.fsmonitor="]);
        for name in OF_ANOTHER_CHECKOUT {
            command.env_remove(name);
        }
        command.args(args);
        command
    }

    /// Runs a command that must work, and returns what it printed.
    fn run(&self, args: &[impl AsRef<OsStr>]) -> Result<String> {
        Ok(line(&checked(output(&mut self.command(args))?)?))
    }

    /// The same for one whose exit status 1 means no.
    fn ask(&self, args: &[impl AsRef<OsStr>]) -> Result<Option<String>> {
        let output = output(&mut self.command(args))?;
        if output.status.code() == Some(1) { Ok(None) } else { Ok(Some(line(&checked(output)?))) }
    }
}

fn output(command: &mut Command) -> Result<Output> {
    child::run(command, b"", TIMEOUT)
}

fn checked(output: Output) -> Result<Vec<u8>> {
    if output.status.success() {
        return Ok(output.stdout);
    }
    Err(failed!("git: {}", text::summary_of(&output.stderr)))
}

fn line(printed: &[u8]) -> String {
    String::from_utf8_lossy(printed).trim_end_matches('\n').into()
}
