//! Works out which agent a window's bell belongs to. tmux names only the window.

use std::time::Duration;

use super::Fleet;
use crate::model::{Entry, Event, PaneId, State, Time, WindowId, age};
use crate::store::journal;

/// A new pane can ring before it has been listed or named.
const PATIENCE: Duration = Duration::from_secs(6);

/// How far apart the hooks of one bell can run.
const ECHO: Duration = Duration::from_secs(1);

pub(super) struct Unplaced {
    server: u32,
    window: WindowId,
    times: u32,
    at: Time,
    heard: Time,
    /// A flag found already raised, which may be a bell that has been counted before.
    old: bool,
}

impl Fleet {
    pub fn hear_bell(&mut self, server: u32, window: WindowId, times: u32, at: Time, now: Time) {
        for view in self.views.values_mut().filter(|view| view.server.process.pid == server) {
            view.rung.retain(|_, rung| age(*rung, now) < Duration::from_secs(120));
            view.rung.insert(window, now);
        }
        self.unplaced_bells.push(Unplaced { server, window, times, at, heard: now, old: false });
    }

    /// A person came to this pane.
    pub fn hear_visit(&mut self, server: u32, pane: PaneId, at: Time) {
        for record in &self.registry.agents {
            if record.pane.as_ref().is_some_and(|s| s.server.pid == server && s.id == pane) {
                self.memory.histories.entry(record.id).or_default().bell.see(at);
            }
        }
    }

    pub(super) fn place_bells(&mut self, now: Time) {
        let mut bells = std::mem::take(&mut self.unplaced_bells);
        for view in self.views.values_mut() {
            let server = view.server.process.pid;
            let flagged = std::mem::take(&mut view.flagged).into_iter();
            let bell =
                |(window, old)| Unplaced { server, window, times: 1, at: now, heard: now, old };
            bells.extend(flagged.map(bell));
        }
        bells.retain(|bell| !self.place(bell) && age(bell.heard, now) < PATIENCE);
        self.unplaced_bells = bells;
    }

    /// False if no agent in that window is known yet.
    fn place(&mut self, bell: &Unplaced) -> bool {
        let Some(view) = self.views.values().find(|view| view.server.process.pid == bell.server)
        else {
            return false;
        };
        let mut suspects: Vec<_> = view.panes_in(bell.window).collect();
        if suspects.iter().any(|w| w.activity.may_have_rung(&w.pane, bell.at)) {
            suspects.retain(|w| w.activity.may_have_rung(&w.pane, bell.at));
        }
        let mut placed = false;
        for watched in suspects {
            let Some(record) = self.registry.in_pane((view.server.process, watched.pane.id)) else {
                continue;
            };
            placed = true;
            let history = self.memory.histories.entry(record.id).or_default();
            // The hook runs once for each session that shows the window, and those runs may be
            // heard together or apart.
            let sessions = watched.pane.links.len() as u32;
            let is_echo = |rang| sessions > 1 && age(rang, bell.at) < ECHO;
            if history.bell.rang().is_some_and(|rang| bell.old || is_echo(rang)) {
                continue;
            }
            let times = (bell.times / sessions).max(1);
            match history.period {
                Some(period) if period.state == State::Waiting && record.cli.is_some() => {
                    history.bell.echo(bell.at)
                }
                _ => history.bell.ring(times, bell.at),
            }
            if self.access > super::Access::Read {
                let seed = format!("bell {} {}", record.id, bell.at);
                let entry = Entry::new(&seed, bell.at, &record.name, Event::Bell { times });
                // Whatever stops this write also stops the snapshot, which reports it.
                journal::record(&self.store, &[entry]).ok();
            }
        }
        placed
    }
}
