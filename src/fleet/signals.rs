//! Takes completion signals, exactly once.
//!
//! A signal is renamed to `.taken-<id>-<name>`, applied, mailed under that id, and removed last.
//! Whoever finds such a file after a crash repeats the steps, each of which is idempotent.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::time::Duration;

use super::{Access, Fleet, Job};
use crate::error::{Error, Kind, Result};
use crate::model::time::is_future;
use crate::model::{
    AgentId, Basis, Declaration, Entry, Event, MessageId, Origin, Record, Registry, Time, age, text,
};
use crate::os::file::{self, Links, Stamp};
use crate::os::lock::Lock;
use crate::sources::signal::{self, Signal};
use crate::store::{journal, machine, rejected};

const TAKEN: &str = ".taken-";

/// A `.complete` file has no end mark, so it is whole once it has been left alone this long.
const QUIET: Duration = Duration::from_millis(250);
/// A file that still does not parse after this long is not being written.
const GIVE_UP: Duration = Duration::from_secs(5);

pub(super) struct Taken {
    pub id: MessageId,
    pub agent: AgentId,
    pub signal: Signal,
    /// It was taken before a crash, and may have been mailed already.
    pub leftover: bool,
    path: PathBuf,
}

impl Fleet {
    /// Applies every whole signal to its agent, and returns those that were also taken.
    pub(super) fn read_signals(&mut self, lock: Option<&Lock>, now: Time) -> Vec<Taken> {
        let may_take = lock.is_some() && self.access >= Access::TakeSignals;
        let dir = self.settings.signal_dir();
        let (mut taken, mut faults) = (Vec::new(), Vec::new());
        self.files.signal_pending = false;
        let mut names =
            file::raw_names(&dir).map_err(|error| faults.push(error)).unwrap_or_default();
        let is_signal = |name: &str| name.starts_with(TAKEN) || signal::is_signal_name(name);
        names.retain(|name| is_signal(&name.to_string_lossy()));
        names.sort_by_cached_key(|name| {
            (Stamp::of(&dir.join(name)).map(|stamp| stamp.modified), name.clone())
        });
        let mut next = MessageId::fresh(now);
        for name in names {
            lock.inspect(|lock| lock.keep());
            next = next.next();
            match self.read_signal(&dir, &name, may_take.then_some(next), now) {
                Ok(found) => taken.extend(found),
                Err(error) => faults.push(error),
            }
        }
        self.note(Job::Signals, faults);
        taken
    }

    /// Mails each signal on, and only then removes its file.
    pub(super) fn pass_signals_on(&mut self, signals: Vec<Taken>, lock: &Lock, now: Time) {
        let mut pass_on = |taken: Taken| {
            lock.keep();
            let Signal { name, kind, summary, .. } = &taken.signal;
            let event =
                Event::Signal { kind: *kind, message: summary.as_deref().map(text::summary) };
            let name = self.registry.get(taken.agent).map_or(name, |record| &record.name);
            journal::record(
                &self.store,
                &[Entry::new(&format!("signal {}", taken.id), now, name, event)],
            )?;
            self.tell_of_signal(&taken, now)?;
            Ok(taken.path)
        };
        let results: Vec<Result<_>> = signals.into_iter().map(&mut pass_on).collect();
        // What the orchestrator has been told must outlast the files.
        let saved = if results.is_empty() { Ok(()) } else { self.save_told() };
        let remove = |result: Result<PathBuf>| {
            saved.clone().and(result).and_then(|path| file::remove(&path))
        };
        self.note(Job::SignalMail, results.into_iter().filter_map(|result| remove(result).err()));
    }

