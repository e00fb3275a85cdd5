//! Keeps each agent tied to its pane, and finds the panes that are agents by convention.

use std::collections::HashSet;

use super::Fleet;
use super::view::{View, Watched};
use crate::model::id::{AgentId, PaneId, ProcessId, WindowId};
use crate::model::name::AgentName;
use crate::model::registry::{ORCHESTRATOR_ROLE, Origin, Presence, Record, Registry, Seat};
use crate::model::server::Server;
use crate::model::time::{Time, age};
use crate::os::process;
use crate::tmux::panes::Pane;

/// orch's users keep a session of this name, with a window for each project.
const ORCHESTRATOR_SESSION: &str = "orchestrator";

pub fn seat(server: &Server, pane: &Pane, root: ProcessId, now: Time) -> Seat {
    let (socket, started) = (server.socket.clone(), process::started(root));
    Seat { socket, server: server.process, pane: pane.id, root, started, taken: now }
}

/// The window's name if the user chose it, else the project folder's.
pub fn automatic_name(
    registry: &Registry,
    pane: &Pane,
    project: Option<&std::path::Path>,
) -> AgentName {
    let chosen = pane.window_was_named.then(|| AgentName::nearest_to(&pane.window_name)).flatten();
    let folder = || AgentName::nearest_to(&project?.file_name()?.to_string_lossy());
    registry.free_name(chosen.or_else(folder).unwrap_or_else(AgentName::agent))
}

impl Fleet {
    pub fn watched(&self, seat: &Seat) -> Option<&Watched> {
        self.views.get(&seat.server)?.panes.get(&seat.pane)
    }

    /// Whether some agent's process has ended. Cheap enough for every second.
    pub fn has_a_death(&self) -> bool {
        let mut seats = self.registry.agents.iter().filter_map(Record::live_seat);
        seats.any(|seat| !process::pid_exists(seat.root.pid))
    }

    /// The agents' panes that may have printed since they were last captured.
    pub fn panes_to_capture(&self, view: &View) -> Vec<PaneId> {
        let seats = self.registry.agents.iter().filter_map(Record::live_seat);
        let here = seats.filter(|seat| seat.server == view.server.process).map(|seat| seat.pane);
        here.filter(|pane| view.panes.get(pane).is_some_and(|w| w.activity.is_unread())).collect()
    }

    pub(super) fn follow_seats(&mut self, now: Time) {
        for record in &mut self.registry.agents {
            let Some(held) = &record.seat else { continue };
            // A failed or old list of panes proves nothing, so the process has the last word.
            let view = self.views.get(&held.server).filter(|view| view.scanned > Some(held.taken));
            let watched = view.and_then(|view| view.panes.get(&held.pane));
            if let Some((view, watched)) = view.zip(watched)
                && let Some(root) = watched.root.as_ref().filter(|root| root.id != held.root)
                && record.origin == Origin::Registered
            {
                record.take_seat(seat(&view.server, &watched.pane, root.id, held.taken));
            }
            let closed = view.is_some() && watched.is_none();
            let running =
                |seat: &Seat| process::is_alive(seat.root) && process::pid_exists(seat.server.pid);
            if record.live_seat().is_some_and(|seat| closed || !running(seat)) {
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
            if record.seat.is_none() && !matches!(record.presence, Presence::Gone(_)) {
                let old = age(news.unwrap_or(record.created), now) > forget;
                let dormant = old && record.origin != Origin::Registered;
                record.presence = if dormant { Presence::Dormant } else { Presence::Present };
            }
            let has_mail = self.unread(record.id) > 0;
            let signalled =
                last_signal.is_some_and(|at| age(at.max(record.created), now) < self.settings.keep);
            match (record.origin, record.presence) {
                (Origin::Registered, _) => true,
                (Origin::Found, Presence::Gone(at)) => has_mail || age(at, now) < forget,
                (Origin::Found, _) => true,
                (Origin::Orch | Origin::File, _) => {
                    has_mail
                        || signalled
                        || self.files.mentions(record.id)
                        || record.live_seat().is_some()
                }
            }
        });
        let kept: HashSet<_> = registry.agents.iter().map(|record| record.id).collect();
        self.memory.tracks.retain(|id, _| kept.contains(id));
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
    let seated = |w: &Watched| registry.seated_at((view.server.process, w.pane.id));
    let agents = view.panes_in(window).filter_map(seated).filter(|record| record.is_present());
    let id = match agents
        .min_by_key(|record| (!record.is_orchestrator(), record.origin != Origin::Registered))
    {
        Some(record) => record.id,
        None => {
            let watched =
                view.panes_in(window).find(|w| seated(w).is_none() && w.root.is_some())?;
            found_in(registry, view, watched, now)?.id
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
    view: &View,
    watched: &Watched,
    now: Time,
) -> Option<&'a mut Record> {
    let root = watched.root.as_ref().filter(|root| process::is_alive(root.id))?;
    let project = watched.place.as_ref().map(|place| &*place.project);
    let name = automatic_name(registry, &watched.pane, project);
    Some(registry.add(Record {
        seat: Some(seat(&view.server, &watched.pane, root.id, now)),
        place: watched.place.clone(),
        ..Record::new(AgentId::fresh(now), name, Origin::Found, now)
    }))
}
