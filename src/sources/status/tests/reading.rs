//! What the content of a status file means.

use Stated::{Local, Mtime, Utc};
use proptest::prelude::*;
use serde_json::{Value, json};

use super::{read, states};
use crate::model::{Declaration, Reason};
use crate::sources::samples::{self, any_json, at, clock, clocks, now, resaved};
use crate::sources::status::parse::Entry;

/// Where a sample's time comes from.
enum Stated {
    Utc(&'static str),
    /// Without a zone, and given here as it reads in UTC-8.
    Local(&'static str),
    Mtime,
}

/// Checks states and times in every zone and encoding, and returns the declarations.
fn check(name: &str, expected: &str, times: &[Stated]) -> Vec<Declaration> {
    let bytes = samples::bytes(name);
    for (clock, earlier) in clocks() {
        let times = times.iter().map(|time| match time {
            Utc(time) => at(time),
            Local(time) => at(time) - earlier,
            Mtime => now(),
        });
        let entries = read(name, &bytes, clock).unwrap();
        assert_eq!(states(&entries), expected);
        assert!(entries.iter().map(|entry| entry.declared.at).eq(times), "{entries:#?}");
        for bytes in resaved(&bytes) {
            assert_eq!(read(name, &bytes, clock).unwrap(), entries);
        }
    }
    read(name, &bytes, clock()).unwrap().into_iter().map(|entry| entry.declared).collect()
}

fn entries(content: &Value) -> Result<Vec<Entry>, String> {
    read("shop/research_notes/agent_status.json", content.to_string().as_bytes(), clock())
}

#[test]
fn the_documented_one_agent_samples_read_as_stated() {
    let working = &check("status/agent-1.status.json", "agent-1 working", &[Utc("19:57:00")])[0];
    assert_eq!(working.message.as_deref(), Some("Indexing the parts list"));
    assert_eq!(check("status/agent-2.status.json", "agent-2 idle", &[Mtime])[0].message, None);
    let error = &check("status/agent-4.status.json", "agent-4 error", &[Utc("19:30:00.000412")])[0];
    assert_eq!(error.message.as_deref(), Some("E7: queue file unreadable"));
    assert_eq!(error.reason, Some(Reason::Reported));
}

#[test]
fn the_workspace_samples_read_as_stated() {
    let five = &check("status/Agent-5/status.json", "Agent-5 working", &[Local("19:10:00")])[0];
    assert_eq!(five.word.as_deref(), Some("ACTIVE_AGENT_MODE"));
    assert_eq!(five.message.as_deref(), Some("Shrink the installer"));
    let eight = &check("status/Agent-8/status.json", "Agent-8 working", &[Mtime])[0];
    assert_eq!(eight.message.as_deref(), Some("T-12: Sort the fixtures"));
    assert_eq!(eight.progress.as_deref(), Some("2/5"));
    check("status/solo/agent_status.json", "solo idle", &[Mtime]);
}

#[test]
fn the_documented_array_keeps_roles_findings_and_quality() {
    let all = check(
        "aggregate/array-documented.json",
        "scout-web working, scout-papers done, checker error, tables working, cites working",
        &["19:58:00", "17:00:00", "19:40:00", "19:25:00", "19:30:00"].map(Utc),
    );
    assert_eq!(all[0].role.as_deref(), Some("web-research"));
    assert_eq!(all[0].progress.as_deref(), Some("reading pages (3/8)"));
    let numbers = [0, 1, 3].map(|index| (all[index].findings, all[index].quality));
    assert_eq!(numbers, [(Some(4), Some(7.1)), (Some(9), Some(8.0)), (Some(0), None)]);
}

#[test]
fn the_map_samples_read_as_stated() {
    let script = check(
        "aggregate/map-from-script.json",
        "scout-web working, scout-papers done, checker error",
        &["19:56:10.482113", "19:00:00.000731", "19:45:00.12"].map(Local),
    );
    assert_eq!(script[0].progress.as_deref(), Some("40%"));
    assert_eq!(script[2].message.as_deref(), Some("rate limited"));
    check(
        "aggregate/map-epoch.json",
        "lint.sh working, backup.sh idle, mail.sh offline, sync.sh restoring",
        &["19:59:00", "19:55:00", "15:13:20", "19:59:50"].map(Utc),
    );
    check(
        "aggregate/task-board.json",
        "cursor_1 working, cursor_2 idle, cursor_3 working",
        &[Utc("19:55:00.1042"), Mtime, Mtime],
    );
    check(
        "aggregate/map-of-words.json",
        "Agent-1 idle, Agent-2 idle",
        &["19:59:00.5"; 2].map(Local),
    );
}

#[test]
fn agents_are_found_in_every_usual_shape() {
    let (idle, busy) = (json!({"status": "idle"}), json!({"State": "BUSY"}));
    for (content, expected) in [
        (json!([{"name": "a", "agent": "claude", "status": "idle"}]), "a idle"),
        (json!({"a": idle, "red_team": busy, "system": busy, "n": 2}), "a idle, red_team working"),
        (json!({"status": "running", "workers": {"a": idle}}), "a idle"),
        (json!({"idle_agents": {"a": idle}, "Agents": {"b": busy}}), "b working, a idle"),
        (json!({"agent_id": "lead", "status": "done", "agents": {"a": idle}}), "lead done"),
        (json!({"status": "idle", "subagents": []}), "shop idle"),
        (json!({"agents": {"a": {"id": "b", "status": "idle"}}}), "b idle"),
        (json!({"agents": {"a": {"id": 1}, "b": {"id": 1}}}), "a unknown, b unknown"),
        (json!({"agents": [null, {"role": "qa", "status": "idle"}]}), "qa-2 idle"),
        (json!({"agents": [{"id": 7}, {"id": 7, "status": "done"}]}), "7 done"),
        (json!({"status": "running", "agents": [], "build": busy}), ""),
        (json!({}), ""),
    ] {
        assert_eq!(states(&entries(&content).unwrap()), expected, "{content}");
    }
}

#[test]
fn a_file_without_agents_invents_none() {
    let sample = serde_json::from_slice(&samples::bytes("aggregate/not-agents.json")).unwrap();
    for content in [
        sample,
        json!({"build": "running", "tests": "failed"}),
        json!({"database": {"status": "green"}}),
        json!({"agents": ["a", "b"]}),
        json!({"tasks": [{"id": "t1", "status": "done"}]}),
        json!("idle"),
    ] {
        assert!(entries(&content).unwrap_err().contains("unrecognised shape"), "{content}");
    }
    let no_status = json!({"agent_id": "a", "queue": {"status": "running"}});
    assert_eq!(entries(&no_status).unwrap_err(), "has no status");
    assert_eq!(read("agent-1.status.json", b"{}", clock()).unwrap_err(), "has no status");
}

#[test]
fn an_unknown_word_is_kept_for_display() {
    let entries = entries(&json!({"status": "Jet\u{1b} fuel\nmode", "phase": "done"})).unwrap();
    assert_eq!(states(&entries), "shop unknown");
    assert_eq!(entries[0].declared.word.as_deref(), Some("Jet fuel mode"));
}

#[test]
fn progress_is_a_percentage_a_count_or_as_written() {
    let shown =
        [json!(99.9), json!(1), json!(0.4), json!(250), json!({"percent": "5"})].map(|value| {
            let entries = entries(&json!({"status": "busy", "progress": value})).unwrap();
            entries[0].declared.progress.clone().unwrap()
        });
    assert_eq!(shown, ["99%", "1%", "0.4", "250", "5%"]);
}

#[test]
fn too_many_agents_are_refused_by_the_limit() {
    let agents: Value = (0..=10_000).map(|id| json!({"id": id})).collect();
    assert!(entries(&json!({"agents": agents})).unwrap_err().contains("limit of 10,000"));
    let keys: Value = (0..=10_000).map(|key| (key.to_string(), json!({}))).collect();
    assert!(entries(&keys).unwrap_err().contains("limit of 10,000"));
}

proptest! {
    #![proptest_config(crate::seeded())]

    #[test]
    fn any_json_gives_distinct_names_and_safe_text(content in any_json()) {
        let entries = entries(&content).unwrap_or_default();
        for (index, entry) in entries.iter().enumerate() {
            prop_assert!(entries[..index].iter().all(|other| other.name != entry.name));
            let Declaration { word, message, progress, .. } = &entry.declared;
            let mut texts = [word, message, progress].into_iter().flatten();
            prop_assert!(texts.all(|text| !text.contains(char::is_control)));
        }
    }
}
