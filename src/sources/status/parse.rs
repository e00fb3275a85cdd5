//! Reads the bytes of a status file into an entry for each agent.

use std::collections::HashSet;
use std::path::Path;

use super::Entry;
use super::place::id_in_path;
use super::record::{self, TIME};
use super::shape::{self, Member, Shape};
use crate::sources::json;
use crate::sources::timestamp::Clock;

pub struct Content {
    pub entries: Vec<Entry>,
    pub is_one_agent: bool,
}

pub fn parse(path: &Path, bytes: &[u8], clock: Clock) -> Result<Content, String> {
    let root = json::parse(bytes)?;
    let (members, is_one_agent) = match shape::of(&root, path)? {
        Shape::One(member) => (vec![member], true),
        Shape::Many { members, .. } => (members, false),
    };
    if members.is_empty() && id_in_path(path).1 {
        return Err("has no status".into());
    }
    let file_time = root.as_object().and_then(|fields| clock.first(fields, TIME));
    let entry = |Member { name, record, .. }| {
        let at = match record.as_object().filter(|f| json::fields(f, TIME).next().is_some()) {
            Some(timed) => clock.first(timed, TIME),
            None => file_time,
        };
        let declared = record::declaration(record, at.unwrap_or(clock.modified));
        Entry { name, declared, path: path.to_owned(), written: clock.modified }
    };
    // Of the records with one id, the last counts.
    let mut seen = HashSet::new();
    let latest = members.into_iter().rev().filter(|member| seen.insert(member.name.clone()));
    let mut entries: Vec<_> = latest.map(entry).collect();
    entries.reverse();
    Ok(Content { entries, is_one_agent })
}
