//! The monitor's life: one for all servers, a tmux that misbehaves, and what it costs.

use rustix::process::Signal;

use crate::support::*;

#[test]
fn one_monitor_serves_two_servers_and_ends_with_the_last() {
    let fleet = TestFleet::new();
    let one = fleet.server().with_belfry();
    let monitor = fleet.monitor().unwrap();
    let two = fleet.server_named("two").with_belfry();
    let (left, right) = (one.agent("left"), two.agent("right"));
    assert_eq!(left.id, right.id);

    right.ring();

    fleet.await_agent("right", json!({"bell": 1, "server": two.socket}));
    fleet.await_agent("left", json!({"bell": 0, "server": one.socket}));
    eventually_shows(|| one.segment(), "right");
    eventually_shows(|| two.segment(), "right");

    one.kill();
    fleet.await_agent("left", json!({"state": "exited"}));
    assert_eq!(fleet.monitor(), Some(monitor));
    two.kill();
    monitor.await_exit();
}

#[test]
fn stopping_one_server_leaves_the_monitor_to_the_other() {
    let fleet = TestFleet::new();
    let (one, two) = (fleet.server().with_belfry(), fleet.server_named("two").with_belfry());
    let monitor = fleet.monitor().unwrap();

    one.belfry("stop").ok();
    two.agent("worker").ring();

    eventually_shows(|| two.segment(), "worker");
    assert_eq!(fleet.monitor(), Some(monitor));
    assert_eq!(one.segment(), "");
}

#[test]
fn the_socket_option_names_the_server_outside_tmux() {
    let fleet = TestFleet::new();
    let (default, other) = (fleet.server(), fleet.server_named("other"));
    let loaded = |tmux: &Server| tmux.tmux("show -gv status-right").contains("belfry");

    fleet.belfry("start --socket").arg(&other.socket).ok();
    assert_eq!((loaded(&default), loaded(&other)), (false, true));

    fleet.belfry("start").ok();
    assert!(loaded(&default));
}

#[test]
fn starts_that_race_make_one_monitor() {
    let fleet = TestFleet::new();
    let tmux = fleet.server();

    let starts: Vec<_> = (0..5).map(|_| tmux.belfry("start").spawn()).collect();
    for outcome in starts.into_iter().map(|start| start.finish()) {
        assert_eq!(outcome.status, 0, "{outcome:?}");
    }

    let monitor = fleet.monitor().unwrap();
    assert_eq!(tmux.tmux("show -gv status-right").matches("@belfry-status").count(), 1);
    tmux.belfry("stop").ok();
    monitor.await_exit();
    assert_eq!(fleet.list()["monitor"], "stopped");
}

#[test]
fn watch_serves_files_and_mail_without_tmux_and_refuses_a_second_monitor() {
    let fleet = TestFleet::new();
    let watch = fleet.watch("");
    fleet.belfry("register lead --role orchestrator").ok();

    fleet.write(fleet.signals().join("worker.complete"), "all done");

    eventually("the signal to be taken", || fleet.signal_files(), Vec::is_empty);
    assert_eq!(column(&fleet.peek("lead"), "body"), ["all done"]);
    assert!(fleet.belfry("watch").exits(1).stderr.contains("already"));
    assert_eq!(fleet.monitor(), Some(watch.process()));
}

#[test]
fn a_hung_server_delays_no_other() {
    let fleet = TestFleet::new();
    let (hung, well) = (fleet.server().with_belfry(), fleet.server_named("two").with_belfry());
    let (_frozen, worker) = (hung.agent("frozen"), well.agent("worker"));

    hung.process.signal(Signal::STOP);
    worker.ring();

    eventually_shows(|| well.segment(), "worker");
    assert_ne!(fleet.agent("frozen")["state"], "exited");
    hung.process.signal(Signal::CONT);
    eventually_shows(|| hung.segment(), "worker");
}

#[test]
fn panes_that_close_while_they_are_being_read_do_the_server_no_harm() {
    let fleet = TestFleet::new();
    let shim = fleet.tmux_shim();
    let tmux = fleet.server().with_belfry();
    let worker = tmux.agent("worker");
    worker.execute("n=0; while sleep 0.1; do echo $((n += 1)); done &");
    fleet.await_agent("worker", json!({"state": "working", "basis": "activity"}));

    // The monitor's next call asks for the pane's screen, and reaches tmux after it has closed.
    shim.spoil(Fault::Hang);
    let calls = shim.calls();
    eventually("the monitor's call", || shim.calls(), |now| *now > calls);
    tmux.tmux("kill-window -t worker");
    shim.mend();

    fleet.await_agent("worker", json!({"state": "exited"}));
    tmux.belfry("start").ok();
    assert!(tmux.process.is_alive());
}

fn agents_outlast(fault: Fault) {
    let fleet = TestFleet::new();
    let shim = fleet.tmux_shim();
    let tmux = fleet.server().with_belfry();
    let worker = tmux.agent("worker");
    worker.belfry("report working").ok();

    shim.spoil(fault);
    // A new window rings a hook, which has the monitor ask tmux.
    tmux.window("other");

    fleet.await_warning("cannot tell");
    let agent = fleet.agent("worker");
    assert!(has(&agent, &json!({"state": "working", "pane": worker.id})), "{agent}");

    shim.mend();
    tmux.belfry("start").ok();
    eventually("the warning to clear", || fleet.warnings(), Vec::is_empty);
    worker.ring();
    fleet.await_agent("worker", json!({"state": "working", "bell": 1}));
}

