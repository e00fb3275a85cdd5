//! Other processes: who they are, and whether they still run.

mod ending;
pub mod namespace;
#[cfg_attr(target_os = "macos", path = "macos.rs")]
#[cfg_attr(not(target_os = "macos"), path = "linux.rs")]
mod native;
#[cfg(any(target_os = "macos", test))]
mod procargs;
mod tree;

use std::collections::BTreeMap;

use rustix::process::Pid;

use crate::error::Result;
use crate::model::{AgentProcess, ProcessId};

pub use self::ending::{end, send};
pub use self::native::{arguments, executable, folder, started};
pub use self::tree::Tree;

pub const SHELLS: [&str; 13] = [
    "sh", "bash", "dash", "ash", "zsh", "ksh", "mksh", "fish", "csh", "tcsh", "nu", "pwsh", "xonsh",
];

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Process {
    pub id: ProcessId,
    pub parent: u32,
    /// The start of its program's name.
    pub name: String,
    pub group: u32,
    pub stopped: bool,
    /// The process group that has its terminal.
    pub foreground: Option<u32>,
    /// The number of that terminal's device.
    pub terminal: Option<u32>,
}

/// What a process has open. One that will not say may have anything.
#[derive(Clone, Copy, Debug)]
pub struct Files {
    /// Its standard input is a terminal.
    pub reads_terminal: bool,
    /// A socket, or a terminal other than its own.
    pub has_outlet: bool,
}

impl Files {
    const UNKNOWN: Self = Self { reads_terminal: true, has_outlet: true };
}

impl Process {
    /// `None` once it has ended, even if its parent has yet to notice.
    pub fn read(pid: u32) -> Option<Self> {
        native::read(pid)
    }

    pub fn current() -> Option<Self> {
        Self::read(std::process::id())
    }

    /// Whether what is typed at its terminal reaches it.
    pub fn is_in_foreground(&self) -> bool {
        self.foreground == Some(self.group) && !self.stopped
    }

    pub fn files(&self) -> Files {
        native::files(self).unwrap_or(Files::UNKNOWN)
    }

    pub fn is_shell(&self) -> bool {
        SHELLS.contains(&self.name.as_str())
    }

    /// The working folder of whatever has its terminal, which is what tmux reports for a pane.
    pub fn foreground_folder(&self) -> Option<std::path::PathBuf> {
        native::folder(Self::read(self.id.pid)?.foreground?)
    }

    /// Its parent, that one's parent, and so on.
    pub fn ancestors(&self) -> impl Iterator<Item = Self> + use<> {
        let parent = |child: &Self| Self::read(child.parent).filter(|_| child.parent > 1);
        std::iter::successors(parent(self), parent).take(64)
    }
}

/// The variables that a process was started with. Another user's process shows none.
pub fn environment(pid: u32) -> BTreeMap<String, String> {
    let split =
        |entry: &str| entry.split_once('=').map(|(name, value)| (name.into(), value.into()));
    native::environment(pid).iter().filter_map(|entry| split(entry)).collect()
}

/// Those of them that have one of these names, and a value.
pub fn variables(pid: u32, names: &[&str]) -> BTreeMap<String, String> {
    let wanted = |entry: String| {
        let (name, value) = entry.split_once('=')?;
        (names.contains(&name) && !value.is_empty()).then(|| (name.into(), value.into()))
    };
    native::environment(pid).into_iter().filter_map(wanted).collect()
}

/// A running process as an agent of this kind.
pub fn as_agent(kind: &str, process: ProcessId) -> AgentProcess {
    AgentProcess {
        kind: kind.into(),
        process,
        started: started(process),
        conversation: None,
        behind: None,
    }
}

pub fn own_id() -> Result<ProcessId> {
    let own = Process::current().map(|process| process.id);
    own.ok_or_else(|| failed!("cannot read this process's own details; is /proc mounted?"))
}

pub fn is_alive(id: ProcessId) -> bool {
    Process::read(id.pid).is_some_and(|process| process.id == id)
}

/// A far cheaper test than [`is_alive`], which a reused pid can fool.
pub fn pid_exists(pid: u32) -> bool {
    let pid = i32::try_from(pid).ok().and_then(Pid::from_raw);
    pid.is_some_and(|pid| rustix::process::test_kill_process(pid) != Err(rustix::io::Errno::SRCH))
}

/// Strings that each end in a zero byte.
fn split_at_zeroes(bytes: &[u8]) -> impl Iterator<Item = String> {
    let strings = bytes.split(|&byte| byte == 0).filter(|string| !string.is_empty());
    strings.map(|string| String::from_utf8_lossy(string).into_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_process_is_known_by_pid_and_start_until_it_ends() {
        let before = crate::os::now() - std::time::Duration::from_secs(1);
        let mut child = std::process::Command::new("sleep").arg("600").spawn().unwrap();
        let process = Process::read(child.id()).unwrap();
        assert!(is_alive(process.id));
        assert!(!is_alive(ProcessId { start: process.id.start + 1, ..process.id }));
        assert!((before..=crate::os::now()).contains(&started(process.id)));
        assert_eq!(process.ancestors().next().unwrap().id.pid, std::process::id());
        child.kill().unwrap();
        child.wait().unwrap();
        assert!(!is_alive(process.id));
    }
}
