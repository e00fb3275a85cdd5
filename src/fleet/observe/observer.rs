//! Keeps the observations up to date, reading only what is due.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::path::PathBuf;
use std::time::Duration;

use super::bells::WindowBell;
use super::branches::Branches;
use super::observations::Observations;
use super::query::Query;
use super::server::{LATELY, ServerView};
use super::signals::{FoundSignal, Signals};
use super::{agents, exports, panes, status_files};
use crate::error::Error;
use crate::fleet::context::{Access, RoundContext};
use crate::fleet::due::Due;
use crate::fleet::faults::Job;
use crate::model::{Agent, ProcessId, Record, Registry, Server, State, Time, age};
use crate::os::{Lock, process};
use crate::sources::{Clock, Statuses, orch};
use crate::store::{Known, Ring, servers};
use crate::tmux::keys;

/// For this long after a change, the screen may yet correct what an agent has told.
const SETTLING: Duration = Duration::from_secs(5);

#[derive(Default)]
pub struct Observer {
    seen: Observations,
    signals: Signals,
    extra_server: Option<Server>,
    extra_projects: Vec<PathBuf>,
}

impl Observer {
    pub fn new(extra_server: Option<Server>, extra_projects: Vec<PathBuf>) -> Self {
        Self { extra_server, extra_projects, ..Self::default() }
    }

    pub fn seen(&self) -> &Observations {
        &self.seen
    }

    /// Reads what needs no lock, and adds to `due` what that calls for.
    pub fn update(&mut self, due: &mut Due, registry: &Registry, cx: &RoundContext) {
        if due.tick {
            for view in self.seen.servers.values_mut() {
                due.fold |= view.probe(due.thoroughly, cx.now);
                due.files |= !process::pid_exists(view.server.process.pid);
            }
            // An agent that writes to its files, or quits, redraws its screen too.
            due.closely |= due.fold;
            if due.closely && !due.agent_files {
                let is_due = |record: &&Record| {
                    self.seen
                        .pane_of(record)
                        .is_none_or(|w| !w.would_tell || w.may_have_changed(cx.now))
                };
                let records = Vec::from_iter(registry.agents.iter().filter(is_due));
                due.fold |= agents::read_agent_files(&mut self.seen, records.into_iter(), cx);
            }
            let is_lively = |record: &&Record| {
                self.seen.pane_of(record).is_some_and(|w| w.may_have_changed(cx.now))
            };
            let branches = Branches::read(registry.present().filter(is_lively));
            self.seen.branches.update(branches);
        }
        if due.agent_files {
            due.fold |= agents::read_agent_files(&mut self.seen, registry.agents.iter(), cx);
        }
        if due.files {
            self.follow_servers(cx);
        }
        for ring in &due.rings {
            due.roster |= self.hear(ring, cx.now);
        }
        let (has_responses, mut listed) = (!due.responses.is_empty(), false);
        for (server, response) in due.responses.drain(..) {
            listed |= self
                .seen
                .servers
                .get_mut(&server)
                .is_some_and(|view| view.absorb(response, cx.now));
        }
        if due.ask_tmux {
            panes::ask_tmux(&mut self.seen, registry, cx);
        } else if listed || due.tick || due.rescan {
            due.roster |= panes::scan_processes(&mut self.seen, due.rescan, cx) | listed;
        }
        if has_responses {
            due.roster |= panes::identify_screens(&mut self.seen, cx)
                | agents::read_screens(&mut self.seen, registry, cx);
        }
        if due.all_events {
            due.events.extend(self.seen.events.changed_slots(cx));
        }
        for slot in std::mem::take(&mut due.events) {
            due.roster |= agents::read_event(&mut self.seen, &slot, registry, cx);
        }
        if due.files {
            self.seen.events.restore(cx);
        }
        due.roster |= self.is_settling();
        for own in self.seen.agents.values_mut() {
            due.roster |= std::mem::take(&mut own.files.has_moved);
        }
    }

