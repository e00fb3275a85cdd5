//! One look at everything: tmux, other programs' files and the store, folded into a snapshot.
//!
//! The monitor keeps a [`Fleet`] and feeds it changes. With no monitor, a command makes one,
//! looks once and drops it, so both give the same answers.

mod activity;
mod beads;
mod bells;
mod census;
mod changes;
mod chores;
pub mod conversations;
mod endings;
mod escalation;
mod evidence;
mod faults;
mod files;
mod insight;
mod notices;
mod occupants;
mod once;
mod orch;
mod postroom;
mod reconcile;
mod rows;
pub mod seats;
mod seen;
mod settled;
mod signals;
mod survey;
pub mod view;
pub mod wake;

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::PathBuf;
use std::time::Duration;

pub use self::faults::Job;
use self::files::Files;
pub use self::files::Reread;
use self::postroom::Mailbox;
pub use self::rows::Transition;
use self::view::View;
use crate::agents::kinds::Kinds;
use crate::error::{Kind, Result};
use crate::model::{
    AgentId, ConversationKey, Entry, Memory, MessageId, PaneId, ProcessId, Registry, Server,
    Snapshot, Time,
};
use crate::os::process;
use crate::settings::Settings;
use crate::store::Store;
use crate::store::binding::Binding;
use crate::store::servers::{self, Known};
use crate::tmux::options::Options;

/// File times come from a coarser clock than the start times of processes.
const CLOCK_SLACK: Duration = Duration::from_millis(50);

/// What a look may change.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Access {
    Read,
    /// Keeps belfry's own files up to date, and leaves signal files where they are.
    Record,
    TakeSignals,
    /// And wakes agents.
    Monitor,
}

pub struct Fleet {
    pub store: Store,
    pub settings: Settings,
    pub registry: Registry,
    pub memory: Memory,
    pub snapshot: Snapshot,
    pub views: BTreeMap<ProcessId, View>,
    /// Project folders to search, beside those of panes, agents and the settings.
    pub extra_projects: Vec<PathBuf>,
    access: Access,
    on_disk: reconcile::OnDisk,
    /// Each agent's orchestrator.
    leads: HashMap<AgentId, AgentId>,
    files: Files,
    beads: beads::Beads,
    pub kinds: Kinds,
    rule_stamps: Option<occupants::RuleStamps>,
    conversations: conversations::Talks,
    insights: HashMap<AgentId, insight::Insight>,
    mailboxes: HashMap<AgentId, Mailbox>,
    bindings: HashMap<ConversationKey, Binding>,
    wakes: wake::Wakes,
    /// The overdue mail that has been read for escalation, so that each file is read once.
    examined: HashSet<MessageId>,
    unplaced_bells: Vec<bells::Unplaced>,
    /// The panes whose processes tmux has said have ended, by their server's pid.
    exits: HashMap<(u32, PaneId), Time>,
    /// Transitions that wait for room in the journal.
    unrecorded: Vec<Entry>,
    faults: BTreeMap<Job, Vec<String>>,
}

impl Fleet {
    pub fn new(store: Store, settings: Settings, access: Access) -> Self {
        Self {
            store,
            settings,
            registry: Registry::default(),
            memory: Memory::default(),
            snapshot: Snapshot::default(),
            views: BTreeMap::new(),
            extra_projects: Vec::new(),
            access,
            on_disk: reconcile::OnDisk::default(),
            leads: HashMap::new(),
            files: Files::default(),
            beads: beads::Beads::default(),
            kinds: Kinds::default(),
            rule_stamps: None,
            conversations: conversations::Talks::default(),
            insights: HashMap::new(),
            mailboxes: HashMap::new(),
            bindings: HashMap::new(),
            wakes: wake::Wakes::default(),
            examined: HashSet::new(),
            unplaced_bells: Vec::new(),
            exits: HashMap::new(),
            unrecorded: Vec::new(),
            faults: BTreeMap::new(),
        }
    }

    /// Sends and withdraws the mail that the snapshot calls for. True if anything changed.
    pub fn react(&mut self, now: Time) -> bool {
        self.end_interrupted_turns();
        self.send_notices(now) | self.run_lifecycles(now) | self.escalate(now)
    }

    /// Whether a file is in mid-write, so that another look is due soon.
    pub fn is_settling(&self) -> bool {
        self.files.is_settling()
    }

    /// Starts watching the servers on file and `extra`, and stops watching any others.
    pub fn load_servers(&mut self, extra: Option<&Server>) {
        let mut faults = Vec::new();
        let mut wanted =
            BTreeMap::from_iter(extra.map(|s| (s.process, Known::unloaded(s.clone()))));
        for known in servers::all(&self.store).unwrap_or_else(|error| vec![Err(error)]) {
            match known {
                Ok(known) if process::is_alive(known.server.process) => {
                    wanted.insert(known.server.process, known);
                }
                Ok(_) if self.access == Access::Read => {}
                Ok(dead) => drop(servers::forget(&self.store, dead.server.process)),
                Err(error) => faults.push(error),
            }
        }
        wanted.retain(|id, _| process::is_alive(*id));
        // Only `stop` takes a running server away from the monitor.
        let stays = |id| process::is_alive(id) && !servers::was_stopped(&self.store, id);
        self.views.retain(|id, view| wanted.contains_key(id) || view.loaded && stays(*id));
        for (id, known) in wanted {
            let view = self.views.entry(id).or_insert_with(|| View::new(known.server));
            view.loaded = known.launch.is_some();
        }
        self.note(Job::Servers, faults);
    }

    /// A corrupt file costs only bell counts, so the fleet starts afresh without it.
    pub fn load_memory(&mut self) -> Result<()> {
        self.memory = match self.store.memory() {
            Err(error) if error.kind == Kind::TooNew => return Err(error),
            other => other.unwrap_or_default(),
        };
        Ok(())
    }

    /// The tmux options that apply where no server is meant in particular.
    pub fn options(&self) -> Option<&Options> {
        self.views.values().max_by_key(|view| view.loaded).map(|view| &view.options)
    }

    pub fn lead_of(&self, agent: AgentId) -> Option<AgentId> {
        self.leads.get(&agent).copied()
    }
}
