//! The line in tmux.conf, and the running server.

use super::*;

#[test]
fn setup_starts_belfry_now_and_in_the_next_server_and_uninstall_stops_both() {
    let fleet = TestFleet::new();
    fleet.write(TMUX, "set -g mouse on");
    let first = fleet.server();
    let before = first.configuration();
    first.belfry("setup --yes").ok();
    assert!(fleet.monitor().is_some());
    let second = fleet.server_named("second");
    for server in [&first, &second] {
        eventually_shows(|| server.tmux("show -gv status-right"), "@belfry-status");
    }
    assert_eq!(first.belfry("setup").ok().stdout, "nothing to change\n");

    fleet.belfry("uninstall --yes").ok();
    assert_eq!(fleet.read(TMUX), "set -g mouse on");
    assert_eq!(first.configuration(), before);
    assert!(!second.tmux("show -gv status-right").contains("belfry"));
    eventually_eq(|| fleet.monitor(), None);
}

#[test]
fn the_line_goes_into_the_file_that_tmux_reads() {
    let fleet = TestFleet::new();
    let conf = fleet.write("home/.config/tmux/tmux.conf", "set -g mouse on\n");
    fleet.belfry("setup --yes").ok();
    assert!(fleet.read(conf).contains("belfry start"));
    assert!(!fleet.path(TMUX).exists());
}

#[test]
fn no_line_is_added_where_tpm_or_the_user_loads_belfry() {
    let fleet = TestFleet::new();
    fleet.write("home/tmux.d/plugins.conf", "set -g @plugin 'someone/belfry'\n");
    for conf in ["run-shell 'belfry start'\n", "source-file -q ~/tmux.d/*.conf\n"] {
        fleet.write(TMUX, conf);
        assert!(fleet.belfry("setup --yes").ok().stderr.contains("loads belfry already"));
        assert!(fleet.belfry("uninstall --yes").ok().stderr.contains("still loads belfry"));
        assert_eq!(fleet.read(TMUX), conf);
    }
}

#[test]
fn with_oh_my_tmux_the_line_goes_above_the_shell_code_in_the_local_file() {
    let fleet = TestFleet::new();
    let polyglot = "# : << 'EOF'\nset -g mouse on\n# EOF\n# \"$@\"\n";
    fleet.write(TMUX, polyglot);
    let local = fleet.write("home/.tmux.conf.local", polyglot);
    fleet.belfry("setup --yes").ok();
    assert_eq!(fleet.read(TMUX), polyglot);
    assert!(fleet.read(local).contains("belfry setup\n# EOF\n"));
}
