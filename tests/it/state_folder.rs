//! belfry's own files are deleted, damaged, locked or closed to it.

use std::fs;

use rustix::process::Signal;

use crate::support::*;

#[test]
fn what_could_not_be_saved_is_saved_once_it_can_be() {
    let fleet = TestFleet::unprivileged();
    let _watch = fleet.watch("--project .");
    let lock = fleet.state().join("store.lock");
    fleet.chmod(&lock, 0o400);
    fleet.write("home/runtime/agent_status/agent-7.status.json", r#"{"status": "idle"}"#);
    fleet.await_warning("store.lock");
    fleet.await_agent("agent-7", json!({"state": "idle"}));

    fleet.chmod(&lock, 0o600);

    eventually("the warning to clear", || fleet.warnings(), Vec::is_empty);
    fleet.belfry("send agent-7 hello").ok();
}

#[test]
fn names_outlast_a_registry_that_is_lost_while_it_cannot_be_written() {
    let fleet = TestFleet::unprivileged();
    fleet.belfry("register lead").ok();
    let watch = fleet.watch("");
    let monitor = fleet.monitor().unwrap();
    monitor.signal(Signal::STOP);
    fs::remove_file(fleet.state().join("registry.json")).unwrap();
    fleet.chmod(fleet.state(), 0o500);
    monitor.signal(Signal::CONT);
    eventually_shows(|| watch.stderr(), "registry.json");

    fleet.chmod(fleet.state(), 0o700);

    eventually_shows(|| fleet.read(fleet.state().join("registry.json")), "lead");
}
