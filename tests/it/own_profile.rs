//! An agent CLI that belfry has never heard of, added by the one file that the manual shows.

use crate::support::*;

const SETTINGS: &str = "home/.quill/settings.json";
const THEME: &str = "{\n  \"theme\": \"sepia\"\n}\n";

fn with_quill() -> TestFleet {
    let manual = include_str!("../../docs/agents.md");
    let (_, example) = manual.split_once("This `quill.toml`").unwrap();
    let profile = example.split("```toml\n").nth(1).unwrap().split("```").next().unwrap();
    let fleet = TestFleet::new();
    fleet.write("home/.config/belfry/agents/quill.toml", profile);
    fleet.program("bin/quill", "echo 1.2.0");
    fleet.write(SETTINGS, THEME);
    fleet
}

/// The statuses of `doctor`'s checks of Quill's hooks.
fn hook_checks(fleet: &TestFleet) -> Vec<String> {
    let mut checks =
        fleet.belfry("doctor --json").run().json()["checks"].as_array().unwrap().clone();
    checks.retain(|check| has(check, &json!({"area": "quill", "name": "hooks"})));
    column(&checks, "status")
}

/// Runs the command that `setup` wrote for an event, and returns what it prints.
fn fire(fleet: &TestFleet, quill: &Mock, event: &str, mut fields: Value) -> Value {
    let settings: Value = fleet.read(SETTINGS).parse().unwrap();
    let command = settings["hooks"][event][0]["hooks"][0]["command"].as_str().unwrap();
    fields["hook_event_name"] = json!(event);
    fields["chat"] = json!({"id": "c1"});
    quill.sh(command).stdin(fields.to_string()).ok().stdout.parse().unwrap_or(Value::Null)
}

#[test]
fn setup_wires_it_up_doctor_checks_it_and_uninstall_takes_it_out() {
    let fleet = with_quill();
    assert_eq!(hook_checks(&fleet), ["fail"]);
    fleet.belfry("setup --yes --no-tmux").ok();
    let settings: Value = fleet.read(SETTINGS).parse().unwrap();
    assert_eq!(settings["theme"], "sepia");
    assert_eq!(settings["hooks"]["TurnEnd"][0]["hooks"][0]["timeout"], 5);
    assert_eq!(hook_checks(&fleet), ["ok"]);
    fleet.belfry("uninstall --yes").ok();
    assert_eq!(fleet.read(SETTINGS), THEME);
}

#[test]
fn its_hooks_give_its_state_and_bring_its_mail() {
    let fleet = with_quill();
    fleet.belfry("setup --yes --no-tmux --agent quill").ok();
    let server = fleet.server().with_belfry();
    let quill = server.mock("quill", "scribe");
    let fire = |event, fields| fire(&fleet, &quill, event, fields);
    let awaits = |state| {
        fleet.await_agent("scribe", json!({"kind": "quill", "state": state, "basis": "hook"}))
    };

    fire("SessionStart", json!({}));
    awaits("idle");
    fleet.belfry("send scribe").arg("mind the margins").ok();
    let added = fire("UserPromptSubmit", json!({"prompt": "write a page"}));
    let context = added["hookSpecificOutput"]["additionalContext"].as_str().unwrap();
    assert!(context.contains("mind the margins"), "{context}");
    awaits("working");
    fire("PermissionRequest", json!({"tool_name": "Ink"}));
    awaits("waiting");
    fire("PostToolUse", json!({"tool_name": "Ink"}));
    awaits("working");

    fleet.belfry("send scribe").arg("and sign it").ok();
    let kept_going = fire("TurnEnd", json!({"reply": "Written."}));
    assert_eq!(kept_going["decision"], "block");
    assert!(kept_going["reason"].as_str().unwrap().contains("and sign it"), "{kept_going}");
    assert_eq!(fire("TurnEnd", json!({"reply": "Signed."})), Value::Null);
    awaits("idle");
    assert_eq!(fleet.belfry("read scribe").ok().line(), "Signed.");
    assert_eq!(column(&fleet.messages(), "state"), ["delivered", "delivered"]);
}

#[test]
fn setup_names_the_fault_in_its_profile() {
    let fleet = TestFleet::new();
    for (profile, cause) in [("[hooks]\nfiel = 1", "fiel"), ("", "names no `file`")] {
        fleet.write("home/.config/belfry/agents/quill.toml", profile);
        let complaint = fleet.belfry("setup --yes --agent quill").exits(2).stderr;
        assert!(complaint.contains("quill.toml") && complaint.contains(cause), "{complaint}");
    }
}
