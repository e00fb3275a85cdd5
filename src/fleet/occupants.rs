//! Ties each agent CLI to a record: its pane's, else a new one with an automatic name.

use std::collections::{HashMap, HashSet};
use std::path::PathBuf;

use super::conversations::Spot;
use super::{Fleet, Job, seats};
use crate::agents::kinds::Kinds;
use crate::model::{AgentProcess, Origin, Presence, ProcessId, State, Time};
use crate::os::file::{self, Stamp};
use crate::os::process::{self, Tree};

/// The rule files as they were when last read.
pub(super) type RuleStamps = Vec<(PathBuf, Option<Stamp>)>;

impl Fleet {
    /// Reads the user's rule files again if they have changed.
    pub fn load_kinds(&mut self) {
        let dir = Kinds::dir();
        let paths = file::names(&dir).unwrap_or_default().into_iter().map(|name| dir.join(name));
        let stamps = Some(paths.map(|path| (path.clone(), Stamp::of(&path))).collect());
        if stamps != self.rule_stamps {
            let (kinds, faults) = Kinds::load(&dir);
            (self.kinds, self.rule_stamps) = (kinds, stamps);
            self.note(Job::Rules, faults);
            self.views.values_mut().for_each(|view| view.forget_screens());
        }
    }

    /// Looks for agents that have started or ended. True if there are any.
    pub fn take_census(&mut self, everywhere: bool, now: Time) -> bool {
        let tree = Tree::default();
        let count = |changed, view: &mut super::View| {
            view.take_census(&self.kinds, &tree, everywhere, now) | changed
        };
        self.views.values_mut().fold(false, count)
    }

    pub(super) fn seat_occupants(&mut self, now: Time) {
        self.place_talks();
        let mut holders: HashMap<Spot, usize> = HashMap::new();
        let mut known: HashSet<ProcessId> = HashSet::new();
        for (index, record) in self.registry.agents.iter().enumerate() {
            known.extend(record.cli.as_ref().map(|cli| cli.process));
            if let Some(pane) = record.pane.as_ref().filter(|_| !record.has_lapsed()) {
                let holder = holders.entry(pane.key()).or_insert(index);
                *holder = if record.is_present() { index } else { *holder };
            }
        }
        let mut names = seats::Names::of(&self.registry);
        let mut arrivals: Vec<(Spot, AgentProcess)> = Vec::new();
        for (&server, view) in &self.views {
            for (&pane, watched) in &view.panes {
                let Some(root) = &watched.root else { continue };
                let holder =
                    holders.get(&(server, pane)).map(|&index| &self.registry.agents[index]);
                let sitting = holder
                    .filter(|record| record.is_present())
                    .and_then(|record| record.cli.as_ref());
                let found = watched
                    .census
                    .found
                    .clone()
                    .filter(|cli| sitting.is_none_or(|own| own.process != cli.process));
                let heard = || {
                    let speaker = || self.speaker_in((server, pane), root.id, &known, now);
                    sitting.is_none().then(speaker).flatten()
                };
                let cli = found.filter(|cli| process::is_alive(cli.process)).or_else(heard);
                arrivals.extend(cli.map(|cli| ((server, pane), cli)));
            }
        }
        for (spot, cli) in arrivals {
            let Some(view) = self.views.get(&spot.0) else { continue };
            let record = match holders.get(&spot) {
                Some(&index) => Some(&mut self.registry.agents[index]),
                None => view
                    .panes
                    .get(&spot.1)
                    .and_then(|w| seats::found_in(&mut self.registry, &mut names, view, w, now)),
            };
            if let Some(record) = record {
                let running = process::is_alive(cli.process);
                record.take_in(cli);
                record.presence = if running { Presence::Present } else { Presence::Gone(now) };
            }
        }
        self.follow_conversations();
        self.release_panes();
    }

    fn follow_conversations(&mut self) {
        for index in 0..self.registry.agents.len() {
            let record = &self.registry.agents[index];
            let Some((pane, cli)) = record.pane.as_ref().zip(record.cli.as_ref()) else {
                continue;
            };
            let at_home = self.insights.get(&record.id).and_then(|own| own.screen.at_home);
            let conversation = self.conversation_of(pane.key(), cli, at_home);
            // An agent that has gone keeps its last one, as evidence of how it went.
            let keeps =
                conversation.is_none() && (!record.is_present() || self.watched(pane).is_none());
            if let Some(cli) = self.registry.agents[index].cli.as_mut().filter(|_| !keeps) {
                cli.conversation = conversation;
            }
        }
    }

    /// Once something else in a named pane reports, the agent CLI that was there is history.
    fn release_panes(&mut self) {
        for record in
            self.registry.agents.iter_mut().filter(|record| record.origin == Origin::Registered)
        {
            let Presence::Gone(ended) = record.presence else { continue };
            let status = self.files.statuses.get(&record.id);
            let carries_on = status.is_some_and(|s| {
                s.at > ended && !matches!(s.state, State::Done | State::Error | State::Offline)
            });
            if carries_on
                && record.cli.is_some()
                && record.pane.as_ref().is_some_and(|pane| process::is_alive(pane.root))
            {
                (record.cli, record.presence, record.pane_end) = (None, Presence::Present, None);
            }
        }
    }
}
