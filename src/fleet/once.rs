//! A single look, for a command that has no monitor to ask.

use std::thread;

use super::view::{Query, View};
use super::{Fleet, Powers, Reread};
use crate::error::{Kind, Result};
use crate::model::server::Server;
use crate::os;
use crate::os::file::Durability;

impl Fleet {
    /// Everything that the monitor does in one round.
    pub fn look_once(&mut self, current: Option<Server>) -> Result<()> {
        self.load_servers(current.as_ref());
        self.load_kinds();
        self.ask_all(|_, _| Query { panes: true, options: true, ..Query::default() });
        self.take_census(true, os::now());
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
