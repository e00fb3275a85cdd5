//! What an agent has said about itself, in a status file, a signal or a tracker.

use serde::{Deserialize, Serialize};

use super::state::{Basis, Reason, State};
use super::time::Time;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Declaration {
    pub state: State,
    pub reason: Option<Reason>,
    pub at: Time,
    pub basis: Basis,
    /// The status as its writer spelled it.
    pub word: Option<String>,
    pub message: Option<String>,
    pub progress: Option<String>,
    pub role: Option<String>,
    pub findings: Option<u64>,
    pub quality: Option<f64>,
}

impl Declaration {
    pub fn new(state: State, reason: Option<Reason>, at: Time, basis: Basis) -> Self {
        Self {
            state,
            reason,
            at,
            basis,
            word: None,
            message: None,
            progress: None,
            role: None,
            findings: None,
            quality: None,
        }
    }
}

/// The last comment on a beads issue that names a phase.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Phase {
    pub issue: String,
    /// How many such comments the issue has.
    pub count: usize,
    pub declared: Declaration,
}

impl Phase {
    /// Whether this is a later comment. An export can go back in time, as with `git stash`.
    pub fn follows(&self, known: &Self) -> bool {
        let (new, old) = (&self.declared, &known.declared);
        let differs = (&new.word, &new.message) != (&old.word, &old.message);
        self.count > known.count || differs && new.at >= old.at
    }
}
