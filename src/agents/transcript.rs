//! Follows the end of an agent's own transcript, at a cost that does not grow with its length.

use std::io::{BufReader, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use serde_json::Value;

use super::native::Native;
use crate::model::{Basis, Evidence, Says, Time, TurnMode};
use crate::os::{Links, Stamp, file};
use crate::sources::json_lines;

/// Of what is new, no more than this much is read. Only the last turn matters.
const TAIL: u64 = 512 << 10;

pub struct Transcript {
    native: &'static dyn Native,
    path: PathBuf,
    stamp: Option<Stamp>,
    offset: u64,
    /// The newest of each kind.
    evidence: Vec<Evidence>,
    pub mode: TurnMode,
}

impl Transcript {
    pub fn new(native: &'static dyn Native, path: PathBuf) -> Self {
        Self {
            native,
            path,
            stamp: None,
            offset: 0,
            evidence: Vec::new(),
            mode: TurnMode::default(),
        }
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn evidence(&self) -> &[Evidence] {
        &self.evidence
    }

    pub fn grew(&self) -> Option<Time> {
        self.stamp.map(|stamp| stamp.modified)
    }

    /// Reads what has been added. One that cannot be read is merely no evidence.
    pub fn refresh(&mut self) {
        if Stamp::of(&self.path) != self.stamp {
            self.read(TAIL);
        }
    }

    /// Searches further and further back, since a reply can be long, or far from the end.
    pub fn last_reply(&self) -> Option<String> {
        [TAIL, TAIL << 3, TAIL << 6]
            .into_iter()
            .find_map(|tail| Self::new(self.native, self.path.clone()).read(tail))
    }

    /// Returns the last reply among the lines read.
    fn read(&mut self, tail: u64) -> Option<String> {
        let opened = file::open(&self.path, Links::Follow).ok().flatten();
        self.stamp = opened.as_ref().map(|(_, stamp)| *stamp);
        let (file, stamp) = opened?;
        let start = if self.offset > stamp.len { 0 } else { self.offset };
        let mut reader = BufReader::new(file);
        // Starting in mid-line costs only that line, which does not parse.
        self.offset =
            reader.seek(SeekFrom::Start(start.max(stamp.len.saturating_sub(tail)))).ok()?;
        let mut reply = None;
        while let Ok(Some(line)) = json_lines::next(&mut reader) {
            let end = reader.stream_position().ok()?;
            let record = serde_json::from_slice(&line.bytes);
            if record.is_err() && end >= stamp.len && !line.bytes.ends_with(b"\n") {
                break;
            }
            self.offset = end;
            reply = record.ok().and_then(|record| self.take(&record, stamp.modified)).or(reply);
        }
        reply
    }

    /// Takes in one line, and returns the reply that it holds.
    pub fn take(&mut self, record: &Value, written: Time) -> Option<String> {
        let at = record["timestamp"].as_str().and_then(|at| at.parse().ok()).unwrap_or(written);
        let item = |says: Says| Evidence::new(at, Basis::Transcript, says);
        self.mode = self.native.turn_mode(record).unwrap_or(self.mode);
        let line = self.native.transcript_line(record, &item)?;
        if let Some(item) = line.evidence {
            self.evidence.retain(|old| old.says != item.says);
            self.evidence.push(item);
        }
        line.reply
    }
}