#[test]
fn agents_outlast_a_tmux_that_fails() {
    agents_outlast(Fault::Fail);
}

#[test]
fn agents_outlast_a_tmux_that_hangs() {
    agents_outlast(Fault::Hang);
}

#[test]
fn agents_outlast_a_tmux_that_prints_junk() {
    agents_outlast(Fault::Junk);
}

#[test]
fn a_scan_of_a_hundred_panes_takes_a_few_tmux_calls_also_after_a_pause() {
    let fleet = TestFleet::new();
    let shim = fleet.tmux_shim();
    let tmux = fleet.server();
    for n in 0..100 {
        let pane = tmux.tmux("new-window -d -P -F '#{pane_id}' cat -");
        tmux.belfry(&format!("register worker-{n} --pane {pane}")).ok();
    }
    // A polling monitor may call tmux each second, so the allowance grows with the time taken.
    let assert_few_calls = |action: &dyn Fn()| {
        let (before, start) = (shim.calls(), std::time::Instant::now());
        action();
        let (calls, seconds) = (shim.calls() - before, start.elapsed().as_secs() as usize);
        assert!(calls <= 12 + 3 * seconds, "{calls} calls in {seconds} s");
    };

    assert_few_calls(&|| {
        tmux.belfry("start").ok();
        assert_eq!(fleet.agents().len(), 100);
    });

    let monitor = fleet.monitor().unwrap();
    monitor.signal(Signal::STOP);
    for n in 1..=100 {
        tmux.tmux(&format!("rename-window -t main:{n} renamed-{n}"));
    }
    assert_few_calls(&|| {
        monitor.signal(Signal::CONT);
        fleet.belfry("report blocked --agent worker-7").ok();
        eventually_shows(|| tmux.segment(), "worker-7");
    });
}

#[test]
fn a_stopped_server_is_named_and_mail_goes_on() {
    let fleet = TestFleet::new();
    let tmux = fleet.server().with_belfry();
    let worker = tmux.agent("worker");
    worker.belfry("report working").ok();

    tmux.process.signal(Signal::STOP);
    // What a hook rings when a window opens, in place of waiting for the rescan.
    fleet.write(fleet.state().join(format!("doorbell/panes_{}", tmux.process.number())), "x");

    let warning = fleet.await_warning(tmux.socket.to_str().unwrap());
    assert!(warning.contains("no answer"), "{warning}");
    assert!(has(&fleet.agent("worker"), &json!({"state": "working", "stale": true})));
    worker.belfry("send ADMIN hello").ok();
    worker.belfry("report blocked").ok();

    tmux.process.signal(Signal::CONT);

    eventually_shows(|| tmux.segment(), "worker");
    fleet.await_agent("worker", json!({"state": "waiting", "stale": false}));
    assert_eq!(column(&fleet.peek("ADMIN"), "body"), ["hello"]);
}

#[test]
fn a_server_that_crashes_and_starts_again_has_its_monitor_and_its_mail() {
    let fleet = TestFleet::new();
    fleet.write("home/.tmux.conf", "run-shell 'belfry start'");
    let old = fleet.server();
    let before = old.agent("worker");
    before.belfry("report working").ok();
    fleet.belfry("send worker hello").ok();

    old.process.kill();
    before.process.await_exit();
    let new = fleet.server();

    fleet.await_agent("worker", json!({"state": "exited", "unread": 1}));
    let after = new.agent("worker");
    assert_eq!(column(&after.belfry("inbox --json").ok().messages(), "body"), ["hello"]);
    after.ring();
    eventually_shows(|| new.segment(), "worker");
    assert_eq!(fleet.warnings(), [""; 0]);
}

#[test]
#[cfg(target_os = "linux")]
fn what_a_watcher_that_overflowed_missed_is_read_at_once() {
    let fleet = TestFleet::new();
    let watch = fleet.belfry("watch").env("BELFRY_POLL", "0").spawn();
    eventually_eq(|| fleet.monitor(), Some(watch.process()));
    let tmux = fleet.server().with_belfry();
    let claude = tmux.mock("claude", "builder");
    claude.hook("UserPromptSubmit", json!({}));
    fleet.await_agent("builder", json!({"state": "working"}));

    watch.process().signal(Signal::STOP);
    let room: usize = fleet.read("/proc/sys/fs/inotify/max_queued_events").trim().parse().unwrap();
    // Two files, since the kernel merges an event with the one before it.
    let noise = ["a", "b"].map(|name| fleet.write(fleet.state().join("status").join(name), ""));
    let noise = noise.map(|path| std::fs::File::create(path).unwrap());
    noise.iter().cycle().take(room * 2).for_each(|file| file.set_len(0).unwrap());
    claude.hook("Stop", json!({}));
    fleet.replace(fleet.signals().join("other.json"), r#"{"agent_id": "other"}"#);
    watch.process().signal(Signal::CONT);

    eventually_shows(|| watch.stderr(), "too many files changed at once");
    fleet.await_agent("builder", json!({"state": "idle"}));
    fleet.await_agent("other", json!({"state": "done"}));
}
