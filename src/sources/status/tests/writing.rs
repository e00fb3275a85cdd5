//! What `report` leaves in a file, and that it reads back.

use std::fs;
use std::path::Path;

use proptest::prelude::*;
use serde_json::{Value, json};

use super::{read, states};
use crate::error::{Kind, Result};
use crate::model::State;
use crate::sources::samples::{self, any_json, at, now};
use crate::sources::status::parse::Entry;
use crate::sources::status::report::Report;
use crate::sources::timestamp::Clock;

fn report(name: &str, state: State) -> Report {
    Report {
        name: name.parse().unwrap(),
        state,
        at: at("19:30:00.250"),
        message: None,
        progress: None,
        role: None,
        findings: None,
        quality: None,
    }
}

fn detailed(name: &str, state: State) -> Report {
    Report {
        message: Some("Reading \"café\"".into()),
        progress: Some("60%".into()),
        role: Some("scout".into()),
        findings: Some(3),
        quality: Some(7.5),
        ..report(name, state)
    }
}

fn read_back(path: &Path) -> Vec<Entry> {
    read(path, &fs::read(path).unwrap(), Clock::local(now())).unwrap()
}

fn assert_holds(path: &Path, report: &Report) {
    let entries = read_back(path);
    let entry = entries.iter().find(|entry| entry.name == report.name).unwrap();
    let read = entry.declared.clone();
    assert_eq!((read.state, read.at.timestamp()), (report.state, report.at.timestamp()));
    assert_eq!(
        (&read.message, &read.progress, &read.role, read.findings, read.quality),
        (&report.message, &report.progress, &report.role, report.findings, report.quality)
    );
}

/// The content after a report, as compact JSON so that the order of keys counts.
fn after(content: &Value, report: &Report) -> Result<String> {
    let dir = tempfile::tempdir().unwrap();
    let path = dir.path().join("team.json");
    let before = content.to_string();
    fs::write(&path, &before).unwrap();
    let outcome = report.write_into(&path);
    let text = fs::read_to_string(&path).unwrap();
    assert!(outcome.is_ok() || text == before, "a refused report changes nothing");
    outcome.map(|()| text)
}

#[test]
fn every_state_reads_back_from_both_forms() {
    let dir = tempfile::tempdir().unwrap();
    let team = dir.path().join("notes/team.json");
    for &state in State::ALL.iter().filter(|&&state| state != State::Exited) {
        let report = detailed("Builder", state);
        for private in [true, false] {
            let path = report.write_in(&dir.path().join("status"), private).unwrap();
            assert_holds(&path, &report);
            assert_eq!(read_back(&path)[0].declared.at, report.at);
        }
        report.write_into(&team).unwrap();
        assert_holds(&team, &report);
    }
    assert_eq!(report("a", State::Exited).write_into(&team).unwrap_err().kind, Kind::Usage);
}

#[test]
fn new_files_have_the_documented_forms() {
    let dir = tempfile::tempdir().unwrap();
    let report = report("Agent-7", State::Working);
    let path = report.write_in(dir.path(), false).unwrap();
    assert!(path.ends_with("agent-7.status.json"));
    let time = "2026-01-15T19:30:00.250Z";
    assert_eq!(
        serde_json::from_slice::<Value>(&fs::read(path).unwrap()).unwrap(),
        json!({"agent_id": "Agent-7", "status": "ACTIVE_PROCESSING", "last_updated_timestamp": time})
    );
    let team = json!({"agents": [{"id": "Agent-7", "status": "active", "last_update": time}]});
    assert_eq!(after(&json!({}), &report).unwrap(), team.to_string());
}

#[test]
fn each_sample_takes_a_new_agent_and_an_update_without_harm_to_the_rest() {
    let dir = tempfile::tempdir().unwrap();
    let path = dir.path().join("team.json");
    for sample in ["array-documented", "map-from-script", "map-epoch", "task-board"] {
        fs::write(&path, samples::bytes(&format!("aggregate/{sample}.json"))).unwrap();
        let before = read_back(&path);
        for name in [before[0].name.as_str(), "newcomer"] {
            let report = detailed(name, State::Waiting);
            report.write_into(&path).unwrap();
            assert_holds(&path, &report);
        }
        let after = read_back(&path);
        assert_eq!(after[1..after.len() - 1], before[1..], "{sample}");
    }
}

#[test]
fn an_entry_keeps_its_spellings_and_foreign_fields_and_loses_its_old_message() {
    let entry = |state, seen, message: Option<&str>, progress| {
        json!({"run": 4, "Agents": {"web/scout": {
            "pid": 9, "State": state, "lastSeen": seen, "Message": message, "role": "qa",
            "progress": progress,
        }}})
    };
    let report = Report { progress: Some("100%".into()), ..report("WEB-scout", State::Done) };
    assert_eq!(
        after(&entry("BUSY", 1768500000, Some("old"), 40), &report).unwrap(),
        entry("COMPLETED", 1768505400, None, 100).to_string()
    );
}

#[test]
fn a_new_entry_follows_its_neighbour() {
    let entry = |id, state, time| json!({"agent_id": id, "state": state, "updated_at_utc": time});
    let old = entry("a", "busy", "2026-01-15 10:00:00.000001");
    let new = entry("b", "idle", "2026-01-15 19:30:00.250000");
    let report = report("b", State::Idle);
    assert_eq!(after(&json!([old]), &report).unwrap(), json!([old, new]).to_string());
    assert_eq!(
        after(&json!({"agents": {"a": "BUSY"}, "updated": 1768500000000u64}), &report).unwrap(),
        json!({"agents": {"a": "BUSY", "b": "IDLE"}, "updated": 1768505400250u64}).to_string()
    );
}

#[test]
fn a_file_that_is_about_something_else_is_refused() {
    let fault = |content, name| after(&content, &report(name, State::Idle)).unwrap_err().message;
    assert!(fault(json!({"version": "1.0"}), "a").contains("unrecognised shape"));
    assert!(fault(json!({"agent_id": "b", "status": "busy"}), "a").contains("of b alone"));
    assert!(fault(json!({"b": {"status": "busy"}, "a": 1}), "a").contains("uses the key"));
    assert!(fault(json!({"b": {"status": "busy"}}), "system").contains("another name"));
}

#[test]
fn fifty_agents_report_into_one_file_at_once() {
    let dir = tempfile::tempdir().unwrap();
    let path = &dir.path().join("team.json");
    std::thread::scope(|scope| {
        for number in 0..50 {
            scope.spawn(move || {
                report(&format!("w{number}"), State::Done).write_into(path).unwrap()
            });
        }
    });
    assert_eq!(read_back(path).len(), 50);
}

proptest! {
    #![proptest_config(crate::seeded())]

    #[test]
    fn an_accepted_report_reads_back_and_the_other_agents_stay(agents in any_json(), bare: bool) {
        let content = if bare { agents } else { json!({"agents": agents}) };
        let entries = |text: &str| read("team.json", text.as_bytes(), Clock::local(now())).unwrap();
        if let Ok(text) = after(&content, &report("new", State::Stalled)) {
            let (own, others): (Vec<_>, Vec<_>) =
                entries(&text).into_iter().partition(|entry| entry.name.is("new"));
            prop_assert_eq!(states(&own), "new stalled");
            prop_assert_eq!(states(&others), states(&entries(&content.to_string())));
        }
    }
}
