//! Takes completion signals, exactly once.
//!
//! A signal is renamed to `.taken-<id>-<name>`, applied, mailed under that id, and removed last.
//! Whoever finds such a file after a crash repeats the steps, each of which is idempotent.

use std::path::{Path, PathBuf};
use std::time::Duration;

use crate::error::{Error, Kind, Result};
use crate::fleet::context::{Access, RoundContext};
use crate::fleet::faults::Job;
use crate::model::{MessageId, Origin, Registry, Time, age, is_future};
use crate::os::{Links, Lock, Stamp, file};
use crate::sources::{Clock, Signal, signal};
use crate::store::{Store, machine, rejected};

const TAKEN: &str = ".taken-";

/// A `.complete` file has no end mark, so it is whole once it has been left alone this long.
const QUIET: Duration = Duration::from_millis(250);
/// A file that still does not parse after this long is not being written.
const GIVE_UP: Duration = Duration::from_secs(5);

pub struct FoundSignal {
    pub signal: Signal,
    pub written: Time,
    /// `None` if its file stays where it is.
    pub taken: Option<Taken>,
}

pub struct Taken {
    pub id: MessageId,
    /// It was taken before a crash, and may have been mailed already.
    pub is_leftover: bool,
    pub path: PathBuf,
}

#[derive(Default)]
pub struct Signals {
    /// One is still being written.
    pub is_pending: bool,
}

impl Signals {
    /// Every whole signal, oldest first. With the lock and the access, each is taken too.
    pub fn read(
        &mut self,
        registry: &Registry,
        lock: Option<&Lock>,
        cx: &RoundContext,
    ) -> Vec<FoundSignal> {
        let may_take = lock.is_some() && cx.access >= Access::TakeSignals;
        let (dir, mut found, mut faults) = (cx.settings.signal_dir(), Vec::new(), Vec::new());
        self.is_pending = false;
        let mut names =
            file::raw_names(&dir).map_err(|error| faults.push(error)).unwrap_or_default();
        let is_signal = |name: &str| name.starts_with(TAKEN) || signal::is_signal_name(name);
        names.retain(|name| is_signal(&name.to_string_lossy()));
        names.sort_by_cached_key(|name| {
            (Stamp::of(&dir.join(name)).map(|stamp| stamp.modified), name.clone())
        });
        let mut id = MessageId::fresh(cx.now);
        for name in names {
            lock.inspect(|lock| lock.keep());
            id = id.next();
            let read = self.read_one(dir.join(name), may_take.then_some(id), registry, cx);
            found.extend(read.map_err(|error| faults.push(error)).unwrap_or_default());
        }
        cx.note(Job::Signals, faults);
        found
    }

    /// With an `id`, takes the file as well.
    fn read_one(
        &mut self,
        path: PathBuf,
        id: Option<MessageId>,
        registry: &Registry,
        cx: &RoundContext,
    ) -> Result<Option<FoundSignal>> {
        let (earlier_id, original) =
            untaken(&path.file_name().unwrap_or_default().to_string_lossy());
        let found = self.whole(&path, &original, id.is_some(), cx)?;
        let found = found.filter(|found| !is_a_neighbours(&found.signal, registry, &cx.store));
        let Some(id) = id.filter(|_| found.is_some()) else { return Ok(found) };
        let is_leftover = earlier_id.is_some();
        let kept =
            if is_leftover { path.clone() } else { path.with_file_name(taken_name(id, &original)) };
        if !is_leftover && !file::rename(&path, &kept)? {
            return Ok(None);
        }
        // Its writer may have replaced it between the reading and the renaming.
        let found = self.whole(&kept, &original, true, cx)?;
        let taken = Some(Taken { id: earlier_id.unwrap_or(id), is_leftover, path: kept });
        Ok(found.map(|found| FoundSignal { taken, ..found }))
    }

    /// `None` while it may still be being written, and once it has gone.
    fn whole(
        &mut self,
        path: &Path,
        name: &str,
        may_reject: bool,
        cx: &RoundContext,
    ) -> Result<Option<FoundSignal>> {
        let Ok(meta) = path.symlink_metadata() else { return Ok(None) };
        let written = Stamp::from(&meta).modified;
        // A time well in the future is another machine's clock, and would never come of age.
        let quiet_for =
            if is_future(written, cx.now) { Duration::MAX } else { age(written, cx.now) };
        let parse = |(bytes, _): (Vec<u8>, _)| {
            signal::parse(name, &bytes, Clock::local(written))
                .map_err(|cause| Error::in_file(path, cause))
        };
        let has_end_mark = name.to_ascii_lowercase().ends_with(".json");
        match file::read(path, Links::Refuse).and_then(|read| read.map(parse).transpose()) {
            Ok(signal) if has_end_mark || quiet_for >= QUIET => Ok(signal
                .map(|signal| FoundSignal { signal, written: written.min(cx.now), taken: None })),
            // Permissions can be mended, after which the signal is as good as any.
            Err(error) if error.kind != Kind::Corrupt || !may_reject && quiet_for >= QUIET => {
                Err(error)
            }
            Err(error) if quiet_for >= GIVE_UP => {
                rejected::reject(&cx.store, path, &error, cx.now).map(|()| None)
            }
            unfinished => {
                self.is_pending = true;
                if quiet_for >= QUIET { unfinished.map(|_| None) } else { Ok(None) }
            }
        }
    }
}

/// Whether it is for another machine that shares this home, and so the signal folder.
fn is_a_neighbours(signal: &Signal, registry: &Registry, store: &Store) -> bool {
    let knows = |registry: &Registry| {
        registry.named(signal.name.as_str(), None).iter().any(|r| r.origin != Origin::File)
    };
    machine::neighbours(store).iter().any(|other| match &signal.fleet {
        Some(label) => *label == machine::label(other),
        None => !knows(registry) && other.registry().is_ok_and(|its| knows(&its)),
    })
}

/// The original name stays part of it, since a `.complete` file is named by nothing else.
fn taken_name(id: MessageId, original: &str) -> String {
    format!(
        "{TAKEN}{id}-{}",
        &original[original.ceil_char_boundary(original.len().saturating_sub(200))..]
    )
}

/// The id that a file was taken under, if it was, and the name that it had.
fn untaken(name: &str) -> (Option<MessageId>, String) {
    let Some(rest) = name.strip_prefix(TAKEN) else { return (None, name.into()) };
    let (id, original) = rest.split_once('-').unwrap_or((rest, ""));
    let id = id.parse().ok();
    let original = if id.is_some() && !original.is_empty() { original } else { rest };
    (
        id,
        if signal::is_signal_name(original) { original.into() } else { format!("{original}.json") },
    )
}
