//! `spawn`: where an agent starts, and what a failure leaves.

use crate::support::*;

#[test]
fn it_prints_the_agent_as_show_does_in_a_session_that_it_makes() {
    let fleet = TestFleet::new();
    let (tmux, shop) = (fleet.server().with_belfry(), fleet.repository("home/shop"));
    fleet.install_resumable();

    let spawn = tmux.belfry("spawn one --session 'night #{shift}' --json -- claude");
    let printed = spawn.current_dir(&shop).ok().json();
    tmux.belfry("spawn two --session 'night #{shift}' -- cat").ok();

    let row = json!({"name": "one", "kind": "claude", "folder": shop, "branch": "main"});
    assert!(has(&printed["agent"], &row) && printed["evidence"].is_array(), "{printed}");
    assert_eq!(fleet.starts(&fleet.await_conversation("one")["conversation"]).len(), 1);
    assert!(has(&fleet.agent("two"), &json!({"branch": null, "conversation": null})));
    assert_eq!(tmux.windows(), ["main:home", "night #{shift}:one", "night #{shift}:two"]);
    assert_eq!(tmux.tmux("list-panes -a -F '#{pane_pipe}'"), "0\n0\n0");
}

#[test]
fn a_command_that_dies_at_once_is_quoted_and_leaves_nothing() {
    for has_monitor in [true, false] {
        let fleet = TestFleet::new();
        let (tmux, shop) = (fleet.server(), fleet.repository("home/shop"));
        let tmux = if has_monitor { tmux.with_belfry() } else { tmux };
        for (ending, said) in [("exit 7", "with status 7"), ("kill -9 $$", "by a signal")] {
            // On a busy machine tmux can still miss what is printed in the last instant.
            let spawn = tmux.belfry("spawn doomed --worktree -- sh -c");
            let failed = spawn
                .arg(format!("echo no such model >&2; sleep 0.3; {ending}"))
                .current_dir(&shop)
                .exits(1);

            assert!(
                failed.stderr.contains(said) && failed.stderr.contains("no such model"),
                "{failed:?}"
            );
            assert_eq!(tmux.windows(), ["main:home"]);
            assert_eq!(fleet.belfry("list --all --json").ok().json()["agents"], json!([]));
            assert_eq!(fleet.git(&shop, "branch"), "* main");
            assert!(!fleet.path("home/shop.worktrees").exists());
        }
    }
}

#[test]
fn a_failure_leaves_an_earlier_name_and_its_worktree_as_they_were() {
    let fleet = TestFleet::new();
    let (tmux, shop) = (fleet.server().with_belfry(), fleet.repository("home/shop"));
    tmux.belfry("spawn one --worktree --role tester -- true").current_dir(&shop).ok();
    fleet.belfry("send one 'for later'").ok();

    tmux.belfry("spawn one --worktree --role other -- false").current_dir(&shop).exits(1);

    assert_eq!(fleet.agent("one")["role"], "tester");
    assert_eq!(fleet.peek("one").len(), 1);
    assert!(fleet.path("home/shop.worktrees/one/tracked.txt").exists());
}

#[test]
fn a_name_returns_to_its_folder_unless_another_is_named() {
    let fleet = TestFleet::new();
    let (tmux, shop) = (fleet.server().with_belfry(), fleet.repository("home/shop"));
    let folder_of = |line: &str, from: &str| {
        let spawned =
            tmux.belfry(line).words("--json -- cat").current_dir(fleet.folder(from)).ok().json();
        tmux.belfry("kill --force one").ok();
        spawned["agent"]["folder"].clone()
    };
    let worktree = json!(fleet.path("home/shop.worktrees/topic"));

    assert_eq!(folder_of("spawn one --worktree=topic", "home/shop"), worktree);
    assert_eq!(folder_of("spawn one", "home/elsewhere"), worktree);
    assert_eq!(folder_of("spawn one --worktree", "home/elsewhere"), worktree);
    fleet.git(&shop, "worktree remove ../shop.worktrees/topic");
    assert!(tmux.belfry("spawn one -- cat").exits(1).stderr.contains("has gone"));
    assert_eq!(folder_of("spawn one --project .", "home/shop"), json!(shop));
    assert_eq!(folder_of("spawn one", "home/elsewhere"), json!(shop));
}

#[test]
fn a_sandbox_that_keeps_an_agent_from_tmux_is_named_with_the_way_out() {
    let fleet = TestFleet::new();
    let tmux = fleet.server().with_belfry();
    fleet
        .program("bin/tmux", "echo 'error connecting to /s (Operation not permitted)' >&2; exit 1");

    let refused = tmux.belfry("spawn one -- cat").env("CODEX_THREAD_ID", "t").exits(1).stderr;

    assert!(
        refused.contains("a sandbox keeps") && refused.contains("require_escalated"),
        "{refused}"
    );
}
