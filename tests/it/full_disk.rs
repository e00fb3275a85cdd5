//! The disk fills up: nothing is accepted that is not stored, and all goes on once there is room.

use crate::support::*;

const FULL: &str = "No space left on device";

#[test]
fn a_full_disk_is_named_and_states_still_show() {
    let fleet = TestFleet::new();
    let machine = fleet.machine();
    let watch = machine.watch();
    let tmux = fleet.server().with_belfry();
    let _lead = tmux.agent("lead --role orchestrator");
    let (worker, claude) = (tmux.agent("worker"), tmux.mock("claude", "builder"));
    worker.belfry("send lead before").ok();

    machine.fill_disk();

    for line in ["send lead x", "send ALL x", "notify --completion", "report idle", "register b"] {
        let said = worker.belfry(line).exits(1).stderr;
        assert!(said.contains(FULL) && said.contains("hint: make room"), "{line}: {said}");
    }
    let hook = claude.hook("UserPromptSubmit", json!({}));
    assert_eq!((hook.status, hook.stderr.as_str()), (0, ""));
    // The test's own writes still succeed, as another disk's would.
    fleet.replace(fleet.state().join("status/worker.status.json"), r#"{"status": "BLOCKED"}"#);
    fleet.replace(fleet.signals().join("other.json"), r#"{"agent_id": "o", "summary": "during"}"#);
    eventually_shows(|| tmux.segment(), "worker");
    assert!(fleet.await_warning("the monitor cannot save").contains(FULL));
    assert_eq!(fleet.agent("worker")["state"], "waiting");
    assert_eq!(fleet.belfry("show worker --json").ok().json()["agent"]["state"], "waiting");
    let checks = tmux.belfry("doctor --json").exits(1).json()["checks"].take();
    let check = |name| checks.as_array().unwrap().iter().find(|check| check["name"] == name);
    assert_eq!(check("state").unwrap()["fix"], "make room on it");
    assert_eq!(check("monitor").unwrap()["status"], "ok");

    machine.make_room();

    eventually("the signal to be taken", || fleet.signal_files(), Vec::is_empty);
    eventually("the warnings to clear", || fleet.warnings(), Vec::is_empty);
    let mut topics = column(&fleet.await_mail("lead", 3), "topic");
    topics.sort();
    assert_eq!(topics, ["BLOCKED", "COMPLETE", "null"]);
    assert!(fleet.belfry("log worker").ok().stdout.contains("waiting"));
    claude.hook("UserPromptSubmit", json!({}));
    fleet.await_agent("builder", json!({"state": "working"}));
    assert_eq!(fleet.monitor(), Some(watch.process()));
}

#[test]
fn without_a_monitor_a_full_disk_can_still_be_listed_and_read() {
    let fleet = TestFleet::new();
    let machine = fleet.machine();
    fleet.belfry("report working --agent worker").ok();
    let sent = fleet.belfry("send worker hello --json").ok().messages();

    machine.fill_disk();

    assert_eq!(fleet.agent("worker")["state"], "working");
    assert!(fleet.warnings().concat().contains(FULL));
    assert_eq!(column(&fleet.peek("worker"), "body"), ["hello"]);
    assert!(fleet.belfry("inbox worker").exits(1).stderr.contains(FULL));

    machine.make_room();

    let read = fleet.belfry("inbox worker --json").ok().messages();
    assert_eq!(column(&read, "id"), column(&sent, "id"));
    assert_eq!(fleet.warnings(), [""; 0]);
}
