//! What belfry remembers of the mail that it has sent by itself, so that it sends nothing twice.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::id::{AgentId, MessageId};
use super::lifecycle::Lifecycle;
use super::state::State;
use super::time::Time;
use super::version::Version;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct MailMemory {
    pub version: Version,
    pub notices: BTreeMap<AgentId, Notice>,
    /// Notices whose cause has cleared, until they are out of their mailboxes.
    pub withdrawn: BTreeSet<MessageId>,
    pub lifecycles: BTreeMap<AgentId, Lifecycle>,
    /// Unread mail that the person has been told of, and its mailbox.
    pub escalated: BTreeMap<MessageId, AgentId>,
    /// The notice that told the person of what the loop guard holds.
    pub loop_notice: Option<MessageId>,
}

/// The mail that told an orchestrator about the current state.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Notice {
    pub state: State,
    pub at: Time,
    pub mailbox: AgentId,
    pub message: MessageId,
    /// The id is saved before the mail is posted, so that a crash in between doubles nothing.
    pub posted: bool,
    /// The agent's own signal, if this mail is that signal or stood in for it.
    pub signal: Option<MessageId>,
    /// The open request that it told of.
    #[serde(default)]
    pub request: Option<String>,
}

/// The first release kept all this in `memory.json`, among the agents' histories.
#[derive(Deserialize)]
pub struct InOldMemory {
    #[serde(default)]
    tracks: BTreeMap<AgentId, InOldHistory>,
    #[serde(flatten)]
    rest: MailMemory,
}

#[derive(Deserialize)]
struct InOldHistory {
    told: Option<Notice>,
    lifecycle: Option<Lifecycle>,
}

impl From<InOldMemory> for MailMemory {
    fn from(InOldMemory { tracks, mut rest }: InOldMemory) -> Self {
        for (agent, old) in tracks {
            rest.notices.extend(old.told.map(|notice| (agent, notice)));
            rest.lifecycles.extend(old.lifecycle.map(|lifecycle| (agent, lifecycle)));
        }
        rest
    }
}
