//! BELL: a pane that rang is marked until someone looks at it.

use rustix::process::Signal;

use crate::support::*;

fn look_at(tmux: &Server, pane: &Pane) {
    tmux.tmux(&format!("select-window -t {0} ; select-pane -t {0}", pane.id));
}

#[test]
fn a_pane_that_rings_shows_bell_until_it_is_looked_at() {
    let fleet = TestFleet::new();
    let tmux = fleet.server().with_belfry();
    let (worker, _quiet) = (tmux.agent("worker"), tmux.agent("quiet"));
    let client = tmux.attach();

    worker.ring();

    fleet.await_agent("worker", json!({"bell": 1}));
    assert_eq!(fleet.agent("quiet")["bell"], 0);
    assert!(fleet.belfry("list").ok().stdout.contains("BELL"));
    eventually_shows(|| tmux.segment(), "worker");
    eventually_shows(|| client.status_line(), &tmux.segment());

    worker.ring();
    fleet.await_agent("worker", json!({"bell": 2}));

    client.type_keys("\x021");
    fleet.await_agent("worker", json!({"bell": 0}));
    eventually("the name to leave", || tmux.segment(), |segment| !segment.contains("worker"));
    assert_eq!(worker.received(), "");
}

#[test]
fn a_bell_in_a_detached_session_waits_for_someone_to_attach() {
    let fleet = TestFleet::new();
    let tmux = fleet.server().with_belfry();
    let worker = tmux.agent("worker");
    look_at(&tmux, &worker);

    worker.ring();
    fleet.await_agent("worker", json!({"bell": 1}));
    tmux.belfry("start").ok();
    assert_eq!(fleet.agent("worker")["bell"], 1);

    let _client = tmux.attach();
    fleet.await_agent("worker", json!({"bell": 0}));
}

#[test]
fn a_bell_in_the_pane_being_looked_at_shows_briefly() {
    let fleet = TestFleet::new();
    let tmux = fleet.server().with_belfry();
    let worker = tmux.agent("worker");
    look_at(&tmux, &worker);
    let _client = tmux.attach();

    // It rings until a look has caught the mark, which a loaded machine could miss once.
    let ring_and_look = || {
        worker.ring();
        fleet.agent("worker")["bell"].as_u64().unwrap()
    };
    eventually("BELL", ring_and_look, |bell| *bell > 0);

    fleet.await_agent("worker", json!({"bell": 0}));
}

#[test]
fn a_bell_in_the_inactive_pane_of_a_split_lasts_until_that_pane_is_selected() {
    let fleet = TestFleet::new();
    let tmux = fleet.server().with_belfry();
    let editor = tmux.window("editor");
    let worker = tmux.open(tmux.command("split-window -d -t editor"), &fleet.home());
    worker.belfry("register worker").ok();
    look_at(&tmux, &editor);
    let _client = tmux.attach();

    worker.ring();
    fleet.await_agent("worker", json!({"bell": 1}));

    look_at(&tmux, &worker);
    fleet.await_agent("worker", json!({"bell": 0}));
}

#[test]
fn a_bell_in_a_window_of_two_agents_is_not_pinned_on_the_active_one() {
    let fleet = TestFleet::new();
    let tmux = fleet.server().with_belfry();
    let _active = tmux.agent("active");
    let ringer = tmux.open(tmux.command("split-window -d -t active"), &fleet.home());
    ringer.belfry("register ringer").ok();

    ringer.ring();

    fleet.await_agent("ringer", json!({"bell": 1}));
}

#[test]
fn a_terminal_without_focus_is_not_looking() {
    let fleet = TestFleet::new();
    let tmux = fleet.server().with_belfry();
    tmux.tmux("set -s focus-events on");
    let worker = tmux.agent("worker");
    look_at(&tmux, &worker);
    let client = tmux.attach();
    client.focus_out();
    let flags = || tmux.tmux("list-clients -F '#{client_flags}'");
    eventually("the focus to go", flags, |flags| !flags.contains("focused"));
    // It returns once the monitor has listed the clients again.
    tmux.belfry("start").ok();

    worker.belfry("notify --type question").ok();
    fleet.await_agent("worker", json!({"state": "waiting", "bell": 1}));
    tmux.belfry("start").ok();
    assert_eq!(fleet.agent("worker")["bell"], 1);

    client.focus_in();
    fleet.await_agent("worker", json!({"bell": 0}));
}

