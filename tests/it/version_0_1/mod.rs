//! What users of 0.1.0 rely on. `scripts/test-upgrade` records these fixtures from that version.

mod hooks;
mod survey;

use std::collections::BTreeSet;

use crate::support::*;

#[track_caller]
fn assert_keeps(recording: &str, now: &BTreeSet<String>) {
    let then = fixture(&format!("version-0.1/{recording}"));
    let lost: Vec<_> = then.lines().filter(|line| !now.contains(*line)).collect();
    assert!(lost.is_empty(), "{lost:#?}");
}

#[test]
fn every_command_flag_and_value_is_still_there() {
    let fleet = TestFleet::new();
    assert_keeps("commands.txt", &survey::commands(&fleet));
    // The help hides these. A running monitor passes the last two to its successor and its popups.
    assert_eq!(fleet.belfry("--json").ok().json(), fleet.belfry("status --json").ok().json());
    fleet.belfry("watch --detached --help").ok();
    fleet.belfry("dashboard --unasked --help").ok();
}

#[test]
fn every_json_field_is_still_there_with_its_type() {
    assert_keeps("fields.txt", &survey::fields(&TestFleet::new()));
}

#[test]
fn its_settings_and_its_example_of_a_kind_still_load() {
    let fleet = TestFleet::new();
    fleet.settings(&fixture("version-0.1/config.toml"));
    fleet.write("home/.config/belfry/agents/scribe.toml", fixture("version-0.1/scribe.toml"));

    assert_eq!(fleet.warnings(), [""; 0]);
    let read = fleet.belfry("rules test scribe --json").stdin("Run make? [y/n]\n").ok().json();
    assert!(has(&read, &json!({"state": "waiting", "message": "make"})), "{read}");
}
