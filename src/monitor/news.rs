//! What the monitor's threads tell its loop.

use std::path::PathBuf;
use std::sync::mpsc::Sender;

use crate::error::{Error, Result};
use crate::fleet::Response;
use crate::hosts::near::Report;
use crate::model::{AgentId, HostName, ProcessId};

pub enum News {
    Doorbell,
    /// A hook has written this slot.
    Event(String),
    Folder(PathBuf),
    /// An agent CLI has written its own status file.
    AgentFile,
    /// The kernel has dropped events.
    Overflow,
    /// The watcher has failed, or a watched folder has gone.
    Anything,
    /// The command that wakes this agent has returned.
    Woken(AgentId, Option<Error>),
    Answered(ProcessId, Box<Result<Response>>),
    /// The link waits until the sender in this is dropped.
    Host(HostName, Report, Sender<()>),
}
