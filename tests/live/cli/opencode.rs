//! opencode.

use super::{Cli, Variables, switched_on};
use crate::agent::Agent;
use crate::support::{TestFleet, Value, json};
use crate::world::{Hooks, given};
use crate::{life, mail, states, steer};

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
            "models": {"mock-model": {
                "limit": {"context": 200_000, "output": 8000},
                // A dollar for each request.
                "cost": {"input": 10_000, "output": 0},
            }},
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

#[test]
fn is_steered() {
    steer::steer(&OPENCODE, |agent| {
        steer::answer_questions(agent);
        answers_several_questions(agent);
        states_its_usage(agent);
    });
}

pub fn answers_several_questions(agent: &Agent) {
    let options = ["Tenor", "Treble"].map(|label| json!({"label": label, "description": "A bell"}));
    let questions = [("Which first?", false), ("Which ring?", true)].map(|(text, several)| {
        json!({"question": text, "header": "Bell", "multiple": several, "options": options})
    });
    agent.prompt([json!({"tool": "question", "input": {"questions": questions}})]);
    agent.await_options("Treble");
    agent.belfry("answer").words("2 tenor,2 --text Sanctus").ok();
    let told = r#""Which first?"="Treble", "Which ring?"="Tenor, Treble, Sanctus""#;
    agent.world.model.await_told(agent.cli, told);
    agent.belfry("wait").ok();
}

pub fn states_its_usage(agent: &Agent) {
    let before = agent.row()["cost"].as_f64().unwrap();
    agent.turn();
    let context = json!({"used": 110, "limit": 200_000});
    agent.expect(json!({"model": "mock-model", "context": context, "cost": before + 1.0}));
    // Kilo's own footer is a request behind.
    if !agent.is("kilo") {
        agent.await_screen(&format!("${:.2}", before + 1.0));
    }
}

#[test]
fn comes_back() {
    life::come_back(&OPENCODE);
}
