//! `scripts/demo`: it tells its whole story, and leaves nothing behind however it ends.

use std::fs;
use std::sync::Arc;
use std::time::Duration;

use rustix::process::Signal;
use signal_hook::consts::SIGINT;

use crate::support::*;

fn demo(fleet: &TestFleet) -> Cmd<'_> {
    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/scripts/demo");
    fleet.command(script).env("BELFRY_BIN", env!("CARGO_BIN_EXE_belfry"))
}

/// The monitors, the servers and the panes of both hosts of the demo that is running, and their link.
fn processes(fleet: &TestFleet) -> Vec<Process> {
    let script = r##"set -e; cd "$TMPDIR"/belfry-demo.*
                     for host in . db; do tmux -S $host/socket list-panes -a -F '#{pid} #{pane_pid}'; done
                     cat state/monitor.lock db/state/monitor.lock db/state/hosts/laptop/lock"##;
    fleet.sh(script).ok().stdout.split_whitespace().map(|id| Process::parse(id).unwrap()).collect()
}

#[track_caller]
fn assert_nothing_is_left(fleet: &TestFleet, processes: Vec<Process>) {
    processes.into_iter().for_each(Process::await_exit);
    for folder in ["tmp", "home"] {
        let left: Vec<_> = fs::read_dir(fleet.path(folder)).unwrap().collect();
        assert!(left.is_empty(), "{left:?}");
    }
}

#[test]
fn without_a_terminal_it_prints_the_story_and_exits() {
    let fleet = TestFleet::new();
    let running = demo(&fleet).spawn();
    eventually_shows(|| running.stdout(), "docs");
    let started = processes(&fleet);

    let look = || running.stdout() + &running.stderr();
    eventually_within(Duration::from_secs(150), "the end", look, |all| all.contains("The mail"));
    let outcome = running.finish();

    assert_eq!((outcome.status, outcome.stderr.as_str()), (0, ""));
    let states = "status line:|working|BELL|SILENT|stalled|error|waiting|done|84%|FULL";
    let deeds = "schema@db|orders.total_cents|answered api|+separator = \"semicolon\"|Need you now";
    for part in states.split('|').chain(deeds.split('|')) {
        assert!(outcome.stdout.contains(part), "no {part} in {}", outcome.stdout);
    }
    assert_nothing_is_left(&fleet, started);
}

#[test]
fn ctrl_c_leaves_nothing_behind() {
    // Tests run in the background inherit an ignored SIGINT, which no script could then trap.
    signal_hook::flag::register_conditional_default(SIGINT, Arc::new(true.into())).unwrap();
    let fleet = TestFleet::new();
    let running = demo(&fleet).spawn();
    eventually_shows(|| running.stdout(), "docs");
    let started = processes(&fleet);

    running.process().signal_group(Signal::INT);

    assert_eq!(running.finish().status, 130);
    assert_nothing_is_left(&fleet, started);
}

#[test]
fn on_a_terminal_it_shows_the_status_line_the_table_and_the_way_out() {
    let fleet = TestFleet::new();
    let mut terminal = demo(&fleet).on_terminal(100, 24);

    let screen = eventually_shows(|| terminal.screen(), "waiting");
    assert!(screen.contains("q     leave"), "{screen}");
    eventually(
        "deploy in tab and segment",
        || terminal.status_line(),
        |line| line.matches("deploy").count() == 2,
    );
    let started = processes(&fleet);
    terminal.type_keys("q");

    assert_eq!(terminal.finish(), Some(0));
    assert_nothing_is_left(&fleet, started);
}
