//! One round: the only place that orders the steps. The monitor runs one whenever something is
//! due, and a command with no monitor runs one with everything due.

use std::path::PathBuf;
use std::time::Duration;

use super::context::{Access, RoundContext};
use super::due::Due;
use super::far_rows::FarRows;
use super::faults::Job;
use super::mail::{self, Channel, Mail};
use super::observe::Observer;
use super::roster::Roster;
use super::status::{self, Status, Transition};
use crate::error::{Kind, Result};
use crate::model::{AgentId, Server, Snapshot, Time, Unbound, Version};
use crate::os::{self, Lock};
use crate::store::{Ring, batch, prune, rejected};

pub struct Fleet {
    pub cx: RoundContext,
    pub observer: Observer,
    pub roster: Roster,
    pub status: Status,
    pub mail: Mail,
    pub far_rows: FarRows,
    pub snapshot: Snapshot,
    /// A round has seen every server, so the snapshot means something.
    pub is_ready: bool,
}

/// What a round has found, and leaves for the monitor to do.
pub struct Effects {
    pub transitions: Vec<Transition>,
    pub wakes: Vec<(AgentId, Channel)>,
}

impl Fleet {
    /// `server` and `projects` are looked at beside those that the store and the settings name.
    pub fn new(cx: RoundContext, server: Option<Server>, projects: Vec<PathBuf>) -> Self {
        let (observer, mail) = (Observer::new(server, projects), Mail::new(&cx.store));
        let (roster, status, far_rows, snapshot) = Default::default();
        Self { cx, observer, roster, status, mail, far_rows, snapshot, is_ready: false }
    }

    pub fn round(&mut self, due: &mut Due) -> Option<Effects> {
        self.observe(due);
        self.conclude(due)
    }

    /// The second half of a round. `None` if there was nothing new to fold.
    pub fn conclude(&mut self, due: &Due) -> Option<Effects> {
        if !self.is_ready && self.is_too_early() {
            return None;
        }
        let mut lock = None;
        if due.roster {
            let taken = self.lock().map(|taken| lock = taken);
            let updated = self.update_roster(due, lock.as_ref());
            self.cx.note(Job::Store, updated.and(taken).err());
            self.is_ready = true;
        } else if !due.fold {
            return None;
        }
        let mut transitions = self.fold();
        let is_sound = lock.is_some() && self.cx.faults.first(Job::Store).is_none();
        if is_sound || self.cx.access == Access::Monitor {
            self.status.record(&transitions, &self.cx);
            let inputs = mail::Inputs::new(&self.cx, &self.observer, &self.roster, &self.status);
            if self.mail.react(&self.snapshot, inputs) {
                let more = self.fold();
                self.status.record(&more, &self.cx);
                transitions.extend(more);
            }
            if self.cx.access < Access::Monitor {
                self.cx.note(Job::Store, self.status.save(&self.cx.store).err());
            }
            if let Some(lock) = lock.as_ref().filter(|_| due.prune) {
                let RoundContext { store, settings, now, .. } = &self.cx;
                let pruned = prune::all(store, self.roster.registry(), settings, lock, *now);
                self.cx.note(Job::Pruning, pruned.err());
            }
        }
        transitions.extend(self.far_rows.take_transitions());
        let inputs = mail::Inputs::new(&self.cx, &self.observer, &self.roster, &self.status);
        Some(Effects { transitions, wakes: self.mail.take_wakes(inputs) })
    }

    /// Before tmux's first answer every pane would look unknown, and before the first screens a
    /// request that was answered while no monitor ran would look open. A command has asked for both.
    fn is_too_early(&self) -> bool {
        let Self { cx, observer, roster, .. } = self;
        observer.is_awaiting_tmux(Time::UNIX_EPOCH, cx.now)
            || cx.access == Access::Monitor
                && observer.is_awaiting_screens(roster.registry(), cx.now)
    }

    /// The first half: takes in all that needs no lock, and works out what else that makes due.
    pub fn observe(&mut self, due: &mut Due) {
        self.cx.now = os::now();
        if !self.is_ready {
            due.files = true;
            // Only to know which screens are wanted. It is read again under the lock.
            self.roster.load(None, &self.cx).ok();
        }
        if (due.tick || due.files) && self.cx.reload_profiles() {
            self.observer.forget_screens();
        }
        if due.files {
            self.far_rows.follow_settings(&self.cx);
        }
        let registry = self.roster.registry();
        self.observer.update(due, registry, &self.cx);
        self.cx.now = os::now();
        self.status.hear_looks(&due.rings, registry);
        self.mail.hear(due, registry);
        due.roster |= due.files
            || due.rings.contains(&Ring::Names)
            || due.tick
                && (self.status.has_a_death(registry, due.closely, self.cx.now)
                    || self.cx.faults.must_try_again());
    }

