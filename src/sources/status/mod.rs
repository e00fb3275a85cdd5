//! Status files: finding them, keeping up with them, and writing them for `report`.

mod cloned;
mod listing;
mod parse;
mod place;
mod record;
mod report;
mod shape;
#[cfg(test)]
mod tests;
mod words;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use self::listing::{Listing, Origin};
pub use self::parse::Entry;
use self::parse::{Content, RecordTimes};
use self::place::id_in_path;
pub use self::place::{Place, Topic, matters_in_root, team_of};
pub use self::report::Report;
pub use self::words::parse_word;
use super::cached::{Cached, GRACE};
use super::names::name_of;
use super::timestamp::Clock;
use crate::error::Error;
use crate::model::{AgentName, Basis, Declaration, Reason, State, Time};
use crate::os::Stamp;
use crate::os::file::folder_of;

/// All the status files of one place.
pub struct Statuses {
    place: Place,
    files: BTreeMap<PathBuf, StatusFile>,
    folders: Vec<PathBuf>,
    /// What went wrong in listing the files.
    faults: Vec<Error>,
}

impl Statuses {
    pub fn new(place: Place) -> Self {
        Self { place, files: BTreeMap::new(), folders: Vec::new(), faults: Vec::new() }
    }

    /// Lists the place again and reads what changed. True if the entries or warnings did.
    pub fn refresh(&mut self, now: Time) -> bool {
        let Listing { files, folders, faults } = Listing::of(&self.place);
        let mut changed = faults != self.faults;
        (self.folders, self.faults) = (folders, faults);
        self.files.values_mut().for_each(|file| file.origin = None);
        for (path, origin) in files {
            self.files.entry(path).or_default().origin = Some(origin);
        }
        self.files.retain(|path, file| {
            changed |= file.refresh(path, now);
            file.origin.is_some() || file.content.value().is_some() || file.warning().is_some()
        });
        changed
    }

    /// In the order of their paths. Several files may speak of one name.
    pub fn entries(&self) -> impl Iterator<Item = &Entry> {
        self.files.values().flat_map(StatusFile::entries)
    }

    pub fn warnings(&self) -> impl Iterator<Item = &Error> {
        self.faults.iter().chain(self.files.values().filter_map(StatusFile::warning))
    }

    /// Whether an entry is dated only by an mtime that a git clone set, which says nothing.
    pub fn is_undated_clone(&self, entry: &Entry) -> bool {
        entry.declared.at == entry.written
            && self.files.get(&entry.path).is_some_and(|file| file.cloned)
    }

    /// Some file's last good value will expire, so this should be refreshed again soon.
    pub fn is_settling(&self) -> bool {
        self.files.values().any(|file| file.content.is_settling())
    }

    /// The folders to watch, each without its subfolders. Any refresh may change them.
    pub fn folders(&self) -> &[PathBuf] {
        &self.folders
    }
}

#[derive(Default)]
struct StatusFile {
    /// `None` once the file is no longer listed.
    origin: Option<Origin>,
    content: Cached<Content>,
    times: RecordTimes,
    /// The one agent that the file held when it was last good, whose id may not be in the path.
    owner: Option<AgentName>,
    /// Stands for the agent while its file cannot be read.
    unknown: Option<Entry>,
    missing: Option<Error>,
    cloned: bool,
}

impl StatusFile {
    fn refresh(&mut self, path: &Path, now: Time) -> bool {
        let read = |bytes: &[u8], stamp: Stamp| {
            parse::parse(path, bytes, Clock::local(stamp.modified), &mut self.times)
        };
        let changed = self.content.refresh(path, now, GRACE, read);
        if let Some(content) = self.content.value() {
            let only = content.entries.first().filter(|_| content.is_one_agent);
            self.owner = only.map(|entry| entry.name.clone());
        }

        let (is_lost, is_broken) = (self.content.value().is_none(), self.content.fault().is_some());
        let is_expected = matches!(self.origin, Some(Origin::Named | Origin::Workspace));
        let missing =
            (is_lost && !is_broken && is_expected).then(|| Error::in_file(path, "is missing"));
        let unknown =
            (is_lost && (is_broken || is_expected)).then(|| self.unreadable(path)).flatten();
        let same = (&missing, &unknown) == (&self.missing, &self.unknown);
        (self.missing, self.unknown) = (missing, unknown);
        let changed = changed || !same;
        if changed {
            let dated_by = if self.missing.is_some() { folder_of(path) } else { path };
            let by_mtime = self.entries().iter().any(|entry| entry.declared.at == entry.written);
            self.cloned = by_mtime && cloned::is_from_clone(dated_by);
        }
        changed
    }

    fn unreadable(&self, path: &Path) -> Option<Entry> {
        let (id, is_own_file) = id_in_path(path);
        let name = self.owner.clone().or_else(|| is_own_file.then(|| name_of(&id)))?;
        let written = path.ancestors().chain([Path::new(".")]).find_map(Stamp::of)?.modified;
        let declared =
            Declaration::new(State::Unknown, Some(Reason::Unreadable), written, Basis::StatusFile);
        Some(Entry { name, declared, path: path.to_owned(), written })
    }

    fn entries(&self) -> &[Entry] {
        self.content.value().map_or(self.unknown.as_slice(), |content| &content.entries)
    }

    fn warning(&self) -> Option<&Error> {
        self.content
            .fault()
            .or(self.missing.as_ref())
            .or_else(|| self.content.value()?.warning.as_ref())
    }
}
