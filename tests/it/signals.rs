//! Completion signals: from `notify` or any other program, to the orchestrator's inbox.

use std::fs;
use std::time::{Duration, SystemTime};

use crate::support::*;

/// A running monitor with an orchestrator, `lead`, and no tmux.
fn watch_for_lead(fleet: &TestFleet) -> Running<'_> {
    fleet.belfry("register lead --role orchestrator").ok();
    fleet.watch("")
}

#[track_caller]
fn await_taken(fleet: &TestFleet) {
    eventually("the signals to be taken", || fleet.signal_files(), Vec::is_empty);
}

#[test]
fn fifty_completions_reach_the_status_line_and_the_inbox_but_not_the_pane_being_typed_in() {
    let fleet = TestFleet::new();
    let tmux = fleet.server();
    tmux.tmux("set -g window-status-format '' ; set -g window-status-separator ''");
    tmux.tmux("set -g status-right '' ; set -g @belfry-auto-window off");
    // So that only the monitor can have the line drawn again.
    tmux.tmux("set -g status-interval 0");
    let lead = tmux.agent("lead --role orchestrator");
    let names: Vec<_> = (0..50).map(|n| format!("worker-{n:02}")).collect();
    let workers: Vec<_> = names.iter().map(|name| tmux.agent(name)).collect();
    tmux.belfry("start").ok();
    tmux.tmux("select-window -t lead");
    let client = tmux.attach();

    let mut typed = String::new();
    let mut type_on = || {
        let key = char::from(b'a' + (typed.len() % 26) as u8).to_string();
        client.type_keys(&key);
        typed += &key;
    };
    for worker in &workers {
        worker.execute("belfry notify --completion --summary finished >/dev/null &");
        type_on();
    }
    let all_done = |line: &String| line.contains("✓50");
    let look = || {
        type_on();
        client.status_line()
    };
    eventually("fifty done in the status line", look, all_done);

    await_taken(&fleet);
    let inbox = lead.belfry("inbox --json").ok().json();
    let mut senders = column(inbox["messages"].as_array().unwrap(), "from");
    senders.sort();
    assert_eq!(senders, names);
    assert!(fleet.peek("lead").is_empty());
    client.type_keys(".");
    eventually_eq(|| lead.received(), typed + ".");
    assert!(workers.iter().all(|worker| worker.received().is_empty()));
}

#[test]
fn each_type_of_signal_sets_a_state_and_mails_its_topic() {
    let fleet = TestFleet::new();
    let tmux = fleet.server().with_belfry();
    let _lead = tmux.agent("lead --role orchestrator");
    let cases = [
        ("completion", "COMPLETE", json!({"state": "done", "reason": null})),
        ("blocked", "BLOCKED", json!({"state": "waiting", "reason": "blocked"})),
        ("question", "QUESTION", json!({"state": "waiting", "reason": "question"})),
        ("error", "ERROR", json!({"state": "error", "reason": "reported"})),
    ];

    for (n, (kind, topic, state)) in cases.into_iter().enumerate() {
        let name = format!("worker-{n}");
        tmux.agent(&name).belfry(&format!("notify --type {kind} --summary 'about {kind}'")).ok();

        let agent = fleet.await_agent(&name, state);
        let summary = format!("about {kind}");
        assert!(has(&agent, &json!({"basis": "signal", "message": summary, "bell": 1})), "{agent}");
        let mail = fleet.await_mail("lead", n + 1);
        let from_worker: Vec<_> = mail.iter().filter(|m| m["from"] == name).collect();
        assert!(has(from_worker[0], &json!({"topic": topic, "body": summary})), "{mail:?}");
    }
    await_taken(&fleet);
    assert_eq!(fleet.peek("lead").len(), 4);
}

