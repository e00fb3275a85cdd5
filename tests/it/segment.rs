//! The status line: the segment, and the marks on the window tabs.

use crate::support::*;

#[test]
fn the_segment_is_empty_without_agents_and_leaves_out_those_that_exited() {
    let fleet = TestFleet::new();
    let tmux = fleet.server().with_belfry();
    assert_eq!(tmux.segment(), "");
    assert_eq!(fleet.belfry("segment").ok().line(), "");

    let worker = tmux.agent("worker");
    worker.belfry("report idle").ok();
    eventually_shows(|| tmux.segment(), "1");

    worker.exit(0);
    eventually_eq(|| tmux.segment(), "");
}

#[test]
fn the_segment_is_pushed_to_every_client_beside_the_users_own_text() {
    let fleet = TestFleet::new();
    let tmux = fleet.server();
    tmux.tmux("set -g status-interval 0 ; set -g status-right 'mine to the end'");
    tmux.tmux("set -g status-right-length 15 ; new-session -d -s other cat");
    tmux.belfry("start").ok();
    let clients = [tmux.attach(), tmux.attach_to("other", 120, 24)];

    for (name, state) in [("a", "working"), ("b", "working"), ("c", "done"), ("asker", "blocked")] {
        fleet.belfry(&format!("report {state} --agent {name}")).ok();
    }

    let text = fleet.belfry("segment --format plain").ok().line();
    assert!(text.contains('2') && text.contains("asker"), "{text}");
    for client in &clients {
        let line = eventually_shows(|| client.status_line(), &text);
        assert!(line.ends_with("mine to the end"), "{line}");
    }
    assert!(fleet.belfry("segment --format tmux").ok().stdout.contains("#["));
    assert!(
        !tmux.configuration().iter().any(|line| line.contains("belfry") && line.contains("#("))
    );
}

#[test]
fn the_users_text_after_the_segment_keeps_its_style() {
    let fleet = TestFleet::new();
    let tmux = fleet.server();
    tmux.tmux("set -g status-style bg=colour101 ; set -g status-right-style bg=colour202");
    tmux.tmux("set -g status-right '#[bold]my #[default]tail'");
    tmux.belfry("start").ok();
    fleet.belfry("report blocked --agent asker").ok();
    eventually_shows(|| tmux.segment(), "asker");

    let client = tmux.attach();

    let raw = eventually_shows(|| client.raw(), "tail");
    let (before, _) = raw.split_once("tail").unwrap();
    assert!(before.rsplit_once("48;5;").unwrap().1.starts_with("202m"), "{before:?}");
}

#[test]
fn the_segment_names_the_most_urgent_agent_and_the_longest_wait_first() {
    let fleet = TestFleet::new();
    let tmux = fleet.server().with_belfry();
    tmux.agent("ringing").ring();
    eventually_shows(|| tmux.segment(), "ringing");

    for (name, state) in [("stuck", "stalled"), ("failed", "error"), ("newer", "blocked")] {
        fleet.belfry(&format!("report {state} --agent {name}")).ok();
        eventually_shows(|| tmux.segment(), name);
    }
    let older = json!({"agent_id": "older", "type": "question", "completed_at": ago(5)});
    fleet.write(fleet.signals().join("older.json"), older.to_string());

    eventually_shows(|| tmux.segment(), "older");
    let names = || column(&fleet.agents(), "name");
    eventually_eq(names, ["older", "newer", "failed", "stuck", "ringing"]);
}

