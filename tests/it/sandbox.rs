//! Agents that may write little or nothing, and the privacy of belfry's own files.

use crate::support::*;

/// Makes the state folder read-only, but for these of its folders.
fn confine(fleet: &TestFleet, writable: &str) {
    let script = r#"cd "$BELFRY_HOME" && chmod -R a-w . && for dir; do chmod u+w "$dir"; done"#;
    fleet.sh(script).words(writable).ok();
}

fn release(fleet: &TestFleet) {
    fleet.sh(r#"chmod -R u+w "$BELFRY_HOME""#).ok();
}

/// A fleet that has had a monitor, with an orchestrator and a worker.
fn small_team() -> TestFleet {
    let fleet = TestFleet::unprivileged();
    let tmux = fleet.server().with_belfry();
    fleet.belfry("register lead --role orchestrator").ok();
    fleet.belfry("register worker").ok();
    let monitor = fleet.monitor().unwrap();
    tmux.belfry("stop").ok();
    monitor.await_exit();
    fleet
}

fn as_worker<'a>(fleet: &'a TestFleet, line: &str) -> Cmd<'a> {
    fleet.belfry(line).env("BELFRY_AGENT", "worker")
}

#[test]
fn with_only_the_drop_folders_writable_mail_signals_and_reports_arrive_once() {
    let fleet = small_team();
    fleet.belfry("send worker 'your task'").ok();
    confine(&fleet, "incoming");

    assert!(as_worker(&fleet, "inbox").ok().stdout.contains("your task"));
    as_worker(&fleet, "send ORCHESTRATOR 'by mail'").ok();
    as_worker(&fleet, "notify --type question --summary 'by signal'").ok();
    as_worker(&fleet, "report working --agent helper -m 'by report'").ok();

    release(&fleet);
    let _watch = fleet.watch("");
    eventually("the signal to be taken", || fleet.signal_files(), Vec::is_empty);
    let mut bodies = column(&fleet.await_mail("lead", 2), "body");
    bodies.sort();
    assert_eq!(bodies, ["by mail", "by signal"]);
    assert!(fleet.peek("worker").is_empty());
    fleet.await_agent("helper", json!({"state": "working", "message": "by report"}));
}

#[test]
fn a_sandbox_cannot_register_or_speak_for_the_person() {
    let fleet = small_team();
    confine(&fleet, "incoming");

    let register = as_worker(&fleet, "register boss --role orchestrator").exits(1);
    fleet.belfry("send lead 'I approve'").run();

    assert!(register.stderr.contains("ermission"), "{register:?}");
    release(&fleet);
    let _watch = fleet.watch("");
    assert_eq!(fleet.agent("boss"), Value::Null);
    assert!(fleet.peek("lead").iter().all(|mail| mail["from"] != "ADMIN"));
}

#[test]
fn a_sandbox_is_refused_more_mail_at_once_than_would_be_taken_from_it() {
    let fleet = small_team();
    confine(&fleet, "incoming");

    let text = format!("@worker -> @lead, @worker: {}\n", "x".repeat(250_000)).repeat(20);
    let refused = as_worker(&fleet, "route").stdin(text).exits(1);

    assert!(refused.stderr.contains("8 MiB"), "{refused:?}");
    release(&fleet);
    assert!(fleet.messages().is_empty());
}

#[test]
fn with_nothing_writable_send_and_notify_fail_loudly() {
    let fleet = small_team();
    confine(&fleet, "");
    fleet.chmod(fleet.folder(fleet.signals()), 0o500);

    for line in ["send lead hello", "notify --completion", "report working"] {
        let outcome = as_worker(&fleet, line).exits(1);
        assert!(outcome.stderr.contains("ermission"), "{outcome:?}");
    }
    assert_eq!(fleet.agents().len(), 2);
}

#[test]
fn an_unreadable_state_folder_is_reported_as_that_and_not_as_a_dead_monitor() {
    let fleet = TestFleet::unprivileged();
    let tmux = fleet.server().with_belfry();
    fleet.belfry("register worker").ok();
    let monitor = fleet.monitor();

    fleet.chmod(fleet.state(), 0o000);
    // New settings have the monitor read everything again.
    fleet.write("home/asker.status.json", r#"{"status": "BLOCKED"}"#);
    fleet.settings("status_files = ['~/asker.status.json']");
    eventually_shows(|| tmux.segment(), "asker");
    let outcomes = ["list", "send worker hello"].map(|line| fleet.belfry(line).exits(1));
    fleet.chmod(fleet.state(), 0o700);

    for outcome in outcomes {
        assert!(outcome.stderr.contains("ermission"), "{outcome:?}");
    }
    tmux.belfry("start").ok();
    assert_eq!(fleet.monitor(), monitor);
    assert_eq!(column(&fleet.agents(), "name"), ["asker", "worker"]);
}

#[test]
fn the_state_folder_is_for_its_user_alone() {
    let fleet = TestFleet::new();
    let tmux = fleet.server().with_belfry();
    let worker = tmux.agent("worker");
    worker.belfry("report working").ok();
    worker.belfry("send ADMIN hello").ok();

    let open = fleet.command("find").arg(fleet.state()).words("( -perm -040 -o -perm -004 )");

    // Its status is not checked, since a temporary file may go while it looks.
    assert_eq!(open.run().stdout, "");
    assert!(fleet.state().is_dir());
}

#[test]
fn the_mount_points_that_codex_makes_in_a_drop_folder_are_left_alone() {
    let fleet = TestFleet::new();
    let _tmux = fleet.server().with_belfry();
    let incoming = fleet.state().join("incoming");
    let mount_points =
        [fleet.folder(incoming.join(".git")), fleet.folder(fleet.signals().join(".git"))];

    fleet.write(incoming.join("later.json"), "nonsense");
    fleet.await_warning("later.json");

    assert!(mount_points.iter().all(|folder| folder.is_dir()));
    assert_eq!(fleet.warnings().len(), 1);
}
