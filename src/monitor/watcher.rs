//! Hears of changed files. An event only says "look now": the rescan is what makes it right.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::mpsc::Sender;
use std::sync::{Arc, RwLock};

use notify::{ErrorKind, Event, PathOp, RecommendedWatcher, UpdatePathsError, Watcher as _};

use super::glance::Glance;
use super::interests::Interests;
use super::news::News;
use crate::error::Error;
use crate::fleet::Fleet;
use crate::model::Time;
use crate::os::{self, watch};

pub(super) struct Watcher {
    inner: Option<RecommendedWatcher>,
    /// Shared with the watcher's thread, which tells news from noise by them.
    interests: Arc<RwLock<Interests>>,
    glances: BTreeMap<PathBuf, Glance>,
    wakes: Sender<News>,
    fault: Option<Fault>,
}

enum Fault {
    /// Some folders are not watched.
    Full(notify::Error),
    /// None is, whatever the watcher lists.
    Stopped(notify::Error),
}

impl Watcher {
    pub fn new(wakes: Sender<News>) -> Self {
        let interests = Arc::<RwLock<Interests>>::default();
        let (shared, sender) = (Arc::clone(&interests), wakes.clone());
        let hear = move |event: notify::Result<Event>| {
            let news_in = match (event, shared.read()) {
                (Ok(event), _) if event.need_rescan() => vec![News::Overflow],
                (Ok(event), Ok(interests)) => interests.news_in(&event),
                _ => vec![News::Anything],
            };
            // The receiver goes only when the monitor does.
            news_in.into_iter().for_each(|news| drop(sender.send(news)));
        };
        if os::portable() {
            watch::make_room();
        }
        let (inner, fault) = match (!os::polling()).then(|| watch::watcher(hear)).transpose() {
            Ok(inner) => (inner, None),
            Err(error) => (None, Some(Fault::Stopped(error))),
        };
        Self { inner, interests, glances: BTreeMap::new(), wakes, fault }
    }

    /// Whether changes can go unheard, so that the monitor has to poll.
    pub fn is_deaf(&self) -> bool {
        self.inner.is_none() || self.fault.is_some()
    }

    pub fn fault(&self) -> Option<Error> {
        let (Fault::Full(cause) | Fault::Stopped(cause)) = self.fault.as_ref()?;
        Some(failed!("cannot watch files, so polling each second: {cause}"))
    }

    /// Watches what the fleet now reads, and returns the folders that are newly watched.
    /// With `verify`, watches that ended with a deleted folder are made again.
    pub fn follow(&mut self, fleet: &Fleet, verify: bool) -> BTreeSet<PathBuf> {
        let Some(inner) = &mut self.inner else { return BTreeSet::new() };
        let mut next = Interests::of(fleet);
        let known = || self.interests.read().map(|old| old.watched.clone()).unwrap_or_default();
        let live = || Some(inner.watched_paths().ok()?.into_iter().map(|one| one.path).collect());
        let old = verify.then(live).flatten().unwrap_or_else(known);
        let has_stopped = matches!(self.fault, Some(Fault::Stopped(_)));
        next.watched.retain(|dir| old.contains(dir) || dir.is_dir());
        let added = next.watched.iter().filter(|dir| has_stopped || !old.contains(*dir));
        let changes = (old.difference(&next.watched).map(PathOp::unwatch))
            .chain(added.map(PathOp::watch_non_recursive))
            .collect();
        self.fault = apply(changes, &mut next.watched, |changes| inner.update_paths(changes).err());
        let mut new: BTreeSet<_> = next.watched.difference(&old).cloned().collect();
        new.extend(self.follow_crowded(&next, fleet.cx.now));
        if let Ok(mut interests) = self.interests.write() {
            *interests = next;
        }
        new
    }

    /// Looks at the folders that are too crowded to watch, and tells of them as a watch would.
    pub fn glance(&mut self, now: Time) {
        let Ok(interests) = self.interests.read() else { return };
        for (dir, glance) in &mut self.glances {
            let changed = glance.look(dir, |path| interests.news_of(path).is_some(), now);
            let news = changed.iter().filter_map(|path| interests.news_of(path));
            news.for_each(|news| drop(self.wakes.send(news)));
        }
    }

    /// Returns the folders that were not looked at before.
    fn follow_crowded(&mut self, next: &Interests, now: Time) -> Vec<PathBuf> {
        self.glances.retain(|dir, _| next.crowded.contains(dir));
        if !self.glances.is_empty() && self.interests.read().is_ok_and(|old| *old != *next) {
            self.glances.values_mut().for_each(Glance::forget_names);
        }
        let new = next.crowded.iter().filter(|dir| !self.glances.contains_key(*dir));
        let new: Vec<_> = new.cloned().collect();
        let matters = |path: &Path| next.news_of(path).is_some();
        for dir in &new {
            self.glances.entry(dir.clone()).or_default().look(dir, matters, now);
        }
        new
    }
}

/// Makes the changes together, since macOS starts its stream of events anew for each call. The
/// folders that cannot be watched are taken out of `watched`.
fn apply(
    mut changes: Vec<PathOp>,
    watched: &mut BTreeSet<PathBuf>,
    mut update: impl FnMut(Vec<PathOp>) -> Option<UpdatePathsError>,
) -> Option<Fault> {
    while !changes.is_empty() {
        let UpdatePathsError { source, origin, remaining, .. } = update(changes)?;
        let Some(origin) = origin else { return Some(Fault::Stopped(source)) };
        // A folder that is missing or closed to us is left to the rescan, and the watch of one
        // that has been deleted has gone by itself.
        watched.remove(origin.as_path());
        if matches!(source.kind, ErrorKind::MaxFilesWatch) {
            watched.retain(|dir| !remaining.iter().any(|change| change.as_path() == dir));
            return Some(Fault::Full(source));
        }
        changes = remaining;
    }
    None
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Watches `a` to `c`, with a watcher whose first call fails at `b` or for no one folder.
    fn apply_failing(kind: ErrorKind, has_origin: bool) -> (Option<Fault>, Vec<PathBuf>) {
        let mut watched = BTreeSet::from(["a", "b", "c"].map(PathBuf::from));
        let changes = watched.iter().map(PathOp::watch_non_recursive).collect();
        let mut source = Some(notify::Error::new(kind));
        let fault = apply(changes, &mut watched, |changes| {
            let mut rest = changes.into_iter().skip(1).filter(|_| has_origin);
            let (source, origin) = (source.take()?, rest.next());
            Some(UpdatePathsError::new(source, origin, rest.collect()))
        });
        (fault, watched.into_iter().collect())
    }

    #[test]
    fn a_folder_that_has_gone_keeps_no_other_from_being_watched() {
        let (fault, watched) = apply_failing(ErrorKind::PathNotFound, true);
        assert!(fault.is_none());
        assert_eq!(watched, ["a", "c"].map(PathBuf::from));
    }

    #[test]
    fn folders_beyond_the_limit_are_a_fault_and_are_not_taken_for_watched() {
        let (fault, watched) = apply_failing(ErrorKind::MaxFilesWatch, true);
        assert!(matches!(fault, Some(Fault::Full(_))));
        assert_eq!(watched, [PathBuf::from("a")]);
    }

    #[test]
    fn a_stream_that_does_not_start_is_a_fault() {
        let (fault, _) = apply_failing(ErrorKind::WatchStartFailed, false);
        assert!(matches!(fault, Some(Fault::Stopped(_))));
    }
}
