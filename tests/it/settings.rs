//! The settings file: where it is, what a bad one does, and reloading.

use crate::support::*;

#[test]
fn a_bad_file_is_an_error_that_names_the_file_the_key_and_the_line() {
    let fleet = TestFleet::new();

    for (text, key) in [("stall = \"soon\"", "stall"), ("silense = \"5s\"", "silense")] {
        fleet.settings(&format!("# mine\nkeep = \"1d\"\n{text}\n"));
        let error = fleet.belfry("list").exits(1).stderr;
        assert!(["config.toml", key, "line 3"].iter().all(|part| error.contains(part)), "{error}");
    }
}

#[test]
fn the_file_is_belfry_config_else_under_xdg_config_home_else_under_home() {
    let fleet = TestFleet::new();
    let orch_dir = |name: &str| format!("orch_dir = \"~/{name}\"");
    fleet.settings(&orch_dir("by-home"));
    fleet.write("xdg/belfry/config.toml", orch_dir("by-xdg"));
    let named = fleet.write("named.toml", orch_dir("by-name"));
    let notify = || fleet.belfry("notify --completion --agent worker");
    let with_xdg = || notify().env("XDG_CONFIG_HOME", fleet.path("xdg"));

    for (command, folder) in [
        (notify(), "by-home"),
        (with_xdg(), "by-xdg"),
        (with_xdg().env("BELFRY_CONFIG", named), "by-name"),
    ] {
        command.ok();
        assert!(fleet.home().join(folder).join("completion-signals/worker.json").exists());
    }
}

#[test]
fn the_monitor_reloads_a_changed_file_and_keeps_its_settings_over_a_bad_one() {
    let fleet = TestFleet::new();
    let tmux = fleet.server().with_belfry();
    let blocked = |id: &str| json!({"agent_id": id, "status": "BLOCKED"}).to_string();
    fleet.write("home/jobs/a.json", blocked("first"));

    fleet.settings(r#"status_files = ["~/jobs/*.json"]"#);
    eventually_shows(|| tmux.segment(), "first");

    fleet.settings("status_files = [");
    eventually_shows(|| fleet.read(fleet.state().join("monitor.log")), "config.toml");
    fleet.write("home/jobs/a.json", blocked("second"));
    eventually_shows(|| tmux.segment(), "second");
}

#[test]
fn old_news_is_forgotten_but_for_list_all() {
    let fleet = TestFleet::new();
    fleet.settings("forget = '1h'\nstatus_files = ['~/jobs.json']");
    let done = |id, minutes| json!({"id": id, "status": "completed", "last_update": ago(minutes)});
    fleet.write("home/jobs.json", json!({"agents": [done("old", 90), done("new", 5)]}).to_string());

    let shown = fleet.belfry("list --json").ok().json();

    assert_eq!(column(shown["agents"].as_array().unwrap(), "name"), ["new"]);
    assert_eq!(fleet.agents().len(), 2);
    fleet.write("home/jobs.json", json!({"agents": [done("old", 90)]}).to_string());
    eventually_shows(|| fleet.belfry("list").ok().stderr, "--all shows");
}