#[test]
fn a_windows_tab_carries_its_most_urgent_mark() {
    let fleet = TestFleet::new();
    let tmux = fleet.server().with_belfry();
    let (mixed, asking, editor) =
        (tmux.agent("mixed"), tmux.agent("asking"), tmux.window("editor"));
    let beside = tmux.open(tmux.command("split-window -d -t mixed"), &fleet.home());
    beside.belfry("register beside").ok();
    let client = tmux.attach();
    let mark = |pane: &Pane| tmux.drawn(&pane.id, "#{E:@belfry-window}");

    mixed.belfry("report working").ok();
    asking.belfry("report blocked").ok();
    beside.belfry("report error").ok();
    let differ = |(a, b): &(String, String)| !a.is_empty() && !b.is_empty() && a != b;
    eventually("two different marks", || (mark(&mixed), mark(&asking)), differ);

    beside.belfry("report blocked").ok();
    eventually("one mark for both", || (mark(&mixed), mark(&asking)), |(a, b)| a == b);
    let waiting = mark(&asking);
    assert_eq!(mark(&editor), "");
    let tabs = || client.status_line().split("editor").next().unwrap().matches(&waiting).count();
    eventually_eq(tabs, 2);

    fleet.belfry("unregister asking").ok();
    eventually_eq(|| mark(&asking), "");
}

#[test]
fn the_ascii_option_keeps_to_ascii() {
    let fleet = TestFleet::new();
    let tmux = fleet.server();
    tmux.tmux("set -g @belfry-ascii on");
    tmux.belfry("start").ok();

    fleet.belfry("send ADMIN hello").ok();
    for state in ["working", "idle", "done", "stalled", "error", "offline", "unknown", "waiting"] {
        fleet.belfry(&format!("report {state} --agent is-{state}")).ok();
    }

    let segment = eventually_shows(|| tmux.segment(), "is-waiting");
    assert!(segment.is_ascii(), "{segment}");
}

#[test]
fn each_client_gets_a_segment_that_leaves_room_for_its_window_tabs() {
    let fleet = TestFleet::new();
    let tmux = fleet.server();
    tmux.tmux("set -g status-right 'the end'");
    tmux.belfry("start").ok();
    for state in ["waiting", "error", "working", "done", "idle"] {
        fleet.belfry(&format!("report {state} --agent {state}-for-a-long-time")).ok();
    }

    for (columns, segment) in [
        (40, "?1 ✗1"),
        (80, "waiting-for-a-l… ?1 ✗1"),
        (160, "waiting-for-a-long-… waiting ?1 ✗1 ●1 ✓1 ○1"),
    ] {
        let client = tmux.attach_to("main", columns, 12);
        eventually_eq(|| client.status_line(), format!("[main] 0:home* {segment} the end"));
    }

    for name in ["editor", "server", "tests", "notes"] {
        tmux.tmux(&format!("new-window -d -n {name} cat"));
    }
    tmux.tmux("set -g status-right '#{E:@belfry-status} a long clock, 12:00'");
    for columns in [80, 120] {
        let client = tmux.attach_to("main", columns, 12);
        let line = eventually_shows(|| client.status_line(), "?1");
        assert!(line.contains("0:home* 1:editor 2:server 3:tests 4:notes "), "{line}");
    }
}

#[test]
fn the_example_configurations_show_the_segment_once_in_their_own_colours() {
    let palette =
        "set -g @thm_crust '#11111b'\nset -g @thm_yellow '#f9e2af'\nset -g @thm_teal '#94e2d5'";
    for (example, colour) in [
        (include_str!("../../tmux/plain.conf"), "#[fg=colour80]●1"),
        (include_str!("../../tmux/catppuccin.conf"), "#[fg=#94e2d5]●1"),
    ] {
        let fleet = TestFleet::new();
        let tmux = fleet.server();
        let file = fleet.write("example.conf", format!("{palette}\n{example}"));
        tmux.command("source-file").arg(file).ok();
        fleet.belfry("report blocked --agent asker").ok();
        fleet.belfry("report working --agent worker").ok();

        let client = tmux.attach();
        let line = eventually_shows(|| client.status_line(), "asker waiting ?1 ●1");
        assert_eq!(line.matches("asker").count(), 1, "{line}");
        assert!(tmux.format("", "#{T:@belfry-status}").contains(colour));
    }
}