#[test]
fn notify_writes_the_documented_file_and_never_overwrites_one() {
    let fleet = TestFleet::new();
    let notify = "notify --completion --agent worker --beads-id shop-7 --summary";

    fleet.belfry(notify).arg("first").ok();
    fleet.belfry(notify).arg("second").ok();

    assert_eq!(fleet.signal_files().len(), 2);
    let signal: Value = fleet.read(fleet.signals().join("worker.json")).parse().unwrap();
    let fields = json!({"agent_id": "worker", "beads_id": "shop-7", "summary": "first"});
    assert!(has(&signal, &fields), "{signal}");
    assert!(signal["completed_at"].as_str().unwrap().ends_with('Z'), "{signal}");
}

#[test]
fn notify_registers_an_unnamed_pane_but_needs_a_name_outside_one() {
    let fleet = TestFleet::new();
    let tmux = fleet.server().with_belfry();
    let pane = tmux.window("builder");

    pane.belfry("notify --completion").ok();

    fleet.await_agent("builder", json!({"state": "done", "pane": pane.id}));
    let nameless = fleet.belfry("notify --completion").run();
    assert!(nameless.status != 0 && nameless.stderr.contains("--agent"), "{nameless:?}");
}

#[test]
fn the_sample_signals_are_read_rightly() {
    let fleet = TestFleet::new();
    let _watch = watch_for_lead(&fleet);

    for name in
        ["feat-csv-export-15jan.json", "fix-login-14jan.json", "oc-feat-dark-theme-15jan.complete"]
    {
        fleet.write(fleet.signals().join(name), fixture(&format!("cases/signals/{name}")));
    }

    await_taken(&fleet);
    let (csv, login) = (
        "CSV export added; 6 tests pass",
        "Login loop fixed.\nKept #{literal} and $(text) as typed.",
    );
    let done_at = |time| json!({"state": "done", "basis": "signal", "since": time});
    fleet.await_agent("feat-csv-export-15jan", done_at("2026-01-15T19:59:12Z"));
    fleet.await_agent("fix-login-14jan", done_at("2026-01-15T19:58:00Z"));
    fleet.await_agent("oc-feat-dark-theme-15jan", json!({"state": "done", "message": null}));
    let mail = fleet.peek("lead");
    assert_eq!(column(&mail, "topic"), ["COMPLETE"; 3]);
    let body = |from: &str| mail.iter().find(|m| m["from"] == from).unwrap()["body"].to_string();
    for (from, summary) in [("feat-csv-export-15jan", csv), ("fix-login-14jan", login)] {
        assert!(
            body(from).starts_with(json!(summary).to_string().trim_end_matches('"')),
            "{mail:?}"
        );
    }
}

