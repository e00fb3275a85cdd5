//! What is wrong just now. Each job of a round replaces its own faults, so none goes stale.

use std::time::Duration;

use super::Fleet;
use crate::error::Error;
use crate::model::{Time, age, text};
use crate::tmux::keys;

const UNBOUND_WARNING: Duration = Duration::from_secs(5 * 60);

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Job {
    Alerts,
    AlertsCommand,
    Beads,
    Bindings,
    Changes,
    Doorbell,
    Escalation,
    Events,
    InterruptedTurns,
    Journal,
    Lifecycle,
    LostEvents,
    LostServers,
    Mail,
    Mailboxes,
    Notices,
    OldEvents,
    Pruning,
    Rejected,
    Rules,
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

impl Fleet {
    /// Replaces the warnings of one job.
    pub fn note(&mut self, job: Job, faults: impl IntoIterator<Item = Error>) {
        self.faults.insert(job, faults.into_iter().map(|fault| fault.message).collect());
    }

    pub(super) fn has_fault(&self, job: Job) -> bool {
        self.faults.get(&job).is_some_and(|faults| !faults.is_empty())
    }

    /// Whether something that was accepted has yet to be stored or moved.
    pub fn must_try_again(&self) -> bool {
        let jobs = [Job::Store, Job::Changes, Job::SignalMail, Job::Mail, Job::Bindings];
        jobs.into_iter().any(|job| self.has_fault(job))
    }

    pub(super) fn warnings(&self, now: Time) -> Vec<String> {
        let of_servers = self.views.values().filter_map(|view| {
            let (fault, socket) = (view.fault.as_ref()?, view.server.socket.display());
            Some(format!("{socket}: cannot tell what this tmux server's panes are doing: {fault}"))
        });
        let of_files = self.files.warnings().map(|error| error.message.clone());
        // An agent outside tmux is nothing to warn of; one that claims a pane and cannot prove it is.
        let of_hooks = self
            .unbound(now)
            .filter(|(event, _)| {
                event.source.pane.is_some() && age(event.at, now) < UNBOUND_WARNING
            })
            .map(|(event, _)| {
                let fix = if event.source.shared {
                    "; `belfry setup` puts the thread id in Codex's title"
                } else {
                    ""
                };
                format!(
                    "{} conversation {} is unbound: no watched pane is proved to be its own{fix}",
                    event.kind, event.conversation
                )
            });
        let all = of_servers
            .chain(self.views.values().flat_map(|view| keys::faults(&view.options)))
            .chain(of_hooks)
            .chain(self.faults.values().flatten().cloned())
            .chain(of_files);
        let mut warnings: Vec<_> =
            all.map(|warning| text::one_line(text::prefix(&warning, 1000))).collect();
        warnings.sort_unstable();
        warnings.dedup();
        warnings
    }
}
