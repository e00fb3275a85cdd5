//! The fleet at one moment: what `list`, the status line and every other view are made from.

use std::path::PathBuf;

use ordered_float::OrderedFloat;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use super::conversation::HookRecord;
use super::evidence::Evidence;
use super::id::{AgentId, PaneId, ProcessId, WindowId};
use super::link::HostRow;
use super::name::{AgentName, HostName};
use super::question::Takes;
use super::record::Place;
use super::state::{Basis, Reason, State, words};
use super::time::{Time, whole_seconds};
use super::usage::ContextUse;
use super::version::Version;

#[derive(Clone, Debug, Default, PartialEq, Hash, Serialize, Deserialize)]
pub struct Snapshot<Agents = Vec<Agent>> {
    pub version: Version,
    pub warnings: Vec<String>,
    /// Mail for the person that has not been read.
    pub unread: usize,
    /// The folders that were searched for status files.
    pub projects: Vec<PathBuf>,
    /// Most urgent first.
    pub agents: Agents,
    pub unbound: Vec<Unbound>,
    /// How many conversations `restore` would reopen.
    #[serde(default)]
    pub restorable: usize,
    /// Those that this host dials.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub hosts: Vec<HostRow>,
}

/// A conversation whose hook events belong to no pane that belfry can prove.
#[derive(Clone, Debug, PartialEq, Hash, Serialize, Deserialize)]
pub struct Unbound {
    pub kind: String,
    pub conversation: String,
    pub folder: Option<String>,
    pub updated: Time,
}

impl From<&HookRecord> for Unbound {
    fn from(event: &HookRecord) -> Self {
        let HookRecord { kind, conversation, folder, .. } = event.clone();
        Self { kind, conversation, folder, updated: whole_seconds(event.at) }
    }
}

/// A row, and what belfry's own commands need beside it.
#[derive(Clone, Debug, PartialEq, Hash, Serialize, Deserialize)]
pub struct Agent {
    pub row: Row,
    /// Shown only by `list --all` and `health`.
    pub hidden: bool,
    /// `row.since`, not rounded.
    pub since: Time,
    /// Since when it has needed attention.
    pub needy_since: Option<Time>,
    /// Until when the person has put it off.
    pub snoozed: Option<Time>,
    /// Why mail for it is not moving.
    pub held: Option<String>,
    /// Its hooks are heard, so mail can come with a prompt.
    #[serde(default)]
    pub has_hooks: bool,
    /// The tmux server of its pane. Another may have taken over the socket that the row names.
    #[serde(default)]
    pub server: Option<ProcessId>,
    pub place: Option<Place>,
    /// When its last turn came to its proper end.
    pub finished: Option<Time>,
    /// How many requests it has open.
    pub requests: usize,
    /// Those requests, the row's first, and then the dialog that was last seen.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub asking: Vec<Evidence>,
    /// No mail is on its way to it, and it has come to rest since the last.
    #[serde(default)]
    pub settled: bool,
    /// When it last got mail above low priority.
    pub delivered: Option<Time>,
    /// When it was last given a prompt.
    pub prompted: Option<Time>,
    /// When it last called for a person.
    pub rang: Option<Time>,
    /// When its process ended.
    pub ended: Option<Time>,
    /// When belfry came to know it.
    #[serde(default)]
    pub created: Time,
    /// The person has taken it out of every list.
    #[serde(default)]
    pub dismissed: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub takes: Option<Takes>,
}

/// An [`Agent`] whose row is only to be printed again, which is far quicker without parsing it.
#[derive(Deserialize)]
pub struct Verbatim {
    pub row: Box<RawValue>,
    pub hidden: bool,
    #[serde(default)]
    pub dismissed: bool,
}

/// The segment as `belfry segment` prints it.
#[derive(Clone, Debug, Default, PartialEq, Hash, Serialize, Deserialize)]
pub struct Segment {
    pub version: Version,
    pub plain: String,
    pub tmux: String,
}

