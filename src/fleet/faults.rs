//! What is wrong just now. Each job of a round replaces its own faults, so none goes stale.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};

use crate::error::Error;
use crate::model::text;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Job {
    Alerts,
    AlertsCommand,
    Bindings,
    Changes,
    Doorbell,
    Escalation,
    Events,
    Hosts,
    InterruptedTurns,
    Journal,
    Lifecycle,
    Limits,
    LostEvents,
    LostServers,
    Mail,
    MailMemory,
    Notices,
    OldEvents,
    Profiles,
    Pruning,
    Rejected,
    Servers,
    Settings,
    SignalMail,
    Signals,
    Snapshot,
    Store,
    Survey,
    Tmux,
    Upgrade,
    Watcher,
}

#[derive(Default)]
pub struct Faults(RefCell<BTreeMap<Job, Vec<Error>>>);

impl Faults {
    pub fn replace(&self, job: Job, faults: impl IntoIterator<Item = Error>) {
        let faults = faults.into_iter().collect();
        self.0.borrow_mut().insert(job, faults);
    }

    pub fn first(&self, job: Job) -> Option<Error> {
        self.0.borrow().get(&job)?.first().cloned()
    }

    /// Whether something that was accepted has yet to be stored or moved.
    pub fn must_try_again(&self) -> bool {
        let jobs = [Job::Store, Job::Changes, Job::SignalMail, Job::Mail, Job::Bindings];
        jobs.into_iter().any(|job| self.first(job).is_some())
    }

    /// These faults and `others`, each on one line and each once.
    pub fn warnings(&self, others: impl Iterator<Item = String>) -> Vec<String> {
        let own = self.0.borrow();
        let all = own.values().flatten().map(Error::to_string).chain(others);
        let lines: BTreeSet<_> =
            all.map(|warning| text::one_line(text::prefix(&warning, 1000))).collect();
        lines.into_iter().collect()
    }
}
