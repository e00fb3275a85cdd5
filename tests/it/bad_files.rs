//! A broken file is a warning that names it, and the other agents are unaffected.

use std::fs::File;
use std::os::unix::fs::symlink;
use std::path::PathBuf;

use crate::support::*;

fn status_file(fleet: &TestFleet, id: u8) -> PathBuf {
    fleet.folder("home/shop/runtime/agent_status").join(format!("agent-{id}.status.json"))
}

const WORKING: &str = r#"{"status": "ACTIVE_PROCESSING"}"#;

#[test]
fn each_broken_status_file_is_named_with_its_cause() {
    let fleet = TestFleet::unprivileged();
    fleet.write(status_file(&fleet, 0), WORKING);
    fleet.write(status_file(&fleet, 1), "{\n\"status\": \"IDLE_AWAKE\"\n\"message\": 1}");
    fleet.write(status_file(&fleet, 2), &WORKING[..20]);
    File::create(status_file(&fleet, 3)).unwrap().set_len(1 << 32).unwrap();
    fleet.chmod(fleet.write(status_file(&fleet, 4), WORKING), 0o000);
    fleet.command("mkfifo").arg(status_file(&fleet, 5)).ok();
    fleet.write(status_file(&fleet, 6), b"\x00\xff\xfe\x1b[31m");
    fleet.write(status_file(&fleet, 7), "[".repeat(1 << 20));

    let _watch = fleet.watch("--project shop");

    let causes = ["line 3", "line 1", "8 MiB", "ermission", "regular file", "", ""];
    for (id, cause) in (1..).zip(causes) {
        let warning = fleet.await_warning(&format!("agent-{id}.status.json"));
        assert!(warning.contains(cause), "{warning}");
        let unknown = json!({"state": "unknown", "reason": "unreadable"});
        fleet.await_agent(&format!("agent-{id}"), unknown);
    }
    assert_eq!(fleet.agent("agent-0")["state"], "working");
    let table = fleet.belfry("list").ok();
    assert!(table.stdout.contains("agent-0"), "{table:?}");
    assert!((table.stdout + &table.stderr).contains("agent-1.status.json"));
}

#[test]
fn a_half_written_file_keeps_its_last_value_for_a_while_and_recovers() {
    let fleet = TestFleet::new();
    let file = fleet.write(status_file(&fleet, 1), WORKING);
    let _watch = fleet.watch("--project shop");
    fleet.await_agent("agent-1", json!({"state": "working"}));

    fleet.write(&file, "");
    fleet.belfry("report idle --agent bystander").ok();
    fleet.write(&file, r#"{"status": "COMPLETED"}"#);
    fleet.await_agent("agent-1", json!({"state": "done"}));
    assert!(!fleet.belfry("log agent-1").ok().stdout.contains("unknown"));

    fleet.write(&file, &WORKING[..20]);
    fleet.await_warning("agent-1.status.json");
    fleet.await_agent("agent-1", json!({"state": "unknown", "reason": "unreadable"}));

    fleet.write(&file, WORKING);
    fleet.await_agent("agent-1", json!({"state": "working"}));
    eventually("the warning to clear", || fleet.warnings(), Vec::is_empty);
}

#[test]
fn a_signal_that_never_parses_is_set_aside_and_holds_up_no_other() {
    let fleet = TestFleet::new();
    fleet.belfry("register lead --role orchestrator").ok();
    let _watch = fleet.watch("");

    fleet.write(fleet.signals().join("broken.json"), r#"{"agent_id": "bro"#);
    File::create(fleet.signals().join("huge.json")).unwrap().set_len(1 << 32).unwrap();
    fleet.write(fleet.signals().join("good.complete"), "");

    fleet.await_warning("broken.json");
    assert!(fleet.await_warning("huge.json").contains("8 MiB"));
    eventually("the folder to empty", || fleet.signal_files(), Vec::is_empty);
    let kept = fleet.sh(r#"cat "$BELFRY_HOME"/rejected/*broken.json"#).ok();
    assert_eq!(kept.stdout, r#"{"agent_id": "bro"#);
    assert_eq!(column(&fleet.peek("lead"), "from"), ["good"]);
}

#[test]
fn a_link_or_a_pipe_in_the_signal_folder_is_not_read() {
    let fleet = TestFleet::new();
    fleet.belfry("register lead --role orchestrator").ok();
    let private = fleet.write("private.txt", "private words");
    symlink(&private, fleet.folder(fleet.signals()).join("link.complete")).unwrap();
    fleet.command("mkfifo").arg(fleet.signals().join("pipe.json")).ok();

    let _watch = fleet.watch("");

    fleet.await_warning("link.complete");
    fleet.await_warning("pipe.json");
    assert!(fleet.messages().is_empty());
    assert_eq!(fleet.read(private), "private words");
}
