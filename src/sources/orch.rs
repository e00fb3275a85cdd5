//! Reads orch's registry of the agents that it spawned. belfry never writes it.

use std::collections::HashMap;
use std::path::PathBuf;

use serde_json::Value;

use super::json::{self, Object};
use super::names::names_of;
use super::status::parse_word;
use super::timestamp::Clock;
use crate::model::{AgentName, State, Time};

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
pub fn parse(bytes: &[u8], clock: Clock) -> Result<Vec<Record>, String> {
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
    let status = match parse_word(&word).map(|(state, _)| state) {
        Some(State::Working) => Status::Active,
        Some(State::Done) => Status::Completed,
        Some(State::Error | State::Offline) => Status::Ended,
        _ if json::same(&word, "completing") => Status::Completed,
        _ if json::same(&word, "abandoned") => Status::Ended,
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

#[cfg(test)]
mod tests {
    use chrono::TimeDelta;
    use serde_json::json;

    use super::*;
    use crate::sources::samples::{self, at, clock, clocks, now, resaved};

    fn sample(name: &str, clock: Clock) -> Result<Vec<Record>, String> {
        let bytes = samples::bytes(&format!("registry/{name}.json"));
        let records = parse(&bytes, clock);
        for bytes in resaved(&bytes) {
            assert_eq!(parse(&bytes, clock), records);
        }
        records
    }

    fn windows(records: &[Record]) -> Vec<(Status, Option<&str>)> {
        records.iter().map(|record| (record.status, record.window_id.as_deref())).collect()
    }

    #[test]
    fn the_current_python_writer_uses_local_times() {
        for (clock, earlier) in clocks() {
            let records = sample("python-current", clock).unwrap();
            let first = Record {
                name: "feat-csv-export-15jan".parse().unwrap(),
                status: Status::Active,
                word: "active".into(),
                task: Some("Add CSV export — keep column order".into()),
                window_id: Some("@41".into()),
                window: Some("workers-lantern:2".into()),
                orchestrator_window: None,
                project: Some("/srv/work/lantern".into()),
                beads_id: Some("lantern-k2p".into()),
                spawned: at("19:20:04.118230") - earlier,
                updated: at("19:20:04.118230") - earlier,
            };
            assert_eq!(records[0], first);
            assert_eq!(
                windows(&records[1..]),
                [(Status::Completed, Some("@42")), (Status::Active, Some("@44"))]
            );
            assert_eq!(records[1].updated, at("18:15:40.000312") - earlier);
            assert_eq!(records[2].spawned, at("19:50:00") - earlier);
        }
    }

    #[test]
    fn the_legacy_writer_has_more_ways_to_end() {
        for (clock, earlier) in clocks() {
            let records = sample("python-legacy", clock).unwrap();
            let statuses: Vec<_> = records.iter().map(|record| record.status).collect();
            use Status::{Active, Completed, Ended};
            assert_eq!(statuses, [Active, Ended, Completed, Completed, Ended]);
            assert_eq!(records[0].window_id, None);
            assert_eq!(records[0].window.as_deref(), Some("workers-lantern:1"));
            assert_eq!(records[0].updated, records[0].spawned);
            assert_eq!(records[4].updated, at("23:30:00.9") - TimeDelta::days(1) - earlier);
        }
    }

    #[test]
    fn the_go_writers_give_offsets_and_later_no_window_id() {
        for (clock, _) in clocks() {
            let early = sample("go-early", clock).unwrap();
            assert_eq!(windows(&early), [(Status::Active, Some("@51"))]);
            assert_eq!((early[0].spawned, &early[0].task), (at("19:41:07.53921"), &None));
            let late = sample("go-late", clock).unwrap();
            assert_eq!(windows(&late), [(Status::Active, None); 2]);
            assert_eq!(late[0].window, None);
            assert_eq!(late[1].window.as_deref(), Some("workers-lantern:3"));
            assert_eq!((now() - late[1].updated).num_days(), 6);
        }
    }

    #[test]
    fn a_write_in_progress_is_an_error_and_not_an_empty_registry() {
        assert_eq!(sample("mid-write-empty", clock()).unwrap_err(), "is empty");
        assert!(sample("mid-write-truncated", clock()).unwrap_err().starts_with("is cut short"));
        assert!(parse(b"{}", Clock::local(now())).is_err());
        assert_eq!(parse(br#"{"agents": null}"#, Clock::local(now())), Ok(Vec::new()));
    }

    #[test]
    fn odd_records_hide_no_others_and_the_active_or_newest_of_an_id_wins() {
        let registry = json!({"agents": [
            7, {"task": "no id"}, {"id": "gone", "status": "deleted"},
            {"id": "odd", "status": 3, "window_id": "@1; kill-server", "spawned_at": []},
            {"id": "a", "status": "active", "window_id": "@1", "updated_at": "2026-01-15T10:00Z"},
            {"id": "a", "status": "completed", "updated_at": "2026-01-15T11:00Z"},
            {"id": "b", "status": "abandoned", "completion": {"completed_at": "2026-01-15T12:00Z"}},
            {"id": "b", "status": "completed", "updated_at": "2026-01-15T11:00Z"},
        ]});
        let records = parse(registry.to_string().as_bytes(), Clock::local(now())).unwrap();
        let expected =
            [(Status::Unknown, None), (Status::Active, Some("@1")), (Status::Ended, None)];
        assert_eq!(windows(&records), expected);
        assert_eq!([records[0].spawned, records[2].updated], [now(), at("12:00:00")]);
    }
}
