//! Compares an approval dialog on a screen with what a hook announced.

use serde::{Deserialize, Serialize};

use super::id::{AgentId, digest};
use super::text;
use super::time::Time;

/// No pane shows more of a command than this much of its start, or of its end.
const MOST_SHOWN: usize = 16 << 10;

/// What a hook says that the dialog for its request shows.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Subject {
    Command(String),
    /// The ways to write one file or address.
    Names(Vec<String>),
    /// A tool's name and its main argument, in whatever case and with whatever punctuation.
    Tool(Vec<String>),
}

/// An approval dialog as it stands on a screen, without its options.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Dialog {
    /// Differs between any two dialogs that can be told apart.
    pub digest: String,
    /// The lines that would be a command's.
    pub command: String,
    /// The lines that would name a file, an address or a tool.
    pub words: String,
    /// Some of what it asks about is out of view.
    pub cut: bool,
}

impl Subject {
    pub fn command(command: &str) -> Self {
        if command.len() <= 2 * MOST_SHOWN {
            return Self::Command(plain(command));
        }
        let end = &command[command.floor_char_boundary(command.len() - MOST_SHOWN)..];
        // No screen shows this character, so no screen can pass for the whole.
        Self::Command(format!("{}\0{}", plain(text::prefix(command, MOST_SHOWN)), plain(end)))
    }
}

impl Dialog {
    pub fn shows(&self, subject: &Subject) -> bool {
        match subject {
            Subject::Command(command) => {
                let Some(first) = self.command.lines().next() else { return false };
                let rest_from = |start: usize| {
                    let mut lines = self.command.lines();
                    lines.try_fold(&command[start..], |rest, l| rest.trim_start().strip_prefix(l))
                };
                rest_from(0) == Some("")
                    || self.cut && command.match_indices(first).any(|m| rest_from(m.0).is_some())
            }
            Subject::Names(names) => names.iter().any(|name| self.names(&plain(name))),
            Subject::Tool(words) => {
                let shown = letters(&self.words).to_lowercase();
                let is_shown = |word: &String| shown.contains(&letters(word).to_lowercase());
                words.first().is_some_and(|name| !letters(name).is_empty())
                    && words.iter().all(is_shown)
            }
        }
    }

    /// Whether the name stands by itself, on one line or wrapped.
    fn names(&self, name: &str) -> bool {
        let name = name.replace('\n', " ");
        let starts = self.words.match_indices([' ', '\n', '(', '"']).map(|(at, _)| at + 1);
        let rest_from = |start: usize| {
            name.chars().try_fold(&self.words[start..], |rest, c| match rest.strip_prefix('\n') {
                Some(next) if c == ' ' => Some(next),
                next => next.unwrap_or(rest).strip_prefix(c),
            })
        };
        let is_end = |rest: &str| {
            let rest = rest.trim_start_matches([')', '"', ':', ',', '?']);
            rest.chars().next().is_none_or(char::is_whitespace)
        };
        !name.is_empty() && starts.chain([0]).filter_map(rest_from).any(is_end)
    }

    /// The id of a request that is known only by this dialog, in the wait that began at `since`.
    pub fn id(&self, agent: AgentId, since: Time) -> String {
        short_id(&format!("{agent} {since} {}", self.digest))
    }
}

pub(super) fn short_id(seed: &str) -> String {
    digest(seed)[..6].into()
}

/// The lines as every terminal draws them: without blank ones, indentation, frames or pictures.
pub fn plain(text: &str) -> String {
    let is_space = |c: char| !c.is_ascii_graphic() && !c.is_alphanumeric();
    let line = |line: &str| {
        line.split(is_space).filter(|word| !word.is_empty()).collect::<Vec<_>>().join(" ")
    };
    text.lines().map(line).filter(|line| !line.is_empty()).collect::<Vec<_>>().join("\n")
}

pub fn letters(text: &str) -> String {
    text.chars().filter(|c| c.is_alphanumeric()).collect()
}
