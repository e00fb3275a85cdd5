//! What the monitor's threads tell its loop.

use std::path::PathBuf;

use crate::error::{Error, Result};
use crate::fleet::Response;
use crate::model::{AgentId, ProcessId};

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
}
