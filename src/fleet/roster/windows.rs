//! Finds the orchestrators that are known only by their windows.

use std::collections::HashSet;

use super::names::{Names, found_in};
use crate::fleet::observe::{Observations, ServerView, WatchedPane};
use crate::model::record::ORCHESTRATOR_ROLE;
use crate::model::{AgentId, Origin, Registry, Time, WindowId};

/// orch's users keep a session of this name, with a window for each project.
const ORCHESTRATOR_SESSION: &str = "orchestrator";

pub fn find_orchestrators(registry: &mut Registry, seen: &Observations, now: Time) {
    let mut windows = HashSet::new();
    for (view, WatchedPane { pane, .. }) in seen.panes() {
        let is_in_session = pane.links.iter().any(|link| link.session_name == ORCHESTRATOR_SESSION);
        if is_in_session && windows.insert((view.server.process, pane.window)) {
            lead_in(registry, view, pane.window, now);
        }
    }
}

/// Makes the agent in a window an orchestrator, naming one of its panes if none is an agent.
pub fn lead_in(
    registry: &mut Registry,
    view: &ServerView,
    window: WindowId,
    now: Time,
) -> Option<AgentId> {
    let in_it = |w: &WatchedPane| registry.in_pane((view.server.process, w.pane.id));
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
