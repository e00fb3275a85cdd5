//! Follows the beads issue of each agent that has one. The export is never written.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::time::Duration;

use super::{Fleet, Job};
use crate::error::Error;
use crate::model::declaration::Phase;
use crate::model::fold::Life;
use crate::model::{AgentId, Declaration, Presence, Record, State, Time, age};
use crate::os::file::Stamp;
use crate::sources::beads::{self, Issue};

/// bd writes its export five seconds after a change, by when a worker has often exited.
const EXPORT_LAG: Duration = Duration::from_secs(6);
/// Comments and orch's records are dated in whole seconds.
const SLACK: Duration = Duration::from_secs(2);

#[derive(Default)]
pub(super) struct Beads {
    exports: BTreeMap<PathBuf, Export>,
    /// Agents with an export that were seen running, so that the time of their exit is known.
    followed: HashSet<AgentId>,
}

#[derive(Default)]
struct Export {
    /// The file as it was when these ids were looked for.
    read: Option<(Stamp, HashSet<String>)>,
    issues: HashMap<String, Issue>,
    fault: Option<Error>,
}

impl Export {
    fn refresh(self, path: &Path, wanted: &HashSet<&str>) -> Self {
        let Some(stamp) = Stamp::of(path) else { return Self::default() };
        let is_current = |(seen, ids): &(Stamp, HashSet<String>)| {
            *seen == stamp && wanted.iter().all(|&id| ids.contains(id))
        };
        if self.read.as_ref().is_some_and(is_current) {
            return self;
        }
        let read = Some((stamp, wanted.iter().map(|&id| id.into()).collect()));
        let mut issues = HashMap::new();
        let fault = beads::read(path, wanted, &mut issues).err();
        Self { read, issues, fault }
    }
}

impl Fleet {
    /// The exports in which a change can change a state, whether or not they exist yet.
    pub fn beads_exports(&self) -> impl Iterator<Item = &PathBuf> {
        self.beads.exports.keys()
    }

    pub(super) fn join_beads(&mut self, now: Time) {
        let mut wanted = BTreeMap::<_, HashSet<_>>::new();
        for record in &self.registry.agents {
            let forgotten = matches!(record.presence, Presence::Gone(at) if age(at, now) > self.settings.forget);
            let Some(id) = record.beads.as_deref().filter(|_| !forgotten) else { continue };
            for path in exports_of(record) {
                wanted.entry(path).or_default().insert(id);
            }
        }
        let mut old = std::mem::take(&mut self.beads.exports);
        for (path, ids) in wanted {
            let export = old.remove(&path).unwrap_or_default().refresh(&path, &ids);
            self.beads.exports.insert(path, export);
        }

        let followed = std::mem::take(&mut self.beads.followed);
        for record in &mut self.registry.agents {
            record.phase.take_if(|phase| record.beads.as_ref() != Some(&phase.issue));
            let Some(id) = &record.beads else { continue };
            for export in exports_of(record).iter().filter_map(|path| self.beads.exports.get(path))
            {
                if let Some(issue) = export.issues.get(id) {
                    follow(&mut record.phase, issue);
                }
                let was_running = record.live_pane().is_some() || followed.contains(&record.id);
                if was_running && export.read.is_some() {
                    self.beads.followed.insert(record.id);
                }
            }
        }
        let faults = self.beads.exports.values().filter_map(|export| export.fault.clone());
        self.note(Job::Beads, faults.collect::<Vec<_>>());
    }

    /// What an agent last said on its issue. A comment from before its time is another worker's.
    pub(super) fn phase<'a>(&self, record: &'a Record) -> Option<&'a Declaration> {
        let spawned = self.files.orch.get(&record.id).map(|source| source.spawned);
        let began = spawned.or(record.pane.as_ref().map(|pane| pane.started));
        let declared = &record.phase.as_ref()?.declared;
        began.is_none_or(|began| declared.at + SLACK >= began).then_some(declared)
    }

    /// Whether an agent's issue says that it is complete. `None` for an agent without one.
    pub(super) fn is_confirmed(&self, record: &Record) -> Option<bool> {
        let complete = self.phase(record).is_some_and(|phase| phase.state == State::Done);
        record.beads.as_ref().map(|_| complete)
    }

    /// An exit is judged only once the export has had time to say whether it was a completion.
    pub(super) fn life_to_judge(&self, record: &Record, now: Time) -> Life {
        let is_followed = self.beads.followed.contains(&record.id);
        match record.life() {
            Life::Gone(at) if is_followed && age(at, now) < EXPORT_LAG => Life::Unseen,
            life => life,
        }
    }
}

/// In a git worktree, bd may keep to the export of the main checkout.
fn exports_of(record: &Record) -> Vec<PathBuf> {
    let dirs = record.place.iter().flat_map(|place| [&*place.folder, &place.project, place.home()]);
    let mut paths: Vec<_> = dirs.map(beads::export_path).collect();
    paths.dedup();
    paths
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
