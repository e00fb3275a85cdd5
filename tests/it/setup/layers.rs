//! Hooks that are turned off by a project, an administrator, a flag or a variable.

use super::accounts::start;
use super::*;
use crate::doctor::{findings, finds, passes, trust, wired};

const OFF: &str = r#"{"disableAllHooks": true}"#;
const ON: &str = r#"{"disableAllHooks": false}"#;

#[test]
fn a_projects_switch_is_named_with_its_file_there_and_only_there() {
    let fleet = wired("claude codex gemini");
    trust(&fleet);
    fleet.folder("home/shop/.git");
    for (kind, file, text, key, folder) in [
        ("claude", ".claude/settings.json", OFF, "disableAllHooks", ""),
        ("claude", ".claude/settings.local.json", OFF, "disableAllHooks", "src"),
        ("codex", ".codex/config.toml", "features.hooks = false", "features.hooks", "src"),
        (
            "gemini",
            ".gemini/settings.json",
            r#"{"hooksConfig": {"enabled": false}}"#,
            "enabled",
            "",
        ),
        (
            "gemini",
            ".gemini/settings.json",
            r#"{"hooksConfig": {"disabled": ["belfry"]}}"#,
            "disabled",
            "",
        ),
    ] {
        let file = fleet.write(format!("home/shop/{file}"), text);
        let there =
            || fleet.belfry("doctor").current_dir(fleet.folder(format!("home/shop/{folder}")));
        finds(there(), &[&format!("fail {kind}/hooks"), &format!("{key} in {}", file.display())]);
        assert!(!findings(there()).concat().contains(&format!("ok {kind}/hooks")));
        passes(fleet.belfry("doctor"));
        std::fs::remove_file(file).unwrap();
    }
}

#[test]
fn the_highest_layer_decides_and_an_administrators_key_counts_only_in_their_file() {
    let fleet = wired("claude");
    let doctor = || fleet.belfry("doctor").current_dir(fleet.folder("home/shop"));
    fleet.write("home/shop/.claude/settings.json", OFF);
    let local = r#"{"disableAllHooks": false, "allowManagedHooksOnly": true}"#;
    fleet.write("home/shop/.claude/settings.local.json", local);
    passes(doctor());
    for managed in [
        OFF,
        r#"{"allowManagedHooksOnly": true}"#,
        r#"{"strictPluginOnlyCustomization": true}"#,
        r#"{"strictPluginOnlyCustomization": ["skills", "hooks"]}"#,
    ] {
        fleet.write("home/.claude/remote-settings.json", managed);
        let key = managed.split('"').nth(1).unwrap();
        finds(doctor(), &["fail claude/hooks", key, "remote-settings.json", "ask whoever manages"]);
    }
    fleet.write("home/.claude/remote-settings.json", "{");
    finds(doctor(), &["tip claude/hooks", "remote-settings.json: "]);
}

#[test]
fn a_variable_moves_the_administrators_file() {
    let fleet = wired("gemini");
    let file = fleet.write("system.json", "// ours\n{\"hooksConfig\": {\"enabled\": false}}");
    let doctor = fleet.belfry("doctor").env("GEMINI_CLI_SYSTEM_SETTINGS_PATH", file);
    finds(doctor, &["fail gemini/hooks: hooksConfig.enabled in", "system.json"]);
}

#[test]
fn of_the_files_in_a_drop_in_folder_the_last_by_name_decides() {
    let fleet = with("claude");
    let pattern = fleet.path("etc/policy.d/*.json");
    let hooks = "file = 'settings.json'\noff_when.disableAllHooks = true\nevents.Stop = {}";
    fleet.write(
        "home/.config/belfry/agents/claude.toml",
        format!("[hooks]\n{hooks}\nmanaged = [{pattern:?}]"),
    );
    fleet.belfry("setup --yes").ok();
    fleet.write("etc/policy.d/20.json", OFF);
    fleet.write("etc/policy.d/10.json", ON);
    finds(fleet.belfry("doctor"), &["fail claude/hooks", "policy.d/20.json"]);
    fleet.write("etc/policy.d/30.json", ON);
    passes(fleet.belfry("doctor"));
}

#[test]
fn what_silences_a_running_agent_is_named_from_anywhere_and_no_restart_is_advised() {
    let fleet = wired("claude opencode");
    let tmux = fleet.server().with_belfry();
    fleet.write("home/shop/.claude/settings.json", OFF);
    let _panes = [
        start(&fleet, &tmux, "home/shop", ["", "claude", ""]),
        start(&fleet, &tmux, "home/blog", ["", "claude", "--bare"]),
        start(&fleet, &tmux, "home/wiki", ["OPENCODE_PURE=1", "opencode", ""]),
    ];
    finds(tmux.belfry("doctor"), &["fail claude/hooks: disableAllHooks in", "home/shop/.claude"]);
    finds(tmux.belfry("doctor"), &["fail claude/hooks: --bare turns", "for blog"]);
    finds(tmux.belfry("doctor"), &["fail opencode/hooks: OPENCODE_PURE turns", "for wiki"]);
    assert!(!findings(tmux.belfry("doctor")).concat().contains("restart"));
}

#[test]
fn a_project_that_replaces_codexs_title_or_roots_is_named() {
    let fleet = wired("codex");
    let own = "tui.terminal_title = ['project']\nsandbox_workspace_write.writable_roots = []";
    fleet.write("home/shop/.codex/config.toml", own);
    for check in ["fail codex/title", "fail codex/sandbox"] {
        let doctor = fleet.belfry("doctor").current_dir(fleet.path("home/shop"));
        finds(doctor, &[check, "=> add it to", "home/shop/.codex/config.toml"]);
    }
}
