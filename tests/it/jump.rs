//! `jump` and its key.

use crate::support::*;

fn waiting<'a>(tmux: &Server<'a>, fleet: &TestFleet, session: &str, name: &str) -> Pane<'a> {
    let pane = tmux.open(tmux.command("new-window -d -t").arg(session), &fleet.home());
    pane.belfry("register").arg(name).ok();
    pane.belfry("report blocked").ok();
    fleet.await_agent(name, json!({"state": "waiting"}));
    pane
}

#[test]
fn the_key_goes_round_across_sessions_and_moves_only_the_client_that_pressed_it() {
    let fleet = TestFleet::new();
    let tmux = fleet.server().with_belfry();
    tmux.tmux("new-session -d -s far cat ; new-session -d -s bystander cat");
    let first = waiting(&tmux, &fleet, "far:", "first");
    let second = waiting(&tmux, &fleet, "main:", "second");
    let rung = ["rung", "rung-later"].map(|name| {
        let pane = tmux.agent(name);
        pane.ring();
        fleet.await_agent(name, json!({"bell": 1}));
        pane
    });
    let (client, bystander) = (tmux.attach(), tmux.attach_to("bystander", 80, 24));
    let untouched = tmux.place_of(&bystander);

    for (session, pane) in [
        ("far", &first),
        ("main", &second),
        ("main", &rung[0]),
        ("main", &rung[1]),
        ("far", &first),
    ] {
        client.type_keys("\x02N");
        eventually_eq(|| tmux.place_of(&client), format!("{session} {}", pane.id));
    }
    assert_eq!(tmux.place_of(&bystander), untouched);
    assert_eq!(first.received() + &second.received(), "");
}

#[test]
fn a_jump_to_a_shared_window_stays_in_the_callers_session() {
    let fleet = TestFleet::new();
    let tmux = fleet.server().with_belfry();
    let asker = waiting(&tmux, &fleet, "main:", "asker");
    tmux.tmux("new-session -d -s twin -t main ; new-session -d -s third cat");
    tmux.tmux(&format!("link-window -d -s {} -t third:", asker.window));
    let (main, twin) = (tmux.attach(), tmux.attach_to("twin", 80, 24));
    let untouched = tmux.place_of(&main);

    twin.type_keys("\x02N");
    eventually_eq(|| tmux.place_of(&twin), format!("twin {}", asker.id));
    assert_eq!(tmux.place_of(&main), untouched);
    assert_eq!(fleet.agents().len(), 1);
}

#[test]
fn typed_in_a_pane_it_moves_the_client_at_that_pane_even_out_of_a_zoomed_split() {
    let fleet = TestFleet::new();
    let tmux = fleet.server().with_belfry();
    let agent = tmux.agent("worker");
    let shell = tmux.open(tmux.command("split-window -t").arg(&agent.id), &fleet.home());
    tmux.tmux(&format!("select-window -t {0} ; resize-pane -Z -t {0}", shell.id));
    tmux.tmux("new-session -d -s other cat");
    let (client, later) = (tmux.attach(), tmux.attach_to("other", 80, 24));

    assert_eq!(shell.belfry("jump worker").ok().stdout, "");
    assert_eq!(tmux.place_of(&client), format!("main {}", agent.id));
    assert!(tmux.place_of(&later).starts_with("other"));
}

#[test]
fn an_agent_on_another_server_gets_the_command_that_attaches_to_it() {
    let fleet = TestFleet::new();
    let (here, there) = (fleet.server().with_belfry(), fleet.server_named("x y").with_belfry());
    let (asker, _same_id) = (waiting(&there, &fleet, "main:", "asker"), here.window("twin"));
    let client = here.attach();
    let before = here.place_of(&client);

    client.type_keys("\x02N");
    eventually_shows(|| client.status_line(), "To reach asker, run: tmux -S");
    assert_eq!(here.place_of(&client), before);

    let said = here.belfry("jump asker").ok().line();
    let visitor = fleet.sh(said.split_once("run: ").unwrap().1).on_terminal(80, 24);
    eventually_eq(|| there.place_of(&visitor), format!("main {}", asker.id));
}

#[test]
fn with_nowhere_to_go_it_says_why() {
    let fleet = TestFleet::new();
    assert_eq!(fleet.belfry("jump").ok().line(), "No agent needs attention.");
    fleet.belfry("report blocked --agent remote").ok();
    assert_eq!(fleet.belfry("jump").ok().line(), "remote needs attention, but has no pane.");
    assert!(fleet.belfry("jump remote").exits(1).stderr.contains("remote has no pane"));
    assert!(fleet.belfry("jump remoet").exits(1).stderr.contains("did you mean"));
}
