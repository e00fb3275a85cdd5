//! Where `spawn` started an agent, and what it made for it.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::time::Time;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Start {
    pub folder: PathBuf,
    /// `None` where there was no commit.
    pub base: Option<Base>,
    /// The branch that `--worktree` was for.
    pub branch: Option<String>,
    pub made: Option<NewWorktree>,
}

/// Where work began. The changes are those that neither of the two has.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Base {
    pub commit: String,
    /// The full name of the branch or tag that it was taken from.
    pub name: Option<String>,
}

impl Base {
    pub fn at(commit: String) -> Self {
        Self { commit, name: None }
    }
}

/// A worktree that `spawn` made.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct NewWorktree {
    /// Where its branch began, if that was made too.
    pub new_branch: Option<String>,
    /// The files that were copied in. One that has not changed since `ready` is nobody's work.
    pub copied: Vec<PathBuf>,
    pub ready: Time,
}
