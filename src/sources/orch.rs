//! Reads orch's registry of the agents that it spawned. belfry never writes it.

use std::collections::HashMap;
use std::path::PathBuf;

use serde_json::Value;

use super::json::{self, Object};
use super::names::names_of;
use super::timestamp::Clock;
use crate::model::name::AgentName;
use crate::model::time::Time;

const END_TIMES: &[&str] = &["completed_at", "terminated_at", "abandoned_at"];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Status {
    Active,
    /// Also while it shuts down. It may only mean that the window closed.
    Completed,
    /// Abandoned, terminated, or `failed`, which says only that the clean-up failed.
    Ended,
    Unknown,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Record {
    pub name: AgentName,
    pub status: Status,
    /// The status as orch spelled it.
    pub word: String,
    pub task: Option<String>,
    /// Such as `@41`.
    pub window_id: Option<String>,
    /// `session:index`, which goes stale when windows are renumbered.
    pub window: Option<String>,
    pub orchestrator_window: Option<String>,
    pub project: Option<PathBuf>,
    pub beads_id: Option<String>,
    pub spawned: Time,
    /// For a record that has ended, when it did.
    pub updated: Time,
}

/// One record for each id, in the file's order, without tombstones and records that have no id.
pub fn parse(bytes: &[u8], modified: Time) -> Result<Vec<Record>, String> {
    parse_by(bytes, Clock::local(modified))
}

fn parse_by(bytes: &[u8], clock: Clock) -> Result<Vec<Record>, String> {
    let root = json::parse(bytes)?;
    let items = match root.as_object().and_then(|root| json::first(root, &["agents"], Some)) {
        Some(Value::Array(items)) => items,
        // Go writes an empty list this way.
        Some(Value::Null) => return Ok(Vec::new()),
        _ => return Err("has no \"agents\" list".into()),
    };
    let listed: Vec<_> = (items.iter().filter_map(Value::as_object))
        .filter(|fields| !json::same(&word(fields), "deleted"))
        .filter_map(|fields| Some((json::first(fields, &["id"], json::scalar)?, fields)))
        .collect();
    let names = names_of(listed.iter().map(|(id, _)| id.as_str()));

    let rank = |record: &Record| (record.status == Status::Active, record.updated);
    let mut records: Vec<Record> = Vec::new();
    let mut positions = HashMap::new();
    for (name, (id, fields)) in names.into_iter().zip(&listed) {
        let record = read(name, fields, clock);
        let position = *positions.entry(id).or_insert(records.len());
        match records.get_mut(position) {
            Some(rival) if rank(rival) > rank(&record) => {}
            Some(rival) => *rival = record,
            None => records.push(record),
        }
    }
    Ok(records)
}

fn read(name: AgentName, fields: &Object, clock: Clock) -> Record {
    let word = word(fields);
    let status = match word.to_ascii_lowercase().as_str() {
        "active" => Status::Active,
        "completed" | "completing" => Status::Completed,
        "abandoned" | "terminated" | "failed" => Status::Ended,
        _ => Status::Unknown,
    };
    let completion = json::first(fields, &["completion"], Value::as_object);
    let ended = clock.first(fields, END_TIMES).or_else(|| clock.first(completion?, END_TIMES));
    let updated = ended.filter(|_| status != Status::Active);
    let updated = updated.or_else(|| clock.first(fields, &["updated_at"]));
    let spawned = clock.first(fields, &["spawned_at"]).or(updated).unwrap_or(clock.modified);
    let text = |names: &[&str]| json::first(fields, names, json::display);
    Record {
        name,
        status,
        word,
        task: text(&["task"]),
        window_id: text(&["window_id"]).filter(|id| is_window_id(id)),
        window: text(&["window", "tmux_window"]),
        orchestrator_window: text(&["orchestrator_window"]),
        project: json::first(fields, &["project_dir"], json::string).map(PathBuf::from),
        beads_id: text(&["beads_id"]),
        spawned,
        updated: updated.unwrap_or(spawned),
    }
}

fn word(fields: &Object) -> String {
    json::first(fields, &["status"], json::display).unwrap_or_default()
}

fn is_window_id(text: &str) -> bool {
    text.strip_prefix('@').is_some_and(|number| number.parse::<u32>().is_ok())
}
