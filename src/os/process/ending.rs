//! Ends a program that runs in a terminal.

use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process};

use super::{Process, Tree, is_alive};
use crate::error::Result;
use crate::model::ProcessId;
use crate::os::poll;

/// Time to save a conversation and run its last hooks.
const PATIENCE: Duration = Duration::from_secs(5);

/// Ends a process and what it has started on its terminal, by force if asking does not do it. A
/// daemon that it started has left the terminal, and may serve other panes.
pub fn end(id: ProcessId) -> Result<()> {
    let Some(top) = Process::read(id.pid).filter(|process| process.id == id) else { return Ok(()) };
    let is_its = |own: &Process| own.terminal == top.terminal && own.id.pid != std::process::id();
    let family: Vec<_> = Tree::default().family(id.pid).filter(is_its).collect();
    // A shell at its prompt ignores SIGTERM.
    let ask = if top.is_shell() { Signal::HUP } else { Signal::TERM };
    for signals in [&[ask, Signal::CONT][..], &[Signal::KILL]] {
        for process in family.iter().filter(|process| is_alive(process.id)) {
            // One that cannot be signalled outlasts the wait.
            signals.iter().for_each(|&signal| drop(send(process.id, signal)));
        }
        if poll::until(PATIENCE, || !family.iter().any(|process| is_alive(process.id))) {
            return Ok(());
        }
    }
    Err(failed!("process {} does not end", id.pid).hint("it may belong to another user"))
}

pub fn send(id: ProcessId, signal: Signal) -> std::io::Result<()> {
    let pid = i32::try_from(id.pid).ok().and_then(Pid::from_raw);
    Ok(pid.map_or(Ok(()), |pid| kill_process(pid, signal))?)
}
