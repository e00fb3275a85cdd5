//! `start` and `stop`: belfry as a guest in the user's tmux.

use std::fs;
use std::time::Duration;

use rustix::process::Signal;

use crate::support::*;

const SEGMENT: &str = "#{E:@belfry-status}";

const USERS_CONFIG: &str = r##"
    set -g status-right 'mine #[bold]%H:%M, "#{host_short}" $HOME;'
    set -g status-right-length 33
    set -g window-status-format '<#I #W>'
    set -g @theme 'dark'
    set-hook -g alert-bell 'set -g @rang yes'
    set-hook -g 'client-attached[5]' 'set -g @attached yes'
    bind A display-message 'my own A'
    set-buffer -b notes 'my own buffer'
"##;

fn bell_hooks(tmux: &Server) -> usize {
    tmux.tmux("show-hooks -g alert-bell").lines().count()
}

#[test]
fn five_starts_and_one_stop_leave_the_users_tmux_as_it_was() {
    for config in ["", USERS_CONFIG] {
        let fleet = TestFleet::new();
        fleet.write("home/.tmux.conf", config);
        let tmux = fleet.server();
        let worker = tmux.window("worker");
        let before = tmux.configuration();

        tmux.belfry("start").ok();
        let (monitor, hooks) = (fleet.monitor().unwrap(), tmux.tmux("show-hooks -g"));
        worker.belfry("report error").ok();
        for _ in 0..4 {
            tmux.belfry("start").ok();
        }

        assert_eq!(fleet.monitor(), Some(monitor));
        assert_eq!(tmux.tmux("show-hooks -g"), hooks);
        assert_eq!(tmux.tmux("show -gv status-right").matches(SEGMENT).count(), 1);
        assert_eq!(tmux.tmux("show -gv window-status-format").matches("@belfry-window").count(), 1);

        tmux.belfry("stop").ok();

        monitor.await_exit();
        let after = tmux.configuration();
        let lost: Vec<_> = before.iter().filter(|line| !after.contains(line)).collect();
        let left: Vec<_> = after.iter().filter(|line| !before.contains(line)).collect();
        assert_eq!((lost, left), (vec![], vec![]));
    }
}

#[test]
fn any_status_line_gets_the_segment_and_is_given_back_exactly() {
    let fleet = TestFleet::new();
    let tmux = fleet.server();
    let client = tmux.attach();
    fleet.belfry("report blocked --agent asker").ok();
    tmux.tmux("set -g status-right-length 32767");
    let long = "#{?a,bbb,}".repeat(1000);
    let quoted = r#"it's "q" \ \\ $HOME \$x ${a} $1"#;
    for value in
        ["", "-x", "~/x", "a#", "100%", "{", "#{?a,b", "a\nb\t", "\u{e0b2}日", quoted, &long]
    {
        for option in ["status-right", "window-status-current-format"] {
            tmux.command("set -g --").arg(option).arg(value).ok();
        }
        let before = tmux.configuration();

        tmux.belfry("start").ok();
        let line = eventually_shows(|| client.status_line(), "asker waiting");
        assert!(!line.contains("belfry"), "{line}");

        tmux.belfry("stop").ok();
        assert_eq!(tmux.configuration(), before);
        eventually("the segment to go", || client.status_line(), |line| !line.contains("asker"));
    }
}

