//! What differs between the agent CLIs, and between their releases.

use super::*;

fn codex_config(fleet: &TestFleet) -> Value {
    toml::from_str(&fleet.read(CODEX_CONFIG)).unwrap()
}

#[test]
fn an_older_release_gets_only_the_events_it_knows_also_after_a_downgrade() {
    let fleet = with("claude");
    fleet.belfry("setup --yes").ok();
    fleet.program("bin/claude", "echo '2.1.80 (Claude Code)'");
    fleet.program("bin/gemini", "echo 0.9.0");
    let run = fleet.belfry("setup --yes").ok();
    assert!(run.stderr.contains("events: Interrupt, CwdChanged, FileChanged"), "{}", run.stderr);
    assert!(run.stderr.contains("Gemini CLI 0.9.0 is too old"), "{}", run.stderr);
    assert!(
        events(&fleet, CLAUDE)
            .ends_with("StopFailure SubagentStart SubagentStop PreCompact PostCompact")
    );
    assert!(!fleet.path(GEMINI).exists());
}

#[test]
fn setup_says_when_an_agent_will_not_read_its_own_settings() {
    let fleet = with("claude");
    fleet.write(CLAUDE, "// mine\n{}\n");
    let said = fleet.belfry("setup --yes").ok().stderr;
    assert!(said.contains("with comments; save it without comments"), "{said}");
}

#[test]
fn a_cli_that_hangs_or_fails_gets_the_oldest_events_and_loses_none() {
    let fleet = with("codex");
    fleet.belfry("setup --yes").ok();
    let wired = fleet.read(CODEX);
    fleet.program("bin/claude", "exec sleep 600");
    fleet.program("bin/codex", "echo 'node 99.0.0 crashed'; exit 1");
    let run = fleet.belfry("setup --yes").ok();
    assert!(run.stderr.contains("no answer within"), "{}", run.stderr);
    assert_eq!(
        events(&fleet, CLAUDE),
        "SessionStart SessionEnd UserPromptSubmit PreToolUse PostToolUse Stop SubagentStop PreCompact"
    );
    assert_eq!(fleet.read(CODEX), wired);
}

#[test]
fn a_cli_from_npm_is_not_started_to_learn_its_release() {
    let fleet = TestFleet::new();
    let package = fleet.path("lib/node_modules/@anthropic-ai/claude-code");
    let program = fleet.program(package.join("bin/claude.exe"), "touch ~/started");
    std::os::unix::fs::symlink(program, fleet.path("bin/claude")).unwrap();
    fleet.write(package.join("package.json"), r#"{"version": "2.1.83"}"#);
    let stderr = fleet.belfry("setup --yes").ok().stderr;
    assert!(stderr.contains("2.1.83 is not known to have these events: Interrupt\n"), "{stderr}");
    assert!(!fleet.path("home/started").exists());
}

#[test]
fn each_agents_own_variable_moves_its_files_and_uninstall_remembers_where() {
    let fleet = with("claude codex gemini opencode");
    let places = [
        ("CLAUDE_CONFIG_DIR", "settings.json"),
        ("CODEX_HOME", "hooks.json"),
        ("GEMINI_CLI_HOME", ".gemini/settings.json"),
        ("XDG_CONFIG_HOME", "opencode/plugins/belfry.ts"),
    ];
    let setup = fleet.belfry("setup --yes --no-tmux");
    places.iter().fold(setup, |setup, (name, _)| setup.env(name, fleet.path(name))).ok();
    assert_eq!(home_files(&fleet), ".\n");
    let exist = || places.map(|(name, file)| fleet.path(name).join(file).exists());
    assert_eq!(exist(), [true; 4]);
    fleet.belfry("uninstall --yes").ok();
    assert_eq!(exist(), [false; 4]);
}

#[test]
fn codex_gets_a_title_and_writable_folders_but_no_trust() {
    let fleet = with("codex");
    let run = fleet.belfry("setup --yes").ok();
    let roots = [fleet.state().join("incoming"), fleet.signals()];
    assert_eq!(
        codex_config(&fleet),
        json!({"sandbox_workspace_write": {"writable_roots": roots},
            "tui": {"terminal_title": ["activity", "run-state", "thread-id"]}})
    );
    assert!(roots.iter().all(|root| root.is_dir()));
    assert!(run.stdout.contains("Hooks need review"));
}

#[test]
fn codex_keeps_the_users_own_items_even_those_that_belfry_would_add() {
    let fleet = with("codex");
    let signals = fleet.signals().display().to_string();
    let original = format!(
        "\u{feff}tui.terminal_title = ['project'] # mine\r\n\
         [sandbox_workspace_write]\r\nwritable_roots = [\r\n\t'{signals}',\r\n]\r\n# end"
    );
    fleet.write(CODEX_CONFIG, &original);
    fleet.belfry("setup --yes").ok();
    assert_eq!(codex_config(&fleet)["tui"]["terminal_title"], json!(["project", "thread-id"]));
    assert_eq!(fleet.read(CODEX_CONFIG).matches(&signals).count(), 1);
    fleet.write(CODEX_CONFIG, fleet.read(CODEX_CONFIG) + "ed");
    fleet.belfry("uninstall --yes").ok();
    assert_eq!(fleet.read(CODEX_CONFIG), original + "ed");
}

#[test]
fn a_moved_signal_folder_replaces_the_old_writable_root() {
    let fleet = with("codex");
    fleet.belfry("setup --yes").ok();
    fleet.settings("orch_dir = '~/elsewhere'");
    fleet.belfry("setup --yes").ok();
    let roots = [fleet.state().join("incoming"), fleet.path("home/elsewhere/completion-signals")];
    assert_eq!(codex_config(&fleet)["sandbox_workspace_write"]["writable_roots"], json!(roots));
}

#[test]
fn the_users_codex_hooks_keep_the_positions_that_their_trust_is_keyed_on() {
    let fleet = with("codex");
    let theirs: Value = serde_json::from_str(USERS_HOOK).unwrap();
    fleet.write(CODEX, json!({"hooks": {"Stop": [theirs]}}).to_string());
    fleet.belfry("setup --yes").ok();
    edit(&fleet, CODEX, |file| file["hooks"]["Stop"].as_array_mut().unwrap().push(theirs.clone()));
    fleet.belfry("uninstall --yes").ok();
    assert_eq!(parsed(&fleet, CODEX), json!({"hooks": {"Stop": [theirs, {"hooks": []}, theirs]}}));
}

#[test]
fn another_plugin_of_the_same_name_is_left_alone() {
    let fleet = with("opencode");
    fleet.write(OPENCODE, "export const Mine = 1;\n");
    assert!(fleet.belfry("setup --yes").exits(1).stderr.contains("is not belfry's plugin"));
    fleet.belfry("uninstall --yes").ok();
    assert_eq!(fleet.read(OPENCODE), "export const Mine = 1;\n");
}
