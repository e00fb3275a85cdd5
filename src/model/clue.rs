//! One piece of evidence about an agent, in the same shape whatever its source.

use serde::{Deserialize, Serialize};

use super::declaration::Declaration;
use super::state::{Basis, Reason, State};
use super::time::Time;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Says {
    /// The agent named its own state.
    Declared(State),
    /// It was given new work.
    Prompted,
    /// It is between turns.
    Resting,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Clue {
    pub at: Time,
    pub basis: Basis,
    pub says: Says,
    pub reason: Option<Reason>,
    pub text: Option<String>,
}

impl Clue {
    pub fn new(at: Time, basis: Basis, says: Says) -> Self {
        Self { at, basis, says, reason: None, text: None }
    }
}

impl From<&Declaration> for Clue {
    fn from(declared: &Declaration) -> Self {
        Self {
            reason: declared.reason,
            text: declared.message.clone(),
            ..Self::new(declared.at, declared.basis, Says::Declared(declared.state))
        }
    }
}

/// Of clues with the same time, the later one in the list wins.
pub fn newest(clues: &[Clue], wanted: impl Fn(&Clue) -> bool) -> Option<&Clue> {
    clues.iter().filter(|clue| wanted(clue)).max_by_key(|clue| clue.at)
}
