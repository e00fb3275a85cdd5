//! Knowing our own entries, wherever the program is.

use std::fs;

use super::*;

/// Installs a second copy of the program, and returns a shell word for it.
fn copy_binary(fleet: &TestFleet, to: &str) -> String {
    let copy = fleet.sh(r#"mkdir -p "${2%/*}" && cp "$1" "$2""#).arg(fleet.path("bin/belfry"));
    copy.arg(fleet.path(to)).ok();
    quote(fleet.path(to))
}

#[test]
fn entries_follow_the_binary_wherever_it_moves_and_whatever_it_is_called() {
    let fleet = with("claude opencode");
    let original = "{ \"model\": \"opus\" }";
    fleet.write(CLAUDE, original);
    let renamed = copy_binary(&fleet, "old/belfry-0.1");
    fleet.sh(&format!("{renamed} setup --yes")).ok();
    assert!(fleet.read(CLAUDE).contains("old/belfry-0.1 hook claude"));
    fs::remove_dir_all(fleet.path("old")).unwrap();
    fleet.belfry("setup --yes").ok();
    for (path, count) in [(CLAUDE, 16), (OPENCODE, 1), (TMUX, 1)] {
        assert_eq!(fleet.read(path).matches("/bin/belfry").count(), count, "{path}");
        assert!(!fleet.read(path).contains("belfry-0.1"), "{path}");
    }
    fleet.belfry("uninstall --yes").ok();
    assert_eq!(fleet.read(CLAUDE), original);
}

#[test]
fn entries_written_by_hand_are_adopted_once_and_keep_their_timeout() {
    let fleet = with("claude");
    let ours =
        json!({"hooks": [{"type": "command", "command": "belfry hook claude", "timeout": 9}]});
    fleet.write(CLAUDE, json!({"hooks": {"Stop": [ours, ours]}}).to_string());
    fleet.belfry("setup --yes").ok();
    assert_eq!(fleet.read(CLAUDE).matches("/bin/belfry hook claude").count(), 16);
    assert_eq!(parsed(&fleet, CLAUDE)["hooks"]["Stop"].as_array().unwrap().len(), 1);
    assert_eq!(handler(&fleet, CLAUDE, "Stop")["timeout"], 9);
}

#[test]
fn a_path_full_of_quotes_runs_from_a_shell_and_from_tmux() {
    let fleet = with("claude");
    let odd = "it's a \"$HOME\" #{x} ~`id`;\\é/belfry";
    let binary = copy_binary(&fleet, odd);
    fleet.sh(&format!("{binary} setup --yes")).ok();
    fleet.program(odd, r#"echo "$@" >>"$HOME/called""#);
    fleet.sh(handler(&fleet, CLAUDE, "Stop")["command"].as_str().unwrap()).ok();
    let _server = fleet.server();
    eventually_eq(|| fleet.read("home/called"), "hook claude\nstart\n");
}
