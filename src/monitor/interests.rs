//! Which folders the monitor has to hear from, and what a change in one of them means.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use notify::event::{Event, EventKind, ModifyKind};

use super::news::News;
use crate::fleet::{Fleet, RoundContext};
use crate::os::{self, file};
use crate::sources::status;

#[derive(Default, PartialEq)]
pub(super) struct Interests {
    pub watched: BTreeSet<PathBuf>,
    /// Too much goes on below these for a watch that takes in the whole tree.
    pub crowded: BTreeSet<PathBuf>,
    doorbell: PathBuf,
    events: PathBuf,
    /// Every file in these matters.
    whole: BTreeSet<PathBuf>,
    /// In these, which are busy with other things, only a few names do.
    projects: BTreeSet<PathBuf>,
    /// Where agent CLIs keep their own status files.
    of_agents: BTreeSet<PathBuf>,
    /// Folders that matter once they exist, and single files.
    awaited: Vec<PathBuf>,
}

impl Interests {
    pub fn of(fleet: &Fleet) -> Self {
        let (RoundContext { store, settings, .. }, seen) = (&fleet.cx, fleet.observer.seen());
        let projects: BTreeSet<_> = seen.status_files.projects().cloned().collect();
        let mut whole: BTreeSet<_> =
            seen.status_files.folders().filter(|dir| !projects.contains(*dir)).cloned().collect();
        whole.extend(store.watched());
        whole.insert(settings.signal_dir());
        let mut awaited =
            vec![settings.signal_dir(), settings.orch_registry(), store.registry_path()];
        awaited.extend(settings.status_files.iter().chain(seen.exports.keys()).cloned());
        awaited.extend(fleet.roster.registry().agents.iter().filter_map(|r| r.status_file.clone()));
        let nearest =
            |path: &PathBuf| path.ancestors().skip(1).find(|dir| dir.is_dir()).map(Path::to_owned);
        let of_agents: BTreeSet<_> = seen
            .agents
            .values()
            .filter_map(|own| own.files.status.folder())
            .map(Path::to_owned)
            .collect();
        let home = crate::settings::home();
        let is_crowded = |dir: &PathBuf| {
            os::portable()
                && !dir.starts_with(store.root())
                && (projects.contains(dir) || home.starts_with(dir))
        };
        let (crowded, watched) = awaited
            .iter()
            .filter_map(nearest)
            .chain(whole.iter().chain(&projects).chain(&of_agents).cloned())
            .partition(is_crowded);
        Self {
            watched,
            crowded,
            doorbell: store.doorbell(),
            events: store.events_dir(),
            whole,
            projects,
            of_agents,
            awaited,
        }
    }

    pub fn news_in(&self, event: &Event) -> Vec<News> {
        let removed = event.kind.is_remove();
        let moved = matches!(event.kind, EventKind::Modify(ModifyKind::Name(_)));
        let news = |path: &PathBuf| {
            if (removed || moved) && self.watched.contains(path) {
                return Some(News::Anything);
            }
            self.news_of(path).filter(|news| !(removed && matches!(news, News::Doorbell)))
        };
        event.paths.iter().filter_map(news).collect()
    }

    /// `None` if a change to this path does not matter.
    pub fn news_of(&self, path: &Path) -> Option<News> {
        let (dir, name) = (path.parent()?, path.file_name()?);
        if dir == self.doorbell {
            return Some(News::Doorbell);
        }
        if dir == self.events {
            return Some(News::Event(name.to_string_lossy().into()));
        }
        if self.of_agents.contains(dir) {
            return Some(News::AgentFile);
        }
        let matters = self.whole.contains(dir)
            && !name.to_string_lossy().starts_with(file::TEMPORARY)
            || self.projects.contains(dir) && status::matters_in_root(name)
            || self.awaited.iter().any(|awaited| awaited.starts_with(path));
        matters.then(|| News::Folder(dir.into()))
    }
}
