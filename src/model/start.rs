//! Where `spawn` started an agent, and what it made for it.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::time::Time;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Start {
    pub folder: PathBuf,
    /// The commit that its work began at, and the branch that this was taken from. Its changes are
    /// those that neither has.
    pub base: Vec<String>,
    /// The branch that `--worktree` was for.
    pub branch: Option<String>,
    pub made: Option<NewWorktree>,
}

/// A worktree that `spawn` made.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct NewWorktree {
    pub has_new_branch: bool,
    /// The files that were copied in. One that has not changed since `ready` is nobody's work.
    pub copied: Vec<PathBuf>,
    pub ready: Time,
}
