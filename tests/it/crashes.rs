//! `kill -9` of the monitor: it comes back, nothing is lost or doubled, and its absence shows.

use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;
use std::time::Duration;

use crate::support::*;

#[test]
fn the_next_command_restarts_a_crashed_monitor_which_remembers_the_fleet() {
    let fleet = TestFleet::new();
    let tmux = fleet.server().with_belfry();
    let worker = tmux.agent("worker");
    worker.belfry("notify --type question --summary 'Which one?'").ok();
    eventually("the signal to be taken", || fleet.signal_files(), Vec::is_empty);
    let before = fleet.await_agent("worker", json!({"state": "waiting", "bell": 1}));

    fleet.monitor().unwrap().kill();
    fleet.list();

    eventually("a new monitor", || fleet.monitor(), Option::is_some);
    tmux.belfry("start").ok();
    let after = fleet.agent("worker");
    for field in ["id", "state", "reason", "message", "since", "bell", "pane"] {
        assert_eq!(after[field], before[field], "{field}");
    }
}

#[test]
fn no_command_restarts_a_monitor_that_was_stopped() {
    let fleet = TestFleet::new();
    let tmux = fleet.server().with_belfry();
    let (worker, monitor) = (tmux.agent("worker"), fleet.monitor().unwrap());

    tmux.belfry("stop").ok();
    monitor.await_exit();
    worker.belfry("report working").ok();
    worker.belfry("send ADMIN hello").ok();

    assert_eq!(fleet.list()["monitor"], "stopped");
    assert_eq!(fleet.monitor(), None);
}

#[test]
fn an_agent_that_died_while_the_monitor_was_down_is_not_left_working() {
    let fleet = TestFleet::new();
    let tmux = fleet.server().with_belfry();
    let worker = tmux.agent("worker");
    worker.belfry("report working").ok();

    fleet.monitor().unwrap().kill();
    worker.process.kill();
    tmux.belfry("start").ok();

    fleet.await_agent("worker", json!({"state": "error", "reason": "crashed"}));
}

#[test]
fn killing_the_monitor_again_and_again_loses_and_doubles_nothing() {
    const EACH: usize = 40;
    let fleet = TestFleet::new();
    let tmux = fleet.server().with_belfry();
    let _lead = tmux.agent("lead --role orchestrator");
    let writing = AtomicBool::new(true);

    let kills = thread::scope(|scope| {
        let killer = scope.spawn(|| {
            let mut kills = 0;
            while writing.load(Ordering::Relaxed) {
                // Not a wait for anything: it spreads the kills over the monitor's work.
                thread::sleep(Duration::from_millis(5 + kills * 37 % 120));
                kills += fleet.monitor().map(Process::kill).map_or(0, |()| 1);
            }
            kills
        });
        let signals = scope.spawn(|| {
            for n in 0..EACH {
                fleet
                    .belfry(&format!("notify --completion --agent w{n} --summary notify-{n}"))
                    .ok();
                let signal = json!({"agent_id": format!("x{n}"), "summary": format!("file-{n}")});
                fleet.write(fleet.signals().join(format!("x{n}.json")), signal.to_string());
                fleet.list();
            }
        });
        let mail = scope.spawn(|| {
            for n in 0..EACH {
                fleet.belfry(&format!("send lead send-{n}")).ok();
            }
        });
        let written = [signals.join(), mail.join()];
        writing.store(false, Ordering::Relaxed);
        assert!(written.iter().all(Result::is_ok));
        killer.join().unwrap()
    });
    tmux.belfry("start").ok();
    eventually("every signal to be taken", || fleet.signal_files(), Vec::is_empty);

    assert!(kills > 0);
    let mut bodies = column(&fleet.peek("lead"), "body");
    let kinds = |n| ["notify", "file", "send"].map(|kind| format!("{kind}-{n}"));
    let mut expected: Vec<_> = (0..EACH).flat_map(kinds).collect();
    bodies.sort();
    expected.sort();
    assert_eq!(bodies, expected);
}

#[test]
fn the_segment_says_so_by_itself_when_the_monitor_stays_dead() {
    let fleet = TestFleet::new();
    let tmux = fleet.server().with_belfry();
    tmux.tmux("set -g status-interval 1");
    let client = tmux.attach();
    tmux.agent("worker").belfry("report working").ok();
    assert!(!client.status_line().contains("belfry down"));

    fleet.monitor().unwrap().kill();

    let down = |line: &String| line.contains("belfry down");
    eventually_within(Duration::from_secs(90), "belfry down", || client.status_line(), down);
    tmux.belfry("start").ok();
    eventually("the segment to return", || client.status_line(), |line| !down(line));
}

#[test]
fn list_does_not_pass_off_a_suspended_monitors_snapshot_as_current() {
    let fleet = TestFleet::new();
    fleet.belfry("report working --agent builder").ok();
    let _watch = fleet.watch("");

    fleet.monitor().unwrap().signal(rustix::process::Signal::STOP);
    fleet.belfry("report done --agent builder").ok();

    fleet.await_warning("the monitor is suspended");
    assert_eq!(fleet.agent("builder")["state"], "done");
}
