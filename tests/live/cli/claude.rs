//! Claude Code.

use super::{Cli, Variables, project, switched_on};
use crate::support::{TestFleet, json};
use crate::world::Hooks;
use crate::{life, mail, states, steer};

pub const CLAUDE: Cli = Cli {
    kind: "claude",
    package: "@anthropic-ai/claude-code",
    api: "Messages",
    command: "claude --permission-mode manual",
    configure,
    ready: "manual mode",
    dialog: "Do you want to proceed?",
    approve: "1",
    shell: "Bash",
    clear: "/clear",
    compact: "/compact",
    compacted: "Compacted",
    exit: "/exit",
};

fn configure(fleet: &TestFleet, url: &str) -> Variables {
    let key = "made-up-key-for-the-mock";
    let answers = json!({
        "hasCompletedOnboarding": true,
        "theme": "dark",
        "customApiKeyResponses": {"approved": [key[key.len() - 20..]], "rejected": []},
        "projects": {project(fleet): {"hasTrustDialogAccepted": true}},
    });
    fleet.write("home/.claude.json", answers.to_string());
    let scratch = fleet.path("tmp").display().to_string();
    let own = [
        ("ANTHROPIC_API_KEY", key.into()),
        ("ANTHROPIC_BASE_URL", url.into()),
        ("CLAUDE_CODE_TMPDIR", scratch.clone()),
        ("XDG_RUNTIME_DIR", scratch),
    ];
    let quiet = &["DISABLE_AUTOUPDATER", "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC"];
    switched_on(quiet).chain(own).collect()
}

#[test]
fn is_followed_with_hooks() {
    states::follow(&CLAUDE, Hooks::With);
}

#[test]
fn is_followed_without_hooks() {
    states::follow(&CLAUDE, Hooks::Without);
}

#[test]
fn takes_mail_and_typing() {
    mail::correspond(&CLAUDE);
}

#[test]
fn is_steered() {
    steer::steer(&CLAUDE, |agent| {
        steer::answer_questions(agent);
        let question = |text, several| json!({"question": text, "header": "Bell", "multiSelect": several, "options": [{"label": "Tenor", "description": ""}, {"label": "Treble", "description": ""}]});
        let questions = [question("Which first?", false), question("Which ring?", true)];
        agent.prompt([json!({"tool": "AskUserQuestion", "input": {"questions": questions}})]);
        agent.await_options("Treble");
        agent.belfry("answer").arg("2").exits(3);
        agent.belfry("answer").words("2 tenor,2").ok();
        agent
            .world
            .model
            .await_told(&CLAUDE, r#""Which first?"="Treble", "Which ring?"="Tenor, Treble""#);
        agent.belfry("wait").ok();

        let steps =
            ["EnterPlanMode", "ExitPlanMode"].map(|tool| json!({"tool": tool, "input": {}}));
        agent.prompt(steps);
        agent.await_options("Yes, and switch");
        agent.belfry("answer").arg("1").ok();
        agent.belfry("wait").ok();
        agent.await_screen("manual mode");
        assert_eq!(agent.row()["context"], json!({"used": 120, "limit": 1_000_000}));
    });
}

#[test]
fn comes_back() {
    life::come_back(&CLAUDE);
}
