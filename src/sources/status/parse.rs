//! Reads the bytes of a status file into an entry for each agent.

use std::collections::{HashMap, HashSet};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::path::{Path, PathBuf};

use serde_json::Value;

use super::record::{self, TIME};
use super::shape::{self, Member, Shape};
use crate::error::Error;
use crate::model::text::cut;
use crate::model::{AgentName, Declaration, State, Time};
use crate::sources::json;
use crate::sources::timestamp::{Clock, is_meant_as_time};

/// What one file says about one agent.
#[derive(Clone, Debug, PartialEq)]
pub struct Entry {
    pub name: AgentName,
    pub declared: Declaration,
    pub path: PathBuf,
    /// The file's mtime.
    pub written: Time,
}

pub struct Content {
    pub entries: Vec<Entry>,
    pub is_one_agent: bool,
    /// Something in a record that could not be read for certain.
    pub warning: Option<Error>,
}

/// The times that were given to a file's records, by a hash of name and record.
///
/// Any agent's write moves the mtime of a shared file. It must not make news of the others' records.
pub type RecordTimes = HashMap<u64, Time>;

pub fn parse(
    path: &Path,
    bytes: &[u8],
    clock: Clock,
    times: &mut RecordTimes,
) -> Result<Content, String> {
    let root = json::parse(bytes)?;
    let (members, is_one_agent) = match shape::of(&root, path)? {
        Shape::One(member) => (vec![member], true),
        Shape::Many { members, .. } => (members, false),
    };
    let file_time = root.as_object().and_then(|fields| clock.first(fields, TIME));
    let earlier = std::mem::take(times);
    // In a shared file the mtime may be another agent's doing.
    let warning = members.iter().filter(|_| !is_one_agent).find_map(|one| odd_time(one, clock));
    let warning = warning.or_else(|| members.iter().find_map(odd_number));
    let warning = warning.map(|cause| Error::in_file(path, cause));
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
            times.insert(key, declared.at);
        }
        Entry { name, declared, path: path.to_owned(), written: clock.modified }
    };
    // Of the records with one id, the last counts.
    let mut seen = HashSet::new();
    let latest = members.into_iter().rev().filter(|member| seen.insert(member.name.clone()));
    let mut entries: Vec<_> = latest.map(entry).collect();
    entries.reverse();
    Ok(Content { entries, is_one_agent, warning })
}

fn odd_number(member: &Member) -> Option<String> {
    let (key, text) = record::unread_number(member.record.as_object()?)?;
    Some(format!("the {key} of {}, {:?}, is not a plain number", member.name, cut(text, 60)))
}

fn odd_time(member: &Member, clock: Clock) -> Option<String> {
    let fields = member.record.as_object().filter(|fields| clock.first(fields, TIME).is_none())?;
    let (_, time) = json::fields(fields, TIME).find(|(_, value)| is_meant_as_time(value))?;
    Some(format!(
        "the time of {}, {}, is ambiguous or incomplete, so the file's own is used; \
         write it as 2026-01-15T19:57:00Z",
        member.name,
        cut(&time.to_string(), 60)
    ))
}

fn hash(name: &str, record: &Value) -> u64 {
    BuildHasherDefault::<DefaultHasher>::default().hash_one((name, record))
}