    /// Works out who is where, each step building on the last, and applies what is pending.
    fn update_roster(&mut self, due: &Due, lock: Option<&Lock>) -> Result<()> {
        self.cx.now = os::now();
        let Self { cx, observer, roster, status, mail, .. } = self;
        if !self.is_ready {
            status.load(&cx.store).and_then(|()| mail.load(cx))?;
            roster.load_resumables(lock, cx)?;
        }
        roster.load(lock, cx)?;
        observer.read_orch(cx);
        roster.follow_panes(observer.seen(), cx);
        let applied =
            lock.map(|lock| mail.apply_changes(roster.registry(), lock, cx)).unwrap_or_default();
        if let Some(lock) = lock.filter(|_| !self.is_ready) {
            cx.note(Job::Pruning, batch::mend(&cx.store, lock).err());
        }
        status.mark(&applied.marks);
        let changed = (!due.files && !applied.has_report).then_some(&due.folders);
        observer.read_status_files(changed, roster.registry(), cx);
        roster.join_statuses(observer.seen(), cx.now);
        let mut signals = Vec::new();
        for found in observer.read_signals(roster.registry(), lock, cx) {
            let agent = roster.declare(&found, |agent| status.newest_evidence(agent), cx.now);
            status.hear_signal(agent, found.written);
            signals.push((agent, found));
        }
        observer.read_beads(roster.registry(), cx);
        roster.conclude(observer.seen(), mail.mailboxes(), cx);
        observer.follow_agents(roster.registry(), due.files, cx);
        roster.remember(observer.seen(), cx);
        let rejections = rejected::rejections(&cx.store, cx.now - cx.settings.forget);
        cx.note(Job::Rejected, rejections.unwrap_or_else(|error| vec![error]));

        let Some(lock) = lock else { return Ok(()) };
        roster.save(lock, &cx.store)?;
        mail.follow_roster(signals, lock, mail::Inputs::new(cx, observer, roster, status));
        Ok(())
    }

    /// Makes a new snapshot from what is known, without reading anything.
    pub fn fold(&mut self) -> Vec<Transition> {
        let Self { cx, observer, roster, status, mail, far_rows, .. } = self;
        // Freed first, so that there are never two in memory.
        self.snapshot = Snapshot::default();
        status.hear_bells(observer.take_bells());
        let (seen, mailboxes, sent) = (observer.seen(), mail.mailboxes(), mail.memory());
        let mut folded = status.fold(status::Inputs { cx, seen, roster, mailboxes, sent });
        mail.plan_wakes(&mut folded, mail::Inputs::new(cx, observer, roster, status));
        observer.follow_states(&folded.agents, cx);
        let seen = observer.seen();
        folded.agents.extend(far_rows.agents(mail.mailboxes()));
        let others = observer
            .warnings(roster.registry())
            .chain(roster.warnings(seen, cx))
            .chain(mail.mailboxes().warnings())
            .chain(far_rows.warnings());
        self.snapshot = Snapshot {
            warnings: cx.faults.warnings(others),
            unbound: roster.unbound(seen, cx).map(Unbound::from).collect(),
            unread: mail.mailboxes().entries(AgentId::ADMIN).len(),
            projects: seen.status_files.projects().cloned().collect(),
            restorable: roster.registry().agents.iter().filter(|r| r.can_be_restored()).count(),
            agents: folded.agents,
            hosts: far_rows.hosts(),
            version: Version,
        };
        self.snapshot.sort();
        folded.transitions
    }

    fn lock(&mut self) -> Result<Option<Lock>> {
        let RoundContext { store, access, faults, .. } = &mut self.cx;
        let taken = match faults.first(Job::Store) {
            _ if *access == Access::Read => return Ok(None),
            // Waiting again for a holder that is suspended would hold up every round.
            Some(_) => store.lock_within(Duration::ZERO),
            None => store.lock(),
        };
        if *access < Access::Monitor && taken.as_ref().is_err_and(|e| e.kind == Kind::Denied) {
            // A sandbox can still look.
            *access = Access::Read;
            return Ok(None);
        }
        taken.map(Some)
    }
}
