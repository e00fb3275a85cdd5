//! One rule: what must be on show, and the state that it means.

use std::collections::BTreeMap;

use serde::{Deserialize, Deserializer, de};

use super::layout::{Parts, Region};
use super::pattern::{Found, Pattern};
use crate::model::dialog::plain;
use crate::model::{Basis, Dialog, Reason, State, digest, text};

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Rule {
    pub name: String,
    #[serde(deserialize_with = "visible_state")]
    pub state: State,
    pub reason: Option<Reason>,
    /// The input box takes text, although the state is unknown.
    #[serde(default)]
    pub has_prompt: bool,
    when: Conditions,
    unless: Option<Conditions>,
    #[serde(default)]
    message: Vec<Pattern>,
}

impl Rule {
    pub fn applies(&self, parts: &Parts<'_>) -> bool {
        self.when.hold(parts) && !self.unless.as_ref().is_some_and(|unless| unless.hold(parts))
    }

    pub fn basis(&self) -> Basis {
        let by_title = self.when.0.keys().all(|&region| region == Region::Title);
        if by_title { Basis::Title } else { Basis::Screen }
    }

    /// The groups of the first message pattern that the dialog, or else the newest entry, matches.
    pub fn message(&self, parts: &Parts<'_>) -> Option<String> {
        let found = self.find_message(parts)?;
        let pieces = found.groups().map(|group| text::one_line(&group.unframed()));
        let pieces: Vec<_> = pieces.filter(|piece| !piece.is_empty()).collect();
        (!pieces.is_empty()).then(|| text::summary(&pieces.join(": ")))
    }

    /// All that an approval asks about. Its message is too short to tell it from another.
    pub fn dialog(&self, parts: &Parts<'_>, is_cut: bool) -> Dialog {
        let found = self.find_message(parts);
        let named = |name| Some(plain(found.as_ref()?.group(name)?.text));
        let groups: Vec<_> = found.iter().flat_map(Found::groups).map(|g| plain(g.text)).collect();
        let body = parts.body().map(|body| plain(body.text)).unwrap_or_default();
        let (command, file) = (named("command"), named("file"));
        // Outside its message, a dialog that the rules know no better may have a timer.
        let may_tick = command.is_none() && file.is_none() && !groups.is_empty();
        let steady = body.replace(|c: char| may_tick && !c.is_alphabetic(), "");
        let digest = digest(&text::one_line(&format!("{} {steady}", groups.join(" "))));
        let last = groups.last().cloned().unwrap_or_default();
        let cut = is_cut && file.is_none();
        let (command, words) = match (command, file) {
            (Some(command), _) => (command, String::new()),
            (_, Some(file)) => (String::new(), file),
            _ => (last.clone(), format!("{body}\n{last}")),
        };
        Dialog { digest, command, words, cut }
    }

    fn find_message<'a>(&self, parts: &Parts<'a>) -> Option<Found<'a>> {
        let source = parts.get(Region::Dialog).or(parts.get(Region::Entry))?;
        self.message.iter().find_map(|pattern| pattern.find(source))
    }
}

fn visible_state<'de, D: Deserializer<'de>>(deserializer: D) -> Result<State, D::Error> {
    match String::deserialize(deserializer)?.parse() {
        Ok(
            state @ (State::Working | State::Waiting | State::Idle | State::Error | State::Unknown),
        ) => Ok(state),
        _ => Err(de::Error::custom("expected one of: working, waiting, idle, error, unknown")),
    }
}

/// Regions that must each be on show and match a pattern.
#[derive(Debug, Deserialize)]
#[serde(try_from = "BTreeMap<Region, Pattern>")]
pub struct Conditions(BTreeMap<Region, Pattern>);

impl Conditions {
    pub fn hold(&self, parts: &Parts<'_>) -> bool {
        self.0
            .iter()
            .all(|(&region, pattern)| parts.get(region).is_some_and(|view| pattern.is_in(view)))
    }
}

impl TryFrom<BTreeMap<Region, Pattern>> for Conditions {
    type Error = &'static str;

    fn try_from(patterns: BTreeMap<Region, Pattern>) -> Result<Self, Self::Error> {
        if patterns.is_empty() { Err("expected at least one region") } else { Ok(Self(patterns)) }
    }
}