#[test]
fn a_window_shared_by_three_sessions_is_one_agent_with_one_bell() {
    let fleet = TestFleet::new();
    let tmux = fleet.server().with_belfry();
    let worker = tmux.agent("worker");
    tmux.tmux("new-session -d -t main -s grouped ; new-session -d -s third cat");
    tmux.tmux(&format!("link-window -d -s {} -t third:", worker.window));
    tmux.belfry("start").ok();

    worker.ring();

    fleet.await_agent("worker", json!({"bell": 1}));
    tmux.belfry("start").ok();
    let agents = fleet.agents();
    assert_eq!((agents.len(), &agents[0]["bell"]), (1, &json!(1)));
}

#[test]
fn a_bell_is_noticed_where_the_user_has_turned_the_hook_off() {
    let fleet = TestFleet::new();
    let tmux = fleet.server().with_belfry();
    tmux.tmux("set -g bell-action none");
    let worker = tmux.agent("worker");

    worker.ring();
    eventually_eq(|| tmux.format(&worker.id, "#{window_bell_flag}"), "1");
    tmux.belfry("start").ok();
    tmux.belfry("start").ok();

    fleet.await_agent("worker", json!({"bell": 1}));
}

#[test]
fn a_flood_of_bells_counts_as_ten_a_second_and_hides_no_other() {
    let fleet = TestFleet::new();
    let tmux = fleet.server().with_belfry();
    let (noisy, other) = (tmux.agent("noisy"), tmux.agent("other"));
    tmux.tmux("set-hook -g alert-bell[0] 'set -ga @rang x'");
    let second = || tmux.format(&noisy.id, "#{window_activity}").parse::<u64>().unwrap();
    noisy.ring();
    let first = second();

    noisy.execute(r"while :; do printf '\a'; done");
    eventually("a flood", || tmux.tmux("show -gqv @rang").len(), |rang| *rang > 100);
    for bell in 1..=2 {
        other.ring();
        fleet.await_agent("other", json!({"bell": bell}));
    }

    let counted = fleet.agent("noisy")["bell"].as_u64().unwrap();
    assert!((1..=10 * (second() - first + 1)).contains(&counted), "{counted}");
}

#[test]
fn many_windows_that_ring_on_and_on_ring_the_doorbell_some_fifty_times_a_second() {
    let fleet = TestFleet::new();
    let tmux = fleet.server().with_belfry();
    tmux.tmux("set-hook -g alert-bell[0] 'set -ga @rang x'");
    fleet.monitor().unwrap().signal(Signal::STOP);
    let began = chrono::Utc::now().timestamp();

    let ringing = fleet.program("ringing", r"while :; do printf '\a'; sleep 0.02; done");
    tmux.tmux(&[format!("new-window -d {}", quote(ringing)).as_str(); 20].join(" ; "));
    eventually("a flood", || tmux.tmux("show -gqv @rang").len(), |rang| *rang > 500);
    tmux.tmux("kill-window -a -t main:0");

    let files = std::fs::read_dir(fleet.state().join("doorbell")).unwrap().map(Result::unwrap);
    let of_bells = files.filter(|file| file.file_name().to_string_lossy().starts_with("bell"));
    let rung: u64 = of_bells.map(|file| file.metadata().unwrap().len()).sum();
    let seconds = (chrono::Utc::now().timestamp() - began + 1) as u64;
    assert!((1..=60 * seconds).contains(&rung), "{rung} in {seconds} s");
}

#[test]
fn a_pane_that_is_no_agent_may_ring_unnoticed() {
    let fleet = TestFleet::new();
    let tmux = fleet.server().with_belfry();
    let (editor, worker) = (tmux.window("editor"), tmux.agent("worker"));

    editor.ring();
    worker.ring();

    fleet.await_agent("worker", json!({"bell": 1}));
    assert_eq!(column(&fleet.agents(), "name"), ["worker"]);
}
