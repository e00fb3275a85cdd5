//! Copilot CLI, which needs hooks, an extension and a feature flag.

use super::*;

const HOOKS: &str = "home/.copilot/hooks/belfry.json";
const EXTENSION: &str = "home/.copilot/extensions/belfry/extension.mjs";
const SETTINGS: &str = "home/.copilot/settings.json";

fn with_copilot(release: &str) -> TestFleet {
    let fleet = TestFleet::new();
    fleet.program("bin/copilot", &format!("echo 'GitHub Copilot CLI {release}.'"));
    fleet
}

/// What `doctor` finds wrong with it.
fn faults(fleet: &TestFleet) -> String {
    let mut checks =
        fleet.belfry("doctor --json").run().json()["checks"].as_array().unwrap().clone();
    checks.retain(|check| has(check, &json!({"area": "copilot", "status": "fail"})));
    column(&checks, "message").join("\n")
}

#[test]
fn the_flag_is_shown_before_it_is_written_and_uninstall_leaves_nothing() {
    let fleet = with_copilot("1.0.102");
    let shown = fleet.belfry("setup --dry-run --no-tmux").ok().stdout;
    assert!(
        shown.lines().any(|line| line.starts_with('+') && line.contains("\"EXTENSIONS\": true"))
    );
    assert_eq!(home_files(&fleet), ".\n");
    fleet.belfry("setup --yes --no-tmux").ok();
    assert_eq!(parsed(&fleet, SETTINGS), json!({"enabledFeatureFlags": {"EXTENSIONS": true}}));
    assert_eq!(events(&fleet, HOOKS), "UserPromptSubmit PostToolUse SessionEnd");
    assert!(fleet.read(EXTENSION).contains("joinSession"));
    assert_eq!(faults(&fleet), "");
    assert!(fleet.belfry("setup --yes --no-tmux").ok().stdout.contains("nothing to change"));
    fleet.belfry("uninstall --yes").ok();
    assert_eq!(home_files(&fleet), ".\n");
}

#[test]
fn uninstall_takes_back_only_the_flag_that_setup_wrote() {
    for mut own in [
        json!({}),
        json!({"experimental": true}),
        json!({"enabledFeatureFlags": {}}),
        json!({"enabledFeatureFlags": {"OTHER": true}}),
        json!({"enabledFeatureFlags": {"EXTENSIONS": true}}),
        json!({"enabledFeatureFlags": {"EXTENSIONS": false}}),
    ] {
        let fleet = with_copilot("1.0.102");
        fleet.write(SETTINGS, own.to_string());
        fleet.belfry("setup --yes --no-tmux").ok();
        assert_eq!(faults(&fleet), "", "{own}");
        edit(&fleet, SETTINGS, |settings| settings["theme"] = json!("dim"));
        fleet.belfry("uninstall --yes").ok();
        own["theme"] = json!("dim");
        assert_eq!(parsed(&fleet, SETTINGS), own);
    }
}

#[test]
fn doctor_names_each_broken_link() {
    let fleet = with_copilot("1.0.102");
    fleet.belfry("setup --yes --no-tmux").ok();
    for (file, text, fault) in [
        (SETTINGS, "{}", "lacks enabledFeatureFlags.EXTENSIONS"),
        (SETTINGS, r#"{"experimental": true, "extensions": {"mode": "disabled"}}"#, "belfry's off"),
        (
            SETTINGS,
            r#"{"experimental": true, "extensions": {"disabledExtensions": ["user:belfry"]}}"#,
            "belfry's off",
        ),
        (SETTINGS, r#"{"experimental": true, "disableAllHooks": true}"#, "disableAllHooks"),
        (SETTINGS, "[]", "is not a JSON object"),
        (EXTENSION, "", "extension.mjs does not call belfry"),
        (HOOKS, "{}", "belfry.json does not call belfry"),
    ] {
        let sound = fleet.read(file);
        fleet.write(file, text);
        assert!(faults(&fleet).contains(fault), "{text}: {}", faults(&fleet));
        fleet.write(file, sound);
    }
}

#[test]
fn a_release_that_would_drop_mail_gets_nothing() {
    let fleet = with_copilot("1.0.30");
    let said = fleet.belfry("setup --yes --no-tmux").ok().stderr;
    assert!(said.contains("1.0.30 is too old"), "{said}");
    assert_eq!(home_files(&fleet), ".\n");
}

#[test]
fn its_hooks_bring_mail_but_not_to_a_subagent_or_as_claudes() {
    let fleet = TestFleet::new();
    let server = fleet.server().with_belfry();
    let copilot = server.mock("copilot", "pilot");
    let fire = |command: &str, event: &str, mut fields: Value| {
        fields["hook_event_name"] = json!(event);
        let line = format!("COPILOT_PROJECT_DIR=/shop belfry hook {command}");
        copilot.sh(&line).stdin(fields.to_string()).ok().stdout.parse().unwrap_or(Value::Null)
    };
    let prompt = json!({"session_id": "c1", "prompt": "go"});
    assert!(fire("copilot", "SessionStart", json!({"session_id": "c1"}))["watch"].is_string());
    fleet.await_agent("pilot", json!({"kind": "copilot", "state": "idle", "basis": "hook"}));
    fleet.belfry("send pilot --priority low").arg("mind the flaps").ok();
    fleet.await_mail("pilot", 1);

    let heard = || fleet.sh(&format!("ls {}/events", quote(fleet.state()))).ok().stdout;
    let before = heard();
    let of_subagent = json!({"session_id": "s1", "agent_id": "s1", "prompt": "help"});
    assert_eq!(fire("claude", "UserPromptSubmit", prompt.clone()), Value::Null);
    assert_eq!(fire("copilot", "UserPromptSubmit", of_subagent), Value::Null);
    assert_eq!(heard(), before);

    let added = fire("copilot", "UserPromptSubmit", prompt);
    assert!(added["additionalContext"].as_str().unwrap().contains("mind the flaps"), "{added}");
    fleet.await_agent("pilot", json!({"kind": "copilot", "state": "working", "basis": "hook"}));
}