    /// With an `id`, takes the file as well.
    fn read_signal(
        &mut self,
        dir: &Path,
        name: &OsStr,
        id: Option<MessageId>,
        now: Time,
    ) -> Result<Option<Taken>> {
        let path = dir.join(name);
        let (earlier_id, original) = untaken(&name.to_string_lossy());
        let Some((signal, written)) = self.whole_signal(&path, &original, id.is_some(), now)?
        else {
            return Ok(None);
        };
        if self.is_a_neighbours(&signal) {
            return Ok(None);
        }
        let Some(id) = id else {
            self.declare(&signal, written, now);
            return Ok(None);
        };
        let (id, leftover) = earlier_id.map_or((id, false), |earlier| (earlier, true));
        let kept = if leftover { path.clone() } else { dir.join(taken_name(id, &original)) };
        if !leftover && !file::rename(&path, &kept)? {
            return Ok(None);
        }
        // Its writer may have replaced it between the reading and the renaming.
        let Some((signal, written)) = self.whole_signal(&kept, &original, true, now)? else {
            return Ok(None);
        };
        let agent = self.declare(&signal, written, now);
        Ok(Some(Taken { id, agent, signal, leftover, path: kept }))
    }

    /// Whether it is for another machine that shares this home, and so the signal folder.
    fn is_a_neighbours(&self, signal: &Signal) -> bool {
        let knows = |registry: &Registry| {
            registry.named(signal.name.as_str(), None).iter().any(|r| r.origin != Origin::File)
        };
        machine::neighbours(&self.store).iter().any(|other| match &signal.fleet {
            Some(label) => *label == machine::label(other),
            None => !knows(&self.registry) && other.registry().is_ok_and(|its| knows(&its)),
        })
    }

    /// `None` while it may still be being written, and once it has gone.
    fn whole_signal(
        &mut self,
        path: &Path,
        name: &str,
        may_reject: bool,
        now: Time,
    ) -> Result<Option<(Signal, Time)>> {
        let Ok(meta) = path.symlink_metadata() else { return Ok(None) };
        let written = Stamp::from(&meta).modified;
        // A time well in the future is another machine's clock, and would never come of age.
        let quiet_for = if is_future(written, now) { Duration::MAX } else { age(written, now) };
        let parse = |(bytes, _): (Vec<u8>, _)| {
            signal::parse(name, &bytes, written).map_err(|cause| Error::in_file(path, cause))
        };
        let has_end_mark = name.to_ascii_lowercase().ends_with(".json");
        match file::read(path, Links::Refuse).and_then(|read| read.map(parse).transpose()) {
            Ok(signal) if has_end_mark || quiet_for >= QUIET => {
                Ok(signal.map(|s| (s, written.min(now))))
            }
            // Permissions can be mended, after which the signal is as good as any.
            Err(error) if error.kind != Kind::Corrupt || !may_reject && quiet_for >= QUIET => {
                Err(error)
            }
            Err(error) if quiet_for >= GIVE_UP => {
                rejected::reject(&self.store, path, &error, now).map(|()| None)
            }
            unfinished => {
                self.files.signal_pending = true;
                if quiet_for >= QUIET { unfinished.map(|_| None) } else { Ok(None) }
            }
        }
    }

    /// Sets the state of the agent that a signal names, adding one without a pane if need be.
    fn declare(&mut self, signal: &Signal, written: Time, now: Time) -> AgentId {
        let named =
            |name: &str| crate::model::team::only(self.registry.named(name, None)).map(|r| r.id);
        let known = named(signal.name.as_str()).or_else(|| named(signal.beads_id.as_deref()?));
        let record = match known.and_then(|id| self.registry.get_mut(id)) {
            Some(record) => record,
            None => self.registry.add(Record::from_file(signal.name.clone(), None, now)),
        };
        record.beads = signal.beads_id.clone().or(record.beads.take());
        let history = self.memory.histories.entry(record.id).or_default();
        // A time inside the file may be old or wrong; the file's arrival is still news.
        let others =
            history.evidence.iter().filter(|item| item.basis != Basis::Signal).map(|item| item.at);
        let previous = record.signal.as_ref().map(|signal| signal.at);
        let before = others.chain(previous).chain(record.started()).max();
        let is_wrong = before > Some(signal.at) || is_future(signal.at, now);
        let at = if is_wrong { written } else { signal.at };
        if previous <= Some(at) {
            let (state, reason) = signal.kind.declares();
            let message = signal.summary.as_deref().map(text::summary);
            record.signal =
                Some(Declaration { message, ..Declaration::new(state, reason, at, Basis::Signal) });
        }
        history.bell.moment(written);
        record.id
    }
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
