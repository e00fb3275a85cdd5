//! Other processes: who they are, and whether they still run.

#[cfg_attr(target_os = "macos", path = "macos.rs")]
#[cfg_attr(not(target_os = "macos"), path = "linux.rs")]
mod native;

use rustix::process::Pid;

pub use self::native::started;
use crate::error::{Error, Result};
use crate::model::id::ProcessId;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Process {
    pub id: ProcessId,
    pub parent: u32,
    /// The process group that has its terminal.
    pub foreground: Option<u32>,
}

impl Process {
    /// `None` once it has ended, even if its parent has yet to notice.
    pub fn read(pid: u32) -> Option<Self> {
        native::read(pid)
    }

    pub fn current() -> Option<Self> {
        Self::read(std::process::id())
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

pub fn own_id() -> Result<ProcessId> {
    let own = Process::current().map(|process| process.id);
    own.ok_or_else(|| Error::failed("cannot read this process's own details; is /proc mounted?"))
}

pub fn is_alive(id: ProcessId) -> bool {
    Process::read(id.pid).is_some_and(|process| process.id == id)
}

/// A far cheaper test than [`is_alive`], which a reused pid can fool.
pub fn pid_exists(pid: u32) -> bool {
    let pid = i32::try_from(pid).ok().and_then(Pid::from_raw);
    pid.is_some_and(|pid| rustix::process::test_kill_process(pid) != Err(rustix::io::Errno::SRCH))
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
