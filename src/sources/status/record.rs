//! One agent's record: the names that its fields go by, and what they declare.

use serde_json::Value;

use super::words::{parse_phase, parse_word};
use crate::model::text::summary;
use crate::model::{Basis, Declaration, State, Time};
use crate::sources::escapes::uncoloured;
use crate::sources::json::{self, Object};

// Each list is in order of preference, and starts with the name that a new field gets.
pub const ID: &[&str] = &["agent_id", "id"];
/// Often a title or a kind, so it stands for the id only where nothing else does.
pub const NAME: &[&str] = &["name", "agent_name", "agent"];
pub const STATUS: &[&str] = &["status", "state", "agent_status", "current_status", "phase"];
pub const TIME: &[&str] = &[
    "last_update",
    "last_updated_timestamp",
    "last_updated",
    "last_updated_utc",
    "last_update_utc",
    "last_status_update_utc",
    "last_status_update",
    "last_updated_at",
    "updated_at",
    "updated_at_utc",
    "updated",
    "last_heartbeat",
    "last_heartbeat_utc",
    "heartbeat",
    "last_seen",
    "last_seen_utc",
    "last_active",
    "last_activity",
    "timestamp",
    "timestamp_utc",
];
pub const MESSAGE: &[&str] = &["message", "status_details", "status_message"];
/// Shown where there is no message.
const TASK: &[&str] = &["current_mission", "current_task", "task", "summary"];
const ERROR: &[&str] = &["error", "error_message", "last_error"];
pub const PROGRESS: &[&str] = &["progress", "progress_percent", "percent_complete"];
pub const ROLE: &[&str] = &["role", "agent_role"];
pub const FINDINGS: &[&str] = &["findings_count", "findings"];
pub const QUALITY: &[&str] = &["quality_score", "quality"];

/// The key that holds the status, and the word in it.
pub fn status(record: &Object) -> Option<(&String, &str)> {
    json::fields(record, STATUS).find_map(|(key, value)| Some((key, json::string(value)?)))
}

/// Reads a record, or the bare word that stands for one.
pub fn declaration(record: &Value, at: Time) -> Declaration {
    let no_fields = Object::new();
    let fields = record.as_object().unwrap_or(&no_fields);
    let word = status(fields).map(|(_, word)| word).or_else(|| json::string(record));
    let meaning = match status(fields) {
        Some((key, phase)) if json::same(key, "phase") => Some(parse_phase(phase)),
        _ => word.and_then(parse_word),
    };
    let (state, reason) = meaning.unwrap_or((State::Unknown, None));
    let text = |names| json::first(fields, names, json::display);
    let error = text(ERROR).filter(|_| state == State::Error);
    Declaration {
        word: word.map(|word| summary(&uncoloured(word))),
        message: text(MESSAGE).or(error).or_else(|| text(TASK)),
        progress: json::first(fields, PROGRESS, progress),
        role: text(ROLE),
        findings: json::first(fields, FINDINGS, count),
        quality: json::first(fields, QUALITY, score),
        ..Declaration::new(state, reason, at, Basis::StatusFile)
    }
}

fn progress(value: &Value) -> Option<String> {
    let of_total = |parts: &Object| {
        let done = json::first(parts, &["done", "completed", "current"], count)?;
        Some(format!("{done}/{}", json::first(parts, &["total"], count)?))
    };
    let percent = |number: f64| format!("{}%", number.floor());
    let quoted = || json::string(value)?.parse::<u8>().ok().map(f64::from);
    match (value.as_f64().or_else(quoted), value.as_object()) {
        // 0.4 could be a share or a percentage, so it is shown as written.
        (Some(number), _) if value.is_f64() && number > 0.0 && number <= 1.0 => None,
        (Some(number), _) => (0.0..=100.0).contains(&number).then(|| percent(number)),
        (_, Some(parts)) => of_total(parts)
            .or_else(|| json::first(parts, &["percent", "percentage"], json::number).map(percent)),
        _ => None,
    }
    .or_else(|| json::display(value))
}

/// A count or a score that starts with a digit but could not be read, with its key.
pub fn unread_number(fields: &Object) -> Option<(&String, &str)> {
    let unread = |names, is_read: bool| {
        let (key, value) = json::fields(fields, names).next().filter(|_| !is_read)?;
        let text = json::string(value).filter(|text| text.starts_with(|c: char| c.is_numeric()));
        Some((key, text?))
    };
    unread(FINDINGS, json::first(fields, FINDINGS, count).is_some())
        .or_else(|| unread(QUALITY, json::first(fields, QUALITY, score).is_some()))
}

fn score(value: &Value) -> Option<f64> {
    json::number(value).or_else(|| json::number(&value.as_str()?.strip_suffix("/10")?.into()))
}

/// A whole number, or the length of a list.
fn count(value: &Value) -> Option<u64> {
    let spelled = || json::number(value).filter(|n| *n >= 0.0 && n.fract() == 0.0);
    let listed = value.as_array().map(|items| items.len() as u64);
    value.as_u64().or(listed).or_else(|| Some(spelled()? as u64))
}
