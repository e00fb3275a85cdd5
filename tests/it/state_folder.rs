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

#[test]
fn a_lock_that_is_never_released_does_not_hold_up_every_round() {
    let fleet = TestFleet::new();
    let _watch = fleet.watch("");
    let lock = fs::File::open(fleet.state().join("store.lock")).unwrap();
    lock.lock().unwrap();
    let status = fleet.state().join("status/agent-7.status.json");
    fleet.replace(&status, r#"{"status": "idle"}"#);
    fleet.await_warning("is locked by another");

    // Each of these would wait out the lock, and together they would pass the deadline.
    let mut words = ["done", "idle"].repeat(3).into_iter().peekable();
    let step = || {
        let word = *words.peek()?;
        fleet.replace(&status, json!({"status": word}).to_string());
        words.next_if(|_| fleet.agent("agent-7")["state"] == word);
        Some(word)
    };
    eventually("every change to show", step, Option::is_none);
}

#[test]
fn a_damaged_snapshot_or_memory_fails_no_command_and_is_written_again() {
    let fleet = TestFleet::new();
    fleet.belfry("register lead").ok();
    let _watch = fleet.watch("");

    fleet.write(fleet.state().join("memory.json"), "junk");
    fleet.belfry("show lead").ok();
    let snapshot = fleet.write(fleet.state().join("snapshot.json"), "junk");

    assert_eq!(column(&fleet.agents(), "name"), ["lead"]);
    eventually_shows(|| fleet.read(&snapshot), "lead");
}

#[test]
fn a_corrupt_registry_with_no_copy_is_an_error_and_not_an_empty_fleet() {
    let fleet = TestFleet::new();
    let registry = fleet.write(fleet.state().join("registry.json"), "junk");
    let watch = fleet.belfry("watch").spawn();
    eventually_shows(|| watch.stderr(), "registry.json");

    let said = fleet.belfry("list").exits(1).stderr;

    assert!(said.contains("registry.json") && said.contains("hint: mend it"), "{said}");
    assert_eq!(fleet.read(registry), "junk");
}

#[test]
fn a_monitor_does_not_start_over_files_of_a_newer_format() {
    for name in ["snapshot.json", "segment.json", "memory.json", "alerted.json"] {
        let fleet = TestFleet::new();
        let file = fleet.write(fleet.state().join(name), r#"{"version": 9}"#);

        let said = fleet.belfry("watch").exits(1).stderr;

        assert!(said.contains(name) && said.contains("newer belfry"), "{said}");
        assert_eq!(fleet.read(file), r#"{"version": 9}"#);
    }
}

#[test]
fn the_monitor_outlasts_the_deletion_of_its_folder_in_any_order() {
    let fleet = TestFleet::new();
    let tmux = fleet.server().with_belfry();
    let pane = tmux.agent("builder");
    let monitor = fleet.monitor().unwrap();

    fs::remove_dir_all(fleet.state().join("servers")).unwrap();
    pane.belfry("report working").ok();
    fleet.await_agent("builder", json!({"state": "working"}));
    assert!(fleet.state().join("servers").exists());
    assert_eq!(fleet.monitor(), Some(monitor));

    fs::rename(fleet.state(), fleet.path("home/old-state")).unwrap();
    eventually_eq(|| fleet.monitor(), Some(monitor));
    eventually_shows(|| fleet.read(fleet.state().join("registry.json")), "builder");
    pane.ring();
    fleet.await_agent("builder", json!({"bell": 1, "pane": pane.id}));

    tmux.belfry("stop").ok();
    monitor.await_exit();
}

#[test]
fn running_agents_keep_their_state_and_are_woken_after_the_folder_is_deleted() {
    let fleet = TestFleet::new();
    let tmux = fleet.server().with_belfry();
    let agents = ["codex", "opencode"].map(|kind| (kind, tmux.peer(kind, kind)));
    let busy = tmux.peer("gemini", "busy");
    busy.prompt("work");
    fleet.await_agent("busy", json!({"state": "working", "basis": "hook"}));

    fleet.delete_state();

    for (kind, agent) in &agents {
        fleet.belfry(&format!("send {kind} hello")).ok();
        assert_eq!(letters(&agent.await_wake_up()), [format!("@ADMIN → @{kind}: hello")]);
    }
    fleet.monitor().unwrap().kill();
    assert!(has(&fleet.agent("busy"), &json!({"state": "working", "basis": "hook"})));
}

#[test]
fn a_monitor_that_starts_in_the_deleted_folder_is_given_the_names_and_states() {
    let fleet = TestFleet::new();
    let tmux = fleet.server().with_belfry();
    let renamed = tmux.agent("before --role orchestrator");
    let _plain = tmux.agent("plain --orchestrator before");
    let busy = tmux.peer("gemini", "window");
    busy.belfry("register busy").ok();
    busy.prompt("work");
    fleet.await_agent("busy", json!({"state": "working", "basis": "hook"}));
    let old = fleet.monitor().unwrap();

    old.signal(Signal::STOP);
    eventually_eq(|| fs::remove_dir_all(fleet.state()).is_ok(), true);
    tmux.belfry("start").ok();
    renamed.belfry("register after").ok();
    fleet.await_agent("window", json!({}));
    old.signal(Signal::CONT);
    old.await_exit();

    fleet.await_agent("busy", json!({"state": "working", "basis": "hook"}));
    let mut names = column(&fleet.agents(), "name");
    names.sort();
    assert_eq!(names, ["after", "busy", "plain"]);
    assert_eq!(fleet.agent("after")["role"], "orchestrator");
    assert_eq!(fleet.agent("plain")["orchestrator"], "after");

    fleet.sh(r#"touch "$1""#).arg(fleet.state().join("format")).ok();
    fleet.belfry("unregister plain").ok();
    assert_eq!(fleet.agent("plain"), Value::Null);
}

#[test]
fn a_read_only_folder_is_named_and_states_still_show() {
    let fleet = TestFleet::unprivileged();
    let tmux = fleet.server().with_belfry();
    let (_lead, worker) = (tmux.agent("lead --role orchestrator"), tmux.agent("worker"));
    let (monitor, status) = (fleet.monitor(), fleet.folder("home/runtime/agent_status"));
    let chmod = |mode| {
        // A file that is being written would escape, or vanish under it.
        monitor.unwrap().signal(Signal::STOP);
        fleet.command("chmod").arg("-R").arg(mode).arg(fleet.state()).ok();
        monitor.unwrap().signal(Signal::CONT);
    };
    tmux.belfry("start").ok();

    chmod("u-w");

    assert!(worker.belfry("send lead hello").exits(1).stderr.contains("Permission denied"));
    fleet.replace(status.join("worker.status.json"), r#"{"status": "BLOCKED"}"#);
    eventually_shows(|| tmux.segment(), "worker");
    assert!(fleet.await_warning("the monitor cannot save").contains("Permission denied"));
    assert_eq!(fleet.agent("worker")["state"], "waiting");

    chmod("u+w");

    assert_eq!(column(&fleet.await_mail("lead", 1), "topic"), ["BLOCKED"]);
    eventually("the warnings to clear", || fleet.warnings(), Vec::is_empty);
    assert_eq!(fleet.monitor(), monitor);
}

#[test]
fn a_deleted_folder_is_written_again_as_soon_as_it_can_be() {
    let fleet = TestFleet::unprivileged();
    fleet.belfry("register lead").ok();
    let watch = fleet.watch("");

    watch.process().signal(Signal::STOP);
    fs::rename(fleet.state(), fleet.path("gone")).unwrap();
    fleet.chmod(fleet.home(), 0o500);
    watch.process().signal(Signal::CONT);
    eventually_shows(|| watch.stderr(), "warning: cannot create");
    fleet.chmod(fleet.home(), 0o700);

    eventually_shows(|| watch.stderr(), "was deleted; writing it again");
    eventually_shows(|| fleet.read(fleet.state().join("registry.json")), "lead");
    assert_eq!(fleet.monitor(), Some(watch.process()));
}

#[test]
fn files_that_killed_writers_left_unfinished_are_swept_up() {
    let fleet = TestFleet::new();
    let [old, new] =
        ["incoming/.tmpA", ".tmpB"].map(|name| fleet.write(fleet.state().join(name), ""));
    fs::File::open(&old).unwrap().set_modified(std::time::UNIX_EPOCH).unwrap();

    let _watch = fleet.watch("");

    eventually_eq(|| old.exists(), false);
    assert!(new.exists());
}

#[test]
fn a_command_waits_for_a_lock_whose_holder_is_still_at_work() {
    let fleet = TestFleet::new();
    fleet.belfry("register lead").ok();
    let lock = fs::File::open(fleet.state().join("store.lock")).unwrap();
    lock.lock().unwrap();
    let (register, start) = (fleet.belfry("register worker").spawn(), std::time::Instant::now());

    let work = || lock.set_modified(std::time::SystemTime::now()).map(|()| start.elapsed());
    eventually("its patience to be past", || work().unwrap(), |spent| spent.as_secs() > 11);
    drop(lock);

    assert_eq!(register.finish().status, 0);
}
