//! belfry is upgraded while its monitor runs.

use crate::support::*;

/// Installs a copy of belfry in one step, as cargo and package managers do.
fn install(fleet: &TestFleet, path: &str) {
    let copy = fleet.sh(r#"mkdir -p "${2%/*}" && cp "$1" "$2.new" && mv -f "$2.new" "$2""#);
    copy.arg(env!("CARGO_BIN_EXE_belfry")).arg(fleet.path(path)).ok();
}

fn await_handover(fleet: &TestFleet, tmux: &Server) {
    // Any command that changes something has the monitor look, as its rescan would.
    fleet.belfry("report idle --agent bystander").ok();
    eventually_shows(|| fleet.read(fleet.state().join("monitor.log")), "handing over");
    tmux.agent("newcomer").belfry("report blocked").ok();
    eventually_shows(|| tmux.segment(), "newcomer");
    assert_eq!(fleet.read(fleet.state().join("monitor.log")).matches("handing over").count(), 1);
    #[cfg(target_os = "linux")]
    assert_eq!(
        std::fs::read_link(format!("/proc/{}/exe", fleet.monitor().unwrap().number())).unwrap(),
        fleet.path("bin/belfry").canonicalize().unwrap()
    );
}

#[test]
fn the_monitor_hands_over_to_a_binary_that_replaced_its_own() {
    let fleet = TestFleet::new();
    install(&fleet, "bin/belfry");
    let tmux = fleet.server().with_belfry();
    let worker = tmux.agent("worker");
    worker.belfry("report working").ok();
    fleet.belfry("send worker hello").ok();
    let before = fleet.await_agent("worker", json!({"state": "working", "unread": 1}));

    install(&fleet, "bin/belfry");

    await_handover(&fleet, &tmux);
    let after = fleet.agent("worker");
    for field in ["id", "state", "since", "unread", "pane"] {
        assert_eq!(after[field], before[field], "{field}");
    }
}

#[test]
fn the_monitor_and_the_keys_follow_a_link_to_a_new_version() {
    let fleet = TestFleet::new();
    let link =
        |version| fleet.sh(r#"ln -sf "../cellar/$1/belfry" ../bin/belfry"#).arg(version).ok();
    install(&fleet, "cellar/1/belfry");
    link("1");
    let tmux = fleet.server().with_belfry();

    install(&fleet, "cellar/2/belfry");
    link("2");
    std::fs::remove_dir_all(fleet.path("cellar/1")).unwrap();

    await_handover(&fleet, &tmux);
    assert!(!tmux.configuration().concat().contains("cellar"));
}

#[test]
fn a_new_binary_that_does_not_run_is_a_warning_until_it_is_mended() {
    let fleet = TestFleet::new();
    install(&fleet, "opt/belfry");
    let tmux = fleet.server();
    fleet.command(fleet.path("opt/belfry")).arg("start").ok();
    let monitor = fleet.monitor();

    fleet.program("opt/belfry", "exit 126");
    fleet.belfry("report working --agent worker").ok();

    assert!(fleet.await_warning("stays the old belfry").contains("opt/belfry"));
    assert_eq!(fleet.monitor(), monitor);
    install(&fleet, "opt/belfry");
    fleet.belfry("report blocked --agent worker").ok();
    eventually_shows(|| fleet.read(fleet.state().join("monitor.log")), "handing over");
    eventually("the warning to clear", || fleet.warnings(), Vec::is_empty);
    eventually_shows(|| tmux.segment(), "worker");
}

#[test]
fn mail_that_the_old_monitor_had_in_hand_is_queued_again() {
    let fleet = TestFleet::new();
    install(&fleet, "bin/belfry");
    let tmux = fleet.server().with_belfry();
    fleet.program("bin/codex", "echo $$ >>~/calls; while [ -d ~ ]; do sleep 0.1; done");
    let codex = tmux.mock("codex", "builder");
    codex.hook("UserPromptSubmit", json!({}));
    codex.hook("Stop", json!({}));
    fleet.belfry("send builder hello").ok();
    let calls = || fleet.read("home/calls").lines().count();
    eventually_eq(calls, 1);

    install(&fleet, "bin/belfry");

    await_handover(&fleet, &tmux);
    eventually_eq(calls, 2);
    assert_eq!(column(&fleet.messages(), "state"), ["queued"]);
}