    /// Catches up with agents that have just been found, or have ended.
    pub fn follow_agents(&mut self, registry: &Registry, prune: bool, cx: &RoundContext) {
        let kept: HashSet<_> = registry.agents.iter().map(|record| record.id).collect();
        self.seen.agents.retain(|id, _| kept.contains(id));
        agents::read_agent_files(&mut self.seen, registry.agents.iter(), cx);
        agents::read_screens(&mut self.seen, registry, cx);
        self.seen.branches = Branches::read(registry.agents.iter());
        if prune {
            self.seen.events.prune(registry, cx);
        }
        for pane in registry
            .agents
            .iter()
            .filter(|r| r.awaits_pane_end(cx.now) || r.ended().is_some() && r.ending.is_none())
            .flat_map(|r| &r.pane)
        {
            self.seen.servers.entry(pane.server).and_modify(|view| view.outdated = true);
        }
    }

    /// Notes which agents would tell of a change by themselves: one at rest by its hooks, and one
    /// at work by its own status file, which unlike a hook also tells of an interrupt.
    pub fn follow_states(&mut self, agents: &[Agent], cx: &RoundContext) {
        let Observations { servers, agents: signs, .. } = &mut self.seen;
        let panes = servers.values_mut().flat_map(|view| view.panes.values_mut());
        panes.for_each(|watched| watched.would_tell = false);
        for Agent { row, server, since, has_hooks, .. } in agents {
            let would_tell = match row.state {
                State::Idle | State::Done => *has_hooks,
                State::Working => {
                    cx.settings.silence.min(cx.settings.stall) > 2 * SETTLING
                        && signs.get(&row.id).is_some_and(|own| own.files.status.says_working())
                }
                _ => false,
            };
            let pane = server
                .zip(row.pane)
                .and_then(|(server, pane)| servers.get_mut(&server)?.panes.get_mut(&pane));
            if let Some(watched) = pane {
                watched.would_tell |= would_tell && row.unread == 0 && cx.age(*since) > SETTLING;
            }
        }
    }

    pub fn read_orch(&mut self, cx: &RoundContext) {
        let path = cx.settings.orch_registry();
        // orch rewrites the file in place, so a broken one is a write in progress.
        let keep = if path.exists() { Duration::MAX } else { Duration::from_secs(5) };
        if self.seen.orch.refresh(&path, cx.now, keep, |bytes, stamp| {
            orch::parse(bytes, Clock::local(stamp.modified))
        }) {
            // The first reading follows a scan already; a later one may name a new window.
            self.seen.orch_changed =
                Some(self.seen.orch_changed.map_or(Time::UNIX_EPOCH, |_| cx.now));
            self.seen.list_panes_again();
        }
    }

    /// Without `changed`, all are read again.
    pub fn read_status_files(
        &mut self,
        changed: Option<&BTreeSet<PathBuf>>,
        registry: &Registry,
        cx: &RoundContext,
    ) {
        let of_panes = self.seen.panes().flat_map(|(_, watched)| &watched.place);
        let wanted = status_files::places(of_panes, &self.extra_projects, registry, cx);
        self.seen.status_files.refresh(wanted, changed, cx.now);
    }

    pub fn read_signals(
        &mut self,
        registry: &Registry,
        lock: Option<&Lock>,
        cx: &RoundContext,
    ) -> Vec<FoundSignal> {
        self.signals.read(registry, lock, cx)
    }

    pub fn read_beads(&mut self, registry: &Registry, cx: &RoundContext) {
        exports::refresh(&mut self.seen.exports, registry, cx);
    }

    /// Whether a file is in mid-write, so that another round is due soon.
    pub fn is_settling(&self) -> bool {
        self.signals.is_pending || self.seen.status_files.places.values().any(Statuses::is_settling)
    }

    /// Whether a healthy server has yet to list its panes since a time.
    pub fn is_awaiting_tmux(&self, since: Time, now: Time) -> bool {
        let is_awaited = |view: &ServerView| {
            view.fault.is_none() && !view.is_slow(now) && view.scanned < Some(since)
        };
        self.seen.servers.values().any(is_awaited)
    }

    /// Whether the panes have just been listed, and an agent CLI's has yet to be captured.
    pub fn is_awaiting_screens(&self, registry: &Registry, now: Time) -> bool {
        let clis = registry.agents.iter().filter(|record| record.cli.is_some());
        clis.filter_map(Record::live_pane).any(|pane| {
            self.seen.servers.get(&pane.server).is_some_and(|view| view.awaits_screen(pane.id, now))
        })
    }

