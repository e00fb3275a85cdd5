//! Codex.

use std::fmt::Write;

use sha2::{Digest, Sha256};

use super::{Cli, Variables, project};
use crate::support::{TestFleet, Value, json};
use crate::world::Hooks;
use crate::{life, mail, states, steer};

pub const CODEX: Cli = Cli {
    kind: "codex",
    package: "@openai/codex",
    api: "Responses",
    command: "codex",
    configure,
    ready: "mock-model default",
    dialog: "Would you like to run",
    approve: "y",
    shell: "Bash",
    clear: "/clear",
    compact: "/compact",
    compacted: "Context compacted",
    exit: "/quit",
};

fn configure(fleet: &TestFleet, url: &str) -> Variables {
    let project = project(fleet);
    let settings = format!(
        r#"model = "mock-model"
model_provider = "mock"
approval_policy = "on-request"
sandbox_mode = "workspace-write"
check_for_update_on_startup = false
features = {{ daemon_updates = false, plugins = false, apps = false }}
analytics = {{ enabled = false }}
feedback = {{ enabled = false }}

# The scratch home is under /tmp, and must be as closed to the sandbox as a real one.
[sandbox_workspace_write]
exclude_slash_tmp = true

[model_providers.mock]
name = "mock"
base_url = "{url}/v1"
env_key = "MOCK_API_KEY"
wire_api = "responses"

[projects."{project}"]
trust_level = "trusted"
"#
    );
    fleet.write("home/.codex/config.toml", settings);
    vec![("MOCK_API_KEY", "made-up".into())]
}

/// Writes what Codex does when its user has reviewed the hooks and trusts them.
pub fn trust_hooks(fleet: &TestFleet) {
    let file = fleet.path("home/.codex/hooks.json");
    let hooks: Value = serde_json::from_str(&fleet.read(&file)).unwrap();
    let mut settings = fleet.read("home/.codex/config.toml");
    assert!(!settings.contains("trusted_hash"), "trust is for the user to grant");
    for (event, groups) in hooks["hooks"].as_object().unwrap() {
        let words = regex_lite::Regex::new(r"\B[A-Z]").unwrap();
        let event = words.replace_all(event, "_$0").to_lowercase();
        let mut identity = json!({"event_name": event, "hooks": groups[0]["hooks"]});
        identity["hooks"][0]["async"] = json!(false);
        identity.sort_all_objects();
        let digest = Sha256::digest(identity.to_string());
        let hash: String = digest.iter().map(|byte| format!("{byte:02x}")).collect();
        let key = format!("{}:{event}:0:0", file.display());
        writeln!(settings, "\n[hooks.state.{key:?}]\ntrusted_hash = \"sha256:{hash}\"").unwrap();
    }
    fleet.write("home/.codex/config.toml", settings);
}

#[test]
fn is_followed_with_hooks() {
    states::follow(&CODEX, Hooks::With);
}

#[test]
fn is_followed_without_hooks() {
    states::follow(&CODEX, Hooks::Without);
}

#[test]
fn takes_mail_and_typing() {
    mail::correspond(&CODEX);
}

#[test]
fn is_steered() {
    steer::steer(&CODEX, |agent| {
        agent.belfry("type").arg("/plan").ok();
        agent.await_screen("Plan mode");
        steer::answer_questions(agent);

        agent.prompt([json!({"say": "<proposed_plan>\n# Plan\n\nRing.\n</proposed_plan>"})]);
        agent.belfry("wait").exits(6);
        agent.belfry("answer").arg("yes, implement this plan").ok();
        agent.world.model.await_told(&CODEX, "Implement the plan");
        agent.belfry("wait").ok();

        let resets = chrono::Utc::now().timestamp() + 3600;
        agent.prompt([json!({"limit": resets})]);
        agent.expect(json!({"reason": "rate_limit", "model": "mock-model", "resets_at": chrono::DateTime::from_timestamp_secs(resets)}));
    });
}

#[test]
fn comes_back() {
    life::come_back(&CODEX);
}
