//! A fleet made of nothing but some status files.

use std::collections::HashMap;
use std::path::PathBuf;

use super::{Fleet, Job};
use crate::error::Error;
use crate::model::{Record, Snapshot, Time};
use crate::os::file::folder_of;
use crate::os::place;
use crate::sources::status::{Place, Statuses, team_of};

impl Fleet {
    /// The agents in these files and folders. Nothing else is read, and nothing is written.
    pub fn survey(mut self, paths: &[PathBuf], now: Time) -> Snapshot {
        let (mut faults, mut teams) = (Vec::new(), HashMap::new());
        for path in paths {
            let mut statuses = Statuses::new(match path.is_dir() {
                true => Place::Given(path.clone()),
                false => Place::Pattern(path.to_string_lossy().into_owned()),
            });
            statuses.refresh(now);
            faults.extend(statuses.warnings().cloned());
            if statuses.entries().next().is_none() && statuses.warnings().next().is_none() {
                faults.push(Error::in_file(path, "holds no agent's status"));
            }
            for entry in statuses.entries() {
                // Teams reuse ids, and one team's news must not hide another's failure.
                let (team, place) = teams.entry(entry.path.clone()).or_insert_with(|| {
                    let team = team_of(&entry.path);
                    let place =
                        place::exactly(if team.is_dir() { &team } else { folder_of(&team) });
                    (team, place)
                });
                let id = Record::file_id(&entry.name, Some(team));
                let record = Record {
                    id,
                    ..Record::from_file(entry.name.clone(), Some(place.clone()), now)
                };
                let known = self.files.statuses.get(&record.id).map(|known| known.at);
                if known < Some(entry.declared.at) {
                    self.files.statuses.insert(record.id, entry.declared.clone());
                }
                self.registry.agents.extend(known.is_none().then_some(record));
            }
        }
        self.note(Job::Survey, faults);
        self.evaluate(now);
        self.snapshot
    }
}
