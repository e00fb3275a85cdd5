//! A fleet made of nothing but some status files.

use std::collections::HashMap;
use std::path::PathBuf;

use super::context::RoundContext;
use super::faults::Job;
use super::roster::Roster;
use super::round::Fleet;
use crate::error::Error;
use crate::model::{Declaration, Record, Registry, Snapshot};
use crate::os::file::folder_of;
use crate::os::place;
use crate::sources::Statuses;
use crate::sources::status::{Place, team_of};

/// The agents in these files and folders. Nothing else is read, and nothing is written.
pub fn survey(cx: RoundContext, paths: &[PathBuf]) -> Snapshot {
    let (now, mut registry, mut newest) =
        (cx.now, Registry::default(), HashMap::<_, Declaration>::new());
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
                let place = place::exactly(if team.is_dir() { &team } else { folder_of(&team) });
                (team, place)
            });
            let id = Record::file_id(&entry.name, Some(team));
            let record =
                Record { id, ..Record::from_file(entry.name.clone(), Some(place.clone()), now) };
            let known = newest.get(&record.id).map(|known| known.at);
            if known < Some(entry.declared.at) {
                newest.insert(record.id, entry.declared.clone());
            }
            registry.agents.extend(known.is_none().then_some(record));
        }
    }
    cx.note(Job::Survey, faults);
    let mut fleet =
        Fleet { roster: Roster::of(registry, newest), ..Fleet::new(cx, None, Vec::new()) };
    fleet.fold();
    fleet.snapshot
}