/// An agent as `--json` prints it. Scripts depend on every field.
#[derive(Clone, Debug, PartialEq, Hash, Serialize, Deserialize)]
pub struct Row {
    pub id: AgentId,
    pub name: AgentName,
    pub kind: Option<String>,
    pub title: Option<String>,
    pub state: State,
    pub reason: Option<Reason>,
    pub basis: Basis,
    pub request: Option<String>,
    pub message: Option<String>,
    pub since: Time,
    pub updated: Time,
    pub progress: Option<String>,
    pub bell: u32,
    pub silent: bool,
    pub stale: bool,
    pub unread: usize,
    pub server: Option<String>,
    pub pane: Option<PaneId>,
    pub window: Option<WindowId>,
    pub location: Option<String>,
    pub project: Option<String>,
    pub role: Option<String>,
    pub orchestrator: Option<AgentName>,
    pub attention: Option<Attention>,
    pub stalls_at: Option<Time>,
    /// The status as a file spelled it.
    pub word: Option<String>,
    pub findings: Option<u64>,
    pub quality: Option<OrderedFloat<f64>>,
    /// The labels of the dialog on show.
    pub options: Option<Vec<String>>,
    pub model: Option<String>,
    pub context: Option<ContextUse>,
    /// In US dollars.
    pub cost: Option<OrderedFloat<f64>>,
    /// When the rate limit that has stopped it ends.
    pub resets_at: Option<Time>,
    pub folder: Option<String>,
    pub branch: Option<String>,
    /// The CLI's own id for it.
    pub conversation: Option<String>,
    /// `None` for this machine. On another, its pane and its paths are that machine's.
    pub host: Option<HostName>,
}

words! {
    /// Why an agent needs a person, most urgent first.
    Attention {
        Waiting = "waiting",
        Error = "error",
        Stalled = "stalled",
        Bell = "bell",
        Silent = "silent",
    }
}

impl Attention {
    pub fn of(state: State, bell: u32, worrying_silence: bool) -> Option<Self> {
        match state {
            State::Waiting => Some(Self::Waiting),
            State::Error => Some(Self::Error),
            State::Stalled => Some(Self::Stalled),
            _ if bell > 0 => Some(Self::Bell),
            _ => worrying_silence.then_some(Self::Silent),
        }
    }
}

impl Agent {
    /// With nothing known but its state.
    pub fn bare(id: AgentId, name: AgentName, state: State, basis: Basis, since: Time) -> Self {
        let row = Row {
            id,
            name,
            kind: None,
            title: None,
            state,
            reason: None,
            basis,
            request: None,
            message: None,
            since: whole_seconds(since),
            updated: whole_seconds(since),
            progress: None,
            bell: 0,
            silent: false,
            stale: false,
            unread: 0,
            server: None,
            pane: None,
            window: None,
            location: None,
            project: None,
            role: None,
            orchestrator: None,
            attention: None,
            stalls_at: None,
            word: None,
            findings: None,
            quality: None,
            options: None,
            model: None,
            context: None,
            cost: None,
            resets_at: None,
            folder: None,
            branch: None,
            conversation: None,
            host: None,
        };
        Self {
            row,
            hidden: false,
            since,
            needy_since: None,
            snoozed: None,
            held: None,
            has_hooks: false,
            server: None,
            place: None,
            finished: None,
            requests: 0,
            asking: Vec::new(),
            settled: true,
            delivered: None,
            prompted: None,
            rang: None,
            ended: None,
            created: since,
            dismissed: false,
            takes: None,
        }
    }
}

impl Row {
    pub fn can_be_answered(&self) -> bool {
        self.reason == Some(Reason::Approval) || self.options.is_some()
    }

    /// Ending it now would cut something short.
    pub fn is_in_turn(&self) -> bool {
        matches!(self.state, State::Working | State::Waiting | State::Restoring)
    }

    /// Silence is normal at rest, so it is pointed out only during work.
    pub fn shows_silent(&self) -> bool {
        self.silent && self.state.is_busy()
    }
}

impl Snapshot {
    pub fn rows(&self) -> Vec<&Row> {
        self.agents.iter().filter(|agent| !agent.dismissed).map(|agent| &agent.row).collect()
    }

    pub fn shown(&self) -> impl Iterator<Item = &Agent> {
        self.agents.iter().filter(|agent| !agent.hidden)
    }

    pub fn get(&self, id: AgentId) -> Option<&Agent> {
        self.agents.iter().find(|agent| agent.row.id == id)
    }

    /// By attention, longest wait first; then by state and name.
    pub fn sort(&mut self) {
        self.agents.sort_by_cached_key(|agent| {
            let Row { attention, state, name, id, .. } = &agent.row;
            let urgency = (agent.hidden, attention.is_none(), *attention, agent.needy_since);
            (urgency, *state, name.as_str().to_ascii_lowercase(), *id)
        });
    }
}
