//! Joins the records of orch's registry to agents and windows. The file is never written.

use std::collections::HashMap;
use std::time::Duration;

use super::names::pane_ref;
use super::windows::lead_in;
use crate::fleet::observe::{Observations, ServerView, WatchedPane};
use crate::model::{
    AgentId, Basis, Evidence, Origin, Presence, Record, Registry, Says, State, Time, WindowId, age,
    only,
};
use crate::os::{place, process};
use crate::sources::orch::{self, Status};

/// Records have whole seconds, and are written a little before or after their window opens.
const SLACK: Duration = Duration::from_secs(2);
const SPAWN_TIME: Duration = Duration::from_secs(60);

/// Returns each agent's record there.
pub fn join(
    registry: &mut Registry,
    seen: &Observations,
    now: Time,
) -> HashMap<AgentId, orch::Record> {
    let records = seen.orch.value().cloned().unwrap_or_default();
    let mut ids: HashMap<_, _> = (registry.agents.iter())
        .filter_map(|record| Some((record.orch.clone()?, record.id)))
        .collect();
    let up_to_date = !seen.servers.is_empty()
        && seen.servers.values().all(|view| view.scanned > seen.orch_changed);

    let mut joined = HashMap::new();
    // Windows named by id go first, so that a stale `session:index` cannot take one.
    let (by_id, by_index): (Vec<_>, Vec<_>) =
        records.into_iter().partition(|r| r.window_id.is_some());
    for source in by_id.into_iter().chain(by_index) {
        let id = ids.remove(&source.name).unwrap_or_else(|| adopt(registry, &source, now));
        let id = match source.status {
            Status::Active => place_worker(registry, seen, id, &source, now),
            _ => id,
        };
        let unlinked = registry.get(id).is_some_and(|record| record.orchestrator.is_none());
        let lead = (source.orchestrator_window.as_deref())
            .filter(|_| unlinked && source.status == Status::Active)
            .and_then(|window| find_window(seen, window, &source, false))
            .and_then(|(view, window)| lead_in(registry, view, window, now));
        let Some(record) = registry.get_mut(id) else { continue };
        record.orchestrator = record.orchestrator.or(lead);
        record.beads.clone_from(&source.beads_id);
        if record.pane.is_none() && record.origin == Origin::Orch {
            let had_window = source.window_id.is_some() || source.window.is_some();
            match source.status {
                Status::Active if had_window && !up_to_date => {}
                Status::Active if !had_window => record.presence = Presence::Present,
                // A word that is not understood is no evidence of an exit.
                Status::Unknown => record.presence = Presence::Present,
                _ => record.presence = Presence::Gone(source.updated),
            }
        }
        joined.insert(id, source);
    }
    joined
}

/// Puts an active worker in the window that its record names. Returns its id from now on.
fn place_worker(
    registry: &mut Registry,
    seen: &Observations,
    id: AgentId,
    source: &orch::Record,
    now: Time,
) -> AgentId {
    let respawned =
        |record: &Record| matches!(record.presence, Presence::Gone(at) if at < source.spawned);
    if !registry.get(id).is_some_and(|record| record.pane.is_none() || respawned(record)) {
        return id;
    }
    let named = source.window_id.as_deref().or(source.window.as_deref());
    let by_index = source.window_id.is_none();
    let doubtful = by_index || seen.servers.len() > 1;
    let Some((view, window)) = named.and_then(|name| find_window(seen, name, source, doubtful))
    else {
        return id;
    };
    let holder = |w: &WatchedPane| registry.in_pane((view.server.process, w.pane.id));
    let running = view.panes_in(window).filter(|watched| watched.root.is_some());
    let Some(watched) = running.min_by_key(|watched| holder(watched).is_none()) else {
        return id;
    };
    let holder = holder(watched).cloned();
    let still_active = |record: &Record| {
        let others = seen.orch.value().into_iter().flatten();
        others.into_iter().any(|other| {
            Some(&other.name) == record.orch.as_ref() && other.status == Status::Active
        })
    };
    match holder {
        Some(held) if still_active(&held) || by_index && held.origin == Origin::Registered => id,
        Some(held) if held.origin != Origin::Orch => {
            registry.agents.retain(|record| record.id != id || record.origin != Origin::Orch);
            if let Some(record) = registry.get_mut(held.id) {
                enlist(record, source);
            }
            held.id
        }
        earlier => {
            if let Some(earlier) = earlier.and_then(|held| registry.get_mut(held.id)) {
                earlier.leave_pane(Presence::Gone(now));
            }
            if let Some((record, root)) = registry.get_mut(id).zip(watched.root.as_ref()) {
                record.move_to(pane_ref(&view.server, &watched.pane, root.id, now));
            }
            id
        }
    }
}

