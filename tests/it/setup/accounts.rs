//! Second accounts: agents that run with another settings folder than the usual one.

use super::*;
use crate::doctor::{findings, finds, wired};

/// Starts a stand-in in a folder, with these words before and after its name.
pub fn start<'a>(fleet: &TestFleet, tmux: &Server<'a>, folder: &str, line: [&str; 3]) -> Pane<'a> {
    let [before, kind, after] = line;
    let name = folder.rsplit('/').next().unwrap();
    let program = fleet.program(format!("agents/{name}/{kind}"), "read -r _");
    let pane = tmux.window_in(name, &fleet.folder(folder));
    pane.execute(&format!("{before} {} {after}", quote(program)));
    fleet.await_agent(name, json!({"kind": kind}));
    pane
}

#[test]
fn the_folder_of_a_running_agent_is_named_by_doctor_wired_by_setup_and_given_back() {
    for (kind, variable, file) in [
        ("claude", "CLAUDE_CONFIG_DIR", "settings.json"),
        ("codex", "CODEX_HOME", "hooks.json"),
        ("gemini", "GEMINI_CLI_HOME", ".gemini/settings.json"),
        ("opencode", "XDG_CONFIG_HOME", "opencode/plugins/belfry.ts"),
    ] {
        let fleet = wired(kind);
        let tmux = fleet.server().with_belfry();
        let (work, file) = (fleet.path("home/work"), fleet.path("home/work").join(file));
        let _pane = start(&fleet, &tmux, "home/shop", [&format!("{variable}=~/work"), kind, ""]);

        let fault = format!("fail {kind}/hooks: {} does not call belfry", file.display());
        let command = format!("{variable}={} belfry setup", work.display());
        finds(tmux.belfry("doctor"), &[&fault, &command]);
        assert!(!findings(tmux.belfry("doctor")).concat().contains("no event has come"));

        tmux.belfry("setup --yes").ok();
        finds(tmux.belfry("doctor"), &[&format!("ok {kind}/hooks: {}", file.display())]);
        assert_eq!(tmux.belfry("setup").ok().stdout, "nothing to change\n");
        tmux.belfry("uninstall --yes").ok();
        assert!(!work.exists());
    }
}

#[test]
fn a_relative_folder_is_found_from_the_agent_also_with_no_monitor_and_no_usual_folder() {
    let fleet = TestFleet::new();
    let tmux = fleet.server();
    let _pane = start(&fleet, &tmux, "home/shop", ["CLAUDE_CONFIG_DIR=own", "claude", ""]);
    tmux.belfry("setup --yes --no-tmux").ok();
    assert!(fleet.read("home/shop/own/settings.json").contains("hook claude"));
    assert!(!fleet.path(CLAUDE).exists());
}

#[test]
fn an_agent_without_the_variable_has_the_usual_folder_whatever_the_caller_has() {
    let fleet = with("claude");
    let tmux = fleet.server().with_belfry();
    let _pane = start(&fleet, &tmux, "home/shop", ["", "claude", ""]);
    fleet.folder("home/.claude");
    tmux.belfry("setup --yes").env("CLAUDE_CONFIG_DIR", fleet.path("home/work")).ok();
    assert_eq!(fleet.read(CLAUDE), fleet.read("home/work/settings.json"));
}

#[test]
fn a_folder_that_was_wired_once_is_kept_up_to_date_while_nothing_runs_with_it() {
    let fleet = wired("claude");
    let work = "home/work/settings.json";
    fleet.belfry("setup --yes").env("CLAUDE_CONFIG_DIR", fleet.path("home/work")).ok();
    fleet.write(work, fleet.read(work).replace("/bin/belfry", "/gone/belfry"));
    finds(fleet.belfry("doctor"), &["fail claude/hooks: with ", "home/work: ", "does not exist"]);
    fleet.belfry("setup --yes").ok();
    assert_eq!(fleet.read(work), fleet.read(CLAUDE));

    fleet.write(work, "{}");
    assert_eq!(fleet.belfry("setup").ok().stdout, "nothing to change\n");
}

#[test]
fn a_file_that_two_accounts_share_is_changed_once() {
    let fleet = with("claude");
    let tmux = fleet.server().with_belfry();
    let link = fleet.folder("home/work").join("settings.json");
    std::os::unix::fs::symlink(fleet.write(CLAUDE, "{}\n"), link).unwrap();
    let _pane = start(&fleet, &tmux, "home/shop", ["CLAUDE_CONFIG_DIR=~/work", "claude", ""]);
    let said = tmux.belfry("setup --yes --no-tmux").ok().stdout;
    assert_eq!(said.matches("wrote ").count(), 1, "{said}");
    tmux.belfry("uninstall --yes").ok();
    assert_eq!(fleet.read(CLAUDE), "{}\n");
}

#[test]
fn an_agent_whose_hooks_would_write_to_another_state_folder_is_told_which_to_use() {
    let fleet = wired("claude");
    let tmux = fleet.server().with_belfry();
    let _pane = start(&fleet, &tmux, "home/shop", ["BELFRY_HOME=~/other", "claude", ""]);
    let fix = format!("start it with BELFRY_HOME={}", fleet.state().display());
    finds(tmux.belfry("doctor"), &["fail claude/events: shop has another BELFRY_HOME", &fix]);
}
