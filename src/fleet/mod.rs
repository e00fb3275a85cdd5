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
mod escalation;
mod files;
mod insight;
mod notices;
mod occupants;
mod orch;
mod postroom;
mod rows;
pub mod seats;
mod signals;
mod survey;
mod talks;
pub mod view;
pub mod wake;

use std::collections::{BTreeMap, HashMap};
use std::path::PathBuf;
use std::thread;
use std::time::Duration;

use self::files::Files;
pub use self::files::Reread;
use self::postroom::Mailbox;
pub use self::rows::Transition;
use self::view::{Query, View};
use crate::agents::kinds::Kinds;
use crate::error::{Error, Kind, Result};
use crate::model::id::{AgentId, MessageId, ProcessId, TalkId};
use crate::model::registry::Registry;
use crate::model::server::Server;
use crate::model::snapshot::Snapshot;
use crate::model::team::Leads;
use crate::model::time::Time;
use crate::model::track::Memory;
use crate::os::file::{Durability, Stamp};
use crate::os::lock::Lock;
use crate::os::{self, process};
use crate::settings::Settings;
use crate::store::Store;
use crate::store::binding::Binding;
use crate::store::servers::Known;
use crate::tmux::options::Options;

/// File times come from a coarser clock than the start times of processes.
const CLOCK_SLACK: Duration = Duration::from_millis(50);

/// What a look may change.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Powers {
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
    powers: Powers,
    /// The registry file as last read or written. `None` before the first read.
    registry_stamp: Option<Option<Stamp>>,
    /// Each agent's orchestrator.
    leads: HashMap<AgentId, AgentId>,
    files: Files,
    beads: beads::Beads,
    pub kinds: Kinds,
    rule_stamps: Option<occupants::RuleStamps>,
    talks: talks::Talks,
    insights: HashMap<AgentId, insight::Insight>,
    mailboxes: HashMap<AgentId, Mailbox>,
    bindings: HashMap<TalkId, Binding>,
    wakeable: Vec<(AgentId, MessageId, wake::Channel)>,
    ringing: HashMap<AgentId, wake::Ringing>,
    /// The newest message that has been looked at for escalation.
    examined: Option<MessageId>,
    unplaced_bells: Vec<bells::Unplaced>,
    /// A signal is still being written.
    signal_pending: bool,
    /// Current faults, by the step that met them. Each step clears its own.
    faults: BTreeMap<&'static str, Vec<String>>,
}

impl Fleet {
    pub fn new(store: Store, settings: Settings, powers: Powers) -> Self {
        Self {
            store,
            settings,
            registry: Registry::default(),
            memory: Memory::default(),
            snapshot: Snapshot::default(),
            views: BTreeMap::new(),
            extra_projects: Vec::new(),
            powers,
            registry_stamp: None,
            leads: HashMap::new(),
            files: Files::default(),
            beads: beads::Beads::default(),
            kinds: Kinds::default(),
            rule_stamps: None,
            talks: talks::Talks::default(),
            insights: HashMap::new(),
            mailboxes: HashMap::new(),
            bindings: HashMap::new(),
            wakeable: Vec::new(),
            ringing: HashMap::new(),
            examined: None,
            unplaced_bells: Vec::new(),
            signal_pending: false,
            faults: BTreeMap::new(),
        }
    }

    /// Everything that the monitor does in one round, for a command that has no monitor to ask.
    pub fn look_once(&mut self, current: Option<Server>) -> Result<()> {
        self.load_servers(current.as_ref());
        self.load_kinds();
        self.ask_all(|_, _| Query { panes: true, options: true, screens: Vec::new() });
        self.take_census(true, os::now());
        // Only to know which screens are wanted; it is read again under the lock.
        self.registry = self.store.registry()?;
        self.ask_all(|fleet, view| Query {
            screens: fleet.screens_to_read(view, os::now()),
            ..Query::default()
        });
        self.identify_screens(os::now());
        self.load_events();
        let lock = match self.lock() {
            Err(error) if error.kind == Kind::Denied => {
                self.powers = Powers::Read;
                None
            }
            other => other?,
        };
        let now = os::now();
        self.load_memory()?;
        self.load_mailboxes();
        self.reconcile_with(lock.as_ref(), &Reread::All, now)?;
        let transitions = self.evaluate(now);
        if lock.is_some() {
            self.record(&transitions);
            if self.react(now) {
                self.evaluate(now);
            }
            self.store.save_memory(&self.memory, Durability::Unsynced)?;
        }
        Ok(())
    }

    /// Brings the registry into line with the panes and files, and applies what is pending.
    pub fn reconcile(&mut self, reread: &Reread, now: Time) -> Result<()> {
        match self.lock() {
            Ok(lock) => self.reconcile_with(lock.as_ref(), reread, now),
            // States can still be shown from a state folder that cannot be written.
            Err(error) => self.reconcile_with(None, reread, now).and(Err(error)),
        }
    }

    /// Sends and withdraws the mail that the snapshot calls for. True if anything changed.
    pub fn react(&mut self, now: Time) -> bool {
        self.send_notices(now) | self.run_lifecycles(now) | self.escalate(now)
    }