/// What a record says of its agent. Some writers never leave `active`, so that word counts
/// only for an agent without a window, and only while it is fresh.
pub fn evidence(
    source: &orch::Record,
    record: &Record,
    stall: Duration,
    now: Time,
) -> Option<Evidence> {
    let headless = source.window_id.is_none() && source.window.is_none() && record.pane.is_none();
    let state = match source.status {
        Status::Completed => State::Done,
        Status::Ended if record.live_pane().is_none() => State::Exited,
        Status::Active if headless && age(source.updated, now) <= stall => State::Working,
        _ => return None,
    };
    Some(Evidence::new(source.updated, Basis::Registry, Says::Declared(state)))
}

/// The agent that already has this record's name, else a new one.
fn adopt(registry: &mut Registry, source: &orch::Record, now: Time) -> AgentId {
    let same = |record: &&mut Record| record.name == source.name && !record.has_lapsed();
    if let Some(record) = registry.agents.iter_mut().find(same) {
        enlist(record, source);
        return record.id;
    }
    let id = AgentId::derived(&format!("orch {}", source.name));
    enlist(registry.add(Record::new(id, source.name.clone(), Origin::Orch, now)), source);
    id
}

/// Gives an agent the record's id: as its name, or as an alias if the user named it.
fn enlist(record: &mut Record, source: &orch::Record) {
    record.orch = Some(source.name.clone());
    if record.origin != Origin::Registered {
        (record.name, record.origin) = (source.name.clone(), Origin::Orch);
        record.pinned = source.project.is_some();
        record.place = source.project.as_deref().map(place::exactly).or(record.place.take());
    }
}

/// The one window that `@41`, `session:index` or `session:name` can mean for a record.
/// `doubtful` asks for more proof, since indexes are reused, and each server has the same ids.
fn find_window<'a>(
    seen: &'a Observations,
    name: &str,
    source: &orch::Record,
    doubtful: bool,
) -> Option<(&'a ServerView, WindowId)> {
    let id = name.parse::<WindowId>().ok();
    let (session, window) = name.split_once(':').unwrap_or(("orchestrator", name));
    let is_named = |w: &&WatchedPane| match id {
        Some(id) => w.pane.window == id,
        None => w.pane.links.iter().any(|link| {
            link.session_name == session
                && (window.parse() == Ok(link.window_index) || w.pane.window_name == window)
        }),
    };
    let project = source.project.as_ref().and_then(|dir| dir.canonicalize().ok());
    let in_project = |w: &WatchedPane| {
        project.as_ref().is_none_or(|dir| w.place.as_ref().is_some_and(|p| p.is_in(dir)))
    };
    let old_enough = |w: &WatchedPane| {
        w.root.as_ref().is_some_and(|root| process::started(root.id) <= source.spawned + SPAWN_TIME)
    };
    let mut found: Vec<_> = (seen.servers.values())
        // A record from before a server started names none of its windows.
        .filter(|view| process::started(view.server.process) <= source.spawned + SLACK)
        .filter_map(|view| Some((view, view.panes.values().find(is_named)?)))
        .filter(|(_, watched)| !doubtful || in_project(watched) && old_enough(watched))
        .collect();
    if found.len() > 1 {
        found.retain(|(_, watched)| in_project(watched));
    }
    only(found).map(|(view, watched)| (view, watched.pane.window))
}
