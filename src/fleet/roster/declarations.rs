//! Joins what agents have declared, in status files, signals and beads, to the agents meant.

use std::collections::{BTreeSet, HashMap};

use crate::fleet::observe::{FoundSignal, Observations, exports_of};
use crate::model::{
    AgentId, Basis, Declaration, Origin, Phase, Record, Registry, State, Time, is_future, only,
    text,
};
use crate::os::{CLOCK_SLACK, place};
use crate::sources::Issue;
use crate::sources::status::Entry;

#[derive(Default)]
pub struct JoinedStatuses {
    /// The newest status of each agent that has one.
    pub newest: HashMap<AgentId, Declaration>,
    /// Entries left by an earlier agent: one of the same name, or one from before a clone.
    pub superseded: BTreeSet<AgentId>,
}

/// What joins no agent becomes one without a pane.
pub fn join_statuses(registry: &mut Registry, seen: &Observations, now: Time) -> JoinedStatuses {
    let mut joined = JoinedStatuses::default();
    let mut by_name = HashMap::<_, Vec<_>>::new();
    for record in registry.agents.iter().filter(|record| record.origin != Origin::File) {
        for name in record.names() {
            by_name.entry(name.to_ascii_lowercase()).or_default().push(record);
        }
    }
    let mut known: BTreeSet<_> = registry.agents.iter().map(|record| record.id).collect();
    let (mut new, mut ranks) = (Vec::new(), HashMap::new());
    for (place, statuses) in &seen.status_files.places {
        let project = place.project();
        for entry in statuses.entries() {
            let namesakes = by_name.get(&entry.name.as_str().to_ascii_lowercase());
            let in_project = |r: &&&Record| {
                project.is_none_or(|dir| r.place.as_ref().is_some_and(|p| p.is_in(dir)))
            };
            let agent = namesakes
                .into_iter()
                .flatten()
                .filter(in_project)
                .max_by_key(|r| (r.is_present(), r.created));
            let cloned = statuses.is_undated_clone(entry);
            let id = match agent {
                Some(agent) if is_about(entry, agent) && !cloned => agent.id,
                Some(_) if project.is_none() => continue,
                _ => {
                    let id = Record::file_id(&entry.name, project);
                    if agent.is_some_and(|agent| agent.id == id) {
                        continue;
                    }
                    joined.superseded.extend(agent.map(|_| id));
                    if known.insert(id) {
                        new.push(Record::from_file(
                            entry.name.clone(),
                            project.map(place::exactly),
                            now,
                        ));
                    }
                    id
                }
            };
            let rank = (!cloned, entry.declared.at);
            if ranks.get(&id).is_none_or(|other| *other < rank) {
                ranks.insert(id, rank);
                joined.newest.insert(id, entry.declared.clone());
            }
        }
    }
    let cloned = ranks.into_iter().filter(|(_, (written_here, _))| !written_here);
    joined.superseded.extend(cloned.map(|(id, _)| id));
    registry.agents.append(&mut new);
    joined
}

/// A file from before an agent started is about an earlier agent.
fn is_about(entry: &Entry, agent: &Record) -> bool {
    agent.started().is_none_or(|started| entry.written + CLOCK_SLACK >= started)
}

/// Sets the state of the agent that a signal names, adding one without a pane if need be.
/// `newest_evidence` gives the time of all else that is known of an agent.
pub fn declare(
    registry: &mut Registry,
    found: &FoundSignal,
    newest_evidence: impl Fn(AgentId) -> Option<Time>,
    now: Time,
) -> AgentId {
    let FoundSignal { signal, written, .. } = found;
    let named = |name: &str| only(registry.named(name, None)).map(|record| record.id);
    let known = named(signal.name.as_str()).or_else(|| named(signal.beads_id.as_deref()?));
    let new = Record::from_file(signal.name.clone(), None, now);
    let record = registry.add(Record { id: known.unwrap_or(new.id), ..new });
    record.beads = signal.beads_id.clone().or(record.beads.take());
    // A time inside the file may be old or wrong; the file's arrival is still news.
    let previous = record.signal.as_ref().map(|signal| signal.at);
    let before = newest_evidence(record.id).max(previous).max(record.started());
    let at =
        if before > Some(signal.at) || is_future(signal.at, now) { *written } else { signal.at };
    if previous <= Some(at) {
        let ((state, reason), message) =
            (signal.kind.declares(), signal.summary.as_deref().map(text::summary));
        record.signal =
            Some(Declaration { message, ..Declaration::new(state, reason, at, Basis::Signal) });
    }
    record.id
}

/// Follows an agent's beads issue. True if some export that may have it exists.
pub fn join_beads(record: &mut Record, seen: &Observations) -> bool {
    record.phase.take_if(|phase| record.beads.as_ref() != Some(&phase.issue));
    let Some(id) = &record.beads else { return false };
    let exports: Vec<_> =
        exports_of(record).iter().filter_map(|path| seen.exports.get(path)).collect();
    for issue in exports.iter().filter_map(|export| export.issues.get(id)) {
        follow(&mut record.phase, issue);
    }
    exports.iter().any(|export| export.exists())
}

fn follow(kept: &mut Option<Phase>, issue: &Issue) {
    if let Some(phase) = &issue.phase
        && kept.as_ref().is_none_or(|kept| phase.follows(kept))
    {
        *kept = Some(phase.clone());
    }
    // Nobody works on a closed issue or waits on it, but closing it is not saying "Complete".
    kept.take_if(|kept| issue.closed && kept.declared.state != State::Done);
}
