//! Follows the status files of every place that may have some.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use crate::fleet::context::RoundContext;
use crate::model::{self, Presence, Registry, Time};
use crate::os::place;
use crate::sources::Statuses;
use crate::sources::status::Place;

#[derive(Default)]
pub struct StatusFiles {
    pub places: BTreeMap<Place, Statuses>,
}

impl StatusFiles {
    /// The folders that are searched as projects.
    pub fn projects(&self) -> impl Iterator<Item = &PathBuf> {
        self.places
            .keys()
            .filter_map(|place| if let Place::Project(dir) = place { Some(dir) } else { None })
    }

    /// The folders in which a change can change a status.
    pub fn folders(&self) -> impl Iterator<Item = &PathBuf> {
        self.places.values().flat_map(Statuses::folders)
    }

    /// Reads these places from now on. Without `changed`, each is read again.
    pub fn refresh(
        &mut self,
        wanted: BTreeSet<Place>,
        changed: Option<&BTreeSet<PathBuf>>,
        now: Time,
    ) {
        self.places.retain(|place, _| wanted.contains(place));
        for place in wanted {
            let is_due = self.places.get(&place).zip(changed).is_none_or(|(known, changed)| {
                known.is_settling() || known.folders().iter().any(|dir| changed.contains(dir))
            });
            if is_due {
                self.places
                    .entry(place.clone())
                    .or_insert_with(|| Statuses::new(place))
                    .refresh(now);
            }
        }
    }
}

/// Where status files may be, given the folders of panes and those that were named.
pub fn places<'a>(
    of_panes: impl Iterator<Item = &'a model::Place>,
    named: &[PathBuf],
    registry: &'a Registry,
    cx: &RoundContext,
) -> BTreeSet<Place> {
    // A worker's last word often comes just before its pane closes.
    let agents = || registry.agents.iter().filter(|record| record.presence != Presence::Dormant);
    let dirs = of_panes
        .chain(agents().flat_map(|record| &record.place))
        .flat_map(|p| [&p.folder, &p.project]);
    let given = cx.settings.projects.iter().chain(named).map(|dir| place::exactly(dir).project);
    let reported = BTreeSet::from_iter(agents().flat_map(|record| &record.status_file));
    let patterns = cx.settings.status_files.iter().map(|path| path.to_string_lossy().into_owned());
    (BTreeSet::from_iter(dirs).into_iter().cloned().chain(given).map(Place::Project))
        .chain(reported.into_iter().filter(|path| path.exists()).map(|path| Place::of_file(path)))
        .chain(patterns.map(Place::Pattern))
        .chain([Place::Folder(cx.store.status_dir())])
        .collect()
}
