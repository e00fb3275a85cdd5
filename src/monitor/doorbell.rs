//! Answers the doorbell, which tmux's hooks and belfry's commands ring.

use std::path::PathBuf;

use super::Monitor;
use super::link::Link;
use crate::fleet::Job;
use crate::model::Time;
use crate::os::file;
use crate::store::doorbell::{self, Depth, Ring};

/// A command that is waiting to see its change published.
pub(super) struct Waiter {
    depth: Depth,
    since: Time,
}

impl Monitor {
    pub(super) fn answer_doorbell(&mut self, now: Time) {
        let rings = doorbell::take_rings(&self.fleet.store);
        self.fleet.note(Job::Doorbell, rings.clone().err());
        for ring in rings.unwrap_or_default() {
            match ring {
                Ring::Bell { server, window, times, at } => {
                    self.fleet.hear_bell(server, window, times, at, now);
                    // tmux 3.2a has no hook for a terminal that loses the focus.
                    self.ask_for_clients(server);
                }
                Ring::Look { server, pane, at } => {
                    self.fleet.hear_visit(server, pane, at);
                    self.ask_for_clients(server);
                }
                Ring::Clients { server } => self.ask_for_clients(server),
                Ring::Exit { server, pane } => {
                    self.fleet.hear_exit(server, pane, now);
                    self.due.identity = true;
                }
                Ring::Panes { server } => {
                    let views = self.fleet.views.values_mut();
                    views
                        .filter(|view| view.server.process.pid == server)
                        .for_each(|view| view.outdated = true);
                }
                Ring::Mail(mailbox) => {
                    self.fleet.load_mailbox(mailbox);
                    self.due.identity |=
                        self.fleet.registry.get(mailbox).is_none_or(|owner| !owner.is_present());
                }
                Ring::Settle { depth, path } if !self.waiters.contains_key(&path) => {
                    self.waiters.insert(path, Waiter { depth, since: now });
                    self.due.files = true;
                    if self.watcher.is_deaf() {
                        self.fleet.load_events();
                    }
                    if depth == Depth::FilesAndTmux {
                        self.links.values_mut().for_each(Link::renew);
                    }
                }
                Ring::Settle { .. } => {}
                Ring::Quit => self.quitting = true,
            }
        }
    }

    /// The waiting commands whose changes have been taken in.
    pub(super) fn served(&self, now: Time) -> Vec<PathBuf> {
        let stopping = self.links.keys().any(|id| !self.fleet.views.contains_key(id));
        let is_served = |waiter: &Waiter| {
            waiter.depth == Depth::Files
                || !stopping && !self.is_waiting_for_tmux(waiter.since, now)
        };
        let served = self.waiters.iter().filter(|(_, waiter)| is_served(waiter));
        served.map(|(path, _)| path.clone()).collect()
    }

    pub(super) fn release(&mut self, served: Vec<PathBuf>) {
        for path in served {
            self.waiters.remove(&path);
            // Its command gives up by itself if this fails.
            file::remove(&path).ok();
        }
    }

    fn ask_for_clients(&mut self, server: u32) {
        self.links
            .iter_mut()
            .filter(|(id, _)| id.pid == server)
            .for_each(|(_, link)| link.ask_for_clients());
    }
}
