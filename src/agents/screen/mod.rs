//! Reads an agent's state from its screen and title, by rules that `docs/profiles.md` describes.

mod answers;
mod capture;
mod choices;
mod layout;
mod pattern;
mod rule;
mod style;
#[cfg(test)]
mod tests;
mod typed;

use serde::Deserialize;

use self::answers::AnswerRules;
pub use self::answers::{Answers, Key, Press};
use self::capture::Capture;
use self::choices::ChoiceRules;
pub use self::choices::Page;
use self::layout::{Layout, Region};
use self::rule::{Conditions, Rule};
pub use self::typed::Typed;
use crate::model::state::words;
use crate::model::{Basis, Dialog, Reason, State, text};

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
    /// What the input box holds, also in a mode where it takes no message.
    pub typed: Option<Typed>,
    /// The name of the rule that decided.
    pub rule: Option<String>,
    pub basis: Basis,
    /// What a dialog asks about, or the error. It stays the same while one dialog is open.
    pub message: Option<String>,
    pub answers: Answers,
    /// Set for any dialog.
    pub page: Option<Page>,
    /// Set for an approval.
    pub dialog: Option<Dialog>,
    /// The lines of the dialog or the input box, which a key is meant for.
    pub lines: String,
    pub shows_all_work: bool,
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

    pub fn shows(&self, word: &str) -> bool {
        [&self.screen, &self.title].iter().any(|capture| capture.view().text.contains(word))
    }
}

/// The `[screen]` table of a rules file.
#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Rules {
    layout: Layout,
    /// `signs` are tried only on a pane that shows one of these, if there are any.
    pub words: Vec<String>,
    signs: Vec<Conditions>,
    no_prompt: Vec<Conditions>,
    /// The agent always asks for pastes in brackets.
    pub brackets: bool,
    /// No draft hides its signs of work, so a screen that loses them proves that a turn is over.
    shows_all_work: bool,
    answers: AnswerRules,
    choices: ChoiceRules,
    rule: Vec<Rule>,
}

impl Rules {
    pub fn has_rules(&self) -> bool {
        !self.rule.is_empty()
    }

    /// Whether the pane shows something that only this kind of agent draws.
    pub fn has_sign(&self, pane: &Pane) -> bool {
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
        let has_keys = state != State::Waiting
            && rule.is_some_and(|rule| state != State::Unknown || rule.has_prompt);
        let takes_text = has_keys && !self.no_prompt.iter().any(|mode| mode.hold(&parts));
        let (prompt, draft) = match parts.text.filter(|_| takes_text) {
            Some(typed) if self.layout.is_draft(typed) => {
                (Prompt::Draft, Some(text::printable(typed.unframed().trim())))
            }
            Some(_) => (Prompt::Empty, None),
            None => (Prompt::None, None),
        };
        let approval = rule.filter(|_| reason == Some(Reason::Approval));
        let is_plan = rule.is_some_and(|rule| rule.name == "plan");
        let is_answerable = reason == Some(Reason::Question) || is_plan;
        let options = approval.and(parts.get(Region::Options));
        Reading {
            state,
            reason,
            prompt,
            draft,
            typed: parts.text.filter(|_| has_keys).map(|text| self.layout.typed(text)),
            rule: rule.map(|rule| text::summary(&rule.name)),
            basis: rule.map_or(Basis::Screen, Rule::basis),
            message: rule.and_then(|rule| rule.message(&parts)),
            answers: options.map(|options| self.answers.read(options)).unwrap_or_default(),
            page: parts.get(Region::Dialog).filter(|_| state == State::Waiting).map(|dialog| {
                Page {
                    is_plan,
                    ..self.choices.read(dialog, parts.get(Region::Options), is_answerable)
                }
            }),
            dialog: approval.map(|rule| rule.dialog(&parts, self.layout.is_cut(&parts))),
            lines: parts.body().map(|body| body.text.to_owned()).unwrap_or_default(),
            shows_all_work: self.shows_all_work,
        }
    }
}
