//! What the fold is given, and what each of its rules concludes.

use std::time::Duration;

use crate::model::evidence::{Evidence, newest};
use crate::model::state::{Basis, Reason, State};
use crate::model::time::Time;

/// An agent draws, or writes down, what a hook announced within this time.
pub const DRAW_LAG: Duration = Duration::from_millis(900);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Life {
    Alive,
    Gone(Time),
    /// No process is known: the agent has no pane.
    Unseen,
}

#[derive(Clone, Copy, Debug)]
pub struct Facts<'a> {
    pub life: Life,
    pub evidence: &'a [Evidence],
    /// When its pane last printed.
    pub output: Option<Time>,
    /// When its pane last rang.
    pub rang: Option<Time>,
    /// When its transcript last grew.
    pub grew: Option<Time>,
    /// For an agent whose screen can be read.
    pub screen: Option<LastCapture>,
    /// When it was last given work, which the evidence of a new conversation no longer says.
    pub prompted: Option<Time>,
    /// When it was last seen waiting for a person.
    pub waited: Option<Time>,
}

/// The last look at a screen.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct LastCapture {
    /// The screen last changed no earlier than this.
    pub drawn: Time,
    /// And no later than this.
    pub drawn_by: Time,
    pub captured: Time,
    pub draft: bool,
    /// This agent shows its work whatever else is on its screen.
    pub is_frank: bool,
}

/// A state and the evidence that it rests on.
#[derive(Clone, Debug, PartialEq)]
pub struct Assessment {
    pub state: State,
    pub reason: Option<Reason>,
    pub basis: Basis,
    /// When that evidence came to hold. `None` without any.
    pub at: Option<Time>,
    pub message: Option<String>,
}

impl<'a> Facts<'a> {
    pub(super) fn last_prompt(self) -> Option<Time> {
        newest(self.evidence, Evidence::is_prompt).map(|item| item.at).max(self.prompted)
    }

    /// What the agent's own status file says now.
    pub(super) fn own_file(self) -> Option<&'a Evidence> {
        newest(self.evidence, |item| item.basis == Basis::AgentFile && item.is_about_turn())
    }

    /// Whether the screen was captured late enough to show an event.
    pub(super) fn has_drawn(self, event: Time) -> bool {
        self.screen.is_some_and(|screen| screen.captured >= event + DRAW_LAG)
    }
}

impl Assessment {
    pub fn new(state: State, basis: Basis, at: Option<Time>) -> Self {
        Self { state, reason: None, basis, at, message: None }
    }

    pub(super) fn of(item: &Evidence) -> Self {
        let (reason, message) = (item.reason, item.text.clone());
        Self { reason, message, ..Self::new(item.state(), item.basis, Some(item.at)) }
    }
}
