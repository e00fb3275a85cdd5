//! The two folders that a command in an agent's sandbox must be able to write.

use super::*;
use crate::doctor::{finds, passes, trust, wired};

fn folders(fleet: &TestFleet) -> [String; 2] {
    [fleet.state().join("incoming"), fleet.signals()].map(|path| path.display().to_string())
}

fn rules(fleet: &TestFleet) -> Value {
    let config: Value = toml::from_str(&fleet.read(CODEX_CONFIG)).unwrap();
    config["permissions"]["mine"]["filesystem"].clone()
}

#[test]
fn claude_code_gets_both_folders_and_no_sandbox_and_gives_back_only_what_was_added() {
    let fleet = with("claude");
    let [incoming, signals] = folders(&fleet);
    for (theirs, wired) in [
        (json!({}), json!({"filesystem": {"allowWrite": [incoming, signals]}})),
        (
            json!({"sandbox": {"enabled": true, "filesystem": {}}}),
            json!({"enabled": true, "filesystem": {"allowWrite": [incoming, signals]}}),
        ),
        (
            json!({"sandbox": {"filesystem": {"allowWrite": [signals]}}}),
            json!({"filesystem": {"allowWrite": [signals, incoming]}}),
        ),
    ] {
        fleet.write(CLAUDE, theirs.to_string());
        fleet.belfry("setup --yes").ok();
        assert_eq!(parsed(&fleet, CLAUDE)["sandbox"], wired);
        assert!(fleet.path(&incoming).is_dir() && fleet.path(&signals).is_dir());
        fleet.write(CLAUDE, fleet.read(CLAUDE) + "\n");
        fleet.belfry("uninstall --yes").ok();
        assert_eq!(parsed(&fleet, CLAUDE), theirs);
    }
}

#[test]
fn a_sandbox_that_a_project_turns_on_is_checked_against_the_lists_of_every_layer() {
    let fleet = wired("claude");
    let doctor = || fleet.belfry("doctor").current_dir(fleet.path("home/shop"));
    let local = "home/shop/.claude/settings.local.json";
    fleet.write(local, r#"{"sandbox": {"enabled": true, "filesystem": {"allowWrite": ["/x"]}}}"#);
    finds(doctor(), &["ok claude/sandbox"]);

    fleet.settings("orch_dir = '~/moved'");
    finds(doctor(), &["fail claude/sandbox", "cannot write", "moved", "belfry setup"]);
    fleet.belfry("setup --yes").ok();
    let moved = json!([folders(&fleet)[0], fleet.path("home/moved/completion-signals")]);
    assert_eq!(parsed(&fleet, CLAUDE)["sandbox"]["filesystem"]["allowWrite"], moved);
    passes(doctor());

    edit(&fleet, local, |file| file["sandbox"]["filesystem"]["denyWrite"] = json!(["~/moved"]));
    finds(doctor(), &["fail claude/sandbox", "take ~/moved out of", "settings.local.json"]);
    fleet.program("bin/claude", "echo 2.1.77");
    finds(doctor(), &["fail claude/sandbox", "too old", "2.1.78"]);
}

#[test]
fn codexs_selected_profile_gets_both_folders_and_gives_them_back() {
    for layout in [
        "[permissions.mine]\nextends = ':workspace'\n[permissions.other]\n",
        "[permissions.mine.filesystem] # mine\n':root' = 'read'\n",
        "permissions.mine = { filesystem = { '/' = 'read', '/data' = 'write' } }\n",
    ] {
        let fleet = wired("codex");
        let chosen = format!("default_permissions = 'mine'\n{layout}");
        let with_profile = chosen.clone() + &fleet.read(CODEX_CONFIG);
        fleet.write(CODEX_CONFIG, with_profile);
        finds(fleet.belfry("doctor"), &["fail codex/sandbox", "profile \"mine\"", "belfry setup"]);
        fleet.belfry("setup --yes").ok();
        assert!(folders(&fleet).iter().all(|folder| rules(&fleet)[folder] == "write"));
        assert!(!fleet.read(CODEX_CONFIG).contains("sandbox_mode"));
        finds(fleet.belfry("doctor"), &["ok codex/sandbox"]);

        fleet.settings("orch_dir = '~/moved'");
        fleet.belfry("setup --yes").ok();
        assert!(!fleet.read(CODEX_CONFIG).contains(".orch"));
        fleet.write(CODEX_CONFIG, format!("# new\n{}", fleet.read(CODEX_CONFIG)));
        fleet.belfry("uninstall --yes").ok();
        assert_eq!(fleet.read(CODEX_CONFIG), format!("# new\n{chosen}"));
    }
}

#[test]
fn what_setup_cannot_open_in_codex_is_named_with_its_file() {
    let fleet = with("codex");
    let rule = format!("{:?} = 'read'", folders(&fleet)[1]);
    for (config, parts) in [
        ("default_permissions = ':workspace'", ["profile \":workspace\"", "extends"]),
        ("sandbox_mode = 'read-only'", ["sandbox_mode \"read-only\"", "workspace-write"]),
        (
            &format!("default_permissions = 'mine'\n[permissions.mine.filesystem]\n{rule}"),
            ["completion-signals", "under [permissions.mine.filesystem]"],
        ),
    ] {
        fleet.write(CODEX_CONFIG, config);
        fleet.belfry("setup --yes").ok();
        assert!(fleet.read(CODEX_CONFIG).contains(config.lines().last().unwrap()));
        finds(
            fleet.belfry("doctor"),
            &["fail codex/sandbox", parts[0], parts[1], ".codex/config.toml"],
        );
        fleet.belfry("uninstall --yes").ok();
    }
}

#[test]
fn the_highest_layer_chooses_between_a_mode_and_a_profile_whose_closest_rule_holds() {
    let fleet = with("codex");
    let base = "[permissions.base.filesystem]\n'~' = 'deny'\n'~/.orch' = 'write'\n";
    let base = format!(
        "sandbox_mode = 'read-only'\n{base}'~/state' = {{ '.' = 'read', incoming = 'write' }}\n"
    );
    fleet.write(CODEX_CONFIG, base);
    fleet.belfry("setup --yes").ok();
    trust(&fleet);
    for (project, status) in [
        ("", "fail"),
        ("sandbox_mode = 'workspace-write'", "ok"),
        ("sandbox_mode = 'workspace-write'\ndefault_permissions = ':workspace'", "fail"),
        ("default_permissions = ':danger-full-access'", "ok"),
        ("default_permissions = 'own'\npermissions.own.extends = 'base'", "ok"),
        ("default_permissions = 'own'\npermissions.own.extends = 'own'", "fail"),
        ("default_permissions = 'base'\npermissions.base.filesystem.'~/state' = 'deny'", "tip"),
        ("default_permissions = 'base'\npermissions.base.filesystem.'~/.orch' = 'read'", "fail"),
    ] {
        fleet.write("home/shop/.codex/config.toml", project);
        let doctor = fleet.belfry("doctor").current_dir(fleet.path("home/shop"));
        finds(doctor, &[&format!("{status} codex/sandbox")]);
    }
}
