//! One run of one tmux server.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::id::ProcessId;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Server {
    pub socket: PathBuf,
    pub process: ProcessId,
    /// The tmux that can talk to it. Clients and servers of different versions often cannot.
    pub program: PathBuf,
}
