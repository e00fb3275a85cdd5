//! Keeps each agent tied to its pane, and finds the panes that are agents by convention.

use std::collections::{HashMap, HashSet};

use super::view::{View, Watched};
use super::{Access, Fleet};
use crate::model::registry::ORCHESTRATOR_ROLE;
use crate::model::{
    AgentId, AgentName, Origin, PaneId, PaneRef, Place, Presence, ProcessId, Record, Registry,
    Server, State, Time, WindowId, age,
};
use crate::os::{file, process};
use crate::sources::status::Report;
use crate::tmux::panes::Pane;

/// orch's users keep a session of this name, with a window for each project.
const ORCHESTRATOR_SESSION: &str = "orchestrator";

pub fn pane_ref(server: &Server, pane: &Pane, root: ProcessId, now: Time) -> PaneRef {
    let (socket, started) = (server.socket.clone(), process::started(root));
    PaneRef { socket, server: server.process, id: pane.id, root, started, taken: now }
}

/// The names that are in use, for giving out automatic ones.
pub struct Names {
    taken: HashSet<AgentName>,
    /// The last suffix tried for each name, so that a thousand namesakes take no longer each.
    suffixes: HashMap<AgentName, usize>,
}

impl Names {
    pub fn of(registry: &Registry) -> Self {
        let holders = registry.agents.iter().filter(|record| !record.has_lapsed());
        Self {
            taken: holders.map(|record| record.name.clone()).collect(),
            suffixes: HashMap::new(),
        }
    }

    /// The window's name if the user chose it, else the project folder's; numbered if taken.
    pub fn allot(&mut self, pane: &Pane, place: Option<&Place>) -> AgentName {
        let chosen =
            pane.window_was_named.then(|| AgentName::nearest_to(&pane.window_name)).flatten();
        let folder = || AgentName::nearest_to(&place?.project.file_name()?.to_string_lossy());
        let wanted = chosen.or_else(folder).unwrap_or_else(AgentName::agent);
        let suffix = self.suffixes.entry(wanted.clone()).or_insert(1);
        let mut name = wanted.clone();
        while !self.taken.insert(name.clone()) {
            *suffix += 1;
            name = wanted.numbered(*suffix);
        }
        name
    }
}

impl Fleet {
    pub fn watched(&self, pane: &PaneRef) -> Option<&Watched> {
        self.views.get(&pane.server)?.panes.get(&pane.id)
    }

    pub(super) fn is_in_view(&self, record: &Record) -> bool {
        record.live_pane().is_some_and(|pane| {
            self.views.get(&pane.server).is_some_and(|view| view.is_in_view(pane.id))
        })
    }

    pub(super) fn orchestrator(&self, record: &Record) -> Option<&Record> {
        self.registry.get(*self.leads.get(&record.id)?)
    }

    /// Whether some agent's process has ended. Those at rest count only for a close look.
    pub fn has_a_death(&self, closely: bool) -> bool {
        self.registry.agents.iter().filter(|record| record.is_present()).any(|record| {
            let period = self.memory.histories.get(&record.id).and_then(|history| history.period);
            // Telling a process that nobody has reaped costs more, and matters only in mid-turn.
            let exists = match period.map(|period| period.state) {
                Some(State::Working | State::Waiting) => process::is_alive,
                _ if !closely => return false,
                _ => |process: ProcessId| process::pid_exists(process.pid),
            };
            record.process().is_some_and(|process| !exists(process))
        })
    }

    /// The agents' panes that may have printed since they were last captured.
    pub fn panes_to_capture(&self, view: &View, now: Time) -> Vec<PaneId> {
        self.unread_panes(view, now, |_| true)
    }

    /// Those of them whose screens say something by themselves, and are not at hand.
    pub(super) fn screens_to_read(&self, view: &View, now: Time) -> Vec<PaneId> {
        let mut panes = self.unread_panes(view, now, |record| record.cli.is_some());
        panes.retain(|pane| view.panes[pane].capture.is_none());
        panes
    }

    fn unread_panes(
        &self,
        view: &View,
        now: Time,
        wanted: impl Fn(&Record) -> bool,
    ) -> Vec<PaneId> {
        let in_doubt = |record: &Record| {
            let pane = record.live_pane().filter(|pane| pane.server == view.server.process)?;
            let insight = self.insights.get(&record.id);
            Some((pane.id, insight.is_some_and(|own| own.screen.needs_second_look())))
        };
        let in_it: HashMap<_, _> =
            self.registry.agents.iter().filter(|r| wanted(r)).filter_map(in_doubt).collect();
        let is_due = |w: &&Watched| match in_it.get(&w.pane.id) {
            Some(&in_doubt) => in_doubt || w.activity.is_unread(),
            None => {
                w.activity.is_unread() && (w.census.found.is_some() || w.census.wants_screen(now))
            }
        };
        view.panes.values().filter(is_due).map(|w| w.pane.id).collect()
    }

