//! Processes that a test caused but is not the parent of, such as servers and the monitor.

use std::fs;
use std::path::Path;
use std::process::Command;

use rustix::io::Errno;
use rustix::process::{Pid, Signal, kill_process, kill_process_group};

use super::wait::eventually;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Process(Pid);

impl Process {
    /// Reads a process id, as a program printed it.
    pub fn parse(text: &str) -> Option<Self> {
        text.trim().parse().ok().filter(|&id| id > 1).and_then(Pid::from_raw).map(Self)
    }

    pub fn number(self) -> i32 {
        self.0.as_raw_nonzero().get()
    }

    pub fn is_alive(self) -> bool {
        self.program().is_some()
    }

    /// Tells a process from a stranger that was given its id after it ended.
    pub fn runs(self, program: &str) -> bool {
        self.program().is_some_and(|name| name.contains(program))
    }

    /// Its children, theirs, and so on.
    #[cfg(target_os = "linux")]
    pub fn descendants(self) -> Vec<Self> {
        let id = self.number();
        let children =
            fs::read_to_string(format!("/proc/{id}/task/{id}/children")).unwrap_or_default();
        let line = |child: Self| [child].into_iter().chain(child.descendants());
        children.split_whitespace().filter_map(Self::parse).flat_map(line).collect()
    }

    pub fn signal(self, signal: Signal) {
        unless_gone(kill_process(self.0, signal));
    }

    /// `kill -9`, and waits until it has ended.
    #[track_caller]
    pub fn kill(self) {
        self.signal(Signal::KILL);
        self.await_exit();
    }

    #[track_caller]
    pub fn await_exit(self) {
        eventually(&format!("{self:?} to end"), || self.program(), Option::is_none);
    }

    pub fn signal_group(self, signal: Signal) {
        unless_gone(kill_process_group(self.0, signal));
    }

    /// A zombie has none: in a container, nobody may ever reap it.
    fn program(self) -> Option<String> {
        let id = self.0.as_raw_nonzero().to_string();
        let (state, name) = if cfg!(target_os = "linux") {
            let stat = fs::read_to_string(Path::new("/proc").join(id).join("stat")).ok()?;
            let (name, state) = stat.split_once('(')?.1.rsplit_once(") ")?;
            (state.to_owned(), name.to_owned())
        } else {
            let ps = Command::new("ps").args(["-o", "stat=,comm=", "-p", &id]).output().unwrap();
            let line = String::from_utf8_lossy(&ps.stdout);
            let (state, name) = line.trim().split_once(' ')?;
            (state.to_owned(), name.to_owned())
        };
        (!state.starts_with(['Z', 'X'])).then_some(name)
    }
}

fn unless_gone(sent: Result<(), Errno>) {
    // macOS answers EPERM for a group that holds only zombies.
    assert!(matches!(sent, Ok(()) | Err(Errno::SRCH | Errno::PERM)), "cannot signal: {sent:?}");
}
