//! Finds status files, and joins each entry to the agent that it is about.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::PathBuf;

use super::{CLOCK_SLACK, Fleet};
use crate::error::Error;
use crate::model::{AgentId, Declaration, Origin, Presence, Record, Time};
use crate::os::place;
use crate::sources::cached::Cached;
use crate::sources::orch;
use crate::sources::status::{Entry, Place, Statuses};

/// Which status files to read again.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Reread {
    In(BTreeSet<PathBuf>),
    All,
}

#[derive(Default)]
pub(super) struct Files {
    places: BTreeMap<Place, Statuses>,
    /// The newest status of each agent that has one.
    pub statuses: HashMap<AgentId, Declaration>,
    /// Entries left by an earlier agent: one of the same name, or one from before a clone.
    pub superseded: BTreeSet<AgentId>,
    pub orch_file: Cached<Vec<orch::Record>>,
    /// When a change to that file was last noticed.
    pub orch_changed: Option<Time>,
    pub orch: HashMap<AgentId, orch::Record>,
    /// A signal is still being written.
    pub signal_pending: bool,
}

impl Files {
    pub fn is_settling(&self) -> bool {
        self.signal_pending || self.places.values().any(Statuses::is_settling)
    }

    pub fn mentions(&self, id: AgentId) -> bool {
        self.statuses.contains_key(&id) || self.orch.contains_key(&id)
    }

    pub fn last_news(&self, id: AgentId) -> Option<Time> {
        let status = self.statuses.get(&id).map(|status| status.at);
        status.max(self.orch.get(&id).map(|record| record.updated))
    }

    pub fn warnings(&self) -> impl Iterator<Item = &Error> {
        self.places.values().flat_map(Statuses::warnings).chain(self.orch_file.fault())
    }
}

impl Fleet {
    /// The folders that are searched as projects.
    pub fn projects(&self) -> impl Iterator<Item = &PathBuf> {
        self.files.places.keys().filter_map(|place| match place {
            Place::Project(dir) => Some(dir),
            _ => None,
        })
    }

    /// The folders in which a change can change a status.
    pub fn status_folders(&self) -> impl Iterator<Item = &PathBuf> {
        self.files.places.values().flat_map(Statuses::folders)
    }

    pub(super) fn join_statuses(&mut self, reread: &Reread, now: Time) {
        let mut old = std::mem::take(&mut self.files.places);
        for place in self.places() {
            let known = old.remove(&place);
            let due = known.as_ref().is_none_or(|known| match reread {
                Reread::All => true,
                Reread::In(dirs) => {
                    known.is_settling() || known.folders().iter().any(|d| dirs.contains(d))
                }
            });
            let mut statuses = known.unwrap_or_else(|| Statuses::new(place.clone()));
            if due {
                statuses.refresh(now);
            }
            self.files.places.insert(place, statuses);
        }

        let mut by_name = HashMap::<_, Vec<_>>::new();
        for record in self.registry.agents.iter().filter(|record| record.origin != Origin::File) {
            for name in record.names() {
                by_name.entry(name.to_ascii_lowercase()).or_default().push(record);
            }
        }
        let mut known: BTreeSet<_> = self.registry.agents.iter().map(|record| record.id).collect();
        let (mut new, mut ranks) = (Vec::new(), HashMap::new());
        self.files.statuses.clear();
        self.files.superseded.clear();
        for (place, statuses) in &self.files.places {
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
                        self.files.superseded.extend(agent.map(|_| id));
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
                    self.files.statuses.insert(id, entry.declared.clone());
                }
            }
        }
        let cloned = ranks.into_iter().filter(|(_, (written_here, _))| !written_here);
        self.files.superseded.extend(cloned.map(|(id, _)| id));
        self.registry.agents.append(&mut new);
    }

    fn places(&self) -> BTreeSet<Place> {
        let of_panes = self.views.values().flat_map(|view| view.panes.values()).map(|w| &w.place);
        // A worker's last word often comes just before its pane closes.
        let current = |record: &&Record| record.presence != Presence::Dormant;
        let of_agents = self.registry.agents.iter().filter(current).map(|record| &record.place);
        let mut dirs: BTreeSet<_> =
            of_panes.chain(of_agents).flatten().flat_map(|p| [&p.folder, &p.project]).collect();
        let given = self.settings.projects.iter().chain(&self.extra_projects);
        let given: Vec<_> = given.map(|dir| place::exactly(dir).project).collect();
        dirs.extend(&given);
        let patterns =
            self.settings.status_files.iter().map(|path| path.to_string_lossy().into_owned());
        let reported = self.registry.agents.iter().filter(current).flat_map(|r| &r.status_file);
        let reported: BTreeSet<_> = reported.collect();
        (dirs.into_iter().cloned().map(Place::Project))
            .chain(
                reported.into_iter().filter(|path| path.exists()).map(|path| Place::of_file(path)),
            )
            .chain(patterns.map(Place::Pattern))
            .chain([Place::Folder(self.store.status_dir())])
            .collect()
    }
}

/// A file from before an agent started is about an earlier agent.
fn is_about(entry: &Entry, agent: &Record) -> bool {
    agent.started().is_none_or(|started| entry.written + CLOCK_SLACK >= started)
}
