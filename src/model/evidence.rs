//! One piece of evidence about an agent, in the same shape whatever its source.

use serde::{Deserialize, Serialize};

use super::declaration::Declaration;
use super::dialog::{Dialog, Subject};
use super::question::Question;
use super::question::Takes;
use super::state::{Basis, Reason, State};
use super::text;
use super::time::Time;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Says {
    /// The agent named its own state.
    Declared(State),
    /// A conversation began.
    Opened,
    /// It was given new work.
    Prompted,
    Working,
    /// It has a request open for a person.
    Asking,
    /// It has no request open. This says nothing about the turn.
    Answered,
    /// Its turn came to its proper end.
    Finished,
    /// It is between turns.
    Resting,
    Failed,
    /// The conversation was ended on purpose.
    Closed,
}

#[derive(Clone, Debug, PartialEq, Hash, Serialize, Deserialize)]
pub struct Evidence {
    pub at: Time,
    pub basis: Basis,
    pub says: Says,
    pub reason: Option<Reason>,
    pub text: Option<String>,
    /// Set if it is about one of the agent's subagents.
    pub subagent: Option<String>,
    /// For a prompt: it was mail, and no person's.
    #[serde(default)]
    pub by_mail: bool,
    /// For an approval that a hook announced.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub subject: Option<Box<Subject>>,
    /// For an approval on the screen.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub dialog: Option<Box<Dialog>>,
    /// For a dialog on the screen, its labels.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub options: Vec<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub takes: Option<Takes>,
    /// For a tool that asks, what it asks.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub questions: Vec<Question>,
}

impl Evidence {
    pub fn new(at: Time, basis: Basis, says: Says) -> Self {
        Self {
            at,
            basis,
            says,
            reason: None,
            text: None,
            subagent: None,
            by_mail: false,
            subject: None,
            dialog: None,
            options: Vec::new(),
            takes: None,
            questions: Vec::new(),
        }
    }

    #[must_use]
    pub fn because(self, reason: impl Into<Option<Reason>>) -> Self {
        Self { reason: reason.into(), ..self }
    }

    #[must_use]
    pub fn saying(self, words: Option<&str>) -> Self {
        Self { text: words.map(text::summary).filter(|words| !words.is_empty()), ..self }
    }

    /// It was read off the terminal, and so may be misread or out of date.
    pub fn is_seen(&self) -> bool {
        matches!(self.basis, Basis::Title | Basis::Screen)
    }

    pub fn is_prompt(&self) -> bool {
        self.says == Says::Prompted && self.subagent.is_none()
    }

    /// A dialog that no turn has raised, such as the settings.
    pub fn is_menu(&self) -> bool {
        self.says == Says::Asking && self.reason == Some(Reason::Dialog)
    }

    /// It says whether a turn is under way, and so holds only until the next such evidence.
    pub fn is_about_turn(&self) -> bool {
        match self.says {
            Says::Declared(state) => {
                matches!(state, State::Working | State::Idle | State::Restoring)
            }
            Says::Answered | Says::Failed | Says::Closed => false,
            _ => true,
        }
    }

    /// The state that it stands for, with no request open.
    pub fn state(&self) -> State {
        match self.says {
            Says::Declared(state) => state,
            Says::Prompted | Says::Working | Says::Asking | Says::Answered => State::Working,
            Says::Opened | Says::Finished | Says::Resting | Says::Closed => State::Idle,
            Says::Failed => State::Error,
        }
    }

    pub fn is_busy(&self) -> bool {
        self.state().is_busy()
    }
}

impl From<&Declaration> for Evidence {
    fn from(declared: &Declaration) -> Self {
        Self {
            reason: declared.reason,
            text: declared.message.clone(),
            ..Self::new(declared.at, declared.basis, Says::Declared(declared.state))
        }
    }
}

/// Of evidence with the same time, the later in the list wins.
pub fn newest(evidence: &[Evidence], wanted: impl Fn(&Evidence) -> bool) -> Option<&Evidence> {
    evidence.iter().filter(|item| wanted(item)).max_by_key(|item| item.at)
}