    /// Whether a file is in mid-write, so that another look is due soon.
    pub fn is_settling(&self) -> bool {
        self.signal_pending || self.files.is_settling()
    }

    /// Starts watching the servers on file and `extra`, and stops watching any others.
    pub fn load_servers(&mut self, extra: Option<&Server>) {
        let mut faults = Vec::new();
        let mut wanted =
            BTreeMap::from_iter(extra.map(|s| (s.process, Known::unloaded(s.clone()))));
        for known in self.store.servers().unwrap_or_else(|error| vec![Err(error)]) {
            match known {
                Ok(known) if process::is_alive(known.server.process) => {
                    wanted.insert(known.server.process, known);
                }
                Ok(_) if self.powers == Powers::Read => {}
                Ok(dead) => drop(self.store.forget_server(dead.server.process)),
                Err(error) => faults.push(error),
            }
        }
        wanted.retain(|id, _| process::is_alive(*id));
        self.views.retain(|id, _| wanted.contains_key(id));
        for (id, known) in wanted {
            let view = self.views.entry(id).or_insert_with(|| View::new(known.server));
            view.loaded = known.launch.is_some();
        }
        self.note("servers", faults);
    }

    /// A corrupt file costs only bell counts, so the fleet starts afresh without it.
    pub fn load_memory(&mut self) -> Result<()> {
        self.memory = match self.store.memory() {
            Err(error) if error.kind == Kind::TooNew => return Err(error),
            other => other.unwrap_or_default(),
        };
        Ok(())
    }

    /// Replaces the warnings of one step.
    pub fn note(&mut self, step: &'static str, faults: impl IntoIterator<Item = Error>) {
        self.faults.insert(step, faults.into_iter().map(|fault| fault.message).collect());
    }

    /// The tmux options that apply where no server is meant in particular.
    pub fn options(&self) -> Option<&Options> {
        self.views.values().max_by_key(|view| view.loaded).map(|view| &view.options)
    }

    pub fn lead_of(&self, agent: AgentId) -> Option<AgentId> {
        self.leads.get(&agent).copied()
    }

    pub fn has_fault(&self, step: &str) -> bool {
        self.faults.get(step).is_some_and(|faults| !faults.is_empty())
    }

    fn lock(&self) -> Result<Option<Lock>> {
        (self.powers > Powers::Read).then(|| self.store.lock()).transpose()
    }

    /// In parallel, so that a hung server delays no other.
    fn ask_all(&mut self, query: impl Fn(&Self, &View) -> Query) {
        let queries: Vec<_> = self.views.values().map(|view| query(self, view)).collect();
        thread::scope(|scope| {
            for (view, query) in self.views.values_mut().zip(&queries) {
                scope.spawn(|| view.ask(query));
            }
        });
    }

    fn reconcile_with(&mut self, lock: Option<&Lock>, reread: &Reread, now: Time) -> Result<()> {
        let on_disk = self.load_registry(lock, now)?;
        self.follow_seats(now);
        self.seat_occupants(now);
        self.join_orch(now);
        self.find_orchestrator_windows(now);
        let reported = lock.is_some_and(|lock| self.apply_changes(lock, now));
        self.join_statuses(if reported { &Reread::All } else { reread }, now);
        let signals = self.read_signals(lock, now);
        self.join_beads(now);
        self.retire(now);
        self.read_agent_files(now);
        self.read_screens();
        if *reread == Reread::All {
            self.prune_talks(now);
        }
        let rejections = self.store.rejections(now - self.settings.forget);
        self.faults.insert("rejected", rejections.unwrap_or_else(|error| vec![error.message]));

        let leads = Leads::of(&self.registry);
        let above = |record| leads.above(record).map(|lead| lead.id);
        self.leads = self.registry.agents.iter().filter_map(|r| Some((r.id, above(r)?))).collect();

        let Some(lock) = lock else { return Ok(()) };
        if on_disk.as_ref() != Some(&self.registry) {
            // Should the write fail, the next round starts again from what is on disk.
            self.registry_stamp = None;
            self.store.save_registry(&self.registry, lock)?;
            self.registry_stamp = Some(Stamp::of(&self.store.registry_path()));
        }
        self.pass_signals_on(signals, now);
        self.tend_mail(lock, now);
        self.bind_talks();
        Ok(())
    }

    /// Returns what the file holds, or `None` if it is lost and must be written from memory.
    fn load_registry(&mut self, lock: Option<&Lock>, now: Time) -> Result<Option<Registry>> {
        let path = self.store.registry_path();
        let stamp = Stamp::of(&path);
        let have_copy = self.registry_stamp.is_some_and(|stamp| stamp.is_some());
        if have_copy && stamp.is_none() {
            return Ok(None);
        }
        if self.registry_stamp != Some(stamp) {
            match self.store.registry() {
                Ok(registry) => self.registry = registry,
                Err(error) if error.kind == Kind::Corrupt && have_copy && lock.is_some() => {
                    return self.store.reject(&path, &error, now).map(|()| None);
                }
                Err(error) => return Err(error),
            }
            self.registry_stamp = Some(stamp);
        }
        Ok(Some(self.registry.clone()))
    }
}
