//! A single look, for a command that has no monitor to ask.

use std::thread;

use super::view::{Query, View};
use super::{Access, Fleet, Job, Reread};
use crate::error::{Kind, Result};
use crate::model::Server;
use crate::os;
use crate::os::file::Durability;
use crate::store::prune;
use crate::tmux::script::Script;

impl Fleet {
    /// Everything that the monitor does in one round.
    pub fn look_once(&mut self, current: Option<Server>) -> Result<()> {
        if let Err(blind) = self.store.check_in_sight() {
            self.access = Access::Read;
            self.note(Job::Store, Some(blind));
        }
        self.load_servers(current.as_ref());
        self.load_kinds();
        self.ask_all(|_, _| Query { panes: true, options: true, ..Query::default() });
        self.capture_during_census();
        // Only to know which screens are wanted; it is read again under the lock.
        self.registry = self.store.registry()?;
        self.ask_all(|fleet, view| Query {
            screens: fleet.screens_to_read(view, os::now()),
            bare: true,
            ..Query::default()
        });
        self.identify_screens(os::now());
        self.load_events();
        let lock = match self.lock() {
            Err(error) if error.kind == Kind::Denied => {
                self.access = Access::Read;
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
            if prune::is_due_for_pruning(&self.store, self.settings.prune_every(), now) {
                self.prune(now);
            }
        }
        Ok(())
    }

    /// Has tmux capture whatever is not a shell, while the processes are being identified.
    fn capture_during_census(&mut self) {
        let ask = |view: &View| {
            let programs = view.panes.values().filter(|w| {
                w.root.as_ref().is_some_and(|root| !root.is_shell() || !root.is_in_foreground())
            });
            let query = Query {
                screens: programs.map(|w| w.pane.id).collect(),
                bare: true,
                ..Query::default()
            };
            let server = view.server.clone();
            (!query.is_empty())
                .then(|| (server.process, thread::spawn(move || query.run(Script::new(), &server))))
        };
        let calls: Vec<_> = self.views.values().filter_map(ask).collect();
        self.take_census(true, os::now());
        for (server, call) in calls {
            if let (Some(view), Ok(reply)) = (self.views.get_mut(&server), call.join()) {
                view.absorb(reply, os::now());
            }
        }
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
}
