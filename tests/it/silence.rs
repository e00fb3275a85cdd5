//! SILENT and stalls: what it means when a pane stops printing.

use crate::support::*;

const SHORT_SILENCE: &str = r#"silence = "2s""#;

/// Mail that an agent has read is work that it was given.
fn give_work(fleet: &TestFleet, name: &str, pane: &Pane) {
    fleet.belfry("send").arg(name).arg("Build it").ok();
    pane.belfry("inbox").ok();
}

#[test]
fn declared_work_that_stops_printing_shows_silent_and_then_stalled() {
    let fleet = TestFleet::new();
    fleet.settings(SHORT_SILENCE);
    let tmux = fleet.server().with_belfry();
    let worker = tmux.agent("worker");

    give_work(&fleet, "worker", &worker);
    worker.print("compiling\n");

    fleet.await_agent("worker", json!({"state": "working", "silent": true}));
    assert!(fleet.belfry("list").ok().stdout.contains("SILENT"));
    eventually_shows(|| tmux.segment(), "worker");

    fleet.settings(&format!("{SHORT_SILENCE}\nstall = '4s'"));
    fleet.await_agent("worker", json!({"state": "stalled"}));
    assert_eq!(worker.received(), "");
}

#[test]
fn output_ends_the_silence() {
    let fleet = TestFleet::new();
    fleet.settings(SHORT_SILENCE);
    let tmux = fleet.server().with_belfry();
    let worker = tmux.agent("worker");
    give_work(&fleet, "worker", &worker);
    fleet.await_agent("worker", json!({"state": "working", "silent": true}));

    worker.execute("n=0; while sleep 0.2; do echo $((n += 1)); done &");

    fleet.await_agent("worker", json!({"state": "working", "silent": false}));
}

#[test]
fn silence_is_a_panes_own_also_beside_a_busy_one_in_the_window_being_looked_at() {
    let fleet = TestFleet::new();
    fleet.settings(SHORT_SILENCE);
    let tmux = fleet.server().with_belfry();
    let quiet = tmux.agent("quiet");
    let busy = tmux.open(tmux.command("split-window -d -t quiet"), &fleet.home());
    busy.belfry("register busy").ok();
    tmux.tmux("select-window -t quiet");
    let _client = tmux.attach();

    busy.execute("n=0; while sleep 0.2; do echo $((n += 1)); done &");
    give_work(&fleet, "quiet", &quiet);

    fleet.await_agent("quiet", json!({"state": "working", "silent": true}));
    fleet.await_agent("busy", json!({"state": "working", "silent": false, "basis": "activity"}));
}

#[test]
fn silence_changes_no_declared_state_and_a_quiet_idle_pane_asks_for_nothing() {
    let fleet = TestFleet::new();
    fleet.settings(SHORT_SILENCE);
    let tmux = fleet.server().with_belfry();
    let states = ["idle", "working", "waiting"];
    let panes = states.map(|state| tmux.agent(&format!("was-{state}")));
    for (pane, state) in panes.iter().zip(states) {
        pane.belfry("report").arg(state).ok();
        pane.print("some last words\n");
    }

    for state in states {
        fleet.await_agent(&format!("was-{state}"), json!({"state": state, "silent": true}));
    }

    // With the one that waits out of the way, nobody is named: the worker's file is fresh.
    fleet.belfry("unregister was-waiting").ok();
    eventually("a segment without names", || tmux.segment(), |segment| !segment.contains("was-"));
    assert!(fleet.messages().iter().all(|mail| !mail["body"].to_string().contains("was-idle")));
}

#[test]
fn with_no_other_evidence_output_is_working_and_silence_is_idle() {
    let fleet = TestFleet::new();
    fleet.settings(SHORT_SILENCE);
    let tmux = fleet.server().with_belfry();
    let server = tmux.agent("dev-server");

    server.execute("n=0; while [ ! -e enough ] && sleep 0.2; do echo $((n += 1)); done &");
    fleet.await_agent("dev-server", json!({"state": "working", "basis": "activity"}));

    fleet.write("home/enough", "");
    fleet.await_agent("dev-server", json!({"state": "idle", "basis": "activity"}));
    eventually("a segment without names", || tmux.segment(), |text| !text.contains("dev-server"));
}

#[test]
fn a_spinner_is_not_progress_for_an_agent_that_reports() {
    let fleet = TestFleet::new();
    fleet.settings(r#"stall = "3s""#);
    let tmux = fleet.server().with_belfry();
    let worker = tmux.agent("worker");

    worker.belfry("report working").ok();
    worker.execute(r"n=0; while sleep 0.2; do printf '\r%s' $((n += 1)); done &");

    fleet.await_agent("worker", json!({"state": "stalled", "silent": false}));
}
