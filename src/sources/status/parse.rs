//! Reads the bytes of a status file into an entry for each agent.

use std::collections::{HashMap, HashSet};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::path::Path;

use serde_json::Value;

use super::Entry;
use super::record::{self, TIME};
use super::shape::{self, Member, Shape};
use crate::model::state::State;
use crate::model::time::Time;
use crate::sources::json;
use crate::sources::timestamp::Clock;

pub struct Content {
    pub entries: Vec<Entry>,
    pub is_one_agent: bool,
}

/// The times that were given to a file's records, by a hash of name and record.
///
/// Any agent's write moves the mtime of a shared file. It must not make news of the others' records.
pub type Dated = HashMap<u64, Time>;

pub fn parse(
    path: &Path,
    bytes: &[u8],
    clock: Clock,
    dated: &mut Dated,
) -> Result<Content, String> {
    let root = json::parse(bytes)?;
    let (members, is_one_agent) = match shape::of(&root, path)? {
        Shape::One(member) => (vec![member], true),
        Shape::Many { members, .. } => (members, false),
    };
    let file_time = root.as_object().and_then(|fields| clock.first(fields, TIME));
    let earlier = std::mem::take(dated);
    let entry = |Member { name, record, .. }| {
        let timed = record.as_object().filter(|fields| json::fields(fields, TIME).next().is_some());
        let own_time = timed.and_then(|fields| clock.first(fields, TIME));
        let at = if timed.is_some() { own_time } else { file_time };
        let mut declared = record::declaration(record, at.unwrap_or(clock.modified));
        // For work without a time of its own, the mtime is the only sign of life there is.
        let has_ended = matches!(declared.state, State::Done | State::Error);
        if !is_one_agent && (own_time.is_some() || has_ended) {
            let key = hash(name.as_str(), record);
            declared.at = earlier.get(&key).copied().unwrap_or(declared.at);
            dated.insert(key, declared.at);
        }
        Entry { name, declared, path: path.to_owned(), written: clock.modified }
    };
    // Of the records with one id, the last counts.
    let mut seen = HashSet::new();
    let latest = members.into_iter().rev().filter(|member| seen.insert(member.name.clone()));
    let mut entries: Vec<_> = latest.map(entry).collect();
    entries.reverse();
    Ok(Content { entries, is_one_agent })
}

fn hash(name: &str, record: &Value) -> u64 {
    BuildHasherDefault::<DefaultHasher>::default().hash_one((name, record))
}
