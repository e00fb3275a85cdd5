//! Reads an agent's state from its screen and title, by rules that `docs/rules.md` describes.

mod answers;
mod capture;
mod ink;
mod layout;
mod pattern;
mod rule;
#[cfg(test)]
mod tests;

use serde::Deserialize;

use self::answers::AnswerRules;
pub use self::answers::{Answers, Key};
use self::capture::Capture;
use self::layout::{Layout, Region};
use self::rule::{Conditions, Rule};
use crate::model::state::{Basis, Reason, State, words};
use crate::model::text;

words! {
    /// What typed text would meet.
    Prompt {
        /// An input box with nothing in it but a placeholder or a suggestion.
        Empty = "empty",
        Draft = "draft",
        /// No input box, or none that is known to take a message.
        None = "none",
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Reading {
    /// Working, waiting, idle or error; unknown if nothing is recognised.
    pub state: State,
    pub reason: Option<Reason>,
    pub prompt: Prompt,
    /// The visible text of a draft.
    pub draft: Option<String>,
    /// The name of the rule that decided.
    pub rule: Option<String>,
    pub basis: Basis,
    /// What a dialog asks about, or the error. It stays the same while one dialog is open.
    pub message: Option<String>,
    pub answers: Answers,
}

/// A pane's screen and title, parsed once for any number of kinds.
pub struct Pane {
    screen: Capture,
    title: Capture,
}

impl Pane {
    pub fn new(screen: &str, title: &str) -> Self {
        Self { screen: Capture::parse(screen), title: Capture::plain(title.trim()) }
    }
}

/// The `[screen]` table of a rules file.
#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Rules {
    layout: Layout,
    signs: Vec<Conditions>,
    no_prompt: Vec<Conditions>,
    answers: AnswerRules,
    rule: Vec<Rule>,
}

impl Rules {
    pub fn has_rules(&self) -> bool {
        !self.rule.is_empty()
    }

    /// Whether the pane shows something that only this kind of agent draws.
    pub fn identify(&self, pane: &Pane) -> bool {
        let screen = self.layout.without_sidebar(&pane.screen);
        let parts = self.layout.divide(screen.view(), pane.title.view());
        self.signs.iter().any(|sign| sign.hold(&parts))
    }

    pub fn read(&self, pane: &Pane) -> Reading {
        let screen = self.layout.without_sidebar(&pane.screen);
        let parts = self.layout.divide(screen.view(), pane.title.view());
        let rule = self.rule.iter().find(|rule| rule.applies(&parts));
        let state = rule.map_or(State::Unknown, |rule| rule.state);
        let reason = rule.and_then(|rule| rule.reason);
        let takes_text = !matches!(state, State::Waiting | State::Unknown)
            && !self.no_prompt.iter().any(|mode| mode.hold(&parts));
        let (prompt, draft) = match parts.text.filter(|_| takes_text) {
            Some(typed) if self.layout.is_draft(typed) => {
                (Prompt::Draft, Some(text::printable(typed.unframed().trim())))
            }
            Some(_) => (Prompt::Empty, None),
            None => (Prompt::None, None),
        };
        let options = parts.get(Region::Options).filter(|_| reason == Some(Reason::Approval));
        Reading {
            state,
            reason,
            prompt,
            draft,
            rule: rule.map(|rule| text::summary(&rule.name)),
            basis: rule.map_or(Basis::Screen, Rule::basis),
            message: rule.and_then(|rule| rule.message(&parts)),
            answers: options.map(|options| self.answers.read(options)).unwrap_or_default(),
        }
    }
}
