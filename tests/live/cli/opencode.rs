//! opencode.

use super::{Cli, Variables, switched_on};
use crate::support::{TestFleet, Value, json};
use crate::world::{Hooks, given};
use crate::{mail, states};

pub const OPENCODE: Cli = Cli {
    kind: "opencode",
    package: "opencode-ai",
    api: "Chat",
    command: "opencode",
    configure,
    ready: "Ask anything",
    dialog: "Permission required",
    approve: "Enter",
    shell: "bash",
    clear: "/new",
    compact: "/compact",
    compacted: "Compaction",
    exit: "/exit",
};

pub fn settings(url: &str) -> Value {
    json!({
        "model": "mock/mock-model",
        "autoupdate": false,
        "share": "disabled",
        "enabled_providers": ["mock"],
        "permission": {"bash": "ask"},
        "provider": {"mock": {
            "npm": "@ai-sdk/openai-compatible",
            "models": {"mock-model": {}},
            "options": {"baseURL": format!("{url}/v1"), "apiKey": "made-up"},
        }},
    })
}

fn configure(fleet: &TestFleet, url: &str) -> Variables {
    fleet.write("home/.config/opencode/opencode.json", settings(url).to_string());
    let quiet = &[
        "OPENCODE_DISABLE_AUTOUPDATE",
        "OPENCODE_DISABLE_MODELS_FETCH",
        "OPENCODE_DISABLE_DEFAULT_PLUGINS",
        "OPENCODE_DISABLE_LSP_DOWNLOAD",
        "OPENCODE_DISABLE_CLAUDE_CODE",
    ];
    switched_on(quiet).chain([("npm_config_offline", "true".into())]).collect()
}

#[test]
fn is_followed_with_hooks() {
    states::follow(&OPENCODE, Hooks::With);
}

#[test]
fn is_followed_without_hooks() {
    states::follow(&OPENCODE, Hooks::Without);
}

#[test]
fn takes_mail_and_typing() {
    mail::correspond(&OPENCODE);
}

#[test]
fn its_recordings_are_what_the_plugin_makes() {
    let fleet = TestFleet::new();
    let node = fleet.command(given("BELFRY_LIVE_NODE")).current_dir(env!("CARGO_MANIFEST_DIR"));
    node.words("tests/opencode/replay.mjs src/agents/plugins/opencode.ts").ok();
}
