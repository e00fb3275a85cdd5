//! The journal: a file of JSON lines for each day, so that old days are dropped whole.

use std::collections::{BTreeMap, HashSet};
use std::fs::{File, OpenOptions};
use std::hash::BuildHasher;
use std::io::{BufRead, BufReader, Read, Seek, SeekFrom, Write};
use std::os::unix::fs::{FileExt, OpenOptionsExt};
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::folder::Store;
use crate::error::{Context, Result};
use crate::model::{Entry, Time};
use crate::os::{self, Stamp, file};

/// Far longer than any entry. Only damage makes such a line, which is passed over in pieces.
const LONG_LINE: u64 = 1 << 20;

/// Appends in one write, which the kernel keeps whole among concurrent writers.
pub fn record(store: &Store, entries: &[Entry]) -> Result<()> {
    if entries.is_empty() {
        return Ok(());
    }
    file::create_private_dir(&store.journal_dir())?;
    let path = store.journal_dir().join(day_file(os::now()));
    let file = OpenOptions::new().read(true).append(true).create(true).mode(0o600).open(&path);
    let mut file = file.doing("write", &path)?;
    // A full disk can leave half a line, which must not swallow the next.
    let mut lines = if ends_mid_line(&file) { b"\n".to_vec() } else { Vec::new() };
    for entry in entries {
        serde_json::to_writer(&mut lines, entry)?;
        lines.push(b'\n');
    }
    file.write_all(&lines).doing("write", &path)
}

/// Without a monitor, the journal has only the states that commands see.
pub fn note_unwatched(store: &Store) -> Result<()> {
    let path = store.path("unwatched");
    file::overwrite(&path, b"\n").doing("write", &path)
}

/// When a turn or a conversation last began with no monitor.
pub fn last_unwatched(store: &Store) -> Option<Time> {
    Stamp::of(&store.path("unwatched")).map(|stamp| stamp.modified)
}

pub fn prune(store: &Store, before: Time) -> Result<()> {
    let dir = store.journal_dir();
    let old = file::names(&dir)?.into_iter().filter(|name| *name < day_file(before));
    old.map(|name| dir.join(name)).try_for_each(|path| file::remove(&path))
}

/// How far a reader has come.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Position {
    day: chrono::NaiveDate,
    offset: u64,
}

/// Reads the journal from a time on, and then whatever has been added since the last call.
pub struct Reader {
    dir: PathBuf,
    since: Time,
    /// The first file to read.
    first: String,
    offsets: BTreeMap<String, u64>,
    /// Hashes of the ids, since an entry can be written twice and there may be millions.
    seen: HashSet<u64>,
    /// How much of the end of a day's file is read at first.
    tail: u64,
}

impl Reader {
    pub fn new(store: &Store, since: Time) -> Self {
        Self {
            dir: store.journal_dir(),
            since,
            first: day_file(since),
            offsets: BTreeMap::new(),
            seen: HashSet::new(),
            tail: u64::MAX,
        }
    }

    /// For a reader that would sooner miss old entries than wait for them.
    pub fn at_most(self, bytes: u64) -> Self {
        Self { tail: bytes, ..self }
    }

    /// Goes on where an earlier reader stopped, or else begins with today's file.
    #[must_use]
    pub fn resume(mut self, position: Option<Position>) -> Self {
        let Position { day, offset } =
            position.unwrap_or(Position { day: os::now().date_naive(), offset: 0 });
        self.first = format!("{}.jsonl", day.min(os::now().date_naive()));
        let len = Stamp::of(&self.dir.join(&self.first)).map_or(0, |stamp| stamp.len);
        let offset = if offset <= len { offset } else { 0 };
        self.offsets.insert(self.first.clone(), offset.max(len.saturating_sub(self.tail)));
        self
    }

    pub fn position(&self) -> Option<Position> {
        let (name, &offset) = self.offsets.last_key_value()?;
        Some(Position { day: name.strip_suffix(".jsonl")?.parse().ok()?, offset })
    }

    pub fn read(&mut self, mut each: impl FnMut(Entry) -> Result<()>) -> Result<()> {
        for name in file::names(&self.dir)?.into_iter().filter(|name| *name >= self.first) {
            let path = self.dir.join(&name);
            let Some((file, stamp)) = file::open(&path, file::Links::Follow)? else { continue };
            let offset = self.offsets.entry(name).or_insert(stamp.len.saturating_sub(self.tail));
            let mut reader = BufReader::new(file);
            reader.seek(SeekFrom::Start(*offset)).doing("read", &path)?;
            let mut line = Vec::new();
            while (&mut reader).take(LONG_LINE).read_until(b'\n', &mut line).doing("read", &path)?
                > 0
                && (line.ends_with(b"\n") || line.len() as u64 == LONG_LINE)
            {
                *offset += line.len() as u64;
                if let Ok(entry) = serde_json::from_slice::<Entry>(&line)
                    && entry.at >= self.since
                    && self.seen.insert(self.seen.hasher().hash_one(&entry.id))
                {
                    each(entry)?;
                }
                line.clear();
            }
        }
        Ok(())
    }
}

fn day_file(time: Time) -> String {
    format!("{}.jsonl", time.date_naive())
}

fn ends_mid_line(file: &File) -> bool {
    let mut byte = [b'\n'];
    let last = file.metadata().ok().and_then(|meta| meta.len().checked_sub(1));
    last.is_some_and(|last| file.read_exact_at(&mut byte, last).is_ok()) && byte != [b'\n']
}
