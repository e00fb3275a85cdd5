//! Hears of changed files. An event only says "look now": the rescan is what makes it right.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::mpsc::Sender;
use std::sync::{Arc, RwLock};

use notify::{Event, RecommendedWatcher, RecursiveMode, Watcher as _};

use super::news::News;
use crate::error::Error;
use crate::fleet::{Fleet, RoundContext};
use crate::os::{self, file, watch};
use crate::sources::status;

/// What the watcher's thread needs to tell news from noise.
#[derive(Default)]
struct Interests {
    doorbell: PathBuf,
    events: PathBuf,
    watched: BTreeSet<PathBuf>,
    /// Every file in these matters.
    whole: BTreeSet<PathBuf>,
    /// In these, which are busy with other things, only a few names do.
    projects: BTreeSet<PathBuf>,
    /// Where agent CLIs keep their own status files.
    of_agents: BTreeSet<PathBuf>,
    /// Folders that matter once they exist, and single files.
    awaited: Vec<PathBuf>,
}

pub(super) struct Watcher {
    inner: Option<RecommendedWatcher>,
    interests: Arc<RwLock<Interests>>,
    fault: Option<String>,
}

impl Watcher {
    pub fn new(wakes: Sender<News>) -> Self {
        let interests = Arc::<RwLock<Interests>>::default();
        let shared = Arc::clone(&interests);
        let hear = move |event: notify::Result<Event>| {
            let news_in = match (event, shared.read()) {
                (Ok(event), _) if event.need_rescan() => vec![News::Overflow],
                (Ok(event), Ok(interests)) => interests.news_in(&event),
                _ => vec![News::Anything],
            };
            // The receiver goes only when the monitor does.
            news_in.into_iter().for_each(|news| drop(wakes.send(news)));
        };
        let inner = (!os::polling()).then(|| watch::watcher(hear)).transpose();
        let fault = inner.as_ref().err().map(ToString::to_string);
        Self { inner: inner.ok().flatten(), interests, fault }
    }

    /// Whether changes can go unheard, so that the monitor has to poll.
    pub fn is_deaf(&self) -> bool {
        self.inner.is_none() || self.fault.is_some()
    }

    pub fn fault(&self) -> Option<Error> {
        let fault = self.fault.as_ref()?;
        Some(failed!("cannot watch files, so polling each second: {fault}"))
    }

    /// Watches what the fleet now reads, and returns the folders that are newly watched.
    /// With `verify`, watches that ended with a deleted folder are made again.
    pub fn follow(&mut self, fleet: &Fleet, verify: bool) -> BTreeSet<PathBuf> {
        let Some(inner) = &mut self.inner else { return BTreeSet::new() };
        let mut next = Interests::of(fleet);
        let known = || self.interests.read().map(|old| old.watched.clone()).unwrap_or_default();
        let live = || Some(inner.watched_paths().ok()?.into_iter().map(|one| one.path).collect());
        let old = verify.then(live).flatten().unwrap_or_else(known);
        for dir in old.difference(&next.watched) {
            // The watch of a folder that has been deleted has gone by itself.
            inner.unwatch(dir).ok();
        }
        self.fault = None;
        next.watched.retain(|dir| {
            let result = if old.contains(dir) {
                Ok(())
            } else {
                inner.watch(dir, RecursiveMode::NonRecursive)
            };
            match &result {
                Err(error) if matches!(error.kind, notify::ErrorKind::MaxFilesWatch) => {
                    self.fault = Some(error.to_string())
                }
                // A folder that is missing or closed to us is left to the rescan.
                _ => {}
            }
            result.is_ok()
        });
        let new = next.watched.difference(&old).cloned().collect();
        if let Ok(mut interests) = self.interests.write() {
            *interests = next;
        }
        new
    }
}

impl Interests {
    fn of(fleet: &Fleet) -> Self {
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
        let watched = awaited
            .iter()
            .filter_map(nearest)
            .chain(whole.iter().chain(&projects).chain(&of_agents).cloned())
            .collect();
        Self {
            doorbell: store.doorbell(),
            events: store.events_dir(),
            watched,
            whole,
            projects,
            of_agents,
            awaited,
        }
    }

    fn news_in(&self, event: &Event) -> Vec<News> {
        let removed = event.kind.is_remove();
        let moved =
            matches!(event.kind, notify::EventKind::Modify(notify::event::ModifyKind::Name(_)));
        let news = |path: &PathBuf| {
            let (dir, name) = (path.parent()?, path.file_name()?);
            if (removed || moved) && self.watched.contains(path) {
                return Some(News::Anything);
            }
            if dir == self.doorbell {
                return (!removed).then_some(News::Doorbell);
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
        };
        event.paths.iter().filter_map(news).collect()
    }
}