    pub(super) fn follow_seats(&mut self, now: Time) {
        for record in &mut self.registry.agents {
            let Some(held) = &record.pane else { continue };
            // A failed or old list of panes proves nothing, so the process has the last word.
            let view = self.views.get(&held.server).filter(|view| view.scanned > Some(held.taken));
            let watched = view.and_then(|view| view.panes.get(&held.id));
            if let Some((view, watched)) = view.zip(watched)
                && let Some(root) = watched.root.as_ref().filter(|root| root.id != held.root)
                && record.origin == Origin::Registered
            {
                record.move_to(pane_ref(&view.server, &watched.pane, root.id, held.taken));
            }
            let closed = view.is_some() && watched.is_none();
            let running = |pane: &PaneRef| {
                record.process().is_some_and(process::is_alive)
                    && process::pid_exists(pane.server.pid)
            };
            if record.live_pane().is_some_and(|pane| closed || !running(pane)) {
                record.presence = Presence::Gone(now);
            }
            if let Some(place) = watched.and_then(|watched| watched.place.as_ref())
                && record.is_present()
                && !record.pinned
                && record.place.as_ref() != Some(place)
            {
                record.place = Some(place.clone());
            }
        }
    }

    pub(super) fn find_orchestrator_windows(&mut self, now: Time) {
        let mut windows = HashSet::new();
        for view in self.views.values() {
            let in_session =
                |w: &&Watched| w.pane.links.iter().any(|l| l.session_name == ORCHESTRATOR_SESSION);
            for watched in view.panes.values().filter(in_session) {
                if windows.insert((view.server.process, watched.pane.window)) {
                    lead_in(&mut self.registry, view, watched.pane.window, now);
                }
            }
        }
    }

    /// Drops the records that nothing refers to any more, and what was remembered of them.
    pub(super) fn retire(&mut self, now: Time) {
        let forget = self.settings.forget;
        let mut registry = std::mem::take(&mut self.registry);
        registry.agents.retain_mut(|record| {
            let last_signal = record.signal.as_ref().map(|signal| signal.at);
            let news = self
                .files
                .last_news(record.id)
                .max(last_signal)
                .max(self.phase(record).map(|phase| phase.at));
            if record.pane.is_none() && !matches!(record.presence, Presence::Gone(_)) {
                let old = age(news.unwrap_or(record.created), now) > forget;
                let dormant = old && record.origin != Origin::Registered;
                record.presence = if dormant { Presence::Dormant } else { Presence::Present };
            }
            let has_mail = self.unread(record.id) > 0;
            let signalled =
                last_signal.is_some_and(|at| age(at.max(record.created), now) < self.settings.keep);
            match (record.origin, record.presence) {
                (Origin::Registered, Presence::Gone(at)) if record.spawned => {
                    // Its last report would bring it back, as an agent without a pane.
                    let report = self.store.status_dir().join(Report::file_name_of(&record.name));
                    has_mail
                        || age(at, now) < self.settings.keep
                        || self.access == Access::Read
                        || file::remove(&report).is_err()
                }
                (Origin::Registered, _) => true,
                (Origin::Found, Presence::Gone(at)) => has_mail || age(at, now) < forget,
                (Origin::Found, _) => true,
                (Origin::Orch | Origin::File, _) => {
                    has_mail
                        || signalled
                        || self.files.mentions(record.id)
                        || record.live_pane().is_some()
                }
            }
        });
        let kept: HashSet<_> = registry.agents.iter().map(|record| record.id).collect();
        self.memory.histories.retain(|id, _| kept.contains(id));
        self.insights.retain(|id, _| kept.contains(id));
        self.registry = registry;
    }
}

/// Makes the agent in a window an orchestrator, naming one of its panes if none is an agent.
pub(super) fn lead_in(
    registry: &mut Registry,
    view: &View,
    window: WindowId,
    now: Time,
) -> Option<AgentId> {
    let in_it = |w: &Watched| registry.in_pane((view.server.process, w.pane.id));
    let agents = view.panes_in(window).filter_map(in_it).filter(|record| record.is_present());
    let id = match agents
        .min_by_key(|record| (!record.is_orchestrator(), record.origin != Origin::Registered))
    {
        Some(record) => record.id,
        None => {
            let watched = view.panes_in(window).find(|w| in_it(w).is_none() && w.root.is_some())?;
            found_in(registry, &mut Names::of(registry), view, watched, now)?.id
        }
    };
    let record = registry.get_mut(id)?;
    // A role that the user gave, or a worker's link to its own orchestrator, says otherwise.
    if record.role.is_none() && record.orchestrator.is_none() && record.orch.is_none() {
        record.role = Some(ORCHESTRATOR_ROLE.into());
    }
    Some(id)
}

/// Adds a record, with an automatic name, for whatever runs in a pane.
pub(super) fn found_in<'a>(
    registry: &'a mut Registry,
    names: &mut Names,
    view: &View,
    watched: &Watched,
    now: Time,
) -> Option<&'a mut Record> {
    let root = watched.root.as_ref().filter(|root| process::is_alive(root.id))?;
    let name = names.allot(&watched.pane, watched.place.as_ref());
    Some(registry.add(Record {
        pane: Some(pane_ref(&view.server, &watched.pane, root.id, now)),
        place: watched.place.clone(),
        ..Record::new(AgentId::fresh(now), name, Origin::Found, now)
    }))
}