#[test]
fn a_signal_written_in_two_halves_is_taken_once_it_is_whole() {
    let fleet = TestFleet::new();
    let _watch = watch_for_lead(&fleet);
    let path = fleet.signals().join("slow.json");

    fleet.write(&path, r#"{"agent_id": "slow", "summ"#);
    fleet.belfry("report idle --agent bystander").ok();
    fleet.write(&path, r#"{"agent_id": "slow", "summary": "whole"}"#);

    await_taken(&fleet);
    assert_eq!(column(&fleet.peek("lead"), "body"), ["whole"]);
}

#[test]
fn signals_wait_for_a_monitor_and_are_then_taken_once() {
    let fleet = TestFleet::new();
    fleet.belfry("register lead --role orchestrator").ok();
    fleet.belfry("notify --completion --agent worker --summary finished").ok();

    assert_eq!(fleet.agent("worker")["state"], "done");
    assert_eq!(fleet.belfry("show worker --json").ok().json()["agent"]["state"], "done");
    assert_eq!(fleet.signal_files(), ["worker.json"]);

    let watch = fleet.watch("");
    await_taken(&fleet);
    drop(watch);
    let _watch = fleet.watch("");
    assert_eq!(column(&fleet.peek("lead"), "body"), ["finished"]);
    assert_eq!(fleet.agent("worker")["state"], "done");
}

#[test]
fn without_a_monitor_inbox_takes_the_signals_itself() {
    let fleet = TestFleet::new();
    fleet.belfry("register lead --role orchestrator").ok();
    fleet.belfry("notify --completion --agent worker --summary finished").ok();

    assert!(fleet.belfry("inbox lead").ok().stdout.contains("finished"));

    assert!(fleet.signal_files().is_empty());
    assert_eq!(column(&fleet.messages(), "state"), ["delivered"]);
}

#[test]
fn a_second_completion_by_the_same_agent_is_mailed_too() {
    let fleet = TestFleet::new();
    let _watch = watch_for_lead(&fleet);

    for _ in 0..2 {
        fleet.replace(
            fleet.signals().join("worker.json"),
            r#"{"agent_id":"worker","summary":"ok"}"#,
        );
        await_taken(&fleet);
    }

    assert_eq!(column(&fleet.peek("lead"), "body"), ["ok", "ok"]);
}

#[test]
fn done_lasts_until_new_work_is_declared() {
    let fleet = TestFleet::new();
    let tmux = fleet.server().with_belfry();
    let worker = tmux.agent("worker");
    worker.belfry("report working").ok();
    worker.belfry("notify --completion").ok();
    fleet.await_agent("worker", json!({"state": "done"}));

    worker.print("a farewell\n");
    tmux.belfry("start").ok();
    assert_eq!(fleet.agent("worker")["state"], "done");

    worker.belfry("report working").ok();
    assert_eq!(fleet.agent("worker")["state"], "working");
}

#[test]
fn a_signal_folder_that_was_deleted_is_watched_again() {
    let fleet = TestFleet::new();
    fleet.folder(fleet.signals());
    let _watch = watch_for_lead(&fleet);

    fs::remove_dir(fleet.signals()).unwrap();
    fleet.write(fleet.signals().join("first.complete"), "");
    await_taken(&fleet);
    fleet.write(fleet.signals().join("second.complete"), "");
    await_taken(&fleet);

    assert_eq!(column(&fleet.peek("lead"), "from"), ["first", "second"]);
}

#[test]
fn other_files_in_the_signal_folder_are_left_alone() {
    let fleet = TestFleet::new();
    let _watch = watch_for_lead(&fleet);

    fleet.write(fleet.signals().join("README.txt"), "not a signal");
    fleet.write(fleet.signals().join("worker.complete"), "");

    eventually_eq(|| fleet.signal_files(), ["README.txt"]);
    assert_eq!(column(&fleet.peek("lead"), "from"), ["worker"]);
}

/// macOS has no such names.
#[cfg(target_os = "linux")]
#[test]
fn a_signal_whose_file_name_is_not_utf8_is_taken() {
    use std::os::unix::ffi::OsStrExt;

    let fleet = TestFleet::new();
    let _watch = watch_for_lead(&fleet);
    let name = std::ffi::OsStr::from_bytes(b"caf\xe9.complete");
    let file = fleet.replace(fleet.signals().join(name), "menu printed");

    assert_eq!(column(&fleet.await_mail("lead", 1), "body"), ["menu printed"]);
    assert!(!file.exists());
}

/// One that comes in the middle of a round is ahead of that round's clock in the same way.
#[test]
fn a_signal_that_is_dated_ahead_of_the_clock_is_one_completion() {
    let fleet = TestFleet::new();
    let _watch = watch_for_lead(&fleet);
    let soon = SystemTime::now() + Duration::from_secs(2);
    for (name, written) in [("near", soon), ("far", soon + Duration::from_secs(3600))] {
        let staged = fleet.write(name, json!({"agent_id": name}).to_string());
        fs::File::open(&staged).unwrap().set_modified(written).unwrap();
        fs::rename(staged, fleet.folder(fleet.signals()).join(format!("{name}.json"))).unwrap();
    }
    fleet.await_mail("lead", 2);
    eventually("that time to come", SystemTime::now, |now| *now > soon);

    fleet.belfry("report done --agent near").ok();
    fleet.await_agent("near", json!({"basis": "status-file"}));
    fleet.belfry("send lead last").ok();

    let mut senders = column(&fleet.peek("lead"), "from");
    senders.sort();
    assert_eq!(senders, ["ADMIN", "far", "near"]);
    let changes = fleet.journal().into_iter().filter(|entry| entry["event"] == "transition");
    assert_eq!(changes.filter(|entry| entry["state"] == "done").count(), 2);
}
