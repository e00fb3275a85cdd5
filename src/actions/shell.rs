//! Tells whether a pane holds more than a shell at its prompt.

use crate::agents::process::is_interactive_shell;
use crate::os::process::{self, Process, Tree};

/// A pane's first process, if that is a shell for a person.
pub(super) fn interactive(pid: u32) -> Option<Process> {
    Process::read(pid).filter(|_| is_interactive_shell(&process::arguments(pid)))
}

/// What a shell has started on its terminal. A prompt's helpers run on another, or on none.
pub(super) fn jobs(shell: &Process) -> Vec<Process> {
    let is_job = |own: &Process| own.parent == shell.id.pid && own.terminal == shell.terminal;
    Tree::default().family(shell.id.pid).filter(is_job).collect()
}

pub(super) fn is_idle(pid: u32) -> bool {
    interactive(pid).is_some_and(|shell| shell.is_in_foreground() && jobs(&shell).is_empty())
}