    pub fn note_call(&mut self, server: ProcessId, query: &Query, now: Time) {
        self.seen.servers.entry(server).and_modify(|view| view.note_call(query, now));
    }

    pub fn forget_screens(&mut self) {
        self.seen.servers.values_mut().for_each(ServerView::forget_screens);
    }

    pub fn take_bells(&mut self) -> impl Iterator<Item = WindowBell> {
        self.seen.servers.values_mut().flat_map(|view| view.bells.take())
    }

    pub fn warnings(&self, registry: &Registry) -> impl Iterator<Item = String> {
        let Observations { servers, status_files, orch, exports, .. } = &self.seen;
        let of_servers = servers.values().filter_map(|view| {
            let (fault, socket) = (view.fault.as_ref()?, view.server.socket.display());
            Some(format!("{socket}: cannot tell what this tmux server's panes are doing: {fault}"))
        });
        let of_files = (status_files.places.values().flat_map(Statuses::warnings))
            .chain(orch.fault())
            .chain(exports.values().flat_map(|export| &export.fault));
        let of_keys = servers.values().flat_map(|view| keys::faults(&view.options));
        let of_beads =
            registry.agents.iter().filter_map(|record| exports::missing(record, exports));
        of_servers.chain(of_keys).chain(of_beads).chain(of_files.map(Error::to_string))
    }

    /// Starts watching the servers on file and the extra one, and stops watching any others.
    fn follow_servers(&mut self, cx: &RoundContext) {
        let (store, mut faults) = (&cx.store, Vec::new());
        let extra = self.extra_server.clone().filter(|server| process::is_alive(server.process));
        let mut wanted = BTreeMap::from_iter(extra.map(|s| (s.process, Known::unloaded(s))));
        for known in servers::all(store).unwrap_or_else(|error| vec![Err(error)]) {
            match known {
                Ok(known) if process::is_alive(known.server.process) => {
                    drop(wanted.insert(known.server.process, known))
                }
                Ok(_) if cx.access == Access::Read => {}
                Ok(dead) => drop(servers::forget(store, dead.server.process)),
                Err(error) => faults.push(error),
            }
        }
        // Only `stop` takes a running server away from the monitor.
        let stays = |id| process::is_alive(id) && !servers::was_stopped(store, id);
        self.seen.servers.retain(|id, view| wanted.contains_key(id) || view.loaded && stays(*id));
        for (id, known) in wanted {
            let view = self.seen.servers.entry(id).or_insert_with(|| ServerView::new(known.server));
            view.loaded = known.launch.is_some();
        }
        cx.note(Job::Servers, faults);
    }

    /// True if it may change who is where.
    fn hear(&mut self, ring: &Ring, now: Time) -> bool {
        let on = |pid| move |view: &&mut ServerView| view.server.process.pid == pid;
        let views = self.seen.servers.values_mut();
        match *ring {
            Ring::Bell { server, window, times, at } => views
                .filter(on(server))
                .for_each(|view| view.bells.hear_hook(window, times, at, now)),
            Ring::Panes { server } => {
                views.filter(on(server)).for_each(|view| view.outdated = true)
            }
            Ring::Exit { server, pane } => {
                self.seen.exits.retain(|_, heard| age(*heard, now) < LATELY);
                self.seen.exits.insert((server, pane), now);
            }
            _ => {}
        }
        matches!(ring, Ring::Exit { .. })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::fleet::testing::scratch;
    use crate::os::file;

    #[test]
    fn a_signal_is_taken_only_under_the_lock() {
        let (_home, cx) = scratch();
        let path = cx.settings.signal_dir().join("builder.json");
        file::replace(&path, br#"{"summary": "built"}"#, file::Durability::Unsynced).unwrap();
        let (mut observer, registry) = (Observer::default(), Registry::default());
        assert!(observer.read_signals(&registry, None, &cx)[0].taken.is_none() && path.exists());
        let found = observer.read_signals(&registry, Some(&cx.store.lock().unwrap()), &cx);
        assert!(found[0].taken.as_ref().unwrap().path.exists() && !path.exists());
    }
}