#[test]
fn a_status_line_that_is_not_utf8_is_left_as_it_is() {
    let fleet = TestFleet::new();
    fleet.write("home/.tmux.conf", r#"set -g status-right "caf\351""#);
    let tmux = fleet.server();
    let before = tmux.configuration();

    tmux.belfry("start").ok();
    tmux.belfry("stop").ok();

    assert_eq!(tmux.configuration(), before);
}

#[test]
fn start_puts_back_any_one_part_that_a_reload_removed() {
    let fleet = TestFleet::new();
    let tmux = fleet.server();
    let before = tmux.configuration();
    tmux.belfry("start").ok();
    let loaded = || tmux.tmux("show -gH ; show -gwH ; list-keys");
    let whole = loaded();

    for removal in [
        "set -gu status-right",
        "set -gu status-right-length",
        "set -gu window-status-format",
        "set -gu @belfry-status",
        "set -gu @belfry-window",
        "set-hook -gu pane-exited",
        "unbind B",
    ] {
        tmux.tmux(removal);
        tmux.belfry("start").ok();
        assert_eq!(loaded(), whole, "after {removal}");
    }

    tmux.belfry("stop").ok();
    assert_eq!(tmux.configuration(), before);
}

#[test]
fn the_users_hooks_keys_and_buffers_work_beside_belfrys() {
    let fleet = TestFleet::new();
    fleet.write("home/.tmux.conf", USERS_CONFIG);
    let tmux = fleet.server().with_belfry();

    tmux.agent("worker").ring();

    fleet.await_agent("worker", json!({"bell": 1}));
    assert_eq!(tmux.tmux("show -gv @rang"), "yes");
    assert!(tmux.tmux("list-keys -T prefix A").contains("my own A"));
    assert_eq!(tmux.tmux("list-buffers -F '#{buffer_name}'"), "notes");
    assert_eq!(tmux.tmux("show -gv monitor-silence"), "0");
}

#[test]
fn the_users_hooks_run_for_each_of_many_panes_that_ring_or_end_at_once() {
    let fleet = TestFleet::new();
    let tmux = fleet.server().with_belfry();
    tmux.tmux("set-hook -g alert-bell[0] 'set -ga @rang x'");
    tmux.tmux("set-hook -g pane-exited[0] 'set -ga @ended x'");
    tmux.tmux(&["new-window -d cat -"; 40].join(" ; "));
    // Starting a program for each spreads them over the time in which tmux runs the hooks.
    let for_each = |field: &str, action: &str| {
        let all = tmux.tmux(&format!("list-panes -a -F '#{{{field}}}' -f '#{{window_index}}'"));
        all.lines().fold(fleet.sh(&format!("for each; do {action}; done")), Cmd::arg).ok();
    };

    for_each("pane_tty", r#"env printf '\a' >"$each""#);
    eventually_eq(|| tmux.tmux("show -gqv @rang").len(), 40);
    for_each("pane_pid", r#"env true; kill "$each""#);
    eventually_eq(|| tmux.tmux("show -gqv @ended").len(), 40);
}

#[test]
fn a_hook_that_cannot_ring_says_nothing_in_the_users_pane() {
    let fleet = TestFleet::new();
    let tmux = fleet.server().with_belfry();
    let (worker, client) = (tmux.agent("worker"), tmux.attach());
    let monitor = fleet.monitor().unwrap();
    monitor.signal(Signal::STOP);
    eventually_eq(|| fs::remove_dir_all(fleet.state()).is_ok(), true);

    worker.ring();
    eventually_eq(|| tmux.format(&worker.id, "#{window_bell_flag}"), "1");
    eventually_eq(
        || tmux.command("show-messages -J -t").arg(&client.tty).ok().stdout.contains("Job"),
        false,
    );

    assert_eq!(tmux.tmux("list-panes -a -F '#{pane_in_mode}'"), "0\n0");
    monitor.signal(Signal::CONT);
}

#[test]
fn stop_keeps_what_the_user_changed_meanwhile() {
    let fleet = TestFleet::new();
    let tmux = fleet.server();
    tmux.tmux("set -g status-right old");
    tmux.belfry("start").ok();

    tmux.tmux("set -ga status-right ' and new'");
    tmux.belfry("stop").ok();

    assert_eq!(tmux.tmux("show -gv status-right"), "old and new");
}

#[test]
fn stop_changes_nothing_where_belfry_was_never_started() {
    let fleet = TestFleet::new();
    let tmux = fleet.server();
    let before = tmux.configuration();

    tmux.belfry("stop").ok();

    assert_eq!(tmux.configuration(), before);
    assert_eq!(fleet.monitor(), None);
}

#[test]
fn the_placeholder_decides_where_the_segment_goes() {
    let fleet = TestFleet::new();
    let tmux = fleet.server();
    tmux.tmux("set -g status-left '(#{belfry_status})' ; set -g status-right clock");

    tmux.belfry("start").ok();
    assert_eq!(tmux.tmux("show -gv status-left"), format!("({SEGMENT})"));
    assert_eq!(tmux.tmux("show -gv status-right"), "clock");

    tmux.belfry("stop").ok();
    assert_eq!(tmux.tmux("show -gv status-left"), "(#{belfry_status})");
}

#[test]
fn options_keep_belfry_out_of_the_status_line_and_the_tabs() {
    let fleet = TestFleet::new();
    let tmux = fleet.server();
    tmux.tmux("set -g @belfry-auto-status off ; set -g @belfry-auto-window off");
    let formats = || tmux.tmux("show -g status-right ; show -g window-status-format");
    let before = formats();

    tmux.belfry("start").ok();

    assert_eq!(formats(), before);
}

#[test]
fn it_starts_from_the_configuration_file_before_any_session_exists() {
    let fleet = TestFleet::new();
    let entry = concat!(env!("CARGO_MANIFEST_DIR"), "/belfry.tmux");
    let config = format!("setenv -g ENTRY {}\nrun-shell '\"$ENTRY\"'", quote(entry));
    fleet.write("home/.tmux.conf", config);
    let tmux = fleet.server();
    let client = tmux.attach();

    tmux.agent("worker").belfry("report blocked").ok();

    eventually_shows(|| tmux.segment(), "worker");
    eventually_shows(|| client.status_line(), &tmux.segment());
    assert_eq!(tmux.format("main:", "#{pane_in_mode}"), "0");
}

#[test]
fn start_is_silent_and_does_not_hold_its_callers_pipes_open() {
    let fleet = TestFleet::new();
    let tmux = fleet.server();

    assert_eq!(tmux.tmux("run-shell 'belfry start'"), "");

    assert!(fleet.monitor().is_some());
    assert_eq!(tmux.format("main:", "#{pane_in_mode}"), "0");
}

#[test]
fn start_without_a_server_fails_with_a_hint_and_starts_nothing() {
    let fleet = TestFleet::new();

    let outcome = fleet.belfry("start").exits(1);

    assert!(outcome.stderr.contains("tmux") && outcome.stderr.contains("hint:"), "{outcome:?}");
    assert_eq!(fleet.monitor(), None);
}

#[test]
fn the_monitor_puts_back_what_a_reloaded_configuration_removed() {
    let fleet = TestFleet::new();
    let tmux = fleet.server().with_belfry();
    let worker = tmux.agent("worker");

    tmux.command("source-file").arg(fleet.write("reload.conf", USERS_CONFIG)).ok();

    // tmux has no hook for this, so it can take until the next rescan.
    let ours = || (tmux.tmux("show -gv status-right").contains(SEGMENT), bell_hooks(&tmux));
    eventually_within(Duration::from_secs(60), "the repair", ours, |seen| *seen == (true, 2));
    worker.ring();
    fleet.await_agent("worker", json!({"bell": 1}));

    tmux.belfry("stop").ok();
    assert!(tmux.tmux("show -gv status-right").starts_with("mine "));
    assert_eq!(tmux.tmux("show -gv window-status-format"), "<#I #W>");
    assert_eq!(bell_hooks(&tmux), 1);
}

#[test]
fn monitoring_and_routing_go_on_without_a_status_line_or_a_client() {
    let fleet = TestFleet::new();
    let tmux = fleet.server().with_belfry();
    let _lead = tmux.agent("lead --role orchestrator");
    let worker = tmux.agent("worker");
    tmux.tmux("set -g status-right theme ; set -g status off");

    worker.belfry("notify --completion --summary finished").ok();

    eventually("the signal to be taken", || fleet.signal_files(), Vec::is_empty);
    assert_eq!(column(&fleet.await_mail("lead", 1), "body"), ["finished"]);
}
