//! The three patterns in `docs/scripting.md`, run from the scripts that it shows.

use std::fs;
use std::path::{Path, PathBuf};

use crate::support::*;

/// A script's path, once it is known to be the one on the page.
#[track_caller]
fn script(name: &str) -> PathBuf {
    let docs = Path::new(env!("CARGO_MANIFEST_DIR")).join("docs");
    let path = docs.join(format!("examples/{name}.sh"));
    let [page, text] = [&docs.join("scripting.md"), &path].map(|p| fs::read_to_string(p).unwrap());
    assert!(page.contains(&format!("```sh\n{text}```")), "scripting.md does not show {name}.sh");
    path
}

#[test]
fn a_hand_off_needs_no_pane_and_works_with_or_without_a_monitor() {
    for monitored in [false, true] {
        let fleet = TestFleet::new();
        let _watch = monitored.then(|| fleet.watch(""));
        let printed = fleet.command(script("hand-off")).ok().stdout;
        assert!(printed.contains("Tidal range: 4.1 m at springs\n"), "{printed}");
        assert_eq!(column(&fleet.messages(), "state"), ["delivered"]);
    }
}

#[test]
fn parallel_agents_fetch_each_page_once_and_are_merged_when_all_are_done() {
    for monitored in [false, true] {
        let fleet = TestFleet::new();
        let _watch = monitored.then(|| fleet.watch(""));
        let printed = fleet.command(script("parallel")).ok().stdout;
        for total in ["verdict   healthy", "progress  3/3 done", "findings  4"] {
            assert!(printed.contains(total), "{printed}");
        }
        let merged: Value = fleet.read("home/merged.json").parse().unwrap();
        let mut topics = column(merged["findings"].as_array().unwrap(), "topic");
        topics.sort();
        assert_eq!(topics, ["currents", "harbours", "tides", "winds"]);
    }
}

#[test]
fn waiting_for_an_agent_without_a_pane_ends_as_its_file_says() {
    let fleet = TestFleet::new();
    for (word, minutes, status) in [("done", 1, 0), ("active", 31, 5), ("blocked", 1, 6)] {
        let team = json!({"agents": {"scout": {"status": word, "last_update": ago(minutes)}}});
        fleet.write("home/research_notes/agent_status.json", team.to_string());
        fleet.belfry("wait scout").exits(status);
    }
}

#[test]
fn a_leader_hears_of_each_worker_once_and_replaces_the_one_that_stalls() {
    let fleet = TestFleet::new();
    let tmux = fleet.server().with_belfry();
    let pane = tmux.window("lead");
    let leader = pane.command(script("leader")).spawn();
    for (name, state) in [("api", "done"), ("web", "done"), ("docs", "working")] {
        let basis = if state == "done" { "signal" } else { "status-file" };
        fleet.await_agent(name, json!({"state": state, "basis": basis}));
    }
    // The clock cannot be moved, so the hung worker's last report is made older instead.
    let report = json!({"agent_id": "docs", "status": "working", "last_updated": ago(31)});
    fleet.replace(fleet.state().join("status/agent-docs.status.json"), report.to_string());

    let outcome = leader.finish();
    assert_eq!(outcome.status, 0, "{outcome:#?}");
    assert!(outcome.stdout.ends_with("built by api\nbuilt by web\nbuilt by docs-2\n"));
    let mut heard = fleet.messages();
    heard.retain(|mail| mail["state"] == "delivered");
    let mut topics = column(&heard, "topic");
    topics.sort();
    assert_eq!(topics, ["COMPLETE", "COMPLETE", "STALLED"], "{outcome:#?}");
    assert_eq!(pane.received(), "");
}
