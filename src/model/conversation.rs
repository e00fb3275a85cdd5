//! Hook events, and the conversations that they make up.

use std::collections::BTreeMap;
use std::fmt;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::evidence::{Evidence, Says};
use super::id::{PaneId, ProcessId};
use super::state::Basis;
use super::time::Time;
use super::usage::Usage;
use super::version::Version;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct HookRecord {
    pub version: Version,
    /// The kind of agent, and its own name for the event.
    pub kind: String,
    pub name: String,
    pub conversation: String,
    pub at: Time,
    #[serde(rename = "clue")]
    pub evidence: Option<Evidence>,
    /// With this event the agent began to listen for mail.
    pub listens: bool,
    pub transcript: Option<PathBuf>,
    pub folder: Option<String>,
    pub source: Source,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub inbox: Option<Inbox>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub usage: Option<Box<Usage>>,
    /// The conversation has ended because the person left it, and not by a signal.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub quit: bool,
    /// The conversation begins with this event, and is not one that is resumed.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_new: bool,
}

/// A socket on which an agent takes messages. The token is a secret, and is kept only in events,
/// whose files are for the user alone.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Inbox {
    pub socket: PathBuf,
    pub token: String,
}

impl fmt::Debug for Inbox {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.socket.fmt(f)
    }
}

/// Where a hook ran. It notes this itself, since it is gone by the time anyone reads it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Source {
    /// The process that ran the hook, then its ancestors.
    pub line: Vec<ProcessId>,
    /// The agent named that first process as its own.
    pub certain: bool,
    /// It runs under a daemon that serves many panes, so its ancestry proves nothing.
    pub shared: bool,
    /// No person started it, as with a run without a screen that an agent starts.
    pub unattended: bool,
    /// `TMUX_PANE`: only a hint.
    pub pane: Option<PaneId>,
    /// The pid namespace of `line`, if that is not the state folder's.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub namespace: Option<String>,
}

/// One conversation: the last event in each of its slots.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Conversation {
    /// Boxed, since a map keeps room for many more than a conversation has.
    pub slots: BTreeMap<String, Box<HookRecord>>,
}

impl Conversation {
    fn events(&self) -> impl Iterator<Item = &HookRecord> {
        self.slots.values().map(Box::as_ref)
    }

    pub fn latest(&self) -> Option<&HookRecord> {
        self.events().max_by_key(|event| event.at)
    }

    /// The event that proves whose it is. The hook for its end may outlive the agent's processes.
    pub fn witness(&self) -> Option<&HookRecord> {
        let is_end =
            |event: &HookRecord| event.evidence.as_ref().is_some_and(|c| c.says == Says::Closed);
        self.events().max_by_key(|event| (!is_end(event), event.at))
    }

    pub fn evidence(&self) -> impl Iterator<Item = &Evidence> {
        self.events().filter_map(|event| event.evidence.as_ref())
    }

    pub fn transcript(&self) -> Option<&Path> {
        let is_own = |event: &&HookRecord| {
            event.evidence.as_ref().is_none_or(|item| item.subagent.is_none())
        };
        let events = self.events().filter(is_own).filter(|event| event.transcript.is_some());
        events.max_by_key(|event| event.at)?.transcript.as_deref()
    }

    pub fn usage(&self) -> Usage {
        let mut stated: Vec<_> =
            self.events().filter_map(|event| Some((event.at, event.usage.as_deref()?))).collect();
        stated.sort_by_key(|(at, _)| *at);
        stated.into_iter().fold(Usage::default(), |older, (_, usage)| usage.clone().or(older))
    }

    /// It is known to have begun, and to have had no prompt since.
    pub fn is_unused(&self) -> bool {
        self.events().any(|event| event.is_new) && !self.evidence().any(Evidence::is_prompt)
    }

    pub fn listens(&self) -> bool {
        self.events().any(|event| event.listens)
    }

    /// Its own last event, if that names an inbox.
    pub fn with_inbox(&self) -> Option<&HookRecord> {
        self.witness().filter(|event| event.inbox.is_some())
    }

    /// Its last word was that it has ended.
    pub fn is_closed(&self) -> bool {
        self.latest()
            .and_then(|event| event.evidence.as_ref())
            .is_some_and(|item| item.says == Says::Closed)
    }

    /// Of several conversations in one process, the one with the greatest claim is current.
    /// The end of an old one may be announced long after a new one has begun.
    pub fn claim(&self) -> (Option<Time>, Option<Time>) {
        let newest = |wanted: fn(&Evidence) -> bool| {
            self.evidence().filter(|item| wanted(item)).map(|item| item.at).max()
        };
        let begun = newest(|item| item.says == Says::Opened || item.is_prompt());
        let heard = newest(|item| item.says != Says::Closed);
        (begun.or(heard), heard)
    }

    /// The deepest process that all its recent events descend from, and whether more than a
    /// single hook vouches for it. Whatever is below that came and went with one hook.
    pub fn speaker(&self) -> Option<(ProcessId, bool)> {
        let latest = &self.latest()?.source;
        let first = *latest.line.first()?;
        let others = || self.events().filter(|event| event.source.line.contains(&first)).count();
        if latest.certain || others() > 1 {
            return Some((first, true));
        }
        let common = |id: &&ProcessId| self.events().all(|event| event.source.line.contains(id));
        Some((*latest.line.iter().find(common).unwrap_or(&first), false))
    }
}

/// What an agent shows by itself, together with what its hooks have said since it started.
///
/// Only the best source is believed about prompts. Hooks alone can tell a person's from one of
/// belfry's own, and to a screen any work looks like new work.
pub fn gather(
    mut shown: Vec<Evidence>,
    conversation: Option<&Conversation>,
    started: Time,
) -> Vec<Evidence> {
    let has_hooks = conversation.is_some_and(|conversation| {
        conversation.evidence().any(Evidence::is_prompt) || conversation.listens()
    });
    let is_logged = |item: &Evidence| item.is_prompt() && item.basis == Basis::Transcript;
    if has_hooks || shown.iter().any(is_logged) {
        shown.retain(|item| !(item.is_prompt() && item.is_seen()));
    }
    for item in shown.iter_mut().filter(|item| has_hooks && item.is_prompt()) {
        item.says = Says::Working;
    }
    shown.extend(
        conversation
            .into_iter()
            .flat_map(Conversation::evidence)
            .filter(|item| item.at >= started)
            .cloned(),
    );
    shown
}
